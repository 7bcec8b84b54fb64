package proxy

import (
	"strconv"
	"strings"

	"github.com/kcodec/kcodec/internal/layout"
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
)

// String returns "topic", "group", "transactional id" or "resource".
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
	names(m, version, kmsg.CoordinatorGroup, fn)
}

// CoordinatorNames is [Names] for a FindCoordinator response, given the KeyType of its request.
func CoordinatorNames(m *kmsg.FindCoordinatorResponse, version int16, keyType int8, fn func(kind Kind, name *string)) {
	names(m, version, keyType, fn)
}

// names takes the type of the coordinator keys that have none beside them.
func names(m wire.Message, version int16, keyType int8, fn func(Kind, *string)) {
	w := walk{version: int(version), wanted: mayBeName, visit: func(n node, k int) {
		if form := formOf(&n, holds(&n.fields[k]), keyType); form.kind != OtherResource {
			each(&n, k, func(s *string) { form.visit(s, fn) })
		}
	}}
	w.message(m)
}

func mayBeName(f *layout.Field) bool {
	switch holds(f) {
	case holdsTopicName, holdsGroupID, holdsTransactionalID, holdsCoordinatorKey, holdsConfigResourceName, holdsACLResourceName:
		return true
	}
	return false
}

// A form says how a string holds a name.
type form struct {
	kind     Kind
	shareKey bool // the string is "group:topic id:partition"
}

// formOf returns the form of a field of n, which may depend on the type beside it.
func formOf(n *node, what string, keyType int8) form {
	typeIn := func(field string, otherwise int8) int8 {
		if p := sibling[int8](n, field); p != nil {
			return *p
		}
		return otherwise
	}
	switch what {
	case holdsTopicName:
		return form{kind: Topic}
	case holdsGroupID:
		return form{kind: Group}
	case holdsTransactionalID:
		return form{kind: TransactionalID}
	case holdsCoordinatorKey:
		switch typeIn(holdsCoordinatorType, keyType) {
		case kmsg.CoordinatorGroup:
			return form{kind: Group}
		case kmsg.CoordinatorTransaction:
			return form{kind: TransactionalID}
		case kmsg.CoordinatorShare:
			return form{kind: Group, shareKey: true}
		}
	case holdsConfigResourceName:
		switch typeIn(holdsConfigResourceType, kmsg.ConfigResourceUnknown) {
		case kmsg.ConfigResourceTopic:
			return form{kind: Topic}
		case kmsg.ConfigResourceGroup:
			return form{kind: Group}
		}
	case holdsACLResourceName:
		switch typeIn(holdsACLResourceType, kmsg.ACLResourceUnknown) {
		case kmsg.ACLResourceTopic:
			return form{kind: Topic}
		case kmsg.ACLResourceGroup:
			return form{kind: Group}
		case kmsg.ACLResourceTransactionalID:
			return form{kind: TransactionalID}
		}
	}
	return form{kind: OtherResource}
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
		if fn(f.kind, s); *s == name {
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
