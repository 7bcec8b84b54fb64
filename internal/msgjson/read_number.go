package msgjson

import (
	"math"
	"strconv"

	"github.com/kcodec/kcodec/wire"
)

func isDigit(c byte) bool      { return c-'0' <= 9 }
func startsNumber(c byte) bool { return c == '-' || isDigit(c) }

// integerTypes gives the name and the range of each of the schema's integers.
var integerTypes = [...]struct {
	name     string
	min, max int64
}{
	wire.TypeInt8:   {"int8", math.MinInt8, math.MaxInt8},
	wire.TypeInt16:  {"int16", math.MinInt16, math.MaxInt16},
	wire.TypeUint16: {"uint16", 0, math.MaxUint16},
	wire.TypeInt32:  {"int32", math.MinInt32, math.MaxInt32},
	wire.TypeUint32: {"uint32", 0, math.MaxUint32},
	wire.TypeInt64:  {"int64", math.MinInt64, math.MaxInt64},
}

// Int reads an integer that fits the type t exactly.
func (r *Reader) Int(t wire.Type) int64 {
	if !startsNumber(r.Peek()) {
		r.Mistyped("an integer")
		return 0
	}
	text, n, exact := r.number()
	if want := &integerTypes[t]; !exact || n < want.min || n > want.max {
		r.Failf(wire.ErrMalformed, "%.40s is not an integer that fits %s", text, want.name)
		return 0
	}
	return n
}

// number reads the number that starts at the position. exact says that it is the integer n.
func (r *Reader) number() (text []byte, n int64, exact bool) {
	const maxDigits = 19 // of an int64; so many cannot overflow a uint64
	data, k := r.data, r.pos
	negative := data[k] == '-'
	if negative {
		k++
	}
	first := k
	var size uint64
	for ; k < len(data) && isDigit(data[k]); k++ {
		size = size*10 + uint64(data[k]-'0')
	}
	digits := k - first
	r.pos = k
	switch {
	case digits == 0:
		r.unexpected("a digit")
	case digits > 1 && data[first] == '0':
		r.Failf(wire.ErrMalformed, "a number may not start with 0")
	case k < len(data) && (data[k] == '.' || data[k] == 'e' || data[k] == 'E'):
		r.fraction()
	case negative:
		n, exact = -int64(size), digits <= maxDigits && size <= -math.MinInt64
	default:
		n, exact = int64(size), digits <= maxDigits && size <= math.MaxInt64
	}
	return data[r.start:r.pos], n, exact
}

// fraction reads what may follow the whole part of a number.
func (r *Reader) fraction() {
	if r.takeByte('.') {
		r.digits()
	}
	if r.takeByte('e') || r.takeByte('E') {
		_ = r.takeByte('+') || r.takeByte('-')
		r.digits()
	}
}

// takeByte is take within a token.
func (r *Reader) takeByte(c byte) bool {
	if r.pos == len(r.data) || r.data[r.pos] != c {
		return false
	}
	r.pos++
	return true
}

func (r *Reader) digits() {
	first := r.pos
	for r.pos < len(r.data) && isDigit(r.data[r.pos]) {
		r.pos++
	}
	if r.pos == first {
		r.unexpected("a digit")
	}
}

// float reads a number, or one of the strings that Kafka writes where JSON has no number.
func (r *Reader) float() float64 {
	c := r.Peek()
	if c == '"' {
		return r.namedFloat()
	}
	if !startsNumber(c) {
		r.Mistyped("a number")
		return 0
	}
	text, _, _ := r.number()
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		r.Failf(wire.ErrMalformed, "%.40s does not fit float64", text)
	}
	return x
}

func (r *Reader) namedFloat() float64 {
	switch string(r.quoted()) {
	case "NaN":
		return math.Float64frombits(0x7ff8 << 48) // Java's NaN; Go's has another bit set
	case "Infinity":
		return math.Inf(1)
	case "-Infinity":
		return math.Inf(-1)
	}
	r.Failf(wire.ErrMalformed, "want a number, got a string")
	return 0
}
