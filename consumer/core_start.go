package consumer

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A search is a partition's way to a place that only its leader knows.
type search struct {
	target Start
	from   int64 // the position that the log no longer has, or noOffset
	anchor bool  // commit the place before reading from it, or a successor would start from a later one

	// A search for a time first learns the log's end, which is the place if no record is late enough.
	latest    place
	hasLatest bool
}

// startOf is where p starts if it has no offset in its topic.
func (c *Core) startOf(p *partition) Start {
	if c.cfg.Start == StartLatest && int(p.Index) >= p.topic.firstSize {
		return StartEarliest
	}
	return c.cfg.Start
}

func (c *Core) startSearch(p *partition, s search) {
	c.moveTo(p, nowhere, needsOffset)
	p.search = s
}

// stepStarts asks the coordinator where the group has got to in partitions that have just been assigned.
func (c *Core) stepStarts() {
	if len(c.unstarted) == 0 || c.cfg.Group != "" && (!c.handedOver() && len(c.revoking) == 0 || !c.coordinatorReady(c.offsetsLink)) {
		return
	}
	q := c.inquire(&c.unstarted, func(p *partition) bool { return p.phase == needsCommitted })
	if c.cfg.Group == "" || len(q.parts) == 0 {
		c.conclude(q, c.startAfresh)
		return
	}
	req, resp := kmsg.NewOffsetFetchRequest(), kmsg.NewOffsetFetchResponse()
	var version int16
	hasIDs := !slices.ContainsFunc(q.parts, func(p *partition) bool { return p.id == wire.UUID{} })
	c.offsetsLink.call(req, resp, hasIDs, c.cfg.RequestTimeout, func(v int16) {
		version = v
		req.SetGroup(v, c.cfg.Group)
		req.RequireStable = v >= 7 // wait for offsets that an open transaction is committing
		var indexes []int32
		for i, p := range q.parts {
			if indexes = append(indexes, p.Index); i+1 == len(q.parts) || q.parts[i+1].Topic != p.Topic {
				req.AddTopic(p.Topic, p.id, indexes...)
				indexes = indexes[:0]
			}
		}
	}, func(err error) {
		var offsets []kmsg.FetchedOffset
		if err == nil {
			offsets, err = resp.AppendOffsets(nil, version, req)
		}
		if err != nil {
			c.coordinatorFailed(kmsg.KeyOffsetFetch, err, &c.offsetsLink.retry)
			c.conclude(q, c.rest)
			return
		}
		c.startFrom(q, offsets)
	})
}

func (c *Core) startFrom(q inquiry, offsets []kmsg.FetchedOffset) {
	answers := map[Partition]kmsg.FetchedOffset{}
	for _, o := range offsets {
		answers[Partition{o.Topic, o.PartitionIndex}] = o
	}
	c.conclude(q, func(p *partition) {
		switch o, answered := answers[p.Partition]; {
		case o.ErrorCode != kmsg.CodeNone: // its offset of -1 does not mean "none"
			if ActionFor(kmsg.KeyOffsetFetch, o.ErrorCode) == ActionFindCoordinator {
				c.forgetCoordinator()
			}
			c.partitionFailed(p, kmsg.KeyOffsetFetch, o.ErrorCode.Err())
		case !answered || o.CommittedOffset < 0: // Azure Event Hubs leaves out what has no commit
			c.startAfresh(p)
		default:
			c.moveTo(p, place{o.CommittedOffset, o.CommittedLeaderEpoch}, needsCheck)
		}
	})
}

func (c *Core) startAfresh(p *partition) {
	if c.cfg.Start == StartNone {
		c.noOffset(p, "there is no committed offset")
		return
	}
	c.startSearch(p, search{target: c.startOf(p), from: noOffset, anchor: c.cfg.Start != StartEarliest})
}

// noOffset reports that p cannot go on under StartNone, and does so again after a pause.
func (c *Core) noOffset(p *partition, why string) {
	c.report(fmt.Errorf("%v: %s: %w", p.Partition, why, ErrNoOffset))
	c.rest(p)
}

// outOfRange deals with a position that is before the start of the log, or after its end.
func (c *Core) outOfRange(p *partition) {
	if c.cfg.Start == StartNone {
		c.noOffset(p, fmt.Sprintf("the offset %d is out of range", p.next.offset))
		return
	}
	c.log(slog.LevelWarn, "the offset is out of range", slog.Any("partition", p.Partition), slog.Int64("offset", p.next.offset))
	c.startSearch(p, search{target: c.cfg.Start, from: p.next.offset, anchor: c.cfg.Start != StartEarliest})
}

// listOffsets asks the leader for the places that its partitions are searching for.
func (f *fetcher) listOffsets() {
	q := f.inquire(&f.questions, func(p *partition) bool {
		if p.phase == needsOffset && p.target == StartNone {
			f.noOffset(p, "the topic has been recreated")
			return false
		}
		return p.phase == needsOffset && p.slot.fetcher == f
	})
	if len(q.parts) == 0 {
		return
	}
	req, resp := kmsg.NewListOffsetsRequest(), kmsg.NewListOffsetsResponse()
	f.call(req, resp, false, f.cfg.RequestTimeout, func(version int16) {
		for _, p := range q.parts {
			AddListOffsets(req, p.Partition, p.timestamp()).CurrentLeaderEpoch = p.leader.epoch
		}
		if version >= 2 { // older brokers have no transactions
			req.IsolationLevel = f.isolationLevel()
		}
	}, func(err error) {
		answers := map[Partition]*kmsg.ListOffsetsResponsePartitionResponse{}
		for _, t := range resp.Topics {
			for i := range t.Partitions {
				answers[Partition{t.Name, t.Partitions[i].PartitionIndex}] = &t.Partitions[i]
			}
		}
		f.conclude(q, func(p *partition) {
			if failure := cmp.Or(err, f.found(p, answers[p.Partition], err == nil)); failure != nil {
				f.partitionFailed(p, kmsg.KeyListOffsets, failure)
			}
		})
	})
}

func (s *search) timestamp() int64 {
	switch {
	case s.target == StartEarliest:
		return kmsg.TimestampEarliest
	case s.target == StartLatest || !s.hasLatest:
		return kmsg.TimestampLatest
	}
	return int64(s.target)
}

// found ends p's search with the leader's answer, or takes it to its second step.
func (f *fetcher) found(p *partition, answer *kmsg.ListOffsetsResponsePartitionResponse, sound bool) error {
	if answer == nil || !sound {
		return kmsg.CodeOffsetNotAvailable.Err()
	}
	s, at := p.search, place{answer.Offset, answer.LeaderEpoch}
	if len(answer.OldStyleOffsets) > 0 {
		at.offset = answer.OldStyleOffsets[0]
	}
	if s.hasLatest && at.offset < 0 {
		at = s.latest
	}
	switch {
	case answer.ErrorCode != kmsg.CodeNone:
		return answer.ErrorCode.Err()
	case s.target > 0 && f.request.APIVersion == 0:
		return fmt.Errorf("%w: starting from a time needs Kafka 0.10.1", wire.ErrVersion)
	case at.offset < 0:
		return kmsg.CodeOffsetNotAvailable.Err()
	case s.target > 0 && !s.hasLatest:
		p.latest, p.hasLatest = at, true
		return nil
	case at.offset == 0:
		at.epoch = -1
	}
	f.moveTo(p, at, needsCheck)
	if p.guessed = true; s.from != noOffset {
		f.events.push(Event{Kind: EventTruncated, Partitions: []Partition{p.Partition}, From: s.from, To: at.offset})
	}
	if s.anchor && f.cfg.Group != "" {
		p.phase = needsAnchor
		f.unanchored = append(f.unanchored, p)
	}
	return nil
}
