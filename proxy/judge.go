package proxy

import (
	"cmp"
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A judge applies a verdict to the names and the topic ids in the structs of a message.
type judge struct {
	version int16
	topics  *Topics
	verdict func(Kind, string) wire.ErrorCode
}

func isNameOrID(f *layout.Field) bool { return mayBeName(f) || isTopicID(f) }

func hasNames(s *layout.Struct) bool { return s != nil && (&walk{wanted: isNameOrID}).finds(s.Fields) }

func isNested(f *layout.Field) bool { return f.Array || f.Child != nil }

// first returns the first code for anything in v, apart from the fields to skip. An id that is not
// known gets the code unknown.
func (j *judge) first(v reflect.Value, s *layout.Struct, unknown wire.ErrorCode, skip func(*layout.Field) bool) (code wire.ErrorCode) {
	w := walk{version: int(j.version), wanted: isNameOrID, skip: skip, visit: func(n node, k int) {
		f := &n.fields[k]
		if holds(f) == holdsACLResourceName && f.IsNull(n.value) { // a filter that matches every name
			code = cmp.Or(code, j.name(&n, f, ""))
		}
		each(&n, k, func(name *string) {
			if *name != "" || holds(f) != holdsTopicName || n.scope.topicID == (wire.UUID{}) {
				code = cmp.Or(code, j.name(&n, f, *name))
			}
		})
		each(&n, k, func(id *wire.UUID) {
			if name, known := j.topics.Name(*id); known {
				code = cmp.Or(code, j.verdict(Topic, name))
			} else if *id != (wire.UUID{}) {
				code = cmp.Or(code, unknown)
			}
		})
	}}
	w.structs(v, s.Fields, scope{})
	return code
}

// name judges a value of the field f of n.
func (j *judge) name(n *node, f *layout.Field, name string) wire.ErrorCode {
	if !mayBeName(f) {
		return 0
	}
	form := formOf(n, holds(f), kmsg.CoordinatorGroup)
	if form.shareKey {
		name = groupOf(name)
	}
	return j.verdict(form.kind, name)
}

// nameOf returns the name that v itself has.
func (j *judge) nameOf(v reflect.Value, s *layout.Struct) (name string, ok bool) {
	w := walk{version: int(j.version), wanted: mayBeName, skip: isNested, visit: func(n node, k int) {
		each(&n, k, func(s *string) { name, ok = *s, true })
	}}
	w.structs(v, s.Fields, scope{})
	return name, ok
}

// filter drops the denied elements from the arrays of a response's struct, at any depth, and reports
// whether there were any. It changes only copies of the arrays.
func (j *judge) filter(v reflect.Value, s *layout.Struct) (dropped bool) {
	named := judge{j.version, j.topics, func(kind Kind, name string) wire.ErrorCode {
		if name == "" { // an error for an id
			return 0
		}
		return j.verdict(kind, name)
	}}
	for k := range s.Fields {
		f := &s.Fields[k]
		if !f.Array || !f.Versions.Has(j.version) || !hasNames(f.Child) {
			continue
		}
		list, changed := f.Get(v), false
		kept := reflect.MakeSlice(list.Type(), 0, list.Len())
		for i := range list.Len() {
			if named.first(list.Index(i), f.Child, 0, isNested) != 0 {
				changed = true
				continue
			}
			kept = reflect.Append(kept, list.Index(i))
			changed = j.filter(kept.Index(kept.Len()-1), f.Child) || changed
		}
		if dropped = dropped || changed; changed {
			list.Set(kept)
		}
	}
	return dropped
}
