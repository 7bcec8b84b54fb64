package impl

import (
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/state"
)

const defaultMaxMemory = 256 << 20

// A Decoder is a wire.Decoder with its private state in reach.
type Decoder struct {
	unsafeStrings bool
	maxMemory     int
	state         state.Decode
}

// Begin starts a call of Decode. It is inlined, so a stand-in for a nil d lives on the stack.
func Begin(d *wire.Decoder) *Decoder {
	if d == nil {
		return &Decoder{state: state.Decode{OneCall: true}}
	}
	open(d).state.Spent = 0
	return open(d)
}

// Err explains why decoding src has failed.
func (d *Decoder) Err(s *wire.Schema, version int16, src []byte) error {
	deniedAt := d.state.DeniedAt
	d.state.DeniedAt = 0
	return explainDecode(s, version, src, deniedAt, d.limit())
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
