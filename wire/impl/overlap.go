package impl

import "github.com/kcodec/kcodec/wire"

// A message that is encoded into the buffer that it was decoded from has views of dst. The result
// is right for as long as each view is copied before the writing reaches it, and an error otherwise.

// put writes the content b, at position i, of the field that begins at position field.
func (e *Encoder) put(dst []byte, field, i int, b []byte) int {
	if !Has(dst, i, len(b)) {
		return Failed
	}
	if overlap(dst, b) && e.wary && len(b) > 0 && overlap(dst[e.start:i], b) {
		return e.refuse(overwritten, field, 0)
	}
	return i + copy(dst[i:], b)
}

// Retry is Grow for the message m of a table. As the first attempt may have written to all of the
// spare capacity of dst, there is no second one for a message with views of it.
func (e *Encoder) Retry(t *Table, m any, version int16, dst []byte, size int) ([]byte, error) {
	out, err := e.Grow(t.Schema, version, dst, size)
	if spare := dst[len(dst):cap(dst)]; err == nil && len(spare) > 0 && t.root().views(placeOf(m), spare) {
		return nil, &wire.Error{Message: t.Schema.Name, Version: version, Offset: -1, Err: errOverwritten()}
	}
	return out, err
}

// views reports whether the struct at m has a string or bytes that lie in buf.
func (s *shape) views(m place, buf []byte) bool {
	for k := range s.members {
		f := &s.members[k]
		values := list{m.plus(f.at), 1, 1}
		if f.Array {
			values = *as[list](m.plus(f.at))
		}
		for j := 0; j < values.len && f.Type >= wire.TypeString; j++ {
			var b []byte
			switch v := values.index(j, f.size); f.Type {
			case wire.TypeStruct:
				if f.child.views(v, buf) {
					return true
				}
			case wire.TypeString:
				b = bytesOf(*as[string](v))
			default:
				b = *as[[]byte](v)
			}
			if len(b) > 0 && overlap(buf, b) {
				return true
			}
		}
	}
	for _, tag := range *s.tagsOf(m) {
		if len(tag.Data) > 0 && overlap(buf, tag.Data) {
			return true
		}
	}
	return false
}
