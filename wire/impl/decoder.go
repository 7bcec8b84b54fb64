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
	nullAsEmpty   bool
	state         state.Decode
}

// Begin starts a call of Decode. It is inlined, so a stand-in for a nil d lives on the stack.
func Begin(d *wire.Decoder) *Decoder {
	if d == nil {
		return &Decoder{state: state.Decode{OneCall: true}}
	}
	open(d).state.Call = state.Call{}
	return open(d)
}

// Err explains why decoding src has failed.
func (d *Decoder) Err(s *wire.Schema, version int16, src []byte) error {
	w := walker{src: src, version: version, deniedAt: d.state.DeniedAt, limit: d.limit(), nullAsEmpty: d.nullAsEmpty}
	d.state.DeniedAt = 0
	return w.explainDecode(s)
}

// Result returns what Decode does, after it has stopped at position i.
func (d *Decoder) Result(s *wire.Schema, version int16, src []byte, i int) ([]byte, error) {
	if i < 0 {
		return nil, d.Err(s, version, src)
	}
	return src[i:], nil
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

// grow is spend for a slice that the message keeps.
func (d *Decoder) grow(n, size, i int) bool {
	if !d.spend(n, size, i) {
		return false
	}
	d.state.Grown += n * size
	return true
}
