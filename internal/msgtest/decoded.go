package msgtest

import (
	"math"

	"github.com/kcodec/kcodec/wire"
)

// Newest stands for a message's highest version.
const Newest = math.MaxInt16

// Decoded returns m as its receiver gets it: with only what the bytes of the version carry.
func Decoded[M wire.Message](m M, version int16) M {
	version = min(version, m.Schema().MaxVersion)
	out := New(m)
	body, err := m.AppendTo(nil, version)
	if err == nil {
		_, err = out.Decode(nil, body, version)
	}
	if err != nil {
		panic(err)
	}
	return out.(M)
}
