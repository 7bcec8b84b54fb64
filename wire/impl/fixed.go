package impl

import (
	"encoding/binary"
	"math"

	"github.com/kcodec/kcodec/wire"
)

// Bool reads a boolean. As in Java, any byte but 0 is true.
func Bool(b []byte) bool { return b[0] != 0 }

// Int8 reads an int8.
func Int8(b []byte) int8 { return int8(b[0]) }

// Int16 reads a big-endian int16.
func Int16(b []byte) int16 { return int16(binary.BigEndian.Uint16(b)) }

// Uint16 reads a big-endian uint16.
func Uint16(b []byte) uint16 { return binary.BigEndian.Uint16(b) }

// Int32 reads a big-endian int32.
func Int32(b []byte) int32 { return int32(binary.BigEndian.Uint32(b)) }

// Uint32 reads a big-endian uint32.
func Uint32(b []byte) uint32 { return binary.BigEndian.Uint32(b) }

// Int64 reads a big-endian int64.
func Int64(b []byte) int64 { return int64(binary.BigEndian.Uint64(b)) }

// Float64 reads a big-endian IEEE 754 double.
func Float64(b []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(b)) }

// UUID reads a UUID.
func UUID(b []byte) wire.UUID { return wire.UUID(b) }

// PutBool writes a boolean.
func PutBool(b []byte, v bool) { b[0] = byte(One(v)) }

// PutInt8 writes an int8.
func PutInt8(b []byte, v int8) { b[0] = byte(v) }

// PutInt16 writes a big-endian int16.
func PutInt16(b []byte, v int16) { binary.BigEndian.PutUint16(b, uint16(v)) }

// PutUint16 writes a big-endian uint16.
func PutUint16(b []byte, v uint16) { binary.BigEndian.PutUint16(b, v) }

// PutInt32 writes a big-endian int32.
func PutInt32(b []byte, v int32) { binary.BigEndian.PutUint32(b, uint32(v)) }

// PutUint32 writes a big-endian uint32.
func PutUint32(b []byte, v uint32) { binary.BigEndian.PutUint32(b, v) }

// PutInt64 writes a big-endian int64.
func PutInt64(b []byte, v int64) { binary.BigEndian.PutUint64(b, uint64(v)) }

// PutFloat64 writes a big-endian IEEE 754 double.
func PutFloat64(b []byte, v float64) { binary.BigEndian.PutUint64(b, math.Float64bits(v)) }

// PutUUID writes a UUID.
func PutUUID(b []byte, v wire.UUID) { *(*wire.UUID)(b) = v }

// One returns 1 for true and 0 for false.
func One(v bool) int {
	if v {
		return 1
	}
	return 0
}
