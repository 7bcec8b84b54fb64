package proxy

import (
	"reflect"
	"strings"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// A role is what a field is to a proxy. Most fields have none.
type role uint8

// The roles up to roleACLResourceName are those of names.
const (
	roleNone role = iota
	roleTopicName
	roleGroupID
	roleTransactionalID
	roleCoordinatorKey
	roleConfigResourceName
	roleACLResourceName

	roleNameType // of the key or the resource's name in the same struct
	roleTopicID
	roleHost
	rolePort
	roleNodeID
	rolePartition
	roleRecords
	roleCode
	roleOperations // the bits of the operations that the client is allowed
)

func (r role) isName() bool { return roleNone < r && r <= roleACLResourceName }

// A marking is a value of the schema keys "holds" and "entityType", and the type that it is on.
type marking struct {
	text string
	on   wire.Type
}

var marked = map[marking]role{
	{"topicName", wire.TypeString}:          roleTopicName,
	{"groupId", wire.TypeString}:            roleGroupID,
	{"transactionalId", wire.TypeString}:    roleTransactionalID,
	{"coordinatorKey", wire.TypeString}:     roleCoordinatorKey,
	{"configResourceName", wire.TypeString}: roleConfigResourceName,
	{"aclResourceName", wire.TypeString}:    roleACLResourceName,
	{"coordinatorType", wire.TypeInt8}:      roleNameType,
	{"configResourceType", wire.TypeInt8}:   roleNameType,
	{"aclResourceType", wire.TypeInt8}:      roleNameType,
	{"topicId", wire.TypeUUID}:              roleTopicID,
	{"host", wire.TypeString}:               roleHost,
	{"port", wire.TypeInt32}:                rolePort,
	{"port", wire.TypeUint16}:               rolePort,
	{"nodeId", wire.TypeInt32}:              roleNodeID,
	{"partition", wire.TypeInt32}:           rolePartition,
}

func roleOf(f *layout.Field) role {
	switch {
	case f.Holds != "":
		return marked[marking{f.Holds, f.Type}]
	case f.EntityType != 0:
		return marked[marking{f.EntityType.String(), f.Type}]
	case f.Type == wire.TypeUUID && f.GoName == "TopicID": // Kafka has no entity type for these
		return roleTopicID
	case f.Type == wire.TypeRecords:
		return roleRecords
	case f.Type == wire.TypeInt16 && f.GoName == "ErrorCode":
		return roleCode
	case f.Type == wire.TypeInt32 && strings.HasSuffix(f.GoName, "AuthorizedOperations"):
		return roleOperations
	}
	return roleNone
}

// A route names one kind of thing that is looked for in a message.
type route uint8

const (
	toNames      route = iota
	toIDs              // topic ids
	toJudged           // the names and the ids that need a permission
	toPairs            // the ids that have their topic's name beside them
	toHosts            // that have a port beside them
	toRecords          // record sets
	toOperations       // fields of roleOperations
	routes
)

// A shape is what a message, or a struct in one, holds for a proxy at one version. It never changes.
type shape struct {
	// routes lists, in the schema's order, the fields that are what a route looks for, or lead to it.
	// So no walk enters an array in which there is nothing to find, as those of partitions.
	routes [routes][]step

	// The struct's own fields of each role that are no arrays; nil where it has none.
	topicName, topicID, groupID, nameType, port, nodeID, partition, code *layout.Field
}

// A step is one field of a route.
type step struct {
	field *layout.Field
	role  role
	inner *shape // of a struct, or of an array's elements; then role is roleNone

	// isPlain says that the field is one name, whose kind is always the same. Most are, so the walks
	// take these by a shorter way.
	isPlain bool
	kind    Kind // for the roles in plainKinds
}

// plainKinds has the roles whose kind depends on nothing else.
var plainKinds = map[role]Kind{roleTopicName: Topic, roleGroupID: Group, roleTransactionalID: TransactionalID}

func leafStep(f *layout.Field) step {
	st := step{field: f, role: roleOf(f)}
	kind, isFixed := plainKinds[st.role]
	st.isPlain, st.kind = isFixed && !f.Array, kind
	return st
}

// isNullAt reports whether the field is null in the struct at m.
func (st *step) isNullAt(m mem.Place) bool { return st.field.Wrapped() && !*st.field.ValidAt(m) }

// values returns the elements of the step's array in the struct at m, or its one value. A null has none.
func (st *step) values(m mem.Place) mem.List {
	if st.isNullAt(m) {
		return mem.List{}
	}
	return st.field.ValuesAt(m)
}

// newShape takes only the fields for which has holds.
func newShape(s *layout.Struct, has func(*layout.Field) bool) *shape {
	sh := new(shape)
	var steps []step
	for k := range s.Fields {
		f := &s.Fields[k]
		switch {
		case !has(f) && roleOf(f) != roleNameType: // in a version without a type, its default counts
		case f.Child != nil:
			steps = append(steps, step{field: f, inner: newShape(f.Child, has)})
		default:
			steps = append(steps, leafStep(f))
			sh.note(f)
		}
	}
	for r := range routes {
		for _, st := range steps {
			if sh.isOn(r, st) && (r != toJudged || !needsNoPermission(s, st.field)) {
				sh.routes[r] = append(sh.routes[r], st)
			}
		}
	}
	return sh
}

func (s *shape) note(f *layout.Field) {
	own := map[role]**layout.Field{
		roleTopicName: &s.topicName, roleTopicID: &s.topicID, roleGroupID: &s.groupID, roleNameType: &s.nameType,
		rolePort: &s.port, roleNodeID: &s.nodeID, rolePartition: &s.partition, roleCode: &s.code,
	}
	if slot := own[roleOf(f)]; slot != nil && !f.Array {
		*slot = f
	}
}

func (s *shape) isOn(r route, st step) bool {
	if st.inner != nil {
		return st.inner.has(r)
	}
	single := !st.field.Array
	switch r {
	case toNames:
		return st.role.isName()
	case toIDs:
		return st.role == roleTopicID
	case toJudged:
		return st.role.isName() || st.role == roleTopicID
	case toPairs:
		return st.field == s.topicID && s.topicName != nil
	case toHosts:
		return st.role == roleHost && single && s.port != nil
	case toRecords:
		return st.role == roleRecords && single
	}
	return st.role == roleOperations && single
}

func (s *shape) has(r route) bool { return len(s.routes[r]) > 0 }

// each calls visit for every value at the end of a route, with the struct that holds it.
func (s *shape) each(r route, m mem.Place, visit visitor) {
	s.eachIn(r, mem.List{First: m, Len: 1}, 0, visit)
}

// A visitor is given a value, its step, and the shape and the place of the struct that holds it.
type visitor func(holder *shape, at mem.Place, st *step, v layout.Value)

// eachIn is each for structs of the given size.
func (s *shape) eachIn(r route, structs mem.List, size int, visit visitor) {
	steps := s.routes[r]
	for i := range structs.Len {
		m := structs.At(i, size)
		for k := range steps {
			st := &steps[k]
			values := st.values(m)
			if st.inner != nil {
				st.inner.eachIn(r, values, st.field.Size, visit)
				continue
			}
			for v := range values.Len {
				visit(s, m, st, st.field.ValueIn(values.At(v, st.field.Size)))
			}
		}
	}
}

// topicNameAt returns the name of the topic that the struct at m is about, or "".
func (s *shape) topicNameAt(m mem.Place) string {
	if s.topicName == nil || s.topicName.NullAt(m) {
		return ""
	}
	return *s.topicName.ValueAt(m).Text()
}

// topicIDAt returns the id of the topic that the struct at m is about, or zero.
func (s *shape) topicIDAt(m mem.Place) wire.UUID {
	if s.topicID == nil {
		return wire.UUID{}
	}
	return *s.topicID.ValueAt(m).UUID()
}

// failedAt reports whether the struct at m has an error code of its own that is set.
func (s *shape) failedAt(m mem.Place) bool { return s.code != nil && *s.code.ValueAt(m).Code() != 0 }

// A plan is the shape of a whole message.
type plan struct {
	*shape
	entries *entries // of a request that can be denied in part; otherwise nil
}

// A message is a generated message with its plan, which is nil for a nil message.
type message = layout.Planned[plan]

var (
	versionPlans = layout.Plans[plan]{Build: func(m wire.Message, s *layout.Struct, version int16) *plan {
		top := newShape(s, func(f *layout.Field) bool { return f.Versions.Has(version) })
		return &plan{top, entriesOf(m, top, version)}
	}}
	anyVersionPlans = layout.Plans[plan]{Build: func(_ wire.Message, s *layout.Struct, _ int16) *plan {
		return &plan{shape: newShape(s, func(*layout.Field) bool { return true })}
	}}
)

// atVersion returns m with the plan that has the fields of one version.
func atVersion(m wire.Message, version int16) message { return reach(&versionPlans, m, version) }

// atAnyVersion returns m with the plan that has all of its fields.
func atAnyVersion(m wire.Message) message { return reach(&anyVersionPlans, m, 0) }

func reach(plans *layout.Plans[plan], m wire.Message, version int16) message {
	found := plans.For(m, version)
	if found.Plan == nil && reflect.Indirect(reflect.ValueOf(m)).IsValid() { // to visit nothing would let names and addresses pass unseen
		panic("proxy: " + reflect.TypeOf(m).String() + " is not a generated message, and embeds none; pass the message that it wraps")
	}
	return found
}
