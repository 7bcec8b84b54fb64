package fault

import (
	"slices"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/wire"
)

// A walker reads encoded bytes by their layout, keeping no values, until it can read no further. Its
// methods then return false, and path leads to that place.
type walker struct {
	src      []byte
	version  int16
	flexible bool
	Options

	absent      string        // stop at the struct that begins at the end of src and lacks this field
	absentField *layout.Field // that field, once found

	i     int
	path  path
	first *wire.Error // the first fault; only a count that is too large does not end the walk
}

func (w *walker) enter(s step) { s.start = w.i; w.path = append(w.path, s) }
func (w *walker) leave()       { w.path = w.path[:len(w.path)-1] }

func (w *walker) fail(err error) bool {
	if w.first == nil {
		w.first = &wire.Error{Field: w.path.String(), Offset: w.path[len(w.path)-1].start, Err: err}
	}
	return false
}

// inline reports whether the field has its place among the others, with no tag.
func (w *walker) inline(f *layout.Field) bool {
	return f.Versions.Has(w.version) && !f.TaggedVersions.Has(w.version)
}

func (w *walker) structure(s *layout.Struct) bool {
	if w.absent != "" && w.left() == 0 {
		if f := s.Named(w.absent); f != nil && !f.Versions.Has(w.version) || w.absent == unknownTags {
			w.absentField = f
			w.enter(step{field: f, tagged: f == nil})
			return false
		}
	}
	for k := range s.Fields {
		if f := &s.Fields[k]; w.inline(f) && !w.field(f, false) {
			return false
		}
	}
	return !w.flexible || w.tags(s)
}

func (w *walker) field(f *layout.Field, tagged bool) bool {
	w.enter(step{field: f, tagged: tagged})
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

func (w *walker) array(f *layout.Field, nullable bool) bool {
	n, ok := w.length(4, w.flexible, nullable)
	if !ok {
		return false
	}
	fits, start := w.count(n, "elements"), w.i
	if !w.allowed() {
		return false
	}
	for k := range n {
		w.enter(step{index: k})
		if !w.value(f, false) {
			return false
		}
		w.leave()
		if !fits && w.i == start && w.absent == "" { // elements of no bytes
			return false
		}
	}
	return true
}

// value reads the field, or one element of it.
func (w *walker) value(f *layout.Field, nullable bool) bool {
	compact := w.flexible
	if f.FlexibleVersions != "" {
		compact = f.FlexibleVersions.Has(w.version)
	}
	switch f.Type {
	case wire.TypeString:
		n, ok := w.length(2, compact, nullable)
		if n > MaxStringLen {
			return w.fail(stringTooLong(int64(n)))
		}
		return ok && w.allowed() && w.skip(n)
	case wire.TypeBytes, wire.TypeRecords:
		n, ok := w.length(4, compact, true)
		if n < 0 && !nullable && !w.NullAsEmpty {
			return w.fail(because(wire.ErrNull, noNullHere+"; set the Decoder's NullAsEmpty to read it as empty"))
		}
		return ok && w.skip(n)
	case wire.TypeStruct:
		valid, ok := true, true
		if nullable {
			valid, ok = w.marker(f.TaggedVersions.Has(w.version))
		}
		return ok && (!valid || w.structure(f.Child))
	}
	return w.skip(f.Size)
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

func (w *walker) tags(s *layout.Struct) bool {
	w.enter(step{tagged: true})
	count, ok := w.uvarint()
	n := int(int32(count))
	if n < 0 {
		return w.fail(because(wire.ErrMalformed, "a count of "+itoa(count)+" tags"))
	}
	for w.count(n, "tags"); ok && n > 0; n-- {
		ok = w.tag(s)
	}
	if ok {
		w.leave()
	}
	return ok
}

// tag reads one tagged field. The path ends in the tag section, unless the schema knows the key.
func (w *walker) tag(s *layout.Struct) bool {
	key, ok := w.uvarint()
	if !ok {
		return false
	}
	size, ok := w.uvarint()
	if !ok {
		return false
	}
	k := slices.IndexFunc(s.Fields, func(f layout.Field) bool { return f.TaggedVersions != "" && f.Tag == key })
	if k < 0 {
		if int32(size) < 0 {
			return w.fail(because(wire.ErrMalformed, "tag "+itoa(key)+" claims "+itoa(size)+" bytes"))
		}
		return w.allowed() && w.skip(int(size))
	}
	section := w.path[len(w.path)-1]
	w.leave()
	if f := &s.Fields[k]; !f.TaggedVersions.Has(w.version) {
		w.enter(step{field: f, tagged: true})
		return w.fail(because(wire.ErrMalformed, "tag "+itoa(key)+" is valid only in versions "+string(f.TaggedVersions)))
	} else if !w.field(f, true) {
		return false
	}
	w.path = append(w.path, section)
	return true
}
