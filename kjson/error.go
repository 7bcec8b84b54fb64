package kjson

import (
	"fmt"
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/wire"
)

// root returns the struct behind m, once the version is known to be one of its own.
func root(m wire.Message, version int16) (reflect.Value, *layout.Struct, *wire.Error) {
	v, s := layout.Find(m)
	if schema := m.Schema(); version < schema.MinVersion || version > schema.MaxVersion {
		return v, s, fault(-1, wire.ErrVersion, "the schema has versions %d to %d", schema.MinVersion, schema.MaxVersion)
	}
	if s == nil {
		return v, s, &wire.Error{Offset: -1, Err: fmt.Errorf("kjson needs a non-nil pointer to a generated struct, not %T", m)}
	}
	return v, s, nil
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
