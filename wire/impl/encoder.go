package impl

import (
	"reflect"
	"slices"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/fault"
)

// An Encoder remembers why a call of AppendTo has failed. A failure with no refusal is lack of
// room: messages are encoded straight into spare capacity, and measured only if that runs out.
type Encoder struct {
	refusal *fault.Refusal
	start   int // where in dst the message begins
}

// NewEncoder starts a call of AppendTo, at position start. It is inlined, so the result lives on the stack.
func NewEncoder(start int) *Encoder { return &Encoder{start: start} }

// refuse keeps the first failure. After one, the position is Failed, and what follows is of no interest.
//
//go:noinline
func (e *Encoder) refuse(why fault.Reason, i int, n int64) int {
	if i >= 0 {
		e.refusal = &fault.Refusal{Reason: why, At: i, N: n}
	}
	return Failed
}

// Absent refuses a field that is set, of the struct at position i, because the version lacks it.
//
//go:noinline
func (e *Encoder) Absent(i int, field string) int {
	if i >= 0 {
		e.refusal = &fault.Refusal{Reason: fault.Absent, At: i, Name: field}
	}
	return Failed
}

// Null refuses a null at position i.
func (e *Encoder) Null(i int) int { return e.refuse(fault.Null, i, 0) }

// NotValid refuses a wire.Null at position i that holds a value without Valid.
func (e *Encoder) NotValid(i int) int { return e.refuse(fault.NotValid, i, 0) }

// LosesCode reports whether dropping a field of the struct m, which the version lacks, would lose an
// error code.
func LosesCode(m any, fields []wire.Field, goName string, version int16) bool {
	s := layout.Of(reflect.TypeOf(m).Elem(), fields)
	return s.LosesCodeAt(mem.OfAny(m), s.Named(goName), version)
}

// Retry is called when encoding the message m into the spare capacity of dst has failed. If room was
// lacking, it returns a copy of dst with room for size bytes; otherwise it explains the failure.
func (e *Encoder) Retry(m any, s *wire.Schema, version int16, dst []byte, size int) ([]byte, error) {
	t := reflect.TypeOf(m).Elem()
	switch spare := dst[len(dst):cap(dst)]; {
	case version < s.MinVersion || version > s.MaxVersion:
		return nil, fault.Version(s, version)
	case e.refusal != nil:
		return nil, e.refusal.Locate(t, s, version, spare[:e.refusal.At-len(dst)])
	case size <= len(spare):
		return nil, (&fault.Refusal{Reason: fault.Outgrown}).Whole(s, version)
	case len(spare) > 0 && views(layout.Of(t, s.Fields), mem.OfAny(m), spare):
		// The first attempt may have written to all of it.
		return nil, (&fault.Refusal{Reason: fault.Overwritten}).Whole(s, version)
	}
	return slices.Grow(dst, size), nil
}
