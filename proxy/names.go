package proxy

import (
	"strconv"
	"strings"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Kind says what a name names.
type Kind uint8

// The kinds of names.
const (
	Topic Kind = iota
	Group
	TransactionalID
	OtherResource // a broker, a logger, the cluster or the like, in a request about configs or ACLs; only [Deny] gives it
	Cluster       // the cluster as a whole, named [ClusterName]; only a [Policy] is asked about it
)

// ClusterName is the name that Kafka's ACLs give to the cluster.
const ClusterName = "kafka-cluster"

// String returns "topic", "group", "transactional id", "resource" or "cluster".
func (k Kind) String() string {
	switch k {
	case Topic:
		return "topic"
	case Group:
		return "group"
	case TransactionalID:
		return "transactional id"
	case OtherResource:
		return "resource"
	case Cluster:
		return "cluster"
	}
	return "Kind(" + strconv.Itoa(int(k)) + ")"
}

// Names calls fn for each topic name, group id and transactional id in m. Null values, empty names
// and fields that the version lacks are not visited.
//
// The name of a config or ACL resource is visited if its type is one of the three kinds. Of a
// share coordinator's key, fn sees the group id alone; changing that allocates the new key.
//
// A FindCoordinator response does not say what its keys are, and Names takes them for group ids.
// If you treat the kinds differently, use [CoordinatorNames] for that response.
func Names(m wire.Message, version int16, fn func(kind Kind, name *string)) {
	names(atVersion(m, version), kmsg.CoordinatorGroup, fn)
}

// CoordinatorNames is [Names] for a FindCoordinator response, given the KeyType of its request.
func CoordinatorNames(m *kmsg.FindCoordinatorResponse, version int16, keyType int8, fn func(kind Kind, name *string)) {
	names(atVersion(m, version), keyType, fn)
}

// names takes the type of the coordinator keys that have none beside them.
func names(m message, keyType int8, fn func(Kind, *string)) {
	if m.Plan != nil {
		m.Plan.eachName(mem.List{First: m.At, Len: 1}, 0, keyType, fn)
	}
}

// eachName visits the names in structs of the given size.
func (s *shape) eachName(structs mem.List, size int, keyType int8, fn func(Kind, *string)) {
	steps := s.routes[toNames]
	for i := range structs.Len {
		m := structs.At(i, size)
		for k := range steps {
			switch st := &steps[k]; {
			case st.isPlain:
				if name := st.field.ValueAt(m).Text(); *name != "" && !st.isNullAt(m) {
					fn(st.kind, name)
				}
			case st.inner != nil:
				st.inner.eachName(st.values(m), st.field.Size, keyType, fn)
			default:
				s.formAt(m, st, keyType).visitAll(st, m, fn)
			}
		}
	}
}

// A form says how a string holds a name.
type form struct {
	kind     Kind
	shareKey bool // the string is "group:topic id:partition"
}

// formAt returns the form of the names of a step in the struct at m. It may depend on the type beside them.
func (s *shape) formAt(m mem.Place, st *step, keyType int8) form {
	if st.role <= roleTransactionalID {
		return form{kind: st.kind}
	}
	type typed struct {
		role     role
		nameType int8
	}
	name := typed{role: st.role}
	if s.nameType != nil {
		name.nameType = int8(s.nameType.ValueAt(m).Int())
	} else if st.role == roleCoordinatorKey {
		name.nameType = keyType
	}
	switch name {
	case typed{roleConfigResourceName, kmsg.ConfigResourceTopic}, typed{roleACLResourceName, kmsg.ACLResourceTopic}:
		return form{kind: Topic}
	case typed{roleCoordinatorKey, kmsg.CoordinatorGroup}, typed{roleConfigResourceName, kmsg.ConfigResourceGroup}, typed{roleACLResourceName, kmsg.ACLResourceGroup}:
		return form{kind: Group}
	case typed{roleCoordinatorKey, kmsg.CoordinatorTransaction}, typed{roleACLResourceName, kmsg.ACLResourceTransactionalID}:
		return form{kind: TransactionalID}
	case typed{roleCoordinatorKey, kmsg.CoordinatorShare}:
		return form{kind: Group, shareKey: true}
	}
	return form{kind: OtherResource}
}

// visitAll gives fn the names of a step in the struct at m, unless they are of another resource.
func (f form) visitAll(st *step, m mem.Place, fn func(Kind, *string)) {
	values := st.values(m)
	for k := 0; f.kind != OtherResource && k < values.Len; k++ {
		f.visit(st.field.ValueIn(values.At(k, st.field.Size)).Text(), fn)
	}
}

// visit gives fn the name in *s. A variable for a part of *s would escape to the heap, so *s
// itself holds the part while fn runs.
func (f form) visit(s *string, fn func(Kind, *string)) {
	whole, name := *s, *s
	if f.shareKey {
		name = groupOf(whole)
	}
	switch {
	case name == "":
	case len(name) == len(whole):
		fn(f.kind, s)
	default:
		*s = name
		fn(f.kind, s)
		if *s == name {
			*s = whole
		} else {
			*s += whole[len(name):]
		}
	}
}

// groupOf cuts the last two parts off a share key, as a group id may have colons of its own.
// A key with fewer parts is taken whole, so that it does not pass unseen.
func groupOf(shareKey string) string {
	last := strings.LastIndexByte(shareKey, ':')
	if end := strings.LastIndexByte(shareKey[:max(last, 0)], ':'); end >= 0 {
		return shareKey[:end]
	}
	return shareKey
}
