package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Revision numbers a Metadata request, from 1.
type Revision uint64

// refresh is when to ask for metadata.
type refresh struct {
	asked    Revision // the last request
	answered Revision // the latest whose answer has been taken in; at most asked
	awaited  Revision // a request is due while this is above answered

	isStale    bool         // a failure suggests that the metadata is out of date
	pauses     pace.Backoff // between the refreshes that isStale causes
	periodicAt pace.Time
	missingAt  pace.Time // while a topic is missing; Never otherwise

	mustListAll   bool // only a new pattern and the periodic refresh ask for all topics, which can be many
	cannotListAll bool // the last request for all got none, as some servers take v0's empty list for that
	smallestTopic string
}

// Refresh asks for metadata at once, and returns the revision that will then have been reached.
func (c *Cluster) Refresh() Revision {
	c.refresh.awaited = c.refresh.asked + 1
	return c.refresh.awaited
}

// RefreshSoon notes a failure that suggests that the metadata is out of date. Another broker is asked,
// after a pause if that keeps happening.
func (c *Cluster) RefreshSoon() { c.refresh.isStale = true }

// Revision returns that of the metadata, which is 0 until there is any.
func (c *Cluster) Revision() Revision { return c.refresh.answered }

func (c *Cluster) scheduleRefresh() {
	r := &c.refresh
	isAwaited := r.awaited > r.answered
	switch {
	case c.clock.Reached(r.periodicAt):
		r.periodicAt = c.clock.After(c.cfg.Interval)
		r.mustListAll = c.subscription.pattern != nil
		r.isStale = false
		if !isAwaited {
			c.panel.renew(r.pauses.Failing(c.clock))
		}
		c.RecheckCoordinator()
		c.Refresh()
	case isAwaited:
	case r.isStale && c.clock.Reached(r.pauses.Until()):
		r.isStale = false
		r.pauses.Fail(c.clock)
		c.panel.turn()
		c.Refresh()
	case c.clock.Reached(r.missingAt):
		c.Refresh()
	}
}

// A question is what one Metadata request has asked.
type question struct {
	revision Revision
	addr     string
	version  int16
	names    []string // sorted
	listsAll bool
	pattern  *Pattern // if not nil, all topics were asked for, to match them against it
}

// neededTopics returns, sorted, the topics that are subscribed to or in use.
func (c *Cluster) neededTopics() []string {
	names := slices.Concat(c.subscription.named, c.subscription.topics)
	for name, t := range c.topics {
		if t.users > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Cluster) askMetadata(link *conn.Link) {
	r := &c.refresh
	r.asked++
	c.coordinator.wasAskedLast = false
	q := question{revision: r.asked, addr: link.Addr(), names: c.neededTopics()}
	if r.mustListAll {
		q.pattern = c.subscription.pattern
	}
	req := kmsg.NewMetadataRequest()
	resp := kmsg.NewMetadataResponse()
	fill := func(version int16) {
		q.version = version
		createsTopics := version < noAutoCreationSince
		q.listsAll = (createsTopics || q.pattern != nil) && !r.cannotListAll
		req.AllowAutoTopicCreation = createsTopics
		req.Topics.Valid = !q.listsAll || version == 0 // "all" is an empty list in v0, and null after that
		if q.listsAll {
			return
		}
		for _, name := range q.names {
			kmsg.AddSome(&req.Topics).Name = wire.Some(name)
		}
	}
	done := func(err error) {
		err = cmp.Or(err, resp.ErrorCode.Err())
		if err != nil {
			c.failure = cmp.Or(c.lookupFailed(kmsg.KeyMetadata, q.addr, err), c.failure)
			return
		}
		r.cannotListAll = q.listsAll && q.version == 0 && len(resp.Topics) == 0 && len(q.names) > 0
		if !r.cannotListAll {
			c.examine(resp, &q)
		}
	}
	link.Send(conn.Call{Request: req, Response: resp, Fill: fill, Done: done})
}

// errNoBrokers is what a broker says that has started, and has not heard from the controller yet. It
// calls every topic unknown.
var errNoBrokers = fmt.Errorf("%w: the answer lists no brokers", kmsg.CodeBrokerNotAvailable.Err())

// examine takes in an answer, unless it cannot be right or a later one has overtaken it.
func (c *Cluster) examine(resp *kmsg.MetadataResponse, q *question) {
	if err := c.Admit(resp); err != nil {
		c.failure = fmt.Errorf("%v from %s: %w", kmsg.KeyMetadata, q.addr, err)
		c.journal.Trouble(action.Retry, c.failure)
		c.lookups.Fail(c.clock)
		c.panel.reject(q.addr)
		return
	}
	brokers := listedBrokers(resp)
	if len(brokers) == 0 {
		c.failure = c.lookupFailed(kmsg.KeyMetadata, q.addr, errNoBrokers)
		return
	}
	c.identity.confirm(resp)
	c.panel.answered(q.addr)
	if q.revision < c.refresh.answered {
		return
	}
	c.refresh.answered = q.revision
	c.failure = nil
	isCurrent := c.learnTopics(resp.Topics, q)
	c.learnBrokers(brokers, q.addr, isCurrent)
}

// lookupFailed turns to another broker after a pause. It returns the error with its place, or nil if
// the connection was closed, which has been dealt with.
func (c *Cluster) lookupFailed(api wire.APIKey, addr string, err error) error {
	if errors.Is(err, action.ErrInterrupted) {
		return nil
	}
	a := action.Of(api, err)
	if a == action.Rebootstrap {
		c.panel.setBrokers(nil)
	}
	err = fmt.Errorf("%v from %s: %w", api, addr, err)
	c.journal.Trouble(a, err)
	c.lookups.Fail(c.clock)
	c.panel.turn()
	return err
}
