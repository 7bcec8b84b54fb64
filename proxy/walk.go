package proxy

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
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
func holds(f *layout.Field) string {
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
	fields []layout.Field
	scope  scope
}

// A scope is what a node and the nodes around it say about the values within.
type scope struct {
	nodeID, partition int32
	topic             string
	topicID           wire.UUID
}

// failed reports whether n has an error code that is set.
func (n *node) failed() bool {
	for k := range n.fields {
		if code := pointer[wire.ErrorCode](n, k); code != nil && *code != 0 {
			return true
		}
	}
	return false
}

// sibling returns the field of n that holds what, if it is a T; otherwise nil.
func sibling[T any](n *node, what string) *T {
	for k := range n.fields {
		if n.fields[k].Holds == what {
			return pointer[T](n, k)
		}
	}
	return nil
}

// pointer returns the address of the field k of n, if that is a T and not null; otherwise nil.
func pointer[T any](n *node, k int) *T {
	f := &n.fields[k]
	if p, ok := f.Get(n.value).Addr().Interface().(*T); ok && !f.IsNull(n.value) {
		return p
	}
	return nil
}

// each calls fn for the field k of n if that is a T, or for its elements if it is an array of them.
func each[T any](n *node, k int, fn func(*T)) {
	if one := pointer[T](n, k); one != nil {
		fn(one)
	} else if list := pointer[[]T](n, k); list != nil {
		for k := range *list {
			fn(&(*list)[k])
		}
	}
}

func load[T any](dst *T, n *node, k int) {
	if p := pointer[T](n, k); p != nil {
		*dst = *p
	}
}

// anyVersion makes a walk take the fields of every version.
const anyVersion = -1 << 16

// A walk calls visit for each field that is wanted, and that the version has.
type walk struct {
	version int
	wanted  func(*layout.Field) bool
	visit   func(n node, k int)
	skip    func(*layout.Field) bool // if not nil
}

func (w *walk) message(m wire.Message) {
	if v, s := find(m); s != nil && w.finds(s.Fields) {
		w.structs(v, s.Fields, scope{nodeID: -1, partition: -1})
	}
}

// find is layout.Find, but gives a nil layout only for a nil message.
func find(m wire.Message) (reflect.Value, *layout.Struct) {
	v, s := layout.Find(m)
	if s == nil && reflect.Indirect(reflect.ValueOf(m)).IsValid() { // to visit nothing would let names and addresses pass unseen
		panic("proxy: " + reflect.TypeOf(m).String() + " is not a generated message, and embeds none; pass the message that it wraps")
	}
	return v, s
}

func (w *walk) has(f *layout.Field) bool {
	return (w.version == anyVersion || f.Versions.Has(int16(w.version))) && (w.skip == nil || !w.skip(f))
}

// finds reports whether any of the fields, at any depth, is wanted. It spares the walk the long
// arrays, such as those of partitions, in which nothing is.
func (w *walk) finds(fields []layout.Field) bool {
	for k := range fields {
		if f := &fields[k]; w.wanted(f) || f.Child != nil && w.finds(f.Child.Fields) {
			return true
		}
	}
	return false
}

// structs walks a struct with the given fields, or a slice of them.
func (w *walk) structs(v reflect.Value, fields []layout.Field, outer scope) {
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
			load(&n.scope.nodeID, &n, k)
		case holdsPartition:
			load(&n.scope.partition, &n, k)
		case holdsTopicName:
			load(&n.scope.topic, &n, k)
		case holdsTopicID:
			load(&n.scope.topicID, &n, k)
		}
	}
	for _, k := range leading {
		switch f := &n.fields[k]; {
		case f.Type != wire.TypeStruct:
			w.visit(n, k)
		case !f.IsNull(n.value):
			w.structs(f.Get(n.value), f.Child.Fields, n.scope)
		}
	}
}
