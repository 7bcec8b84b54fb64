package fuzz_test

import (
	"errors"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/wire"
)

var messages = msgtest.All()

// pick turns any two numbers into a message and one of its versions. The high three bits of step
// continue which, as there are more than 256 messages.
func pick(which, step uint8) (wire.Message, int16) {
	m := messages[(int(step>>5)<<8|int(which))%len(messages)]
	return m, pickVersion(m, step)
}

func pickVersion(m wire.Message, step uint8) int16 {
	s := m.Schema()
	return s.MinVersion + int16(step&31)%(s.MaxVersion-s.MinVersion+1)
}

// sample returns the bytes of a small random value.
func sample(f *testing.F, m wire.Message, version int16, seed int64) []byte {
	for m = msgtest.New(m); ; seed += 3 {
		msgtest.Fill(m, version, seed)
		if m.EncodedSize(version) < 800 {
			src, err := m.AppendTo(nil, version)
			if err != nil {
				f.Fatal(err)
			}
			return src
		}
	}
}

func eachVersion(visit func(which, step uint8, m wire.Message, version int16)) {
	for which, m := range messages {
		for s, version := m.Schema(), m.Schema().MinVersion; version <= s.MaxVersion; version++ {
			visit(uint8(which), uint8(which>>8<<5)|uint8(version-s.MinVersion), m, version)
		}
	}
}

// FuzzMessage decodes two inputs into the same messages, the second at another version.
func FuzzMessage(f *testing.F) {
	eachVersion(func(which, step uint8, m wire.Message, version int16) {
		f.Add(which, step, sample(f, m, version, 0), step, sample(f, m, version, 2))
	})
	f.Fuzz(func(t *testing.T, which, step1 uint8, src1 []byte, step2 uint8, src2 []byte) {
		var c msgtest.Checker
		m, version := pick(which, step1)
		c.Bytes(t, m, version, src1)
		c.Bytes(t, m, pickVersion(m, step2), src2)
	})
}

// FuzzMemoryLimit holds what a Decode really allocates against MaxMemory.
func FuzzMemoryLimit(f *testing.F) {
	eachVersion(func(which, step uint8, m wire.Message, version int16) {
		f.Add(which, step, sample(f, m, version, 1), uint16(which)*40)
	})
	f.Fuzz(func(t *testing.T, which, step uint8, src []byte, limit uint16) {
		m, version := pick(which, step)
		src = guard.Copy(t, src)
		_, unlimited := msgtest.New(m).Decode(nil, src, version)

		// The allocator rounds sizes up, and an error takes memory too. Other goroutines allocate
		// as well, so only a fault that repeats counts.
		allowed, used := 2*(int64(limit)+1)+4096, int64(0)
		for range 5 {
			var err error
			m, d := msgtest.New(m), &wire.Decoder{MaxMemory: int(limit) + 1}
			used = msgtest.Allocated(func() { _, err = m.Decode(d, src, version) })
			if (err == nil) != (unlimited == nil) && !errors.Is(err, wire.ErrTooLarge) {
				t.Fatalf("with a limit: %v; without: %v", err, unlimited)
			}
			if used <= allowed {
				return
			}
		}
		t.Fatalf("allocated %d bytes with a MaxMemory of %d", used, int(limit)+1)
	})
}
