package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A feature is one row of the part "features": a call that users make, beside the way that a user
// of the peer does the same job. Each file named feature_*.go registers its own in an init function.
type feature struct {
	name         string // such as "build/commit/new"; -rows also takes what is before any slash
	peer         string // what kcodec is set beside
	small, large int    // the sizes of the input; large is 0 if it has only one
	unit         string // what the sizes count
	prepare      func(w *world, size int) (job, error)
}

// A job is the same work on the same input, for kcodec and for the peer.
type job struct {
	ours, peer side
	items      int // messages or the like that one run handles; 0 counts as 1
}

// A side is one library's way to do a job.
type side struct {
	run func() // what is timed
	// result describes what the last run has made, in a form that both sides share, such as a
	// message's bytes. It is not timed.
	result func() []byte
}

var registered []feature

func register(features ...feature) { registered = append(registered, features...) }

// check makes sure that both sides give the same result, also when they reuse their memory.
func (j job) check() error {
	for range 2 {
		j.ours.run()
		ours := bytes.Clone(j.ours.result())
		j.peer.run()
		peer := j.peer.result()
		if len(ours) == 0 {
			return errors.New("kcodec gives no result")
		}
		if !bytes.Equal(ours, peer) {
			at := commonPrefix(ours, peer)
			return fmt.Errorf("the results differ at byte %d: kcodec has %.60q, the peer %.60q", at, ours[at:], peer[at:])
		}
	}
	return nil
}

func commonPrefix(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// A featureRow is a feature with its ops. A size that does not take part has none.
type featureRow struct {
	feature
	atSmall, atLarge match
}

// features is the part that times every registered feature.
func features(s *suite) (report, error) {
	var rows []featureRow
	for _, f := range registered {
		if !s.wants(f.name) {
			continue
		}
		atSmall, smallErr := s.addFeature(f, "small", f.small)
		atLarge, largeErr := s.addFeature(f, "large", f.large)
		if err := errors.Join(smallErr, largeErr); err != nil {
			return nil, err
		}
		rows = append(rows, featureRow{f, atSmall, atLarge})
	}
	return func() []*table { return []*table{s.featureTable(rows)} }, nil
}

func (s *suite) addFeature(f feature, column string, size int) (match, error) {
	if !s.wantsColumn(column) || size == 0 {
		return match{}, nil
	}
	j, err := f.prepare(newWorld(s.seed), size)
	if err == nil {
		err = j.check()
	}
	if err != nil {
		return match{}, fmt.Errorf("%s, %d %s: %w", f.name, size, f.unit, err)
	}
	return s.match(j.ours.run, j.peer.run).per(max(j.items, 1)), nil
}

// featureTable also leaves the ratios of each group, such as "frame", in the suite's results.
func (s *suite) featureTable(rows []featureRow) *table {
	t := newTable("Features, through the calls that users make",
		"Job", "Peer", "Sizes", "Small", "Large", "Time: small", "large", "Allocs: small", "large")
	t.textColumns = 3
	var small, large column
	for _, r := range rows {
		t.add(r.name, r.peer, r.sizes(), small.add(r.atSmall), large.add(r.atLarge),
			duration(r.atSmall.ours), duration(r.atLarge.ours), allocsCell(r.atSmall), allocsCell(r.atLarge))

		group, _, _ := strings.Cut(r.name, "/")
		ratios := s.results[group]
		ratios.add(r.atSmall)
		ratios.add(r.atLarge)
		s.results[group] = ratios
	}
	t.summarize(2, small, large)
	if all := slices.Concat(small, large); len(all) > 0 {
		t.note = fmt.Sprintf("Of these %d ratios, %d are below 1 and %d are 2 or more.", len(all), all.below(1), len(all)-all.below(2))
	}
	return t
}

func (f feature) sizes() string {
	text := strconv.Itoa(f.small)
	if f.large > 0 {
		text += ", " + strconv.Itoa(f.large)
	}
	return text + " " + f.unit
}
