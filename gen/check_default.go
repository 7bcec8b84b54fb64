package main

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// fieldDefault works out f.def. Literals are printed from the parsed value, never copied from the
// schema, so that no text of a schema can become code.
func (c *checker) fieldDefault(f *field, v value) {
	at := f.at.onLine(v.line)
	nullable := f.nullable.covers(f.versions.and(c.listed)) && !f.nullable.empty()
	switch {
	case v.kind == jsonNull, v.text == "":
		// Kafka reads a null without quotes as "no default", and the bytes of a tagged field depend
		// on that. Only records are null without a default.
		f.def.null = f.typ == typeRecords && !f.array
	case v.text == "null":
		f.def = defaultValue{null: true, text: "null"}
		if !nullable && f.typ != typeRecords {
			c.found.add(at, "the default is null, but the field is not nullable in all its versions")
		}
	case f.array || f.child != nil || f.typ.isBytes():
		c.found.add(at, "the default of an array, a struct or bytes can only be null, not %.40q", v.text)
	default:
		literal, ok := parseDefault(f.typ, v)
		if !ok {
			c.found.add(at, "the default %.40q is not a valid %s", v.text, f.typ.name)
		}
		f.def.text = v.text
		if literal != f.typ.zero {
			f.def.literal = literal
		}
	}
}

func parseDefault(t *scalar, v value) (literal string, ok bool) {
	switch t {
	case typeString:
		return strconv.Quote(v.text), v.kind == jsonString && len(v.text) <= math.MaxInt16
	case typeBool:
		literal = strings.ToLower(v.text)
		return literal, literal == "true" || literal == "false"
	case typeFloat64:
		x, err := strconv.ParseFloat(v.text, 64)
		if x == 0 {
			x = 0 // Go has no literal for -0
		}
		return strconv.FormatFloat(x, 'g', -1, 64), err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
	case typeUUID:
		id, err := base64.RawURLEncoding.DecodeString(strings.TrimSuffix(v.text, "=="))
		if err != nil || len(id) != t.size || [16]byte(id) == [16]byte{} {
			return t.zero, err == nil && len(id) == t.size
		}
		return "wire.UUID" + strings.TrimPrefix(fmt.Sprintf("%#v", id), "[]byte"), true
	}

	digits, base := v.text, 10
	if hex, isHex := strings.CutPrefix(digits, "0x"); isHex {
		digits, base = hex, 16
	}
	if strings.HasPrefix(t.name, "uint") {
		n, err := strconv.ParseUint(digits, base, 8*t.size)
		return strconv.FormatUint(n, 10), err == nil
	}
	n, err := strconv.ParseInt(digits, base, 8*t.size)
	return strconv.FormatInt(n, 10), err == nil
}
