// Package refusal builds the responses that refuse a request, from the schemas of the two.
//
// An entry is an element of a request's array that gets an answer of its own: a topic, a partition,
// a group. Its answer repeats the fields that identify it, and has the error code.
package refusal

import (
	"iter"
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/wire"
)

// Whole refuses all of req, as server.ErrorResponse documents.
func Whole(req wire.Request, version int16, code wire.ErrorCode) wire.Response {
	r, resp, top, asked := begin(req, version, code)
	if top.layout == nil {
		return resp
	}
	if !r.setCode(top) || repeatsCode[r.key].Has(r.version) {
		r.answerEntries(top, asked)
	}
	r.finish(req, resp)
	return resp
}

type refuser struct {
	key     wire.APIKey
	version int16
	code    wire.ErrorCode
}

// A node is a message, a struct in one, or an element of an array of numbers or strings.
type node struct {
	value  reflect.Value
	layout *layout.Struct // nil unless value is a struct
	outer  *node          // of a request's entry: the one around it, if that has no answer of its own
}

func begin(req wire.Request, version int16, code wire.ErrorCode) (r refuser, resp wire.Response, top, asked node) {
	resp = req.NewResponse()
	top.value, top.layout = layout.Find(resp)
	asked.value, asked.layout = layout.Find(req)
	schema := resp.Schema()
	return refuser{req.APIKey(), min(max(version, schema.MinVersion), schema.MaxVersion), code}, resp, top, asked
}

// fields yields those of s that the version has. A nil s has none.
func (r refuser) fields(s *layout.Struct) iter.Seq[*layout.Field] {
	return func(yield func(*layout.Field) bool) {
		for k := 0; s != nil && k < len(s.Fields); k++ {
			if f := &s.Fields[k]; f.Versions.Has(r.version) && !yield(f) {
				return
			}
		}
	}
}

// codeField returns the field that has the verdict on the whole of s, or nil.
func (r refuser) codeField(s *layout.Struct) *layout.Field {
	for f := range r.fields(s) {
		if f.GoName == "ErrorCode" || f.GoName == "PartitionErrorCode" {
			return f
		}
	}
	return nil
}

// hasCode reports whether s has a code, or holds entries that have.
func (r refuser) hasCode(s *layout.Struct) bool {
	for f := range r.fields(s) {
		if f.Array && r.hasCode(f.Child) {
			return true
		}
	}
	return r.codeField(s) != nil
}

// setCode marks n as refused, if it has a code of its own.
func (r refuser) setCode(n node) bool {
	code := r.codeField(n.layout)
	if code == nil {
		return false
	}
	code.Get(n.value).SetInt(int64(r.code))
	for f := range r.fields(n.layout) {
		switch {
		case f.GoName == "ErrorMessage" && f.NullableVersions.Has(r.version):
			f.SetValid(n.value, false) // clients then show their own text for the code
		case unknownIsNegative(r.key, f.GoName):
			f.Get(n.value).SetInt(-1)
		}
	}
	return true
}

// answerEntries fills the arrays of dst that lead to a code, from the entries of src.
func (r refuser) answerEntries(dst, src node) {
	for f := range r.fields(dst.layout) {
		if !f.Array || !r.hasCode(f.Child) {
			continue
		}
		r.eachEntry(src, nil, f.Child, func(entry node) { r.answer(add(dst, f), entry) })
	}
}

func (r refuser) answer(answer, entry node) {
	if r.identify(answer, entry); !r.setCode(answer) {
		r.answerEntries(answer, entry)
	}
}

// eachEntry visits the elements of the first array in src. If they lack a name or a partition that
// their answer has, the request is nested more deeply than its response, and it visits those within.
func (r refuser) eachEntry(src node, outer *node, answer *layout.Struct, visit func(node)) {
	for f := range r.fields(src.layout) {
		if !f.Array {
			continue
		}
		for list, k := f.Get(src.value), 0; k < list.Len(); k++ {
			if entry := (node{list.Index(k), f.Child, outer}); r.identifies(entry, answer) {
				visit(entry)
			} else {
				r.eachEntry(entry, &entry, answer, visit)
			}
		}
		return
	}
}

func (r refuser) identifies(entry node, answer *layout.Struct) bool {
	for f := range r.fields(answer) {
		if role := roles[f.GoName]; role == roleName || role == rolePartition {
			if holder, _ := r.source(&entry, f); holder == nil {
				return false
			}
		}
	}
	return true
}

// source finds the field of an entry that the field f of its answer repeats. The field is nil if
// the entry is that value itself, and both results are if there is none.
func (r refuser) source(entry *node, f *layout.Field) (*node, *layout.Field) {
	for role := roles[f.GoName]; role != "" && entry != nil; entry = entry.outer {
		if entry.layout == nil && entry.value.Type() == f.Elem {
			return entry, nil
		}
		for from := range r.fields(entry.layout) {
			if roles[from.GoName] == role && from.Type == f.Type && from.Array == f.Array {
				return entry, from
			}
		}
	}
	return nil, nil
}

// identify copies to an answer what identifies its entry.
func (r refuser) identify(answer, entry node) {
	for f := range r.fields(answer.layout) {
		switch holder, from := r.source(&entry, f); {
		case holder == nil:
		case from == nil:
			f.Get(answer.value).Set(holder.value)
			f.SetValid(answer.value, true)
		case f.Array:
			for list, k := from.Get(holder.value), 0; k < list.Len(); k++ {
				r.identify(add(answer, f), node{value: list.Index(k), layout: from.Child})
			}
		case from.IsNull(holder.value):
			f.SetValid(answer.value, !f.NullableVersions.Has(r.version))
		default:
			f.Get(answer.value).Set(from.Get(holder.value))
			f.SetValid(answer.value, true)
		}
	}
}

// add appends an element with its defaults to the array f of n.
func add(n node, f *layout.Field) node {
	f.SetValid(n.value, true)
	return grow(f.Get(n.value), f.Child)
}

func grow(list reflect.Value, s *layout.Struct) node {
	list.Grow(1)
	list.SetLen(list.Len() + 1)
	element := node{value: list.Index(list.Len() - 1), layout: s}
	for k := range s.Fields {
		s.Fields[k].SetDefault(element.value)
	}
	return element
}
