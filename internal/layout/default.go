package layout

import (
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// A constant is the default of a field.
type constant struct {
	null bool
	bits uint64 // of a number or a boolean
	text string
	id   wire.UUID
}

// literal is what a struct literal leaves in any field.
var literal = constant{null: true}

// parseDefault can ignore errors, as the generator has checked the text.
func parseDefault(f *wire.Field) (c constant) {
	switch text := f.Default; {
	case text == "null" || text == "":
		c.null = text != "" || f.Type == wire.TypeRecords && !f.Array
	case f.Type == wire.TypeString:
		c.text = text
	case f.Type == wire.TypeBool:
		if strings.EqualFold(text, "true") {
			c.bits = 1
		}
	case f.Type == wire.TypeUUID:
		_ = c.id.UnmarshalText([]byte(text))
	case f.Type == wire.TypeFloat64:
		if x, _ := strconv.ParseFloat(text, 64); x != 0 {
			c.bits = math.Float64bits(x)
		}
	default:
		n, _ := strconv.ParseInt(text, 10, 64)
		if digits, isHex := strings.CutPrefix(text, "0x"); isHex {
			n, _ = strconv.ParseInt(digits, 16, 64)
		}
		c.bits = uint64(n)
	}
	return c
}

// SetDefault gives its default to the field of the struct s. It lets go of arrays, and writes into none.
func (f *Field) SetDefault(s reflect.Value) { f.SetDefaultAt(mem.OfValue(s)) }

// SetDefaultsAt is SetDefault for every field of the struct at m.
func (s *Struct) SetDefaultsAt(m mem.Place) {
	for k := range s.Fields {
		s.Fields[k].SetDefaultAt(m)
	}
	mem.ListOf(s.UnknownTagsAt(m)).Drop()
}

// SetDefaultAt is SetDefault for the struct at m.
func (f *Field) SetDefaultAt(m mem.Place) {
	switch v := f.ValueIn(m.Plus(f.At)); {
	case f.Array:
		f.ListAt(m).Drop()
	case f.Child != nil:
		f.Child.SetDefaultsAt(v.Struct())
	case f.Type == wire.TypeString:
		*v.Text() = f.def.text
	case f.HoldsBytes() && f.NullableVersions != "" && !f.def.null:
		*v.Bytes() = []byte{}
	case f.HoldsBytes():
		*v.Bytes() = nil
	case f.Type == wire.TypeUUID:
		*v.UUID() = f.def.id
	default:
		v.SetBits(f.def.bits)
	}
	if f.Wrapped() {
		*f.ValidAt(m) = !f.def.null
	}
}

// DefaultsToNull reports whether the default is null.
func (f *Field) DefaultsToNull() bool { return f.def.null }

// IsSet reports whether the field of the struct s differs from its default.
func (f *Field) IsSet(s reflect.Value) bool { return f.IsSetAt(mem.OfValue(s)) }

// IsSetAt is IsSet for the struct at m.
func (f *Field) IsSetAt(m mem.Place) bool { return f.differs(m, &f.def) }

// IsZero reports whether the field of the struct s is as a struct literal leaves it. A null that is
// not zero holds a value, which writing the null would lose.
func (f *Field) IsZero(s reflect.Value) bool { return f.IsZeroAt(mem.OfValue(s)) }

// IsZeroAt is IsZero for the struct at m.
func (f *Field) IsZeroAt(m mem.Place) bool { return !f.differs(m, &literal) }

func (f *Field) differs(m mem.Place, c *constant) bool {
	if f.Wrapped() && *f.ValidAt(m) == c.null {
		return true
	}
	switch v := f.ValueIn(m.Plus(f.At)); {
	case f.Array:
		return f.ListAt(m).Len != 0
	case f.Child != nil && c.null:
		return !f.Child.IsBlankAt(v.Struct())
	case f.Child != nil:
		return !f.Child.isDefault(v.Struct())
	case f.Type == wire.TypeString:
		return *v.Text() != c.text
	case f.HoldsBytes():
		b := *v.Bytes()
		return len(b) != 0 || f.NullableVersions != "" && (b == nil) != c.null
	case f.Type == wire.TypeFloat64:
		return *v.Float64() != math.Float64frombits(c.bits)
	case f.Size == 1:
		return *v.Bits8() != uint8(c.bits)
	case f.Size == 2:
		return *v.Bits16() != uint16(c.bits)
	case f.Size == 4:
		return *v.Bits32() != uint32(c.bits)
	case f.Size == 8:
		return *v.Bits64() != c.bits
	default:
		return *v.UUID() != c.id
	}
}

// NamesAt is IsSetAt for a field of a pair, where a null name is as unset as an empty one.
func (f *Field) NamesAt(m mem.Place) bool {
	if f.Type == wire.TypeString && !f.Array {
		return *f.ValueAt(m).Text() != ""
	}
	return f.IsSetAt(m)
}

func (s *Struct) isDefault(m mem.Place) bool {
	for k := range s.Fields {
		if s.Fields[k].IsSetAt(m) {
			return false
		}
	}
	return len(*s.UnknownTagsAt(m)) == 0
}

// IsBlankAt reports whether the struct at m is as Reset or an empty literal leaves it.
func (s *Struct) IsBlankAt(m mem.Place) bool {
	for k := range s.Fields {
		if s.Fields[k].differs(m, &literal) {
			return s.isDefault(m)
		}
	}
	return len(*s.UnknownTagsAt(m)) == 0
}
