package impl

import (
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/fault"
)

// A message that is encoded into the buffer that it was decoded from has views of dst. The result
// is right for as long as each view is copied before the writing reaches it, and an error otherwise.

// put writes the content b, at position i, of the field that begins at position field.
func (e *Encoder) put(dst []byte, field, i int, b []byte) int {
	if !Has(dst, i, len(b)) {
		return Failed
	}
	if mem.Overlap(dst, b) && len(b) > 0 && mem.Overlap(dst[e.start:i], b) {
		return e.refuse(fault.Overwritten, field, 0)
	}
	return i + copy(dst[i:], b)
}

// views reports whether the struct at m has a string or bytes that lie in buf.
func views(s *layout.Struct, m mem.Place, buf []byte) bool {
	for k := range s.Fields {
		f := &s.Fields[k]
		values := f.ValuesAt(m)
		for j := 0; j < values.Len && f.Type >= wire.TypeString; j++ {
			var b []byte
			switch v := f.ValueIn(values.At(j, f.Size)); f.Type {
			case wire.TypeStruct:
				if views(f.Child, v.Struct(), buf) {
					return true
				}
			case wire.TypeString:
				b = mem.BytesOf(*v.Text())
			default:
				b = *v.Bytes()
			}
			if len(b) > 0 && mem.Overlap(buf, b) {
				return true
			}
		}
	}
	for _, tag := range *s.UnknownTagsAt(m) {
		if len(tag.Data) > 0 && mem.Overlap(buf, tag.Data) {
			return true
		}
	}
	return false
}
