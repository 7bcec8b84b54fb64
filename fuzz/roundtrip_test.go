package fuzz_test

import (
	"flag"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/wire"
)

var full = flag.Bool("full", false, "take four times as many values of each version")

// values gives how many values of each version a test takes.
func values(all int) int {
	if *full {
		return all
	}
	return (all + 3) / 4
}

// One Checker serves all versions, so that its used messages have last held another one.

func TestRoundTrips(t *testing.T) {
	var c msgtest.Checker
	msgtest.Each(t, msgtest.All(), func(t *testing.T, m wire.Message, version int16) {
		for seed := range int64(values(12)) {
			msgtest.Fill(m, version, seed+99*int64(version))
			src := c.Value(t, m, version)
			c.Damage(t, m, version, src, 4)
			if seed == 0 {
				c.Engines(t, m, version, src)
			}
		}
	})
}

func TestEveryTruncationIsLocated(t *testing.T) {
	var c msgtest.Checker
	msgtest.Each(t, msgtest.All(), func(t *testing.T, m wire.Message, version int16) {
		// The work grows with the square of the size, so large values are passed over.
		for seed, done := int64(0), 0; done < values(3); seed++ {
			msgtest.Fill(m, version, seed)
			if m.EncodedSize(version) < 1500 {
				c.Truncations(t, m, version)
				done++
			}
		}
	})
}

func TestNothingOutsideTheBufferIsTouched(t *testing.T) {
	var c msgtest.Checker
	msgtest.Each(t, msgtest.All(), func(t *testing.T, m wire.Message, version int16) {
		// Seed 2, and every third after it, gives a plain value, which takes the fastest paths.
		for seed, done := int64(2), 0; done < values(4); seed += 3 {
			msgtest.Fill(m, version, seed)
			if m.EncodedSize(version) < 800 {
				c.Guarded(t, m, version)
				done++
			}
		}
	})
}
