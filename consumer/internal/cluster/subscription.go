package cluster

import (
	"log/slog"
	"regexp"
	"slices"
)

// A Pattern matches the whole name of a topic.
type Pattern struct{ re *regexp.Regexp }

// CompilePattern takes RE2 syntax.
func CompilePattern(expr string) (*Pattern, error) {
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	re.Longest() // anchors cannot be put around every expression: \Q would quote them
	return &Pattern{re}, nil
}

// matches is false for a nil pattern.
func (p *Pattern) matches(name string) bool {
	if p == nil {
		return false
	}
	at := p.re.FindStringIndex(name)
	return at != nil && at[0] == 0 && at[1] == len(name)
}

// A subscription is the topics that the client has asked for by name or by a pattern.
type subscription struct {
	named   []string // sorted
	pattern *Pattern
	isKnown bool     // there has been an answer since it was set, with all topics if there is a pattern
	topics  []string // the named ones and those that match; sorted, and replaced rather than changed
	changes int      // counts changes of topics, and of the sizes of all topics
}

// Subscribe replaces the subscription. The pattern may be nil.
func (c *Cluster) Subscribe(names []string, pattern *Pattern) {
	s := &c.subscription
	s.named = slices.Compact(slices.Sorted(slices.Values(names)))
	s.pattern = pattern
	s.isKnown = false
	if pattern == nil { // otherwise the next answer gives the whole subscription
		c.setSubscribed(slices.Clone(s.named))
	}
	c.refresh.mustListAll = pattern != nil
	c.Refresh()
}

// Subscribed returns the sorted topics of the subscription, which the caller must not change, and
// whether a broker has answered for them.
func (c *Cluster) Subscribed() (topics []string, isKnown bool) {
	return c.subscription.topics, c.subscription.isKnown
}

// Changes counts how often the subscription's topics or the size of any topic have changed.
func (c *Cluster) Changes() int { return c.subscription.changes }

// Missing returns the topics that are subscribed to by name, and that have no partitions to read.
func (c *Cluster) Missing() (topics []*Topic) {
	for _, name := range c.subscription.named {
		if t := c.topics[name]; t != nil && t.missingSince != 0 {
			topics = append(topics, t)
		}
	}
	return topics
}

func (c *Cluster) setSubscribed(topics []string) {
	s := &c.subscription
	slices.Sort(topics)
	topics = slices.Compact(topics)
	if slices.Equal(topics, s.topics) {
		return
	}
	s.topics = topics
	s.changes++
	c.journal.Log(slog.LevelDebug, "the subscription has changed", slog.Any("topics", topics))
}

func contains(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}
