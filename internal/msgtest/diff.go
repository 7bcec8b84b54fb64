package msgtest

import (
	"math"
	"reflect"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kcodec/kcodec/wire"
)

var bytesType = reflect.TypeFor[[]byte]()

// Diff is empty if the messages have the same value. Nil and empty arrays are the same, as they
// differ only in whether the message was used before; nil and empty bytes are not.
func Diff(want, got wire.Message) string {
	if same(reflect.ValueOf(want), reflect.ValueOf(got)) {
		return ""
	}
	notBytes := func(p cmp.Path) bool { return p.Last().Type() != bytesType }
	return cmp.Diff(want, got, cmp.FilterPath(notBytes, cmpopts.EquateEmpty()), cmpopts.EquateNaNs())
}

// looseDiff takes nil and empty bytes for the same: a tagged field that was sent empty has its
// default, and is not sent on.
func looseDiff(want, got wire.Message) string {
	if Diff(want, got) == "" {
		return ""
	}
	return cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateNaNs())
}

// same is a shortcut for Diff: go-cmp takes a hundred times as long, which would starve a fuzzer.
func same(a, b reflect.Value) bool {
	if a.Type() != b.Type() {
		return false
	}
	switch a.Kind() {
	case reflect.Pointer:
		return same(a.Elem(), b.Elem())
	case reflect.Float64:
		return math.Float64bits(a.Float()) == math.Float64bits(b.Float())
	case reflect.Struct:
		for k := range a.NumField() {
			if a.Type() != reflect.TypeFor[wire.Storage]() && !same(a.Field(k), b.Field(k)) {
				return false
			}
		}
		return true
	case reflect.Slice:
		if a.Type() == bytesType {
			return a.IsNil() == b.IsNil() && string(a.Bytes()) == string(b.Bytes())
		}
		for k := range min(a.Len(), b.Len()) {
			if !same(a.Index(k), b.Index(k)) {
				return false
			}
		}
		return a.Len() == b.Len()
	}
	return a.Equal(b)
}

// stringsOf lists all strings of a message.
func stringsOf(m wire.Message) []string {
	var all []string
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		switch {
		case v.Kind() == reflect.String:
			all = append(all, v.String())
		case v.Kind() == reflect.Struct:
			for k := range v.NumField() {
				walk(v.Field(k))
			}
		case v.Kind() == reflect.Slice && v.Type() != bytesType:
			for k := range v.Len() {
				walk(v.Index(k))
			}
		}
	}
	walk(reflect.ValueOf(m).Elem())
	return all
}
