package coordinator

import (
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
)

// A subscription is what a member of a KIP-848 group asks for.
type subscription struct {
	names    []string // sorted, none twice, and never written to
	pattern  string   // a regular expression, or ""
	assignor string   // or "" for no preference
	size     int      // of names and pattern
}

// updated returns s with the changes of a request.
func (s subscription) updated(req *kmsg.ConsumerGroupHeartbeatRequest) subscription {
	if req.ServerAssignor.Valid {
		s.assignor = keep(s.assignor, req.ServerAssignor.V)
	}
	if req.SubscribedTopicRegex.Valid {
		s.size += len(req.SubscribedTopicRegex.V) - len(s.pattern)
		s.pattern = keep(s.pattern, req.SubscribedTopicRegex.V)
	}
	if req.SubscribedTopicNames.Valid && !slices.Equal(s.names, req.SubscribedTopicNames.V) {
		s.names = slices.Clone(slices.Compact(slices.Sorted(slices.Values(req.SubscribedTopicNames.V))))
		s.size = len(s.pattern)
		for i, name := range s.names {
			s.names[i] = strings.Clone(name)
			s.size += entryBytes + len(name)
		}
	}
	return s
}

// sameNames costs nothing in the usual case, in which a heartbeat has left the list alone.
func sameNames(a, b []string) bool {
	isSameList := len(a) == len(b) && len(a) > 0 && &a[0] == &b[0]
	return isSameList || slices.Equal(a, b)
}

func (s subscription) hasSameTopics(other subscription) bool {
	return s.pattern == other.pattern && sameNames(s.names, other.names)
}

func (s subscription) equal(other subscription) bool {
	return s.assignor == other.assignor && s.hasSameTopics(other)
}

// subscriptions sums up what the members of a group ask for.
type subscriptions struct {
	topics     *topics
	names      map[string]int // for each topic name, the members that list it and the patterns that match it
	patterns   map[string]*pattern
	rangeVotes int // members that ask for range, less those that ask for uniform

	noted        topicsDigest // of the subscribed topics, when they were last looked at
	notedVersion uint64       // of the table then

	matchedVersion uint64 // of the table when the patterns were last matched
	hasNewPatterns bool   // since then
}

// A topicsDigest changes whenever one of a set of topics is created, grows or is deleted.
type topicsDigest struct {
	count  int
	newest uint64
}

func newSubscriptions(ts *topics) subscriptions {
	return subscriptions{topics: ts, names: map[string]int{}, patterns: map[string]*pattern{}}
}

func (ss *subscriptions) add(s subscription) {
	ss.count(s.names, +1)
	ss.rangeVotes += rangeVote(s.assignor)
	if s.pattern == "" {
		return
	}
	if ss.patterns[s.pattern] == nil {
		ss.patterns[s.pattern] = &pattern{}
		ss.hasNewPatterns = true
	}
	ss.patterns[s.pattern].members++
}

func (ss *subscriptions) remove(s subscription) {
	ss.count(s.names, -1)
	ss.rangeVotes -= rangeVote(s.assignor)
	p := ss.patterns[s.pattern]
	if p == nil {
		return
	}
	p.members--
	if p.members == 0 {
		ss.count(p.matches, -1)
		delete(ss.patterns, s.pattern)
	}
}

func (ss *subscriptions) count(names []string, change int) {
	for _, name := range names {
		ss.names[name] += change
		if ss.names[name] == 0 {
			delete(ss.names, name)
		}
	}
}

func rangeVote(assignor string) int {
	switch assignor {
	case rangeAssignor:
		return +1
	case uniformAssignor:
		return -1
	}
	return 0
}

// assignor returns the one that most members ask for.
func (ss *subscriptions) assignor() string {
	if ss.rangeVotes > 0 {
		return rangeAssignor
	}
	return uniformAssignor
}

// includes reports whether any member subscribes to a topic.
func (ss *subscriptions) includes(topic string) bool { return ss.names[topic] > 0 }

// matchesOf returns the sorted names that a member's pattern stands for.
func (ss *subscriptions) matchesOf(s subscription) []string {
	if p := ss.patterns[s.pattern]; p != nil {
		return p.matches
	}
	return nil
}

// covers reports whether a member's subscription includes a topic.
func (ss *subscriptions) covers(s subscription, topic string) bool {
	_, isListed := slices.BinarySearch(s.names, topic)
	_, isMatched := slices.BinarySearch(ss.matchesOf(s), topic)
	return isListed || isMatched
}

func (ss *subscriptions) mayHaveMissedTopics() bool { return ss.notedVersion != ss.topics.version }

// noteTopics reports whether the subscribed topics have changed since it was last called.
func (ss *subscriptions) noteTopics() (changed bool) {
	var digest topicsDigest
	for name := range ss.names {
		if t := ss.topics.byName[name]; t != nil {
			digest.count++
			digest.newest = max(digest.newest, t.version)
		}
	}
	changed = digest != ss.noted
	ss.noted = digest
	ss.notedVersion = ss.topics.version
	return changed
}
