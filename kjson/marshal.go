package kjson

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/kcodec/kcodec/wire"
)

// Marshal returns m as one line of JSON, with the fields of the given version.
//
// Like Kafka, it refuses a null where the version allows none, and a field that is set but absent
// at that version, unless the schema calls it ignorable. The error is a [*wire.Error].
func Marshal(m wire.Message, version int16) ([]byte, error) {
	v, err := root(m, version)
	w := writer{version: version}
	if err == nil {
		w.strings = json.NewEncoder(&w.out)
		w.strings.SetEscapeHTML(false)
		err = w.object(v, m.Schema().Fields)
	}
	if err != nil {
		return nil, finish(err, m, version)
	}
	return w.out.Bytes(), nil
}

type writer struct {
	out      bytes.Buffer
	strings  *json.Encoder // writes to out
	version  int16
	defaults map[reflect.Type]reflect.Value
}

func (w *writer) object(v reflect.Value, fields []wire.Field) *wire.Error {
	w.out.WriteByte('{')
	start := w.out.Len()
	for k := range fields {
		f := &fields[k]
		present := f.Versions.Has(w.version)
		if !present && f.Ignorable || (!present || f.TaggedVersions.Has(w.version)) && w.hasDefault(v, f) {
			continue
		}
		if !present {
			return within(f.GoName, fault(-1, wire.ErrVersion, "the field is set, but only versions %s have it", f.Versions))
		}
		if w.out.Len() > start {
			w.out.WriteByte(',')
		}
		w.string(key(f.Name))
		w.out.WriteByte(':')
		if err := w.field(v.FieldByName(f.GoName), f); err != nil {
			return within(f.GoName, err)
		}
	}
	w.out.WriteByte('}')
	return nil
}

// hasDefault reports whether the field f of the struct s is as Reset leaves it.
func (w *writer) hasDefault(s reflect.Value, f *wire.Field) bool {
	fresh, ok := w.defaults[s.Type()]
	if !ok {
		fresh = reflect.New(s.Type()).Elem()
		reset(fresh)
		if w.defaults == nil {
			w.defaults = make(map[reflect.Type]reflect.Value)
		}
		w.defaults[s.Type()] = fresh
	}
	v, null := unwrap(s.FieldByName(f.GoName), f)
	def, defNull := unwrap(fresh.FieldByName(f.GoName), f)
	switch {
	case null != defNull:
		return false
	case null:
		return w.isBlank(v, f)
	case f.Array || isBytes(f) || f.Type == wire.TypeStruct:
		return w.isEmpty(v, f)
	}
	return v.Equal(def)
}

// isEmpty reports whether a string, bytes or an array have no length, or a struct only defaults.
func (w *writer) isEmpty(v reflect.Value, f *wire.Field) bool {
	if f.Array || f.Type != wire.TypeStruct {
		return v.Len() == 0
	}
	for k := range f.Fields {
		if !w.hasDefault(v, &f.Fields[k]) {
			return false
		}
	}
	return v.FieldByName("UnknownTags").Len() == 0
}

// isBlank reports whether nothing would be lost by writing v as null.
func (w *writer) isBlank(v reflect.Value, f *wire.Field) bool { return v.IsZero() || w.isEmpty(v, f) }

func (w *writer) field(v reflect.Value, f *wire.Field) *wire.Error {
	v, null := unwrap(v, f)
	switch {
	case null && !w.isBlank(v, f):
		return fault(-1, wire.ErrNull, "it holds a value, but Valid is false")
	case null && f.NullableVersions.Has(w.version):
		w.out.WriteString("null")
		return nil
	case null && (f.Array || !isBytes(f)):
		return fault(-1, wire.ErrNull, "only versions %s allow null", f.NullableVersions)
	case !f.Array:
		return w.value(v, f)
	}
	w.out.WriteByte('[')
	for k := range v.Len() {
		if k > 0 {
			w.out.WriteByte(',')
		}
		if err := w.value(v.Index(k), f); err != nil {
			return within(index(k), err)
		}
	}
	w.out.WriteByte(']')
	return nil
}

func (w *writer) value(v reflect.Value, f *wire.Field) *wire.Error {
	b := w.out.AvailableBuffer()
	switch f.Type {
	case wire.TypeStruct:
		return w.object(v, f.Fields)
	case wire.TypeString:
		w.string(v.String())
	case wire.TypeUUID:
		w.string(v.Interface().(wire.UUID).String())
	case wire.TypeBytes, wire.TypeRecords:
		w.out.Write(append(base64.StdEncoding.AppendEncode(append(b, '"'), v.Bytes()), '"'))
	case wire.TypeBool:
		w.out.Write(strconv.AppendBool(b, v.Bool()))
	case wire.TypeFloat64:
		w.out.WriteString(formatFloat(v.Float()))
	case wire.TypeUint16, wire.TypeUint32:
		w.out.Write(strconv.AppendUint(b, v.Uint(), 10))
	default:
		w.out.Write(strconv.AppendInt(b, v.Int(), 10))
	}
	return nil
}

func (w *writer) string(s string) {
	_ = w.strings.Encode(s)         // neither a string nor a Buffer can fail
	w.out.Truncate(w.out.Len() - 1) // the Encoder's newline
}

// formatFloat never gives what looks like an integer, which Kafka would refuse to read back.
// What JSON has no number for is a string, as Kafka writes it.
func formatFloat(x float64) string {
	switch {
	case math.IsNaN(x):
		return `"NaN"`
	case math.IsInf(x, 1):
		return `"Infinity"`
	case math.IsInf(x, -1):
		return `"-Infinity"`
	}
	s := strconv.FormatFloat(x, 'g', -1, 64)
	if !strings.ContainsAny(s, ".e") {
		s += ".0"
	}
	return s
}
