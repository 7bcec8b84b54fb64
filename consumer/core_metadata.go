package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// cluster is what Core believes of the brokers and the topics.
type cluster struct {
	lookup  *link // for Metadata and FindCoordinator
	brokers map[int32]string
	addrs   []string             // the known brokers and then the configured ones, in case the whole cluster has moved
	heard   map[string]time.Time // when each broker of the last answer has last answered
	turn    int                  // which of them to ask

	topics map[string]*topic
	byID   map[wire.UUID]*topic
	lackID bool // some topic exists, and has no id

	named       []string // the subscription, without its pattern
	pattern     *regexp.Regexp
	patternSeen bool     // Metadata has listed all topics since the pattern was set
	subscribed  []string // sorted; replaced, never changed in place
	changes     int      // counts changes of subscribed, and of the sizes of topics

	asked, known uint64 // the numbers of the last Metadata request, and of the last that was answered
	awaited      uint64 // the request that somebody is waiting for
	stale        bool   // a failure suggests that the metadata is out of date
	refreshes    backoff
	lookups      backoff   // after error codes
	rotateAt     time.Time // the periodic refresh
	peekAt       time.Time // while a topic is missing; zero otherwise
}

// peek asks for metadata at once, and returns the number that c.known will then have reached.
func (c *Core) peek() uint64 {
	c.awaited, c.again = c.asked+1, true
	return c.awaited
}

// nextBroker turns to another broker, since the one that has been asked may be dead or cut off from the controller.
func (c *Core) nextBroker() { c.turn++ }

func (c *Core) lookupReady() bool {
	addrs := c.addrs
	if len(addrs) == 0 {
		addrs = c.cfg.Brokers
	}
	return !c.lookup.busy() && c.due(c.lookups.until) && c.lookup.ready(addrs[c.turn%len(addrs)])
}

func (c *Core) stepMetadata() {
	if c.lookup.busy() {
		return
	}
	periodic := c.due(c.rotateAt)
	if periodic || c.stale && c.awaited <= c.known && c.due(c.refreshes.until) {
		if c.now.Sub(c.refreshes.until) > time.Second {
			c.refreshes.failures = 0
		}
		if c.backOff(&c.refreshes); c.known > 0 {
			c.nextBroker()
		}
		c.stale, c.awaited = false, c.asked+1
	}
	if periodic {
		c.rotateAt, c.recheck = c.now.Add(c.cfg.MetadataInterval), c.coordinatorAddr != ""
		c.due(c.rotateAt)
		c.returnToLeaders()
	}
	if (c.awaited > c.known || !c.peekAt.IsZero() && c.due(c.peekAt)) && c.lookupReady() {
		c.askMetadata(false)
	}
}

// neededTopics lists the topics that are subscribed to by name, read, committed for, or assigned to others.
func (c *Core) neededTopics() []string {
	names := slices.Concat(c.named, c.member.watched(), c.commitTopics())
	for _, p := range c.sorted() {
		names = append(names, p.Topic)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Core) askMetadata(byName bool) {
	req, resp := kmsg.NewMetadataRequest(), kmsg.NewMetadataResponse()
	names, pattern, all := c.neededTopics(), c.pattern, false
	var version int16
	c.asked++
	c.lookup.call(req, resp, false, c.patience(), func(v int16) {
		// Before v4 a broker creates any topic that is named. "All" is an empty list in v0, and null after that.
		version, all = v, !byName && (v < 4 || pattern != nil)
		req.AllowAutoTopicCreation, req.Topics.Valid = v < 4, !all || v == 0
		for i := 0; !all && i < len(names); i++ {
			kmsg.AddSome(&req.Topics).Name = wire.Some(names[i])
		}
	}, func(err error) {
		switch err = cmp.Or(err, resp.ErrorCode.Err()); {
		case err != nil:
			c.lookupFailed(kmsg.KeyMetadata, err)
		case all && version == 0 && len(resp.Topics) == 0 && len(names) > 0: // some servers take that list for "none"
			c.askMetadata(true)
		default:
			c.learn(resp, version, names, pattern)
		}
	})
}

func (c *Core) lookupFailed(api wire.APIKey, err error) {
	if errors.Is(err, errRetry) {
		return
	}
	action := actionOf(api, err)
	if action == ActionRebootstrap {
		c.addrs = nil
	}
	c.trouble(action, fmt.Errorf("%v from %s: %w", api, c.lookup.addr, err))
	c.backOff(&c.lookups)
	c.nextBroker()
}

// learn digests the response to a request for the names and the pattern.
func (c *Core) learn(resp *kmsg.MetadataResponse, version int16, names []string, pattern *regexp.Regexp) {
	answers := map[string]*kmsg.MetadataResponseTopic{}
	for i := range resp.Topics {
		t := &resp.Topics[i]
		if answers[t.Name.V] = t; pattern != nil && !t.IsInternal && pattern.MatchString(t.Name.V) && c.topics[t.Name.V] == nil {
			c.topic(t.Name.V).seen = c.patternSeen // so all its partitions count as added
		}
	}
	c.known, c.lookups, c.peekAt, c.lackID = c.asked, backoff{}, time.Time{}, false
	c.patternSeen = c.patternSeen || pattern == c.pattern
	clear(c.byID)
	needed, subscribed, current := c.neededTopics(), slices.Clone(c.named), true
	for _, name := range names {
		c.topic(name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.topics)) {
		t := c.topics[name]
		if contains(names, name) || pattern != nil {
			current = c.weigh(t, answers[name], version) && current
		}
		if c.pattern != nil && t.exists() && !t.internal && c.pattern.MatchString(name) {
			subscribed = append(subscribed, name)
		} else if !contains(needed, name) {
			delete(c.topics, name)
			continue
		}
		if c.byID[t.id] = t; t.exists() {
			c.lackID = c.lackID || t.id == wire.UUID{}
		} else {
			c.peekAt = c.now.Add(time.Second)
		}
	}
	c.setSubscribed(subscribed)
	if len(resp.Brokers) > 0 {
		c.learnBrokers(resp.Brokers, current)
	}
	for _, p := range c.sorted() {
		c.follow(p)
	}
}

// learnBrokers takes in the brokers that an answer lists. Those of one that is behind are only asked for metadata.
func (c *Core) learnBrokers(brokers []kmsg.MetadataResponseBroker, current bool) {
	listed, heard := map[int32]string{}, map[string]time.Time{}
	for _, b := range brokers {
		addr := address(b.Host, b.Port)
		if listed[b.NodeID], heard[addr] = addr, c.heard[addr]; addr == c.lookup.addr {
			heard[addr] = c.now
		}
	}
	if c.heard = heard; current {
		c.brokers = listed
	}
	c.addrs = slices.Sorted(maps.Values(c.brokers))
	for _, addr := range slices.Concat(slices.Sorted(maps.Values(listed)), c.cfg.Brokers) {
		if !slices.Contains(c.addrs, addr) {
			c.addrs = append(c.addrs, addr)
		}
	}
	c.turn = max(slices.Index(c.addrs, c.lookup.addr), 0)
}

// hasLasted reports whether what has been the case since then is no lag of one broker: a request timeout
// has passed, and most brokers have answered.
func (c *Core) hasLasted(since time.Time) bool {
	answered := 0
	for _, at := range c.heard {
		answered += count(at.After(since))
	}
	return c.now.Sub(since) >= c.cfg.RequestTimeout && 2*answered > len(c.heard)
}

func (c *Core) setSubscribed(topics []string) {
	slices.Sort(topics)
	if topics = slices.Compact(topics); !slices.Equal(topics, c.subscribed) {
		c.subscribed, c.changes = topics, c.changes+1
		c.log(slog.LevelDebug, "the subscription has changed", slog.Any("topics", topics))
	}
}

func contains(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

func address(host string, port int32) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return host + ":" + strconv.Itoa(int(port))
}
