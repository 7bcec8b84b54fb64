package main

import (
	"math"
	"runtime"
	"testing"
	"time"
)

const (
	roundTime = 500 * time.Microsecond
	// An op whose call takes longer than slowCall sits out some rounds, but gets fewestTurns.
	slowCall    = time.Millisecond
	fewestTurns = 8
	// A call that takes longer than coldCall hardly notices what the processor's caches hold.
	coldCall = 10 * time.Millisecond
)

// An op is one side's way to do one thing. Its results are set by measure.
type op struct {
	run    func()
	remote func(calls int) time.Duration // times the calls in another process, if set
	calls  int                           // in a round
	stride int                           // it takes part in one of this many rounds
	items  int                           // that a call handles, such as messages
	ns     float64                       // for an item, in the best round
	allocs float64                       // for an item
}

// newOp returns nil if run is, for a side that does not take part.
func newOp(run func()) *op {
	if run == nil {
		return nil
	}
	return &op{run: run, calls: 1, stride: 1, items: 1, ns: math.Inf(1)}
}

func (o *op) round() time.Duration {
	if o.remote != nil {
		return o.remote(o.calls)
	}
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
		if rounds > 1 { // a single round is only for the checks
			o.calibrate(rounds)
		}
	}
	for round := range rounds {
		for _, o := range ops {
			if round%o.stride != 0 {
				continue
			}
			if o.ns*float64(o.items) < float64(coldCall) {
				o.run() // refills the processor's caches, so that a figure does not depend on the other ops
			}
			o.ns = min(o.ns, float64(o.round())/float64(o.calls*o.items))
		}
	}
	for _, o := range ops {
		o.run = nil // the inputs need not burden the collector while later parts run
	}
}

// calibrate counts the op's allocations, and sets its calls and its stride.
func (o *op) calibrate(rounds int) {
	o.run() // warms its message and its Decoder
	before := allocations()
	once := o.round()
	o.allocs = float64(allocations()-before) / float64(o.items)
	if o.remote == nil && once > slowCall {
		o.stride = max(min(int(once/slowCall), rounds/fewestTurns), 1)
		return
	}
	o.allocs = testing.AllocsPerRun(min(rounds, 20), o.run) / float64(o.items)
	for min(o.round(), o.round(), o.round()) < roundTime*3/4 {
		o.calls += (o.calls + 1) / 2
	}
}

func allocations() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

// A match is kcodec and a peer at the same job.
type match struct{ ours, peer *op }

// ratio is the peer's time over kcodec's.
func (m match) ratio() float64 { return m.peer.ns / m.ours.ns }

// per makes the figures count for each of the n items that a call handles.
func (m match) per(n int) match {
	for _, o := range []*op{m.ours, m.peer} {
		if o != nil {
			o.items = n
		}
	}
	return m
}

// A suite holds the flags, and collects the ops of a part, which share the same rounds.
type suite struct {
	seed          uint64
	rounds        int
	rows, columns names
	alone         bool // the peers do not take part

	ops []*op

	// What the reports leave for the README and the chart.
	headline []trafficRow
	features []featureRow
	results  map[string]column
	verdict  string // where a peer wins
}

func (s *suite) wants(row string) bool          { return s.rows.has(row) }
func (s *suite) wantsColumn(column string) bool { return s.columns.has(column) }

func (s *suite) add(run func()) *op {
	o := newOp(run)
	if o != nil {
		s.ops = append(s.ops, o)
	}
	return o
}

func (s *suite) match(ours, peer func()) match {
	if s.alone {
		peer = nil
	}
	return match{s.add(ours), s.add(peer)}
}

// must stops the run: every op has been checked before, so a failure now would void the figures.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
