package consumer

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
)

// A leader that lacks records which an earlier one had gives their offsets to other records. The
// leader epoch of the last record read shows that (KIP-320): the leader tells where that epoch ends in
// its log. From v12 each Fetch asks; before, OffsetForLeaderEpoch does after each change of leader.

const (
	lastFetchedEpochSince = 12
	epochsKept            = 16
)

// epochs is what a partition knows of the leader epochs of its records.
type epochs struct {
	starts      []place   // where the latest epochs that were fetched begin
	guessed     bool      // the position's epoch is from ListOffsets, and may have no record
	doubted     bool      // the position was out of range, and its epoch has been asked about since
	behindSince time.Time // the leader's epoch has been below the position's since then
}

// fetched notes a batch that begins at start.
func (p *partition) fetched(start place) {
	if n := len(p.starts); start.epoch >= 0 && (n == 0 || p.starts[n-1].epoch < start.epoch) && (start.epoch != p.next.epoch || p.guessed) {
		p.starts = append(p.starts[max(n-epochsKept+1, 0):], start)
	}
	p.guessed = false
}

// leaderIsBehind reports whether p has records from a later leader than the one that it knows, which
// would call them out of range. If no later one turns up, the epoch is from another cluster.
func (c *Core) leaderIsBehind(p *partition) bool {
	if p.leader.epoch < 0 || p.leader.epoch >= p.next.epoch {
		p.behindSince = time.Time{}
		return false
	}
	if p.behindSince.IsZero() {
		p.behindSince = c.now
	}
	if !c.hasLasted(p.behindSince) || len(p.chunks) > 0 {
		c.stale = true
		return true
	}
	c.log(slog.LevelWarn, "no broker knows the position's leader epoch; going by its offset alone", slog.Any("partition", p.Partition))
	p.position.epoch, p.next.epoch, p.epochs = -1, -1, epochs{}
	return false
}

// whenDrained runs f once the application has had all that was fetched, so that its position is p.next.
func (c *Core) whenDrained(p *partition, f func()) {
	if c.touch(p); len(p.chunks) == 0 {
		f()
	} else {
		p.drained = f
	}
}

// diverged deals with a leader whose latest epoch up to p's ends at end.
func (c *Core) diverged(p *partition, end place) {
	from, to, guessed := p.next.offset, place{min(end.offset, p.next.offset), end.epoch}, p.guessed
	kept := len(p.starts)
	if i := slices.IndexFunc(p.starts, func(s place) bool { return s.epoch > end.epoch }); i >= 0 {
		to.offset, kept = min(to.offset, p.starts[i].offset), i // the logs part no later than there
	}
	if to.offset < from || !guessed {
		if c.cfg.Start == StartNone {
			c.noOffset(p, fmt.Sprintf("the log has been truncated from offset %d to %d", from, to.offset))
			return
		}
		c.log(slog.LevelWarn, "the log has been truncated", slog.Any("partition", p.Partition), slog.Int64("from", from), slog.Int64("to", to.offset))
		c.events.push(Event{Kind: EventTruncated, Partitions: []Partition{p.Partition}, From: from, To: to.offset})
	}
	starts := p.starts[:kept]
	if kept > 0 && starts[kept-1].offset < to.offset {
		to.epoch = starts[kept-1].epoch // which the leader may lack too
	}
	c.moveTo(p, to, needsCheck)
	p.starts, p.guessed = starts, guessed
}

// checkEpochs has the leader check the positions that Fetch cannot.
func (f *fetcher) checkEpochs() {
	fetch, _ := f.version(kmsg.KeyFetch, false)
	_, unable := f.version(kmsg.KeyOffsetForLeaderEpoch, false)
	q := f.inquire(&f.questions, func(p *partition) bool {
		mine := p.phase == needsCheck && p.slot.fetcher == f && p.drained == nil
		if mine && (fetch >= lastFetchedEpochSince || unable != nil || p.next.epoch < 0) {
			p.phase, mine = fetching, false
		}
		return mine
	})
	if len(q.parts) == 0 {
		return
	}
	req, resp := kmsg.NewOffsetForLeaderEpochRequest(), kmsg.NewOffsetForLeaderEpochResponse()
	req.ReplicaID = kmsg.ReplicaIDConsumer
	asked := map[Partition]leader{}
	for _, p := range q.parts {
		t := topicEntry(&req.Topics, func(t *kmsg.OffsetForLeaderEpochRequestTopic) bool { return t.Topic == p.Topic })
		entry := kmsg.Add(&t.Partitions)
		t.Topic, entry.Partition, entry.CurrentLeaderEpoch, entry.LeaderEpoch = p.Topic, p.Index, p.leader.epoch, p.next.epoch
		asked[p.Partition] = p.leader
	}
	f.call(req, resp, false, f.cfg.RequestTimeout, nil, func(err error) {
		answers := map[Partition]*kmsg.OffsetForLeaderEpochResponseEpochEndOffset{}
		for _, t := range resp.Topics {
			for i := range t.Partitions {
				answers[Partition{t.Topic, t.Partitions[i].Partition}] = &t.Partitions[i]
			}
		}
		f.conclude(q, func(p *partition) {
			switch a := answers[p.Partition]; {
			case asked[p.Partition] != p.leader:
			case err != nil:
				f.partitionFailed(p, req.APIKey(), err)
			case a == nil:
				f.partitionFailed(p, req.APIKey(), kmsg.CodeOffsetNotAvailable.Err())
			case a.ErrorCode != kmsg.CodeNone:
				f.partitionFailed(p, req.APIKey(), a.ErrorCode.Err())
			case a.EndOffset >= 0 && a.LeaderEpoch >= 0 && (a.EndOffset < p.next.offset || a.LeaderEpoch < p.next.epoch):
				f.whenDrained(p, func() { f.diverged(p, place{a.EndOffset, a.LeaderEpoch}) })
			default:
				p.phase = fetching
			}
		})
	})
}
