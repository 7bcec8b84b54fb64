package impl

import (
	"errors"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/wire"
)

const unknownTags = "UnknownTags"

// A walker reads encoded bytes by their schema, keeping no values, until it meets a fault.
// Its methods return false once it has; path, start and err then describe the fault.
type walker struct {
	src      []byte
	version  int16
	flexible bool

	deniedAt, limit int // the memory limit was reached for the content at deniedAt, unless that is 0
	nullAsEmpty     bool

	partial     bool        // src is the start of a message, so counts may exceed it
	absent      string      // stop at the struct that begins at the end of src and lacks this field
	absentField *wire.Field // that field, once found

	i     int
	path  []step
	start int // of the last step
	err   error
}

// A step of a path is a field, or an index if name is empty.
type step struct {
	name  string
	index int
}

func (w *walker) enter(s step) { w.path, w.start = append(w.path, s), w.i }
func (w *walker) leave()       { w.path = w.path[:len(w.path)-1] }

func (w *walker) pathString() string {
	var b strings.Builder
	for k, s := range w.path {
		switch {
		case s.name == "":
			b.WriteString("[" + itoa(s.index) + "]")
		case k > 0:
			b.WriteString("." + s.name)
		default:
			b.WriteString(s.name)
		}
	}
	return b.String()
}

func (w *walker) fail(sentinel error, detail string) bool {
	w.err = because(sentinel, detail)
	return false
}

func (w *walker) structure(fields []wire.Field) bool {
	if w.absent != "" && w.i == len(w.src) && w.lacks(fields) {
		w.enter(step{name: w.absent})
		return false
	}
	for k := range fields {
		if f := &fields[k]; f.Versions.Has(w.version) && !f.TaggedVersions.Has(w.version) && !w.field(f) {
			return false
		}
	}
	return !w.flexible || w.tags(fields)
}

// lacks reports whether w.absent is a field of the struct that the version lacks.
func (w *walker) lacks(fields []wire.Field) bool {
	k := slices.IndexFunc(fields, func(f wire.Field) bool { return f.GoName == w.absent && !f.Versions.Has(w.version) })
	if k >= 0 {
		w.absentField = &fields[k]
	}
	return k >= 0 || w.absent == unknownTags
}

func (w *walker) field(f *wire.Field) bool {
	w.enter(step{name: f.GoName})
	read := w.value
	if f.Array {
		read = w.array
	}
	if !read(f, f.NullableVersions.Has(w.version)) {
		return false
	}
	w.leave()
	return true
}

func (w *walker) array(f *wire.Field, nullable bool) bool {
	n, ok := w.length(4, w.flexible, nullable)
	if !ok || !w.count(n, "elements") || !w.allowed() {
		return false
	}
	for k := range n {
		if w.enter(step{index: k}); !w.value(f, false) {
			return false
		}
		w.leave()
	}
	return true
}

var fixedSizes = [...]int{
	wire.TypeBool: 1, wire.TypeInt8: 1, wire.TypeInt16: 2, wire.TypeUint16: 2, wire.TypeInt32: 4,
	wire.TypeUint32: 4, wire.TypeInt64: 8, wire.TypeFloat64: 8, wire.TypeUUID: 16,
}

// value reads the field, or one element of it.
func (w *walker) value(f *wire.Field, nullable bool) bool {
	compact := w.flexible
	if f.FlexibleVersions != "" {
		compact = f.FlexibleVersions.Has(w.version)
	}
	switch f.Type {
	case wire.TypeString:
		n, ok := w.length(2, compact, nullable)
		if ok && n > maxStringLen {
			w.err = stringTooLong(int64(n))
			return false
		}
		return ok && w.allowed() && w.skip(n)
	case wire.TypeBytes, wire.TypeRecords:
		n, ok := w.length(4, compact, nullable || w.nullAsEmpty)
		if errors.Is(w.err, wire.ErrNull) {
			return w.fail(wire.ErrNull, noNullHere+"; set the Decoder's NullAsEmpty to read it as empty")
		}
		return ok && w.skip(n)
	case wire.TypeStruct:
		valid, ok := true, true
		if nullable {
			valid, ok = w.marker(f.TaggedVersions.Has(w.version))
		}
		return ok && (!valid || w.structure(f.Fields))
	}
	return w.skip(fixedSizes[f.Type])
}

func (w *walker) marker(tagged bool) (valid, ok bool) {
	if tagged {
		v, ok := w.uvarint()
		return int32(v) > 0, ok
	}
	if !w.skip(1) {
		return false, false
	}
	return int8(w.src[w.i-1]) >= 0, true
}

func (w *walker) tags(fields []wire.Field) bool {
	section := w.i
	w.enter(step{name: unknownTags})
	count, ok := w.uvarint()
	n := int(int32(count))
	if n < 0 {
		return w.fail(wire.ErrMalformed, "a count of "+itoa(count)+" tags")
	}
	if !ok || !w.count(n, "tags") {
		return false
	}
	for range n {
		w.start = section
		if !w.tag(fields) {
			return false
		}
	}
	w.leave()
	return true
}

// tag reads one tagged field. The path ends in UnknownTags, unless the schema knows the key.
func (w *walker) tag(fields []wire.Field) bool {
	key, ok := w.uvarint()
	if !ok {
		return false
	}
	size, ok := w.uvarint()
	if !ok {
		return false
	}
	k := slices.IndexFunc(fields, func(f wire.Field) bool { return f.TaggedVersions != "" && f.Tag == key })
	if k < 0 {
		if int32(size) < 0 {
			return w.fail(wire.ErrMalformed, "tag "+itoa(key)+" claims "+itoa(size)+" bytes")
		}
		return w.allowed() && w.skip(int(size))
	}
	w.leave()
	if f := &fields[k]; !f.TaggedVersions.Has(w.version) {
		w.enter(step{name: f.GoName})
		return w.fail(wire.ErrMalformed, "tag "+itoa(key)+" is valid only in versions "+string(f.TaggedVersions))
	} else if !w.field(f) {
		return false
	}
	w.enter(step{name: unknownTags})
	return true
}
