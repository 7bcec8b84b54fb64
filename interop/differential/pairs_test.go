package differential

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/wire"
)

// A step is one field on the way from a message to a value.
type step struct {
	in   reflect.Type
	name string
}

// A pair is a value of ours, and the one of franz-go's that has the same bytes.
type pair struct {
	ours, theirs []step
	fields       []*layout.Field // of ours
}

// pairsOf changes each number and string of m in turn, and sees which of franz-go's changes with it.
func pairsOf(t *testing.T, m wire.Message, version int16) (pairs []pair) {
	read := func() reflect.Value {
		body, err := m.AppendTo(nil, version)
		p, _ := newPeer(m, version)
		if err == nil {
			err = p.decode(body)
		}
		if err != nil {
			t.Fatal(err)
		}
		return reflect.ValueOf(p.m)
	}
	msgtest.FillDistinct(m, version)
	before := read()
	var walk func(v reflect.Value, s *layout.Struct, at pair)
	walk = func(v reflect.Value, s *layout.Struct, at pair) {
		for k := range s.Fields {
			f := &s.Fields[k]
			if !f.Versions.Has(version) {
				continue
			}
			value, p := f.Get(v), pair{ours: append(slices.Clip(at.ours), step{s.Type, f.GoName}), fields: append(slices.Clip(at.fields), f)}
			if f.Array {
				value = value.Index(0)
			}
			if f.Child != nil {
				walk(value, f.Child, p)
				continue
			}
			undo := change(value)
			p.theirs, _ = changed(before, read())
			undo()
			if p.theirs != nil { // otherwise franz-go keeps it as an unknown tag
				pairs = append(pairs, p)
			}
		}
	}
	v, s := layout.Find(m)
	walk(v, s, pair{})
	return pairs
}

func change(v reflect.Value) (undo func()) {
	if v.Kind() == reflect.Array {
		v = v.Index(0)
	}
	old := reflect.ValueOf(v.Interface())
	switch {
	case v.CanInt():
		v.SetInt(v.Int() ^ 1)
	case v.CanUint():
		v.SetUint(v.Uint() ^ 1)
	case v.CanFloat():
		v.SetFloat(v.Float() + 1)
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.Kind() == reflect.String:
		v.SetString(v.String() + "x")
	default:
		v.SetBytes(append([]byte("x"), v.Bytes()...))
	}
	return func() { v.Set(old) }
}

// changed returns the way to the value in which a and b differ.
func changed(a, b reflect.Value) (path []step, differ bool) {
	switch a, b = reflect.Indirect(a), reflect.Indirect(b); {
	case a.Kind() == reflect.Struct:
		for k := range a.NumField() {
			if f := a.Type().Field(k); f.Name != "UnknownTags" && f.IsExported() {
				if path, differ := changed(a.Field(k), b.Field(k)); differ {
					return append([]step{{a.Type(), f.Name}}, path...), true
				}
			}
		}
		return nil, false
	case a.Kind() == reflect.Slice && a.Type().Elem().Kind() == reflect.Struct && a.Len() > 0:
		return changed(a.Index(0), b.Index(0))
	}
	return nil, a.IsValid() && !reflect.DeepEqual(a.Interface(), b.Interface())
}

// defaults returns what each library's constructor puts into the field at a depth of p.
func (p pair) defaults(depth int) (ours, theirs string) {
	f, own, their := p.fields[depth], reflect.New(p.ours[depth].in).Elem(), reflect.New(p.theirs[depth].in)
	f.SetDefault(own)
	their.MethodByName("Default").Call(nil)
	value := their.Elem().FieldByName(p.theirs[depth].name)
	nilable := value.Kind() == reflect.Pointer || value.Kind() == reflect.Slice
	nullable := f.NullableVersions != ""
	return describe(f.Get(own), nullable && f.IsNull(own)), describe(value, nullable && nilable && value.IsNil())
}

func describe(v reflect.Value, null bool) string {
	switch v = reflect.Indirect(v); {
	case null:
		return "null"
	case v.CanInt():
		return fmt.Sprint(v.Int())
	case v.Kind() == reflect.Struct:
		return "not null"
	case !v.IsValid(), (v.Kind() == reflect.Slice || v.Kind() == reflect.String) && v.Len() == 0, v.Kind() == reflect.Array && v.IsZero():
		return "empty"
	}
	return fmt.Sprint(v)
}
