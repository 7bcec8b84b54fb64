package msgtest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/wire"
)

// A reference is a slow, plain encoder that goes by a message's schema. It shares no code with the
// generated ones, and notes where each field starts and ends.
type reference struct {
	version  int16
	flexible bool

	out          []byte
	starts, ends map[string]int // by path; an unknown tag has its key in the place of a name
}

func encodeByReference(m wire.Message, version int16) *reference {
	r := &reference{version: version, flexible: m.Schema().Flexible(version), starts: map[string]int{}, ends: map[string]int{}}
	r.structure(reflect.ValueOf(m).Elem(), m.Schema().Fields, "")
	return r
}

func (r *reference) mark(path string) { r.starts[strings.TrimPrefix(path, ".")] = len(r.out) }

func (r *reference) end(path string) { r.ends[strings.TrimPrefix(path, ".")] = len(r.out) }

func (r *reference) uvarint(n int64) { r.out = binary.AppendUvarint(r.out, uint64(n)) }

// alone returns the bytes of one field of the struct v.
func (r *reference) alone(v reflect.Value, f *wire.Field) []byte {
	scratch := reference{version: r.version, flexible: true, starts: map[string]int{}, ends: map[string]int{}}
	scratch.field(v, f, "")
	return scratch.out
}

func (r *reference) structure(v reflect.Value, fields []wire.Field, path string) {
	tags := slices.Clone(v.FieldByName("UnknownTags").Interface().([]wire.Tag))
	known := map[uint32]*wire.Field{}
	for k := range fields {
		switch f := &fields[k]; {
		case f.TaggedVersions.Has(r.version):
			if data := r.alone(v, f); !bytes.Equal(data, r.alone(defaultsOf(v.Type()), f)) {
				tags, known[f.Tag] = append(tags, wire.Tag{Key: f.Tag, Data: data}), f
			}
		case f.Versions.Has(r.version):
			r.field(v, f, path)
		}
	}
	if !r.flexible {
		return
	}
	r.mark(path + ".UnknownTags")
	r.uvarint(int64(len(tags)))
	slices.SortFunc(tags, func(a, b wire.Tag) int { return cmp.Compare(a.Key, b.Key) })
	for _, tag := range tags {
		r.uvarint(int64(tag.Key))
		r.uvarint(int64(len(tag.Data)))
		if f := known[tag.Key]; f != nil {
			r.field(v, f, path)
		} else {
			r.out = append(r.out, tag.Data...)
			r.end(fmt.Sprint(path, ".", tag.Key))
		}
	}
}

func (r *reference) field(owner reflect.Value, f *wire.Field, path string) {
	v, path := owner.FieldByName(f.GoName), path+"."+f.GoName
	r.mark(path)
	defer r.end(path)
	nullable, null := f.NullableVersions.Has(r.version), false
	if isWrapped(f) {
		v, null = v.FieldByName("V"), !v.FieldByName("Valid").Bool()
	} else if nullable {
		null = v.IsNil()
	}
	switch {
	case f.Array:
		r.length(v.Len(), null, r.flexible, 4)
		for k := range v.Len() {
			element := fmt.Sprintf("%s[%d]", path, k)
			r.mark(element)
			r.value(v.Index(k), f, false, element)
			r.end(element)
		}
		return
	case f.Type != wire.TypeStruct || !nullable:
	case !null:
		r.out = append(r.out, 1)
	case f.TaggedVersions.Has(r.version):
		r.out = append(r.out, 0)
	default:
		r.out = append(r.out, 0xff)
	}
	r.value(v, f, null, path)
}

func (r *reference) value(v reflect.Value, f *wire.Field, null bool, path string) {
	compact := r.flexible
	if f.FlexibleVersions != "" {
		compact = f.FlexibleVersions.Has(r.version)
	}
	switch f.Type {
	case wire.TypeStruct:
		if !null {
			r.structure(v, f.Fields, path)
		}
	case wire.TypeString:
		r.length(v.Len(), null, compact, 2)
		r.out = append(r.out, v.String()...)
	case wire.TypeBytes, wire.TypeRecords:
		r.length(v.Len(), null, compact, 4)
		r.out = append(r.out, v.Bytes()...)
	default:
		r.out, _ = binary.Append(r.out, binary.BigEndian, v.Interface()) // every such type has a fixed size
	}
}

func (r *reference) length(n int, null, compact bool, size int) {
	if null {
		n = -1
	}
	if compact {
		r.uvarint(int64(n + 1))
	} else {
		r.out = append(r.out, binary.BigEndian.AppendUint32(nil, uint32(n))[4-size:]...)
	}
}

func isBytes(f *wire.Field) bool {
	return !f.Array && (f.Type == wire.TypeBytes || f.Type == wire.TypeRecords)
}

// isWrapped reports whether the field's Go type is a wire.Null.
func isWrapped(f *wire.Field) bool { return f.NullableVersions != "" && !isBytes(f) }
