package msgtest

import (
	"reflect"
	"slices"
	"strings"

	fuzz "github.com/google/gofuzz"

	"github.com/kcodec/kcodec/wire"
)

// Fill gives m a random value that the version can carry without loss: fields that it lacks have
// their defaults, and unknown tags are sorted. The same seed gives the same value. Strings are
// valid UTF-8. This is the only user of gofuzz, which is archived.
func Fill(m wire.Message, version int16, seed int64) {
	m.Reset()
	f := filler{fuzzer: fuzz.NewWithSeed(seed), version: version, flexible: m.Schema().Flexible(version), plain: seed%3 == 2}
	f.structure(reflect.ValueOf(m).Elem(), m.Schema().Fields, 0)
}

type filler struct {
	fuzzer   *fuzz.Fuzzer
	version  int16
	flexible bool
	plain    bool // like most real traffic: short, with no tags below the top. It takes other code paths.
}

// below returns a number from 0 to n-1.
func (f filler) below(n int) int {
	var x uint32
	f.fuzzer.Fuzz(&x)
	return int(x % uint32(n))
}

// structure fills a struct that has its defaults.
func (f filler) structure(v reflect.Value, fields []wire.Field, depth int) {
	for k := range fields {
		field := &fields[k]
		if field.Versions.Has(f.version) && (!field.TaggedVersions.Has(f.version) || f.below(3) > 0 && (!f.plain || depth == 0)) {
			f.field(v.FieldByName(field.GoName), field, depth)
		}
	}
	if !f.flexible || f.plain || f.below(4) > 0 {
		return
	}
	tags := v.FieldByName("UnknownTags").Addr().Interface().(*[]wire.Tag)
	key := uint32(20) // past the tags of Kafka's schemas, newer ones too
	for range 1 + f.below(3) {
		key += uint32(1 + f.below(200))
		if !slices.ContainsFunc(fields, func(known wire.Field) bool { return known.Tag == key }) {
			*tags = append(*tags, wire.Tag{Key: key, Data: f.bytes()})
		}
	}
}

func (f filler) field(v reflect.Value, field *wire.Field, depth int) {
	null := field.NullableVersions.Has(f.version) && f.below(4) == 0
	if isWrapped(field) {
		v.FieldByName("Valid").SetBool(!null)
		v = v.FieldByName("V")
	}
	switch {
	case null && (field.Type != wire.TypeStruct || field.Array):
		v.SetZero()
	case null:
	case field.Array:
		n := f.below(4)
		if field.Type != wire.TypeStruct && f.below(20) == 0 || depth == 0 && f.below(40) == 0 {
			n = 125 + f.below(4) // around the longest count of one byte
		}
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for k := range n {
			if field.Type == wire.TypeStruct {
				v.Index(k).Addr().Interface().(interface{ Reset() }).Reset()
			}
			f.value(v.Index(k), field, depth)
		}
	default:
		f.value(v, field, depth)
		if isBytes(field) && v.Len() == 0 && field.TaggedVersions.Has(f.version) && field.NullableVersions == "" {
			v.SetZero() // it has its default, so it is not written, and comes back as that
		}
	}
}

func (f filler) value(v reflect.Value, field *wire.Field, depth int) {
	switch field.Type {
	case wire.TypeStruct:
		f.structure(v, field.Fields, depth+1)
	case wire.TypeBytes, wire.TypeRecords:
		v.SetBytes(f.bytes())
	case wire.TypeString:
		var s string
		if f.below(8) > 0 && (!f.plain || !field.NullableVersions.Has(f.version) || f.below(3) == 0) {
			f.fuzzer.Fuzz(&s)
		}
		if f.below(10) == 0 {
			s += strings.Repeat("x", max(f.length()-len(s), 0))
		}
		v.SetString(s)
	default:
		f.fuzzer.Fuzz(v.Addr().Interface())
	}
}

// length is mostly short, often at the longest length of one byte, and sometimes longer.
func (f filler) length() int {
	switch f.below(8) {
	case 0:
		return 0
	case 1, 2:
		return 125 + f.below(4)
	case 3:
		return f.below(400)
	}
	return f.below(130)
}

func (f filler) bytes() []byte {
	b := make([]byte, f.length())
	first, step := f.below(256), f.below(256)
	for k := range b {
		b[k] = byte(first + k*step)
	}
	return b
}
