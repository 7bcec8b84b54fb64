package main

import (
	"math"
	"testing"
	"time"
)

const roundTime = 500 * time.Microsecond

// An op is one side's way to do one thing. Its results are set by measure.
type op struct {
	run    func()
	calls  int     // in a round
	ns     float64 // for a call, in the best round
	allocs float64 // for a call
}

// newOp returns nil if run is, for a side that does not take part.
func newOp(run func()) *op {
	if run == nil {
		return nil
	}
	return &op{run: run, calls: 1, ns: math.Inf(1)}
}

func (o *op) round() time.Duration {
	start := time.Now()
	for range o.calls {
		o.run()
	}
	return time.Since(start)
}

// measure lets the ops take turns, and keeps the best round of each. Noise only ever adds time,
// and what changes slowly, such as the clock speed, then meets all sides alike.
func measure(ops []*op, rounds int) {
	for _, o := range ops {
		o.run() // warms its message and its Decoder
		o.allocs = testing.AllocsPerRun(20, o.run)
		for min(o.round(), o.round(), o.round()) < roundTime*3/4 {
			o.calls += (o.calls + 1) / 2
		}
	}
	for range rounds {
		for _, o := range ops {
			o.ns = min(o.ns, float64(o.round())/float64(o.calls))
		}
	}
}

// A match is kcodec and a peer at the same job.
type match struct{ ours, peer *op }

// ratio is the peer's time over kcodec's.
func (m match) ratio() float64 { return m.peer.ns / m.ours.ns }

// A suite collects the ops of all tables, so that they share the same rounds.
type suite struct{ ops []*op }

func (s *suite) add(run func()) *op {
	o := newOp(run)
	if o != nil {
		s.ops = append(s.ops, o)
	}
	return o
}

func (s *suite) match(ours, peer func()) match { return match{s.add(ours), s.add(peer)} }

// must stops the run: every op has been checked before, so a failure now would void the figures.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
