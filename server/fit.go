package server

import (
	"reflect"
	"strings"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// Fit makes resp what a broker would send at version, so that a server can fill in the fields of
// all versions and then encode it at any:
//
//   - Fields and tags that the version lacks get their defaults.
//   - Null records become empty, since librdkafka cannot read null ones. So does any null that the
//     version does not allow.
//   - An empty error message becomes null, since it would hide the client's own text for the code.
//
// Fit leaves two kinds of field that the version lacks, and encoding then fails: one with an error
// code that no field of the version carries, and a topic's name or id if the other is not set.
//
// It writes into none of the arrays of resp, which may be shared with a cache or another response:
// to change an element, it gives resp a copy of the array.
func Fit(resp wire.Response, version int16) {
	v, s := layout.Find(resp)
	if s == nil {
		return
	}
	f := fitter{version: version, flexible: resp.Schema().Flexible(version)}
	f.fit(v, s, true)
}

type fitter struct {
	version  int16
	flexible bool
}

// fit reports whether the struct v needs a change. It makes the changes only if write is set.
func (t *fitter) fit(v reflect.Value, s *layout.Struct, write bool) (needed bool) {
	if tags := s.UnknownTags(v); !t.flexible && len(*tags) > 0 {
		if needed = true; write {
			*tags = nil
		}
	}
	for k := 0; k < len(s.Fields) && (write || !needed); k++ {
		needed = t.fitField(v, s, &s.Fields[k], write) || needed
	}
	return needed
}

func (t *fitter) fitField(v reflect.Value, s *layout.Struct, f *layout.Field, write bool) (needed bool) {
	switch {
	case !f.Versions.Has(t.version):
		if needed = f.IsSet(v) && !t.mustStay(v, s, f); needed && write {
			f.SetDefault(v)
		}
	case f.NullableVersions != "" && f.IsNull(v):
		// A null that holds a value is the caller's mistake, which encoding reports.
		needed = (f.Type == wire.TypeRecords || !f.NullableVersions.Has(t.version)) && (f.Child == nil || f.Array) && f.IsZero(v)
		if needed && write {
			if f.SetValid(v, true); f.HoldsBytes() && !f.Array {
				f.Get(v).SetBytes([]byte{})
			}
		}
	case f.Type == wire.TypeString && !f.Array && strings.HasSuffix(f.GoName, "ErrorMessage"):
		if needed = f.NullableVersions.Has(t.version) && f.Get(v).Len() == 0; needed && write {
			f.SetValid(v, false)
		}
	case f.Child != nil && f.Array:
		needed = t.fitArray(f.Get(v), f.Child, write)
	case f.Child != nil:
		needed = t.fit(f.Get(v), f.Child, write)
	}
	return needed
}

// fitArray copies the array before it changes any element.
func (t *fitter) fitArray(list reflect.Value, s *layout.Struct, write bool) (needed bool) {
	first := 0
	for first < list.Len() && !t.fit(list.Index(first), s, false) {
		first++
	}
	if needed = first < list.Len(); needed && write {
		own := reflect.MakeSlice(list.Type(), list.Len(), list.Len())
		reflect.Copy(own, list)
		for k := first; k < own.Len(); k++ {
			t.fit(own.Index(k), s, true)
		}
		list.Set(own)
	}
	return needed
}

// mustStay reports whether dropping the field f of v, which the version lacks, would hide an error
// or leave a topic with neither name nor id.
func (t *fitter) mustStay(v reflect.Value, s *layout.Struct, f *layout.Field) bool {
	at := mem.OfValue(v)
	return f.Pair != nil && f.Pair.Versions.Has(t.version) && f.NamesAt(at) && !f.Pair.NamesAt(at) || s.LosesCode(v, f, t.version)
}
