package clone

import (
	"reflect"
	"strings"

	"github.com/kcodec/kcodec/internal/layout/gostruct"
)

// Some values are known by their identity, or stand for something outside the program. A copy of
// one is not the same error, or is a second owner of a lock or a file. None that holds a message is shared.

var errorType = reflect.TypeFor[error]()

// isPlainError reports whether t is an error with no message in it.
func isPlainError(t reflect.Type) bool { return t.Implements(errorType) && !gostruct.In(t) }

// isShared reports whether the copy keeps a pointer of the type t as it is.
func isShared(t reflect.Type, via reach) bool {
	switch target := t.Elem(); {
	case gostruct.In(t):
		return false
	case t.Implements(errorType):
		return true
	case target.Kind() != reflect.Struct || via == atTop:
		return false
	default:
		isLocation := target.PkgPath() == "time" && target.Name() == "Location" // time.Local is known by its address
		return via == unexported || isLocation || hasPrivateField(target) && isLive(target, map[reflect.Type]bool{})
	}
}

func hasPrivateField(t reflect.Type) bool {
	for k := range t.NumField() {
		if field := t.Field(k); !field.IsExported() && field.Type.Size() > 0 {
			return true
		}
	}
	return false
}

// isLive reports whether a value of type t holds, at any depth, more than data: a lock, a channel,
// a function, a handle, or an interface with behaviour.
func isLive(t reflect.Type, met map[reflect.Type]bool) bool {
	if met[t] {
		return false
	}
	met[t] = true
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.UnsafePointer, reflect.Uintptr:
		return true
	case reflect.Interface:
		return t.NumMethod() > 0 && t != errorType
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return isLive(t.Elem(), met)
	case reflect.Struct:
		for k := range t.NumField() {
			if isLive(t.Field(k).Type, met) {
				return true
			}
		}
		return t.PkgPath() == "sync" || strings.HasPrefix(t.PkgPath(), "sync/")
	}
	return false
}
