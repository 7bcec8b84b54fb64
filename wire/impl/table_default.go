package impl

import (
	"math"
	"strconv"
	"strings"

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
		c.bits = uint64(One(strings.EqualFold(text, "true")))
	case f.Type == wire.TypeUUID:
		_ = c.id.UnmarshalText([]byte(text))
	case f.Type == wire.TypeFloat64:
		if x, _ := strconv.ParseFloat(text, 64); x != 0 {
			c.bits = math.Float64bits(x)
		}
	default:
		digits, isHex := strings.CutPrefix(text, "0x")
		n, _ := strconv.ParseInt(digits, 10+6*One(isHex), 64)
		c.bits = uint64(n)
	}
	return c
}

// Reset gives every field of m, which may be any struct of the message, its default.
func (t *Table) Reset(m any) { t.shapeFor(m).reset(placeOf(m)) }

func (s *shape) reset(m place) {
	for k := range s.members {
		s.members[k].reset(m)
	}
	Clear(s.tagsOf(m))
}

// reset gives its default to the field of the struct at m.
func (f *member) reset(m place) {
	switch v := m.plus(f.at); {
	case f.Array && f.child != nil:
		f.truncate(as[list](v), 0)
	case f.Array && f.isBytes():
		Clear(as[[][]byte](v))
	case f.Array:
		as[list](v).len = 0
	case f.child != nil:
		f.child.reset(v)
	case f.Type == wire.TypeString:
		*as[string](v) = f.def.text
	case f.isBytes() && f.NullableVersions != "" && !f.def.null:
		*as[[]byte](v) = []byte{}
	case f.isBytes():
		*as[[]byte](v) = nil
	case f.size == 1:
		*as[uint8](v) = uint8(f.def.bits)
	case f.size == 2:
		*as[uint16](v) = uint16(f.def.bits)
	case f.size == 4:
		*as[uint32](v) = uint32(f.def.bits)
	case f.size == 8:
		*as[uint64](v) = f.def.bits
	default:
		*as[wire.UUID](v) = f.def.id
	}
	if f.wrapped() {
		*as[bool](m.plus(f.valid)) = !f.def.null
	}
}

// isSet reports whether the field of the struct at m differs from its default.
func (f *member) isSet(m place) bool { return f.differs(m, &f.def) }

func (f *member) differs(m place, c *constant) bool {
	if f.wrapped() && *as[bool](m.plus(f.valid)) == c.null {
		return true
	}
	switch v := m.plus(f.at); {
	case f.Array:
		return as[list](v).len != 0
	case f.child != nil && c.null:
		return !f.child.isBlank(v)
	case f.child != nil:
		return !f.child.isDefault(v)
	case f.Type == wire.TypeString:
		return *as[string](v) != c.text
	case f.isBytes():
		b := *as[[]byte](v)
		return len(b) != 0 || f.NullableVersions != "" && (b == nil) != c.null
	case f.Type == wire.TypeFloat64:
		return *as[float64](v) != math.Float64frombits(c.bits)
	case f.size == 1:
		return *as[uint8](v) != uint8(c.bits)
	case f.size == 2:
		return *as[uint16](v) != uint16(c.bits)
	case f.size == 4:
		return *as[uint32](v) != uint32(c.bits)
	case f.size == 8:
		return *as[uint64](v) != c.bits
	default:
		return *as[wire.UUID](v) != c.id
	}
}

// names is isSet for a field of a pair, where a null name is as unset as an empty one.
func (f *member) names(m place) bool {
	if f.Type == wire.TypeString && !f.Array {
		return *as[string](m.plus(f.at)) != ""
	}
	return f.isSet(m)
}

func (s *shape) isDefault(m place) bool {
	for k := range s.members {
		if s.members[k].isSet(m) {
			return false
		}
	}
	return len(*s.tagsOf(m)) == 0
}

// isBlank reports whether the struct at m is as Reset or an empty literal leaves it.
func (s *shape) isBlank(m place) bool {
	for k := range s.members {
		if s.members[k].differs(m, &literal) {
			return s.isDefault(m)
		}
	}
	return len(*s.tagsOf(m)) == 0
}
