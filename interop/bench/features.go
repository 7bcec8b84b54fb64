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
	slices.SortStableFunc(registered, func(a, b feature) int { return strings.Compare(a.group(), b.group()) })
	for _, f := range registered {
		if !s.wants(f.name) {
			continue
		}
		atSmall, smallErr := s.addFeature(f, "small", f.small)
		atLarge, largeErr := s.addFeature(f, "large", f.large)
		if err := errors.Join(smallErr, largeErr); err != nil {
			return nil, err
		}
		s.features = append(s.features, featureRow{f, atSmall, atLarge})
	}
	return func() []*table { return []*table{featureTable(s.features)} }, nil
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

func featureTable(rows []featureRow) *table {
	t := newTable("Features, through the calls that users make",
		"Job", "Peer", "Sizes", "Small", "Large", "Time: small", "large", "Allocs: small", "large")
	t.textColumns = 3
	var small, large column
	for _, r := range rows {
		cells := []string{
			r.name, r.peer, r.sizes(), small.add(r.atSmall), large.add(r.atLarge), duration(r.atSmall.ours), duration(r.atLarge.ours),
		}
		if r.group() != commandGroup {
			cells = append(cells, allocsCell(r.atSmall), allocsCell(r.atLarge))
		}
		t.add(cells...)
	}
	t.summarize(2, small, large)
	return t
}

// group is the start of the feature's name, such as "frame".
func (f feature) group() string {
	group, _, _ := strings.Cut(f.name, "/")
	return group
}

// groupRatios returns the ratios of one group's rows, at both sizes.
func groupRatios(rows []featureRow, group string) (ratios column) {
	for _, r := range rows {
		if r.group() == group {
			ratios.add(r.atSmall)
			ratios.add(r.atLarge)
		}
	}
	return ratios
}

// groupTable sums up rows that are sorted by group, and have all their ratios.
func groupTable(rows []featureRow) *table {
	t := newTable("", "Group", "Ratios", "Geometric mean", "Lowest", "Highest")
	var all column
	for k, r := range rows {
		if k > 0 && rows[k-1].group() == r.group() {
			continue
		}
		ratios := groupRatios(rows, r.group())
		t.add(r.group(), strconv.Itoa(len(ratios)), times(ratios.mean()), times(slices.Min(ratios)), times(slices.Max(ratios)))
		all = append(all, ratios...)
	}
	t.note = fmt.Sprintf("Of these %d ratios, %d are below 1, and %d are 2 or more.", len(all), all.below(1), len(all)-all.below(2))
	return t
}

func (f feature) sizes() string {
	text := strconv.Itoa(f.small)
	if f.large > 0 {
		text += ", " + strconv.Itoa(f.large)
	}
	return text + " " + f.unit
}
