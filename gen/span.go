package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A span is the versions from lo up to, but without, end. The zero value is empty.
type span struct{ lo, end int }

const openEnd = math.MaxInt16 + 1

var allVersions = span{0, openEnd}

// parseSpan reads "none", "3", "0-4" or "5+".
func parseSpan(text string) (s span, ok bool) {
	if text = strings.TrimSpace(text); text == "none" {
		return span{}, true
	}
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
		if from, open := strings.CutSuffix(text, "+"); open {
			first, last = from, strconv.Itoa(math.MaxInt16)
		}
	}
	lo, err1 := strconv.ParseUint(first, 10, 15)
	hi, err2 := strconv.ParseUint(last, 10, 15)
	if err1 != nil || err2 != nil || lo > hi {
		return span{}, false
	}
	return span{int(lo), int(hi) + 1}, true
}

func (s span) String() string {
	switch {
	case s.empty():
		return "none"
	case s.end == openEnd:
		return fmt.Sprintf("%d+", s.lo)
	case s.lo == s.hi():
		return strconv.Itoa(s.lo)
	}
	return fmt.Sprintf("%d-%d", s.lo, s.hi())
}

func (s span) hi() int              { return s.end - 1 }
func (s span) empty() bool          { return s.lo >= s.end }
func (s span) covers(o span) bool   { return o.empty() || s.lo <= o.lo && o.end <= s.end }
func (s span) overlaps(o span) bool { return !s.and(o).empty() }

// and returns the versions that are in both.
func (s span) and(o span) span {
	if both := (span{max(s.lo, o.lo), min(s.end, o.end)}); !both.empty() {
		return both
	}
	return span{}
}

// hull returns the least span that covers both.
func (s span) hull(o span) span {
	switch {
	case s.empty():
		return o
	case o.empty():
		return s
	}
	return span{min(s.lo, o.lo), max(s.end, o.end)}
}

// before returns the versions of s that come before o.
func (s span) before(o span) span {
	if o.empty() {
		return s
	}
	return s.and(span{0, o.lo})
}

// split cuts s into pieces, each of which lies wholly inside or wholly outside each of the others.
func (s span) split(others ...span) []span {
	cuts := []int{s.lo, s.end}
	for _, o := range others {
		if both := s.and(o); !both.empty() {
			cuts = append(cuts, both.lo, both.end)
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	pieces := make([]span, len(cuts)-1)
	for k := range pieces {
		pieces[k] = span{cuts[k], cuts[k+1]}
	}
	return pieces
}
