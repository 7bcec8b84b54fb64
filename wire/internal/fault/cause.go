// Package fault says why encoding or decoding has failed, and where. The fast paths only note that
// they have failed; a slow walk over the same bytes then finds the field and the cause.
package fault

import (
	"math"
	"strconv"

	"github.com/kcodec/kcodec/wire"
)

// Kafka's limits.
const (
	MaxStringLen = math.MaxInt16
	MaxLen       = math.MaxInt32 - 1 // of bytes or an array, so that the length plus one is an int32
)

// A cause is a sentinel with the particulars.
type cause struct {
	sentinel error
	detail   string
}

func because(sentinel error, detail string) error { return &cause{sentinel, detail} }

func (c *cause) Error() string { return c.sentinel.Error() + ": " + c.detail }
func (c *cause) Unwrap() error { return c.sentinel }

func itoa[T int | int16 | int64 | uint32](n T) string { return strconv.FormatInt(int64(n), 10) }

// Version is the error for a version that the schema does not have.
func Version(s *wire.Schema, version int16) error {
	err := because(wire.ErrVersion, "the known versions are "+itoa(s.MinVersion)+" to "+itoa(s.MaxVersion))
	return &wire.Error{Message: s.Name, Version: version, Offset: -1, Err: err}
}

func stringTooLong(n int64) error {
	return because(wire.ErrTooLarge, "a string of "+itoa(n)+" bytes; the limit is "+itoa(MaxStringLen))
}

const noNullHere = "this version does not allow null here"
