package proxy

import (
	"reflect"

	"github.com/kcodec/kcodec/wire"
)

// The values of the schema key "holds".
const (
	holdsTopicName          = "topicName"
	holdsGroupID            = "groupId"
	holdsTransactionalID    = "transactionalId"
	holdsCoordinatorKey     = "coordinatorKey"
	holdsCoordinatorType    = "coordinatorType"
	holdsConfigResourceName = "configResourceName"
	holdsConfigResourceType = "configResourceType"
	holdsACLResourceName    = "aclResourceName"
	holdsACLResourceType    = "aclResourceType"
	holdsHost               = "host"
	holdsPort               = "port"
	holdsNodeID             = "nodeId"
	holdsTopicID            = "topicId"
	holdsPartition          = "partition"
	holdsFragment           = "fragment"
)

// holds says what a field is to a proxy, by either key of its schema. It is "" for most fields.
func holds(f *wire.Field) string {
	switch {
	case f.Holds != "":
		return f.Holds
	case f.EntityType != 0:
		return f.EntityType.String()
	case f.Type == wire.TypeUUID && f.GoName == "TopicID": // Kafka has no entity type for these
		return holdsTopicID
	}
	return ""
}

// A node is a message, or one struct within it.
type node struct {
	value  reflect.Value
	fields []wire.Field
	scope  scope
}

// A scope is what a node and the nodes around it say about the values within.
type scope struct {
	nodeID, partition int32
	topic             string
	topicID           wire.UUID
}

// field returns fields[k]. A generated struct has a blank field, and then those of its schema.
func (n *node) field(k int) reflect.Value { return n.value.Field(k + 1) }

// failed reports whether n has an error code that is set.
func (n *node) failed() bool {
	for k := range n.fields {
		if code := pointer[wire.ErrorCode](n.field(k)); code != nil && *code != 0 {
			return true
		}
	}
	return false
}

// sibling returns the field of n that holds what, if it is a T; otherwise nil.
func sibling[T any](n *node, what string) *T {
	for k := range n.fields {
		if n.fields[k].Holds == what {
			return pointer[T](n.field(k))
		}
	}
	return nil
}

// pointer returns the address of v if that is a T, or of its value if it is a valid wire.Null[T].
// Otherwise it returns nil.
func pointer[T any](v reflect.Value) *T {
	switch p := v.Addr().Interface().(type) {
	case *T:
		return p
	case *wire.Null[T]:
		if p.Valid {
			return &p.V
		}
	}
	return nil
}

// each calls fn for v if that is a T, or for its elements if it is an array of them.
func each[T any](v reflect.Value, fn func(*T)) {
	if one := pointer[T](v); one != nil {
		fn(one)
	} else if list := pointer[[]T](v); list != nil {
		for k := range *list {
			fn(&(*list)[k])
		}
	}
}

func load[T any](dst *T, v reflect.Value) {
	if p := pointer[T](v); p != nil {
		*dst = *p
	}
}

// anyVersion makes a walk take the fields of every version.
const anyVersion = -1 << 16

// A walk calls visit for each field that is wanted, and that the version has.
type walk struct {
	version int
	wanted  func(*wire.Field) bool
	visit   func(n node, k int)
}

func (w *walk) message(m wire.Message) {
	v := reflect.ValueOf(m)
	if m == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return
	}
	fields := m.Schema().Fields
	if !w.finds(fields) {
		return
	}
	generated, ok := unwrap(v, fields)
	if !ok { // to visit nothing would let names and addresses pass unseen
		panic("proxy: " + v.Type().String() + " is not a generated message, and embeds none; pass the message that it wraps")
	}
	w.structs(generated, fields, scope{nodeID: -1, partition: -1})
}

// unwrap returns the generated struct with the given fields that v is, points to, or embeds at any depth.
func unwrap(v reflect.Value, fields []wire.Field) (generated reflect.Value, ok bool) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return unwrap(v.Elem(), fields)
	case reflect.Struct:
		if isGenerated(v.Type(), fields) {
			return v, v.CanAddr() && v.Field(1).CanSet()
		}
		for k := 0; k < v.NumField() && !ok; k++ {
			if v.Type().Field(k).Anonymous {
				generated, ok = unwrap(v.Field(k), fields)
			}
		}
	}
	return generated, ok
}

func isGenerated(t reflect.Type, fields []wire.Field) bool {
	if t.NumField() <= len(fields) || t.Field(0).Name != "_" {
		return false
	}
	for k := range fields {
		if t.Field(k+1).Name != fields[k].GoName {
			return false
		}
	}
	return true
}

func (w *walk) has(f *wire.Field) bool {
	return w.version == anyVersion || f.Versions.Has(int16(w.version))
}

// finds reports whether any of the fields, at any depth, is wanted. It spares the walk the long
// arrays, such as those of partitions, in which nothing is.
func (w *walk) finds(fields []wire.Field) bool {
	for k := range fields {
		if f := &fields[k]; w.wanted(f) || w.finds(f.Fields) {
			return true
		}
	}
	return false
}

// structs walks a struct with the given fields, or a slice of them.
func (w *walk) structs(v reflect.Value, fields []wire.Field, outer scope) {
	// The fields that matter are picked once for all the elements.
	var room [2][16]int
	scoping, leading := room[0][:0], room[1][:0]
	for k := range fields {
		switch holds(&fields[k]) {
		case holdsNodeID, holdsPartition, holdsTopicName, holdsTopicID:
			scoping = append(scoping, k)
		}
		if w.finds(fields[k:k+1]) && w.has(&fields[k]) {
			leading = append(leading, k)
		}
	}
	if v.Kind() == reflect.Struct {
		w.node(node{v, fields, outer}, scoping, leading)
		return
	}
	for k := range v.Len() {
		w.node(node{v.Index(k), fields, outer}, scoping, leading)
	}
}

// node takes the indexes of the fields that belong in the scope, and of those that lead to a visit.
func (w *walk) node(n node, scoping, leading []int) {
	for _, k := range scoping {
		switch holds(&n.fields[k]) {
		case holdsNodeID:
			load(&n.scope.nodeID, n.field(k))
		case holdsPartition:
			load(&n.scope.partition, n.field(k))
		case holdsTopicName:
			load(&n.scope.topic, n.field(k))
		case holdsTopicID:
			load(&n.scope.topicID, n.field(k))
		}
	}
	for _, k := range leading {
		switch f := &n.fields[k]; {
		case f.Type != wire.TypeStruct:
			w.visit(n, k)
		case f.NullableVersions == "":
			w.structs(n.field(k), f.Fields, n.scope)
		case n.field(k).Field(1).Bool(): // Valid and V of a wire.Null
			w.structs(n.field(k).Field(0), f.Fields, n.scope)
		}
	}
}
