package layout

import (
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// A Value is one value of a field: the field itself, out of its wire.Null, or an element of its array.
//
// Code that serves any message casts a field's memory only through the accessors of this file. Where
// [mem.Checked] is set, one that does not fit the field's type panics. Otherwise they cost nothing.
type Value struct {
	field *Field
	at    mem.Place
}

// ValueAt returns the value of the field, which is no array, of the struct at m.
func (f *Field) ValueAt(m mem.Place) Value {
	if mem.Checked && f.Array {
		panic("layout: " + f.GoName + " is an array")
	}
	return Value{f, m.Plus(f.At)}
}

// LenAt returns the length of the array of the struct at m, or 1 for any other field.
func (f *Field) LenAt(m mem.Place) int { return f.ValuesAt(m).Len }

// ElemAt returns the value k of the [Field.LenAt] that the struct at m has. It panics for any other k.
func (f *Field) ElemAt(m mem.Place, k int) Value {
	values := f.ValuesAt(m)
	if uint(k) >= uint(values.Len) {
		panic("layout: index out of range")
	}
	return Value{f, values.At(k, f.Size)}
}

// ValueIn returns the value of the field that lies at v, for a caller that steps through a list itself.
func (f *Field) ValueIn(v mem.Place) Value { return Value{f, v} }

// as casts v, whose field must have the schema's type t, for which the generator writes T.
func as[T any](v Value, t wire.Type) *T {
	if mem.Checked && v.field.Type != t {
		panic("layout: " + v.field.GoName + " has another type")
	}
	return mem.As[T](v.at)
}

// bitsOf casts v, which must be a number or a boolean of the size of T.
func bitsOf[T uint8 | uint16 | uint32 | uint64](v Value) *T {
	if mem.Checked && (v.field.Type > wire.TypeFloat64 || v.field.Size != mem.SizeOf[T]()) {
		panic("layout: " + v.field.GoName + " is not a number of that size")
	}
	return mem.As[T](v.at)
}

// Bool returns a boolean.
func (v Value) Bool() *bool { return as[bool](v, wire.TypeBool) }

// Int16 returns an int16, which may be an error code or an API key.
func (v Value) Int16() *int16 { return as[int16](v, wire.TypeInt16) }

// Code returns an error code.
func (v Value) Code() *wire.ErrorCode { return as[wire.ErrorCode](v, wire.TypeInt16) }

// Int32 returns an int32.
func (v Value) Int32() *int32 { return as[int32](v, wire.TypeInt32) }

// Int64 returns an int64.
func (v Value) Int64() *int64 { return as[int64](v, wire.TypeInt64) }

// Float64 returns a float64.
func (v Value) Float64() *float64 { return as[float64](v, wire.TypeFloat64) }

// UUID returns a UUID.
func (v Value) UUID() *wire.UUID { return as[wire.UUID](v, wire.TypeUUID) }

// Text returns a string.
func (v Value) Text() *string { return as[string](v, wire.TypeString) }

// NullText returns a string with the wire.Null that it is in.
func (v Value) NullText() *wire.Null[string] {
	if mem.Checked && (v.field.Type != wire.TypeString || v.field.Array || !v.field.Wrapped()) {
		panic("layout: " + v.field.GoName + " is not a nullable string")
	}
	return mem.As[wire.Null[string]](v.at)
}

// Bytes returns bytes or records.
func (v Value) Bytes() *[]byte {
	if mem.Checked && !v.field.HoldsBytes() {
		panic("layout: " + v.field.GoName + " does not hold bytes")
	}
	return mem.As[[]byte](v.at)
}

// Struct returns the place of a struct, which the field's Child describes.
func (v Value) Struct() mem.Place {
	if mem.Checked && v.field.Child == nil {
		panic("layout: " + v.field.GoName + " is not a struct")
	}
	return v.at
}

// Bits8 returns any number or boolean of one byte.
func (v Value) Bits8() *uint8 { return bitsOf[uint8](v) }

// Bits16 returns any number of two bytes.
func (v Value) Bits16() *uint16 { return bitsOf[uint16](v) }

// Bits32 returns any number of four bytes.
func (v Value) Bits32() *uint32 { return bitsOf[uint32](v) }

// Bits64 returns any number of eight bytes.
func (v Value) Bits64() *uint64 { return bitsOf[uint64](v) }

// Int returns an integer of any of the schema's types.
func (v Value) Int() int64 {
	switch v.field.Type {
	case wire.TypeInt8:
		return int64(int8(*v.Bits8()))
	case wire.TypeInt16:
		return int64(*v.Int16())
	case wire.TypeUint16:
		return int64(*v.Bits16())
	case wire.TypeInt32:
		return int64(*v.Int32())
	case wire.TypeUint32:
		return int64(*v.Bits32())
	}
	return *v.Int64()
}

// SetBits sets a number or a boolean to as many of the low bits as it has.
func (v Value) SetBits(bits uint64) {
	switch v.field.Size {
	case 1:
		*v.Bits8() = uint8(bits)
	case 2:
		*v.Bits16() = uint16(bits)
	case 4:
		*v.Bits32() = uint32(bits)
	default:
		*v.Bits64() = bits
	}
}

// Int32sAt returns the array of int32 of the struct at m.
func (f *Field) Int32sAt(m mem.Place) *[]int32 {
	if mem.Checked && (!f.Array || f.Type != wire.TypeInt32) {
		panic("layout: " + f.GoName + " is not an array of int32")
	}
	return mem.As[[]int32](m.Plus(f.At))
}

// ListAt returns the array, of any type, of the struct at m.
func (f *Field) ListAt(m mem.Place) *mem.List {
	if mem.Checked && !f.Array {
		panic("layout: " + f.GoName + " is not an array")
	}
	return mem.As[mem.List](m.Plus(f.At))
}

// ValuesAt returns the elements of the array of the struct at m, or any other value as a list of one.
func (f *Field) ValuesAt(m mem.Place) mem.List {
	if f.Array {
		return *f.ListAt(m)
	}
	return mem.List{First: m.Plus(f.At), Len: 1, Cap: 1}
}

// ValidAt returns Valid of the wire.Null in the struct at m.
func (f *Field) ValidAt(m mem.Place) *bool {
	if mem.Checked && !f.Wrapped() {
		panic("layout: " + f.GoName + " is not a wire.Null")
	}
	return mem.As[bool](m.Plus(f.Valid))
}

// UnknownTagsAt returns those of the struct at m.
func (s *Struct) UnknownTagsAt(m mem.Place) *[]wire.Tag { return mem.As[[]wire.Tag](m.Plus(s.Tags)) }

// StorageAt returns that of the whole message at m.
func (s *Struct) StorageAt(m mem.Place) *wire.Storage {
	if mem.Checked && s.Storage < 0 {
		panic("layout: " + s.Type.String() + " is not a whole message")
	}
	return mem.As[wire.Storage](m.Plus(s.Storage))
}

// HasSliceAt reports whether the struct at m has had an array or unknown tags.
func (s *Struct) HasSliceAt(m mem.Place) bool {
	for _, slice := range s.Slices {
		if !mem.As[mem.List](m.Plus(slice.At)).Untouched() {
			return true
		}
	}
	return false
}
