package wire

import (
	"errors"
	"strconv"
)

// An ErrorCode is a broker's verdict on a request, or on a part of one; 0 means success.
// Package kmsg has a constant for each, such as CodeUnknownMemberID.
//
// An ErrorCode is not an error, because success would then be a non-nil one: use [ErrorCode.Err].
type ErrorCode int16

// index returns the code's place in the generated tables, if it has one.
func (c ErrorCode) index() (i int, known bool) {
	i = int(c) - firstErrorCode
	return i, i >= 0 && i < len(errorCodeNames)
}

// String returns Kafka's name for the code, such as "UNKNOWN_MEMBER_ID".
// A code that is not known gives its number, as in "ErrorCode(999)".
func (c ErrorCode) String() string {
	if i, known := c.index(); known {
		return errorCodeNames[i]
	}
	return "ErrorCode(" + strconv.Itoa(int(c)) + ")"
}

// Retriable reports whether the same request may succeed later, perhaps at another broker, as
// Kafka's Java client judges it. A code that calls for a different request is not retriable, even
// if it is routine, like REBALANCE_IN_PROGRESS. Nor is 0, or a code that is not known.
func (c ErrorCode) Retriable() bool {
	i, known := c.index()
	return known && errorCodeRetriable[i]
}

// Err returns nil for 0, and for any other code an error that gives its name and meaning.
// Errors of the same code are equal, so errors.Is(err, code.Err()) finds one however it is
// wrapped. [CodeOf] gets the code back.
func (c ErrorCode) Err() error {
	if c == 0 {
		return nil
	}
	return codeError(c)
}

// CodeOf returns the code of the first error in err's tree that came from [ErrorCode.Err].
// If there is none, or err is nil, it returns 0 and false.
func CodeOf(err error) (code ErrorCode, ok bool) {
	var e codeError
	ok = errors.As(err, &e)
	return ErrorCode(e), ok
}

type codeError ErrorCode

func (e codeError) Error() string {
	code := ErrorCode(e)
	if i, known := code.index(); known {
		return code.String() + ": " + errorCodeMeanings[i]
	}
	return code.String() + ": the broker sent a code that kcodec does not know"
}
