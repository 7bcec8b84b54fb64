package cluster

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// missingInterval is how often a topic that does not exist is asked for.
const missingInterval = time.Second

// learnTopics takes in an answer's topics, and reports whether the broker seems up to date.
func (c *Cluster) learnTopics(topics []kmsg.MetadataResponseTopic, q *question) (isCurrent bool) {
	s := &c.subscription
	answers := map[string]*kmsg.MetadataResponseTopic{}
	for i := range topics {
		name := topics[i].Name.V
		answers[name] = &topics[i]
		if c.topics[name] == nil && !topics[i].IsInternal && q.pattern.matches(name) {
			c.topic(name).isSeen = s.isKnown // so that all its partitions count as added
		}
	}
	for _, name := range q.names {
		c.topic(name)
	}
	isCurrent = true
	for _, name := range slices.Sorted(maps.Keys(c.topics)) {
		wasAsked := q.pattern != nil || contains(q.names, name)
		if wasAsked && !c.weigh(c.topics[name], answers[name], q) {
			isCurrent = false
		}
	}
	if q.pattern == s.pattern {
		s.isKnown = true
		c.refresh.mustListAll = false
	}
	c.indexTopics()
	return isCurrent
}

// indexTopics forgets the topics that nobody needs, and brings up to date what follows from the others.
func (c *Cluster) indexTopics() {
	s, r := &c.subscription, &c.refresh
	subscribed := slices.Clone(s.named)
	var smallest *Topic
	clear(c.byID)
	c.lacksID = false
	r.missingAt = pace.Never
	for name, t := range c.topics {
		if t.Exists() && !t.isInternal && s.pattern.matches(name) {
			subscribed = append(subscribed, name)
		} else if t.users == 0 && !contains(s.named, name) {
			delete(c.topics, name)
			continue
		}
		if t.id != (wire.UUID{}) {
			c.byID[t.id] = t
		}
		if t.Exists() {
			c.lacksID = c.lacksID || t.id == wire.UUID{}
		} else {
			r.missingAt = c.clock.After(missingInterval)
		}
		if smallest == nil || t.isSmallerThan(smallest) {
			smallest = t
		}
	}
	r.smallestTopic = ""
	if smallest != nil {
		r.smallestTopic = smallest.name
	}
	if s.isKnown {
		c.setSubscribed(subscribed)
	}
}

// isSmallerThan puts topics that exist first.
func (t *Topic) isSmallerThan(u *Topic) bool {
	if t.Exists() != u.Exists() {
		return t.Exists()
	}
	if t.Size() != u.Size() {
		return t.Size() < u.Size()
	}
	return t.name < u.name
}

// listedBrokers returns the addresses in an answer, without those that nobody could dial.
func listedBrokers(resp *kmsg.MetadataResponse) map[int32]string {
	listed := map[int32]string{}
	for _, b := range resp.Brokers {
		if addr := address(b.Host, b.Port); addr != "" && b.NodeID >= 0 {
			listed[b.NodeID] = addr
		}
	}
	return listed
}

// learnBrokers takes in the brokers that the one at from has listed. If it may be behind, it only
// adds to those that are known.
func (c *Cluster) learnBrokers(listed map[int32]string, from string, isCurrent bool) {
	heardAt := map[string]pace.Time{}
	for _, addr := range listed {
		heardAt[addr] = c.heardAt[addr]
	}
	if _, isListed := heardAt[from]; isListed {
		heardAt[from] = c.clock.Now()
	}
	c.heardAt = heardAt
	if isCurrent {
		c.brokers = listed
	}
	for node, addr := range listed {
		if c.brokers[node] == "" {
			c.brokers[node] = addr
		}
	}
	c.panel.setBrokers(slices.Concat(slices.Sorted(maps.Values(c.brokers)), slices.Sorted(maps.Values(listed))))
}

// HasLasted reports whether what has been the case since then is no lag of one broker: a timeout has
// passed, and most brokers have answered, or a whole panel of them.
func (c *Cluster) HasLasted(since pace.Time) bool {
	if !c.clock.Reached(since.Add(c.cfg.Timeout)) {
		return false
	}
	answered := 0
	for _, at := range c.heardAt {
		if at > since {
			answered++
		}
	}
	return 2*answered > len(c.heardAt) || answered >= panelSize
}

// address returns host:port, or "" if they cannot be right.
func address(host string, port int32) string {
	if host == "" || port <= 0 || port > 65535 {
		return ""
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(int(port))
}
