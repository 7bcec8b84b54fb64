package msgjson

import (
	"fmt"
	"strings"

	"github.com/kcodec/kcodec/internal/jsonkey"
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// ReadHooks add to the form of a message, by reading from the Reader that calls them. Any may be nil.
type ReadHooks struct {
	// Text reads each string value that is not null.
	Text func() string
	// Bytes reads each bytes or records value that is not null.
	Bytes func(f *wire.Field) []byte
	// Extra reads the value of a key that is no field's, or returns false to refuse the key.
	// It is called once the rest of the object has been read.
	Extra func(r *Reader, in Object, key string) bool
}

// An Object is a struct whose fields have been read.
type Object struct {
	plan  *plan
	at    mem.Place
	given []bool // by member
}

// Bytes returns the bytes field with a key, or nil, and whether the JSON gave it.
func (o Object) Bytes(key string) (field *[]byte, given bool) {
	k := o.plan.find([]byte(key), 0)
	if k < 0 {
		return nil, false
	}
	f := &o.plan.members[k]
	if f.Type != wire.TypeBytes || f.Array {
		return nil, false
	}
	return f.ValueAt(o.at).Bytes(), o.given[k]
}

// UnknownTags returns those of the struct.
func (o Object) UnknownTags() *[]wire.Tag { return o.plan.layout.UnknownTagsAt(o.at) }

// Message sets the whole of m from an object with the fields of the version. It writes into no
// slice that m had.
func (r *Reader) Message(m wire.Message, version int16) {
	s, err := open(m, version)
	if err != nil {
		r.FailAt(err.Offset, err.Err)
		return
	}
	if r.messages == 0 {
		r.used = 0
	}
	r.messages++
	s.plan.layout.SetDefaultsAt(s.at)
	*s.plan.layout.UnknownTagsAt(s.at) = nil
	r.object(s.plan, s.at)
	r.messages--
}

// object reads into the struct at m, which has its defaults.
func (r *Reader) object(p *plan, m mem.Place) {
	var few [32]bool
	given := few[:]
	if len(p.members) > len(few) {
		given = make([]bool, len(p.members))
	}
	var extras []int // the positions of keys for Hooks.Extra
	likeliest := 0
	for more := r.OpenObject(); more; more = r.NextMember() {
		key := r.Key()
		if r.err != nil {
			return
		}
		k := p.find(key, likeliest)
		if k < 0 {
			extras = r.putOff(p, key, extras)
			continue
		}
		f := &p.members[k]
		if given[k] {
			r.Failf(wire.ErrMalformed, "%q is given twice", key)
		}
		r.member(f, m)
		if r.err != nil {
			r.Within(f.GoName)
			return
		}
		given[k] = true
		likeliest = k + 1
	}
	if extras != nil {
		r.extras(Object{p, m, append([]bool(nil), given...)}, extras) // a copy, so that few stays on the stack
	}
}

// find returns the index of the member with a key, or -1. It looks from the likeliest on.
// A renamed field also has its earlier key, unless that has passed to another field.
func (p *plan) find(key []byte, likeliest int) int {
	members := p.members
	for k := likeliest; k < len(members); k++ {
		if members[k].key == string(key) {
			return k
		}
	}
	for k := range likeliest {
		if members[k].key == string(key) {
			return k
		}
	}
	for k := range members {
		if f := &members[k]; f.RenamedTo != "" && jsonkey.Of(f.Name) == string(key) {
			return k
		}
	}
	return -1
}

// putOff passes over the value of a key that is no member's, and adds the key's position to extras.
func (r *Reader) putOff(p *plan, key []byte, extras []int) []int {
	if r.Hooks.Extra == nil {
		r.refuseKey(p, string(key))
		return nil
	}
	extras = append(extras, r.start)
	r.Skip()
	return extras
}

func (r *Reader) extras(in Object, positions []int) {
	given := make(map[string]bool)
	for _, pos := range positions {
		r.Revisit(pos, func() {
			key := string(r.Key())
			if given[key] {
				r.Failf(wire.ErrMalformed, "%q is given twice", key)
			} else if !r.Hooks.Extra(r, in, key) {
				r.refuseKey(in.plan, key)
			}
			given[key] = true
		})
	}
}

// refuseKey fails at a key that the version lacks, and says what may have been meant.
func (r *Reader) refuseKey(p *plan, key string) {
	hint := ""
	for _, f := range p.layout.Fields {
		own := jsonkey.Of(f.Name)
		switch {
		case key == own || f.RenamedTo != "" && key == jsonkey.Of(f.RenamedTo):
			r.Failf(wire.ErrVersion, "only versions %s have %q", f.Versions, own)
			r.Within(f.GoName)
			return
		case strings.EqualFold(key, own):
			hint = fmt.Sprintf("; the key is %q", own)
		case f.Type == wire.TypeRecords && key == own+"SizeInBytes":
			hint = fmt.Sprintf("; Kafka's request log leaves the records out, so put %q in its place", own)
		}
	}
	r.Failf(wire.ErrMalformed, "unknown field %.60q%s", key, hint)
}

// member reads the value of the field f of the struct at m.
func (r *Reader) member(f *member, m mem.Place) {
	null := f.nullable && r.Null()
	f.SetValidAt(m, !null)
	switch {
	case !null && f.Array:
		r.array(f, f.ListAt(m))
	case !null:
		r.value(f, f.ValueAt(m))
	case f.Array:
		*f.ListAt(m) = mem.List{}
	case f.Type == wire.TypeString:
		*f.ValueAt(m).Text() = ""
	case f.HoldsBytes():
		*f.ValueAt(m).Bytes() = nil
	} // a null struct keeps its defaults, as after Decode
}

// array reads into a list that has no capacity.
func (r *Reader) array(f *member, list *mem.List) {
	r.Peek()
	start := r.start
	for more := r.OpenArray(); more; more = r.NextElement() {
		k := list.Len
		if k == list.Cap && !r.grow(f, list, start) {
			return
		}
		list.Len++
		element := list.At(k, f.Size)
		if f.child != nil {
			for _, preset := range f.child.presets {
				preset.SetDefaultAt(element)
			}
		}
		r.value(f, f.ValueIn(element))
		if r.err != nil {
			r.Within(Index(k))
			return
		}
	}
}

func (r *Reader) value(f *member, v layout.Value) {
	switch f.Type {
	case wire.TypeStruct:
		r.object(f.child, v.Struct())
	case wire.TypeString:
		if r.Hooks.Text != nil {
			*v.Text() = r.Hooks.Text()
		} else {
			*v.Text() = string(r.Text())
		}
	case wire.TypeBytes, wire.TypeRecords:
		if r.Hooks.Bytes != nil {
			*v.Bytes() = r.Hooks.Bytes(f.Field.Field)
		} else {
			*v.Bytes() = r.Base64(r.Text())
		}
	case wire.TypeUUID:
		if err := v.UUID().UnmarshalText(r.Text()); err != nil {
			r.FailAt(r.start, err)
		}
	case wire.TypeBool:
		*v.Bool() = r.Bool()
	case wire.TypeFloat64:
		*v.Float64() = r.float()
	default:
		v.SetBits(uint64(r.Int(f.Type)))
	}
}
