package consumer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// maxFetchBytes limits a response, well below the 100 MiB that a kcodec.Reader accepts.
const maxFetchBytes = 50 << 20

// A fetcher reads from one broker. It keeps a fetch session up to date from the partitions that have
// changed, where a [FetchSession] compares all of them.
type fetcher struct {
	*link
	node      int32
	session   fetchEpochs
	restart   bool // the next request opens another session
	failures  backoff
	questions []*partition // waiting for ListOffsets or OffsetForLeaderEpoch

	slots        map[Partition]*slot
	changed, all []*slot
	wanted, held int // slots that are to be fetched, and that soon will be
	first        int // which partition leads a full request
	lastNews     time.Time
	noRackUntil  time.Time

	req       kmsg.FetchRequest
	resp      kmsg.FetchResponse
	forgotten numbers[int32]
	onFetched func(error)
}

// A slot is a partition's place at a fetcher.
type slot struct {
	fetcher                 *fetcher
	name                    Partition
	p                       *partition // nil once it has gone elsewhere
	wanted, held, isChanged bool
	inSession               bool
	asked                   asked
}

// asked is what the broker has been told of a partition.
type asked struct {
	topicID               wire.UUID
	from                  place
	leaderEpoch, maxBytes int32
	serial                uint64
}

func (p *partition) toAsk() asked { return asked{p.id, p.next, p.leader.epoch, p.maxBytes, p.serial} }

func (c *Core) fetcher(node int32) *fetcher {
	for _, f := range c.fetchers {
		if f.node == node {
			return f
		}
	}
	f := &fetcher{node: node, slots: map[Partition]*slot{}}
	f.link, f.onFetched = c.newLink(f.unreachable), f.fetched
	c.fetchers = append(c.fetchers, f)
	return f
}

func (c *Core) restartSessions() {
	for _, f := range c.fetchers {
		f.restart = true
	}
}

func (f *fetcher) attach(p *partition, wanted bool) {
	if p.slot == nil || p.slot.fetcher != f {
		if p.detach(); f.slots[p.Partition] == nil {
			f.slots[p.Partition] = &slot{fetcher: f, name: p.Partition}
		}
		p.slot, f.lastNews = f.slots[p.Partition], f.now
		if p.slot.p != nil { // an earlier assignment of the same partition
			p.slot.p.slot = nil
		}
		p.slot.p = p
	}
	p.slot.set(wanted, !wanted && !p.paused)
}

func (p *partition) detach() {
	if s := p.slot; s != nil {
		s.set(false, false)
		s.p, p.slot = nil, nil
	}
}

func (s *slot) set(wanted, held bool) {
	f := s.fetcher
	f.wanted, f.held = f.wanted+count(wanted)-count(s.wanted), f.held+count(held)-count(s.held)
	if s.wanted, s.held = wanted, held; !s.isChanged {
		s.isChanged, f.changed = true, append(f.changed, s)
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (f *fetcher) step() {
	addr := f.brokers[f.node]
	if f.closing.begun() {
		return
	}
	if len(f.questions) > 0 && (addr == "" || f.retry.failures > 0) {
		// They must not wait for a broker that has lost them.
		f.questions = slices.DeleteFunc(f.questions, func(p *partition) bool {
			if p.isAsked = p.slot != nil && p.slot.fetcher == f; !p.isAsked {
				f.touch(p)
			}
			return !p.isAsked
		})
	}
	switch {
	case addr == "":
		f.hangUp()
	case len(f.questions) > 0:
		if !f.ready(addr) {
			return
		}
		if slices.ContainsFunc(f.questions, func(p *partition) bool { return p.phase == needsOffset }) {
			f.listOffsets()
		} else {
			f.checkEpochs()
		}
	case f.wanted > 0 && len(f.touched) == 0 && f.due(f.failures.until) && f.hasRoom() && f.ready(addr):
		f.fetch()
	}
}

func (c *Core) isolationLevel() int8 {
	if c.cfg.ReadCommitted {
		return kmsg.IsolationReadCommitted
	}
	return kmsg.IsolationReadUncommitted
}

func (f *fetcher) fetch() {
	version, err := f.version(kmsg.KeyFetch, !f.lackID)
	if err != nil {
		f.fetched(err)
		return
	}
	req, wait := &f.req, f.cfg.FetchMaxWait
	if f.held > 0 { // they would have to sit out a long wait for the others
		wait = min(wait, time.Millisecond+f.now.Sub(f.lastNews)/2)
	}
	req.Reset()
	req.MaxWaitMs, req.MinBytes, req.IsolationLevel = millis(wait), 1, f.isolationLevel()
	req.MaxBytes = int32(min(max(f.room()/2/len(f.fetchers), 1), maxFetchBytes))
	if !f.noRackUntil.After(f.now) {
		req.RackID = f.cfg.RackID
	}
	f.session.inDoubt, f.restart = f.session.inDoubt || f.restart, false
	f.forgotten.begin(req)
	full := f.session.begin(req, version)
	for _, s := range f.changed {
		if s.isChanged = false; s.inSession && !s.wanted && !full {
			addForgotten(req, &f.forgotten, sessionKey{s.name.Topic, s.asked.topicID, s.name.Index})
		}
		if s.inSession = s.inSession && s.wanted; s.p == nil {
			delete(f.slots, s.name)
		} else if s.wanted && !full && (!s.inSession || s.asked != s.p.toAsk()) {
			f.list(s, version)
		}
	}
	if f.changed = f.changed[:0]; full {
		f.listAll(version)
	}
	f.send(req, &f.resp, version, f.cfg.RequestTimeout+wait, f.onFetched)
}

// listAll lets the partitions take turns to be first, as a broker fills its response in that order.
func (f *fetcher) listAll(version int16) {
	f.all = f.all[:0]
	for _, s := range f.slots {
		if s.wanted {
			f.all = append(f.all, s)
		}
	}
	slices.SortFunc(f.all, func(a, b *slot) int { return a.name.Compare(b.name) })
	for i := range f.all {
		f.list(f.all[(f.first+i)%len(f.all)], version)
	}
	f.first = (f.first + 1) % len(f.slots)
}

func (f *fetcher) list(s *slot, version int16) {
	s.asked, s.inSession = s.p.toAsk(), true
	entry := AddFetch(&f.req, s.name, s.asked.topicID, s.asked.from.offset, s.asked.maxBytes)
	if entry.CurrentLeaderEpoch = s.asked.leaderEpoch; version >= lastFetchedEpochSince && s.asked.leaderEpoch >= 0 {
		entry.LastFetchedEpoch = s.asked.from.epoch
	}
}

func (f *fetcher) fetched(err error) {
	resp := &f.resp
	defer resp.Reset() // it has views of the frame
	if err == nil && resp.ErrorCode != kmsg.CodeNone {
		_, err = f.session.refused(resp.ErrorCode)
	}
	if err != nil {
		if f.again = true; !errors.Is(err, errRetry) {
			action := actionOf(kmsg.KeyFetch, err)
			if resp.ErrorCode == kmsg.CodeUnknownServerError { // Java retries it only on a partition
				action = ActionFail
			}
			f.stale = f.stale || action != ActionResetSession
			f.trouble(action, fmt.Errorf("fetching from %s: %w", f.addr, err))
			f.backOff(&f.failures)
		}
		return
	}
	answered, byID := 0, f.request.APIVersion >= fetchTopicIDsSince
	for i := range resp.Responses {
		t := &resp.Responses[i]
		if known := f.byID[t.TopicID]; known != nil && t.Topic == "" {
			t.Topic = known.name
		}
		answered += len(t.Partitions)
		for j := range t.Partitions {
			// The broker says it again if it is dropped here.
			s := f.slots[Partition{t.Topic, t.Partitions[j].PartitionIndex}]
			if s != nil && s.inSession && s.wanted && s.asked == s.p.toAsk() && !s.p.leaving && (byID || !s.p.topic.mayBeNew()) {
				f.digest(s.p, &t.Partitions[j])
			}
		}
	}
	f.session.accepted(resp.SessionID, answered >= len(f.all))
	f.failures = backoff{}
}

func (f *fetcher) digest(p *partition, data *kmsg.FetchResponsePartitionData) {
	code, diverging := data.ErrorCode, place{data.DivergingEpoch.EndOffset, data.DivergingEpoch.Epoch}
	if f.node == p.leader.node && (code == kmsg.CodeUnknownTopicID || code == kmsg.CodeInconsistentTopicID) || code == kmsg.CodeNone {
		p.topic.refused, p.topic.vouched = code != kmsg.CodeNone, f.request.APIVersion >= fetchTopicIDsSince
	}
	switch {
	case f.node != p.leader.node && (code != kmsg.CodeNone || diverging.offset >= 0): // only the leader's word counts
		f.leaveFollower(p)
	case code == kmsg.CodeOffsetOutOfRange && !p.doubted && p.next.epoch >= 0 && f.request.APIVersion < lastFetchedEpochSince:
		p.phase, p.doubted = needsCheck, true
		f.touch(p)
	case code == kmsg.CodeOffsetOutOfRange:
		f.whenDrained(p, func() { f.outOfRange(p) })
	case code != kmsg.CodeNone:
		f.partitionFailed(p, kmsg.KeyFetch, code.Err())
	case diverging.offset >= 0:
		f.whenDrained(p, func() { f.diverged(p, diverging) })
	case data.PreferredReadReplica >= 0 && data.PreferredReadReplica != f.node:
		if p.replica = data.PreferredReadReplica; f.brokers[p.replica] == "" {
			f.leaveFollower(p)
		}
		f.touch(p)
	default:
		if p.served, p.doubted, p.end = true, false, data.HighWatermark; f.cfg.ReadCommitted && data.LastStableOffset >= 0 {
			p.end = data.LastStableOffset
		}
		if len(data.Records) > 0 {
			f.lastNews = f.now
			f.store(p, data)
		}
	}
}

// leaveFollower sends p back to its leader, which is kept from naming the same follower again at once.
func (c *Core) leaveFollower(p *partition) {
	p.replica, c.stale, c.fetcher(p.leader.node).noRackUntil = -1, true, c.now.Add(c.cfg.RequestTimeout)
	c.touch(p)
}

// returnToLeaders has each leader choose again, as a follower that has fallen behind gives no sign.
func (c *Core) returnToLeaders() {
	for _, p := range c.sorted() {
		if p.replica >= 0 {
			p.replica = -1
			c.touch(p)
		}
	}
}

func (f *fetcher) unreachable() {
	f.stale = true
	for _, p := range f.sorted() {
		if p.replica == f.node {
			f.leaveFollower(p)
		}
	}
}
