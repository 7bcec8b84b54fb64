package coordinator

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"

	limited "github.com/kcodec/kcodec/internal/pattern"
)

// maxPatternSize limits a regular expression with its repetitions written out, and so the time that
// it takes to compile and match. The longest that has no repetition passes.
const maxPatternSize = 100_000

// A pattern is a regular expression that members subscribe with. It is compiled only while it is
// matched, since a short expression can have a large program.
type pattern struct {
	members   int
	matches   []string // sorted
	isMatched bool
	replaces  bool // a member gave up another pattern for it, which the targets do not show yet
}

// checkPattern says what is wrong with a regular expression, or returns "".
func (ss *subscriptions) checkPattern(expression string) string {
	if expression == "" || ss.patterns[expression] != nil {
		return ""
	}
	tree, err := limited.Parse(expression)
	var problem *syntax.Error
	switch {
	case errors.As(err, &problem):
		return problem.Code.String()
	case patternSize(tree) > maxPatternSize:
		return syntax.ErrLarge.String()
	}
	return ""
}

// patternSize cannot overflow, since the parser refuses what is many times too large.
func patternSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		size += patternSize(part)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return size
}

func (ss *subscriptions) awaitsMatch(expression string) bool {
	p := ss.patterns[expression]
	return p != nil && !p.isMatched
}

func (ss *subscriptions) noteReplacedPattern(by string) { ss.patterns[by].replaces = true }

// matchPatterns brings the patterns up to date with the topics. It reports whether the group needs
// a new assignment.
func (ss *subscriptions) matchPatterns() (changed bool) {
	topicsChanged := ss.matchedVersion != ss.topics.version
	if !topicsChanged && !ss.hasNewPatterns {
		return false
	}
	ss.matchedVersion = ss.topics.version
	ss.hasNewPatterns = false
	for expression, p := range ss.patterns {
		if p.isMatched && !topicsChanged {
			continue
		}
		matches := ss.topics.matching(expression)
		isNew := func(name string) bool {
			_, found := slices.BinarySearch(p.matches, name)
			return !found
		}
		changed = changed || p.replaces || slices.ContainsFunc(matches, isNew)
		ss.count(p.matches, -1)
		ss.count(matches, +1)
		*p = pattern{members: p.members, matches: matches, isMatched: true}
	}
	if changed {
		ss.noteTopics()
	}
	return changed
}

// matching returns the sorted names that a valid regular expression matches as a whole.
func (ts *topics) matching(expression string) []string {
	re := regexp.MustCompile(expression)
	re.Longest()
	var names []string
	for name := range ts.byName {
		if span := re.FindStringIndex(name); span != nil && span[1]-span[0] == len(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
