package msgjson

import (
	"encoding/base64"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// A Hook adds to the JSON of a message, by writing to the Writer that calls it.
type Hook interface {
	// Value is called for each string, bytes or records value that is not null, after its key.
	// It must not change data. If it returns true, it has written the value, and perhaps more members.
	Value(in *Struct, f *wire.Field, data []byte) bool

	// UnknownTags is called before the closing brace of a struct that has such tags.
	UnknownTags(in *Struct, tags []wire.Tag)
}

// CheckedMessage writes m as an object with the fields of the version, unless that would lose a value.
func (w *Writer) CheckedMessage(m wire.Message, version int16) *wire.Error {
	s, err := open(m, version)
	if err != nil {
		return err
	}
	if err := s.plan.check(s.at); err != nil {
		return err
	}
	w.root(s)
	return nil
}

// Message is CheckedMessage for a message that was decoded at the version, and so needs no check.
// If m comes out of a field of another message, parent is where that is.
func (w *Writer) Message(m wire.Message, version int16, parent *Struct) {
	s, err := open(m, version)
	if err != nil {
		panic(err)
	}
	s.Parent = parent
	w.root(s)
}

func (w *Writer) root(s Struct) {
	w.beginValue()
	outer := w.current
	w.current = s.Parent
	w.object(s.Schema, s.plan, s.at)
	w.current = outer
	w.comma = true
}

// enter makes a struct the current one for the Hook. The Structs are reused, one for each depth.
func (w *Writer) enter(schema *wire.Schema, p *plan, m mem.Place) {
	if w.depth == len(w.structs) {
		w.structs = append(w.structs, new(Struct))
	}
	s := w.structs[w.depth]
	*s = Struct{Parent: w.current, Schema: schema, plan: p, at: m}
	w.current = s
	w.depth++
}

// leave is the inverse of enter, and lets the Hook add the struct's unknown tags.
func (w *Writer) leave(isEmpty bool) {
	s := w.current
	if tags := *s.plan.layout.UnknownTagsAt(s.at); len(tags) > 0 {
		w.comma = !isEmpty
		w.Hook.UnknownTags(s, tags)
	}
	w.current = s.Parent
	w.depth--
}

// object and the methods below it write their own commas, and pay no heed to w.comma.
func (w *Writer) object(schema *wire.Schema, p *plan, m mem.Place) {
	if w.Hook != nil {
		w.enter(schema, p, m)
	}
	w.buf = append(w.buf, '{')
	skip := len(",") // of the first prefix
	for k := range p.members {
		f := &p.members[k]
		if f.isOmitted(m) {
			continue
		}
		w.buf = append(w.buf, f.prefix[skip:]...)
		skip = 0
		switch {
		case f.isNull(m):
			w.buf = append(w.buf, "null"...)
		case f.Array:
			w.array(schema, f, f.ListAt(m))
		default:
			w.value(schema, f, f.ValueAt(m))
		}
	}
	if w.Hook != nil {
		w.leave(skip > 0)
	}
	w.buf = append(w.buf, '}')
}

func (w *Writer) array(schema *wire.Schema, f *member, list *mem.List) {
	w.buf = append(w.buf, '[')
	for k := range list.Len {
		if k > 0 {
			w.flushIfFull()
			w.buf = append(w.buf, ',')
		}
		w.value(schema, f, f.ValueIn(list.At(k, f.Size)))
	}
	w.buf = append(w.buf, ']')
}

func (w *Writer) value(schema *wire.Schema, f *member, v layout.Value) {
	switch f.Type {
	case wire.TypeInt32:
		w.appendInt(int64(*v.Int32()))
	case wire.TypeInt64:
		w.appendInt(*v.Int64())
	case wire.TypeStruct:
		w.object(schema, f.child, v.Struct())
	case wire.TypeString:
		if text := mem.BytesOf(*v.Text()); !w.hookWrites(f, text) {
			w.appendString(text)
		}
	case wire.TypeBytes, wire.TypeRecords:
		if data := *v.Bytes(); !w.hookWrites(f, data) {
			w.appendBase64(data)
		}
	case wire.TypeUUID:
		w.buf = append(w.buf, '"')
		w.buf = base64.RawURLEncoding.AppendEncode(w.buf, v.UUID()[:])
		w.buf = append(w.buf, '"')
	case wire.TypeBool:
		w.appendBool(*v.Bool())
	case wire.TypeFloat64:
		w.appendFloat(*v.Float64())
	default:
		w.appendInt(v.Int())
	}
}

// hookWrites offers a value to the Hook, and reports whether that has written it.
func (w *Writer) hookWrites(f *member, data []byte) bool {
	w.comma = false
	return w.Hook != nil && w.Hook.Value(w.current, f.Field.Field, data)
}
