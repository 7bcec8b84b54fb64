package wire

import (
	"errors"
	"strconv"
)

// The causes that an [Error] wraps. Match them with [errors.Is].
var (
	// ErrTruncated means that the bytes end inside a field, or are too few for a length or count.
	ErrTruncated = errors.New("truncated")
	// ErrVersion means that the version is unknown, or has no place for a field that is set.
	ErrVersion = errors.New("unsupported version")
	// ErrNull means a null where the version allows none, or a Null with a value but not Valid.
	ErrNull = errors.New("invalid null")
	// ErrTooLarge means that a length or the memory needed is past a limit.
	ErrTooLarge = errors.New("too large")
	// ErrMalformed means anything else that the protocol forbids, such as an overlong varint.
	ErrMalformed = errors.New("malformed")
)

// An Error says where encoding or decoding stopped. Match its cause with [errors.Is].
type Error struct {
	Message string // schema name, such as "JoinGroupResponse"
	Version int16  // version being read or written
	Field   string // path of the field, such as "Members[2].Metadata"; empty if no field is at fault
	Offset  int    // where in src the field starts; -1 when encoding, or if no bytes are at fault
	Err     error  // wraps a sentinel, such as ErrTruncated
}

// Error gives the place, then the cause:
//
//	JoinGroupResponse v9: Members[2].Metadata at byte 311: truncated: needs 120 bytes, 17 are left
func (e *Error) Error() string {
	s := e.Message + " v" + strconv.Itoa(int(e.Version))
	if e.Field != "" {
		s += ": " + e.Field
	}
	if e.Offset >= 0 {
		s += " at byte " + strconv.Itoa(e.Offset)
	}
	if e.Err != nil {
		s += ": " + e.Err.Error()
	}
	return s
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
