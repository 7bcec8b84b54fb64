package impl

import (
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/fault"
	"github.com/kcodec/kcodec/wire/internal/state"
)

const defaultMaxMemory = 256 << 20

// A Decoder is a wire.Decoder with its private state in reach. A test checks that the two types match.
type Decoder struct {
	unsafeStrings bool
	maxMemory     int
	nullAsEmpty   bool
	state         state.Decode
}

// Begin starts a call of Decode. It is inlined, so a stand-in for a nil d lives on the stack.
func Begin(decoder *wire.Decoder) *Decoder { return begin(decoder, (*Decoder).resume) }

// BeginWithoutStrings is Begin for a message that has no string. It leaves the table alone, which spares
// an atomic instruction.
func BeginWithoutStrings(decoder *wire.Decoder) *Decoder { return begin(decoder, (*Decoder).restart) }

func begin(decoder *wire.Decoder, start func(*Decoder) *Decoder) *Decoder {
	if decoder == nil {
		return new(Decoder)
	}
	return start(mem.As[Decoder](mem.Of(decoder)))
}

// Copies of a Decoder have the same table. The first to take the next turn keeps it, and the others start again.
func (d *Decoder) resume() *Decoder {
	s := &d.state
	if s.Table != nil && !s.Table.TakeTurn(s.Turn) {
		s.Table, s.Last = nil, nil
	}
	s.Turn++
	s.Learned = 0
	return d.restart()
}

func (d *Decoder) restart() *Decoder {
	d.state.Spent = 0
	return d
}

// End ends a call of Decode that has stopped at position i, and reports whether it has succeeded.
func (d *Decoder) End(i int) bool {
	if d.state.Slabs != nil || d.state.Int32s != nil {
		d.rewind(i)
	}
	return i >= 0
}

// Fail explains why decoding src into the message m has failed, and leaves in m only what was read.
func (d *Decoder) Fail(m any, s *wire.Schema, version int16, src []byte) error {
	options := fault.Options{DeniedAt: d.state.DeniedAt, Limit: d.limit(), NullAsEmpty: d.nullAsEmpty}
	d.state.DeniedAt = 0
	return fault.Decoding(m, s, version, src, options)
}

func (d *Decoder) limit() int {
	if d.maxMemory == 0 {
		return defaultMaxMemory
	}
	return d.maxMemory
}

// unspent is the number of bytes that this call may still allocate.
func (d *Decoder) unspent() int { return max(d.limit()-d.state.Spent, 0) }

// spend books n values of the given size, for the content that begins at position i.
func (d *Decoder) spend(n, size, i int) bool {
	if uint64(n)*uint64(size) > uint64(d.unspent()) {
		d.state.DeniedAt = i
		return false
	}
	d.state.Spent += n * size
	return true
}
