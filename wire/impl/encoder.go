package impl

import (
	"slices"

	"github.com/kcodec/kcodec/wire"
)

// An Encoder remembers why a call of AppendTo has failed. A failure with no refusal is lack of
// room: messages are encoded straight into spare capacity, and measured only if that runs out.
type Encoder struct {
	refusal *refusal
	start   int  // where in dst the message begins
	wary    bool // start is known
}

// NewEncoder starts a call of AppendTo, at position start. It is inlined, so the result lives on the stack.
func NewEncoder(start int) *Encoder { return &Encoder{start: start, wary: true} }

// A refusal is a value that cannot be encoded.
type refusal struct {
	reason reason
	at     int    // where the field would begin; for the reasons with a name, where its struct does
	name   string // Go name of a field that the version lacks
	other  string // Go name of the field that replaces it
	n      int64  // the length or the key at fault
}

type reason uint8

const (
	absentField reason = iota
	forbiddenNull
	valueInNull
	longString
	longBytes
	repeatedTag
	knownTag
	overwritten
)

// refuse keeps the first failure. After one, the position is Failed, and what follows is of no interest.
//
//go:noinline
func (e *Encoder) refuse(why reason, i int, n int64) int {
	if i >= 0 {
		e.refusal = &refusal{reason: why, at: i, n: n}
	}
	return Failed
}

// Absent refuses a field that is set, of the struct at position i, because the version lacks it.
func (e *Encoder) Absent(i int, field string) int { return e.Unpaired(i, field, "") }

// Unpaired is Absent for a field that could be dropped if the other were set.
//
//go:noinline
func (e *Encoder) Unpaired(i int, field, other string) int {
	if i >= 0 {
		e.refusal = &refusal{reason: absentField, at: i, name: field, other: other}
	}
	return Failed
}

// Null refuses a null at position i.
func (e *Encoder) Null(i int) int { return e.refuse(forbiddenNull, i, 0) }

// NotValid refuses a wire.Null at position i that holds a value without Valid.
func (e *Encoder) NotValid(i int) int { return e.refuse(valueInNull, i, 0) }

// Grow is called when encoding into the spare capacity of dst has failed. If room was lacking, it
// returns a copy of dst with room for size bytes; otherwise it explains the failure.
func (e *Encoder) Grow(s *wire.Schema, version int16, dst []byte, size int) ([]byte, error) {
	switch {
	case version < s.MinVersion || version > s.MaxVersion:
		return nil, versionError(s, version)
	case e.refusal != nil:
		return nil, explainEncode(s, version, dst[len(dst):e.refusal.at], e.refusal)
	case size <= cap(dst)-len(dst):
		// A size of 32 bits can overflow; otherwise this is a data race.
		err := because(wire.ErrTooLarge, "the message outgrew its size: was it changed meanwhile?")
		return nil, &wire.Error{Message: s.Name, Version: version, Offset: -1, Err: err}
	}
	return slices.Grow(dst, size), nil
}
