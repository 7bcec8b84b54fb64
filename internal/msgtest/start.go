package msgtest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/wire"
)

// startOf returns what a message must hold after decoding the first cut bytes of m, which r has encoded:
// each value that ends in them, and defaults for the rest.
func (r *reference) startOf(m wire.Message, cut int) wire.Message {
	m = wire.Clone(m)
	r.trim(reflect.ValueOf(m).Elem(), m.Schema().Fields, "", cut)
	return m
}

func (r *reference) trim(v reflect.Value, fields []wire.Field, path string, cut int) {
	for k := range fields {
		f, path := &fields[k], path+fields[k].GoName
		whole := v.FieldByName(f.GoName)
		value := whole
		if isWrapped(f) {
			value = whole.FieldByName("V")
		}
		switch {
		case r.ends[path] <= cut:
		case f.Array && r.begun(path+"[0]", cut):
			n := 0
			for n < value.Len() && r.ends[fmt.Sprintf("%s[%d]", path, n)] <= cut {
				n++
			}
			// The element in which the bytes end stays, if more than its first value has begun.
			if element := fmt.Sprintf("%s[%d]", path, n); r.last(cut) > r.starts[element] {
				r.trim(value.Index(n), f.Fields, element+".", cut)
				n++
			}
			value.SetLen(n)
		case f.Type == wire.TypeStruct && !f.Array && r.begun(path+".", cut):
			r.trim(value, f.Fields, path+".", cut)
		default:
			whole.Set(defaultsOf(v.Type()).FieldByName(f.GoName))
		}
	}
	tags := v.FieldByName("UnknownTags").Addr().Interface().(*[]wire.Tag)
	*tags = slices.DeleteFunc(*tags, func(tag wire.Tag) bool { return r.ends[fmt.Sprint(path, tag.Key)] > cut })
}

// begun reports whether a value whose path has the prefix starts by the position cut.
func (r *reference) begun(prefix string, cut int) bool {
	for path, start := range r.starts {
		if start <= cut && strings.HasPrefix(path, prefix) {
			return true
		}
	}
	return false
}

// last returns where the last value starts that does so by the position cut.
func (r *reference) last(cut int) (at int) {
	for _, start := range r.starts {
		if start <= cut {
			at = max(at, start)
		}
	}
	return at
}

func defaultsOf(t reflect.Type) reflect.Value {
	v := reflect.New(t)
	v.Interface().(interface{ Reset() }).Reset()
	return v.Elem()
}
