package kjson

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kcodec/kcodec/internal/jsonkey"
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/textfile"
	"github.com/kcodec/kcodec/wire"
)

// Unmarshal sets the whole of m from one JSON object with the fields of the given version.
//
// Fields that the object leaves out get their defaults. It refuses a key that is unknown, repeated
// or of another version, and a value that does not fit its field exactly. The error is a [*wire.Error]
// whose Offset is a position in data; m is then partly set. Nothing in m points into data,
// and no slice that m had is written to.
//
// The arrays of m may take 256 MiB, or 32 times the length of data if that is more; a struct counts
// as at least 128 bytes. More is refused with [wire.ErrTooLarge], before it is allocated.
//
// The data may start with a byte-order mark, and be UTF-16 after one; an Offset then counts in
// the same text as UTF-8. A request header may have the two keys that Kafka's request log adds,
// requestApiKeyName and requestApiVersionDeprecated.
func Unmarshal(data []byte, m wire.Message, version int16) error {
	v, s, err := root(m, version)
	if err == nil {
		r := reader{data: data, version: version, header: m.Schema().Name == "RequestHeader"}
		err = r.document(v, s)
	}
	return finish(err, m, version)
}

type reader struct {
	data    []byte
	version int16
	header  bool // the message is a request header
	tokens  *json.Decoder
	skipped int // bytes of data before those that tokens reads

	used int64 // bytes of arrays, as allocate counts them

	token json.Token // the current one
	at    int        // where in data it starts
}

func (r *reader) document(v reflect.Value, s *layout.Struct) *wire.Error {
	text := textfile.UTF8(r.data)
	if !bytes.HasPrefix(r.data, []byte("\ufeff")) {
		r.data = text
	}
	r.skipped, r.tokens = len(r.data)-len(text), json.NewDecoder(bytes.NewReader(text))
	r.tokens.UseNumber()
	if err := r.next(); err != nil {
		return err
	}
	if err := r.object(v, s); err != nil {
		return err
	}
	if rest := bytes.TrimLeft(r.data[r.position():], space); len(rest) > 0 {
		return fault(len(r.data)-len(rest), wire.ErrMalformed, "more follows the object")
	}
	return nil
}

const space = " \t\r\n"

func (r *reader) position() int { return r.skipped + int(r.tokens.InputOffset()) }

// next moves to the next token.
func (r *reader) next() *wire.Error {
	r.at = len(r.data) - len(bytes.TrimLeft(r.data[r.position():], space+",:"))
	var err error
	switch r.token, err = r.tokens.Token(); {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return fault(r.at, wire.ErrTruncated, "the JSON ends early")
	case err != nil:
		return fault(r.at, wire.ErrMalformed, "%v", err)
	case !utf8.Valid(r.data[r.at:r.position()]): // the Decoder would replace such bytes without a word
		return fault(r.at, wire.ErrMalformed, "the text is not UTF-8")
	}
	return nil
}

// mistyped names only the kind of the token, whose text could be a secret.
func (r *reader) mistyped(want string) *wire.Error {
	got := "null"
	switch r.token.(type) {
	case bool:
		got = "a boolean"
	case json.Number:
		got = "a number"
	case string:
		got = "a string"
	case json.Delim:
		if got = "an object"; r.token == json.Delim('[') {
			got = "an array"
		}
	}
	if r.token == nil {
		return fault(r.at, wire.ErrNull, "want %s, got null", want)
	}
	return fault(r.at, wire.ErrMalformed, "want %s, got %s", want, got)
}

func (r *reader) object(v reflect.Value, s *layout.Struct) *wire.Error {
	if r.token != json.Delim('{') {
		return r.mistyped("an object")
	}
	fields, seen := s.Fields, make([]bool, len(s.Fields))
	for k := range fields {
		fields[k].SetDefault(v)
	}
	*s.UnknownTags(v) = nil
	for {
		if err := r.next(); err != nil {
			return err
		}
		name, ok := r.token.(string)
		if !ok { // the closing brace
			return nil
		}
		k := r.find(name, fields)
		if k < 0 {
			if err := r.otherKey(name, fields); err != nil {
				return err
			}
			continue
		}
		if err := r.member(v, &fields[k], seen[k]); err != nil {
			return within(fields[k].GoName, err)
		}
		seen[k] = true
	}
}

// find returns the index of the field that a key stands for, or -1. Two fields can share a key if
// one of them was renamed, so a field of the version comes first.
func (r *reader) find(name string, fields []layout.Field) int {
	found := -1
	for k := range fields {
		f := &fields[k]
		if name != jsonkey.Of(f.Name) && (f.RenamedTo == "" || name != jsonkey.Of(f.RenamedTo)) {
			continue
		}
		if found = k; f.Versions.Has(r.version) {
			break
		}
	}
	return found
}

// otherKey passes over what Kafka's request log adds to a header, which follows from the API key
// and the version. It refuses any other key that is not a field's.
func (r *reader) otherKey(name string, fields []layout.Field) *wire.Error {
	if !r.header || name != "requestApiKeyName" && name != "requestApiVersionDeprecated" {
		return fault(r.at, wire.ErrMalformed, "unknown field %.60q%s", name, suggest(name, fields))
	}
	if err := r.next(); err != nil {
		return err
	}
	if name == "requestApiKeyName" {
		return r.text(reflect.ValueOf(new(string)).Elem(), wire.TypeString)
	}
	if _, ok := r.token.(bool); !ok {
		return r.mistyped("a boolean")
	}
	return nil
}

func suggest(name string, fields []layout.Field) string {
	for _, f := range fields {
		if strings.EqualFold(name, f.Name) {
			return fmt.Sprintf("; the key is %q", jsonkey.Of(f.Name))
		}
		if f.Type == wire.TypeRecords && name == jsonkey.Of(f.Name)+"SizeInBytes" {
			return fmt.Sprintf("; Kafka's request log leaves the records out, so put %q in its place", jsonkey.Of(f.Name))
		}
	}
	return ""
}

// member reads the value after the key of f.
func (r *reader) member(s reflect.Value, f *layout.Field, seen bool) *wire.Error {
	switch {
	case !f.Versions.Has(r.version):
		return fault(r.at, wire.ErrVersion, "only versions %s have %q", f.Versions, jsonkey.Of(f.Name))
	case seen:
		return fault(r.at, wire.ErrMalformed, "%q is given twice", jsonkey.Of(f.Name))
	}
	if err := r.next(); err != nil {
		return err
	}
	v, null := f.Get(s), r.token == nil && f.NullableVersions.Has(r.version)
	f.SetValid(s, !null)
	switch {
	case !null && f.Array:
		return r.array(v, f)
	case !null:
		return r.value(v, f)
	case f.Array || f.Type != wire.TypeStruct: // a null struct keeps its defaults, as after Decode
		v.SetZero()
	}
	return nil
}

func (r *reader) array(v reflect.Value, f *layout.Field) *wire.Error {
	if r.token != json.Delim('[') {
		return r.mistyped("an array")
	}
	if err := r.allocate(v, f); err != nil {
		return err
	}
	for k := 0; ; k++ {
		err := r.next()
		if err == nil && r.token == json.Delim(']') {
			return nil
		}
		if err == nil {
			v.Grow(1)
			v.SetLen(k + 1)
			err = r.value(v.Index(k), f)
		}
		if err != nil {
			return within(index(k), err)
		}
	}
}

func (r *reader) value(v reflect.Value, f *layout.Field) *wire.Error {
	switch f.Type {
	case wire.TypeStruct:
		return r.object(v, f.Child)
	case wire.TypeString, wire.TypeUUID, wire.TypeBytes, wire.TypeRecords:
		return r.text(v, f.Type)
	case wire.TypeFloat64:
		return r.float(v)
	case wire.TypeBool:
		b, ok := r.token.(bool)
		if !ok {
			return r.mistyped("a boolean")
		}
		v.SetBool(b)
		return nil
	}
	return r.integer(v)
}

func (r *reader) text(v reflect.Value, t wire.Type) *wire.Error {
	s, ok := r.token.(string)
	switch {
	case !ok:
		return r.mistyped("a string")
	case t == wire.TypeString:
		v.SetString(s)
	case t == wire.TypeUUID:
		if err := v.Addr().Interface().(*wire.UUID).UnmarshalText([]byte(s)); err != nil {
			return &wire.Error{Offset: r.at, Err: err}
		}
	default:
		b, err := base64.StdEncoding.DecodeString(s)
		if err != nil {
			return fault(r.at, wire.ErrMalformed, "want standard base64: %v", err)
		}
		v.SetBytes(b)
	}
	return nil
}

func (r *reader) integer(v reflect.Value) *wire.Error {
	text, ok := r.token.(json.Number)
	if !ok {
		return r.mistyped("an integer")
	}
	switch n, err := strconv.ParseInt(string(text), 10, 64); {
	case err == nil && v.CanInt() && !v.OverflowInt(n):
		v.SetInt(n)
	case err == nil && v.CanUint() && !v.OverflowUint(uint64(n)):
		v.SetUint(uint64(n))
	default:
		return fault(r.at, wire.ErrMalformed, "%.40s is not an integer that fits %v", text, v.Kind())
	}
	return nil
}

func (r *reader) float(v reflect.Value) *wire.Error {
	switch text, isNumber := r.token.(json.Number); {
	case isNumber:
		x, err := text.Float64()
		if err != nil {
			return fault(r.at, wire.ErrMalformed, "%.40s does not fit float64", text)
		}
		v.SetFloat(x)
	case r.token == "NaN":
		v.SetFloat(math.Float64frombits(0x7ff8 << 48)) // Java's NaN; Go's has another bit set
	case r.token == "Infinity":
		v.SetFloat(math.Inf(1))
	case r.token == "-Infinity":
		v.SetFloat(math.Inf(-1))
	default:
		return r.mistyped("a number")
	}
	return nil
}
