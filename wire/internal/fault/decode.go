package fault

import (
	"encoding/binary"
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// Options are what the walk must know of the Decoder.
type Options struct {
	DeniedAt, Limit int // the memory limit was reached for the content at DeniedAt, unless that is 0
	NullAsEmpty     bool
}

// Decoding finds the first fault in src, after decoding it into the message m has failed. It leaves in
// m what was read before, and gives the rest its defaults.
func Decoding(m any, s *wire.Schema, version int16, src []byte, options Options) error {
	root := layout.Of(reflect.TypeOf(m).Elem(), s.Fields)
	if version < s.MinVersion || version > s.MaxVersion {
		root.SetDefaultsAt(mem.OfAny(m))
		return Version(s, version)
	}
	w := walker{src: src, version: version, flexible: s.Flexible(version), Options: options}
	if w.structure(root) {
		root.SetDefaultsAt(mem.OfAny(m))
		w.first = &wire.Error{Offset: -1, Err: because(wire.ErrMalformed, "the code does not match its schema: run go generate")}
	} else {
		w.trim(root, mem.OfAny(m), w.path)
	}
	w.first.Message, w.first.Version = s.Name, version
	return w.first
}

// trim gives their defaults to the fields of the struct at m from the end of the path on, which may hold
// anything. Decoding has set all before it, except in a run of fixed size, which it reads whole or not at all.
func (w *walker) trim(s *layout.Struct, m mem.Place, p path) {
	last := p[0]
	if !last.tagged {
		mem.ListOf(s.UnknownTagsAt(m)).Drop()
		run, at := false, last.start
		for k := len(s.Fields) - 1; k >= 0; k-- {
			switch f := &s.Fields[k]; {
			case f == last.field:
				run = true
			case !w.inline(f) || f.Index > last.field.Index:
				f.SetDefaultAt(m)
			case run && isFixed(f) && !f.Array:
				at -= f.Size
				w.load(f, m.Plus(f.At), at)
			default:
				run = false
			}
		}
	}
	switch f := last.field; {
	case f == nil:
	case len(p) == 1:
		f.SetDefaultAt(m)
	case f.Array:
		w.trimArray(f, f.ListAt(m), p[1:])
	default:
		w.trim(f.Child, m.Plus(f.At), p[1:])
	}
}

// trimArray keeps the elements before the one at which the path begins, and that one if a part of it was read.
func (w *walker) trimArray(f *layout.Field, l *mem.List, p path) {
	n := p[0].index
	switch {
	case isFixed(f) && n > 0 && n*f.Size <= w.Limit:
		l.Make(f.Slice, n)
		for k := range n {
			w.load(f, l.At(k, f.Size), p[0].start-(n-k)*f.Size)
		}
	case isFixed(f) || n >= l.Len:
		n = 0
	case p[len(p)-1].start > p[0].start:
		w.trim(f.Child, l.At(n, f.Size), p[1:])
		n++
	}
	if n == 0 {
		l.Drop()
	}
	l.Len, l.Cap = n, n
}

func isFixed(f *layout.Field) bool { return f.Type < wire.TypeString }

// load sets the value of a fixed size at v from the position i.
func (w *walker) load(f *layout.Field, v mem.Place, i int) {
	switch b := w.src[i : i+f.Size]; f.Type {
	case wire.TypeUUID:
		*f.ValueIn(v).UUID() = wire.UUID(b)
	case wire.TypeBool:
		*f.ValueIn(v).Bool() = b[0] != 0
	default:
		var wide [8]byte
		copy(wide[8-len(b):], b)
		f.ValueIn(v).SetBits(binary.BigEndian.Uint64(wide[:]))
	}
}
