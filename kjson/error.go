package kjson

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/kcodec/kcodec/wire"
)

// root returns the struct behind m, once the version is known to be one of its own.
func root(m wire.Message, version int16) (reflect.Value, *wire.Error) {
	s, v := m.Schema(), reflect.ValueOf(embedded(m))
	if version < s.MinVersion || version > s.MaxVersion {
		return v, fault(-1, wire.ErrVersion, "the schema has versions %d to %d", s.MinVersion, s.MaxVersion)
	}
	if v.Kind() != reflect.Pointer || v.Elem().Kind() != reflect.Struct {
		return v, &wire.Error{Offset: -1, Err: fmt.Errorf("kjson needs a non-nil pointer to a generated struct, not %T", m)}
	}
	for _, f := range s.Fields {
		if !v.Elem().FieldByName(f.GoName).IsValid() {
			return v, &wire.Error{Field: f.GoName, Offset: -1, Err: errors.New("the struct lacks this field of its schema")}
		}
	}
	return v.Elem(), nil
}

// embedded returns the generated message that m embeds, or else m. The result is nil if a pointer
// on the way is nil.
func embedded(m wire.Message) wire.Message {
	v := reflect.Indirect(reflect.ValueOf(m))
	if v.Kind() != reflect.Struct {
		return m
	}
	tags, _ := v.Type().FieldByName("UnknownTags")
	if len(tags.Index) < 2 {
		return m
	}
	inner, err := v.FieldByIndexErr(tags.Index[:len(tags.Index)-1])
	if inner = reflect.Indirect(inner); err != nil || !inner.IsValid() {
		return nil
	}
	if inner.CanAddr() && inner.CanInterface() {
		if generated, ok := inner.Addr().Interface().(wire.Message); ok {
			return generated
		}
	}
	return m
}

// fault starts an error, whose path is added on the way out.
func fault(offset int, cause error, format string, args ...any) *wire.Error {
	return &wire.Error{Offset: offset, Err: fmt.Errorf("%w: %s", cause, fmt.Sprintf(format, args...))}
}

// within puts a field's name, or an index in brackets, in front of the error's path.
func within(step string, err *wire.Error) *wire.Error {
	if err.Field != "" && err.Field[0] != '[' {
		step += "."
	}
	err.Field = step + err.Field
	return err
}

func index(k int) string { return fmt.Sprintf("[%d]", k) }

func finish(err *wire.Error, m wire.Message, version int16) error {
	if err == nil {
		return nil
	}
	err.Message, err.Version = m.Schema().Name, version
	return err
}
