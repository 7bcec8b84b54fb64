package commit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A flight is one OffsetCommit request.
type flight struct {
	last   uint64 // the latest ticket when it was sent
	epoch  int32
	isByID bool
	sent   []sent

	isAnswered bool
	err        error // of the request as a whole
	resp       *kmsg.OffsetCommitResponse
}

type sent struct {
	pending *pending
	entry   Entry // a later commit may have changed the pending one
}

var noID wire.UUID

func (q *Queue) send(m Member) {
	entries := slices.SortedFunc(maps.Values(q.pending), func(a, b *pending) int {
		return cmp.Or(cmp.Compare(a.Partition.Topic, b.Partition.Topic), bytes.Compare(a.In.ID[:], b.In.ID[:]), a.Partition.Compare(b.Partition))
	})
	hasIDs := !slices.ContainsFunc(entries, func(p *pending) bool { return p.In.ID == noID })
	version, _ := q.link.Version(kmsg.KeyOffsetCommit, hasIDs) // Send reports the error
	isByID := version >= conn.OffsetsByIDSince
	entries = q.dropDeleted(entries, isByID)
	if len(entries) == 0 {
		return
	}
	// A commit by name goes to whichever topic has the name, so first see that it is the one that was read.
	if hasIDs && !isByID {
		if q.checkAt == 0 {
			q.checkAt = q.cluster.Refresh()
			return
		}
		entries = slices.DeleteFunc(entries, func(p *pending) bool { return p.topic.MayBeNew() })
		q.isHeldBack = len(entries) == 0
		if q.isHeldBack {
			q.checkAt = q.cluster.Revision() + 1 // the doubt brings another answer
			return
		}
	}
	q.checkAt = 0
	f := &flight{last: q.lastNumber, epoch: m.Epoch, isByID: isByID, resp: kmsg.NewOffsetCommitResponse()}
	for _, p := range entries {
		f.sent = append(f.sent, sent{p, p.Entry})
	}
	q.flight = f
	done := func(err error) {
		f.isAnswered = true
		f.err = err
	}
	// Half of the time is left for a second try.
	q.link.Send(conn.Call{Request: q.request(m, entries), Response: f.resp, HasIDs: hasIDs, Timeout: q.cfg.Timeout / 2, Done: done})
}

func (q *Queue) request(m Member, entries []*pending) *kmsg.OffsetCommitRequest {
	req := kmsg.NewOffsetCommitRequest()
	req.GroupID = q.cfg.Group
	req.MemberID = m.ID
	req.GroupInstanceID = m.InstanceID
	req.GenerationIDOrMemberEpoch = m.Epoch
	var topic *kmsg.OffsetCommitRequestTopic
	for _, e := range entries {
		if topic == nil || topic.Name != e.Partition.Topic || topic.TopicID != e.In.ID {
			topic = kmsg.Add(&req.Topics)
			topic.Name = e.Partition.Topic
			topic.TopicID = e.In.ID
		}
		p := kmsg.Add(&topic.Partitions)
		p.PartitionIndex = e.Partition.Index
		p.CommittedOffset = e.Mark.Offset
		p.CommittedLeaderEpoch = e.Mark.Epoch
		p.CommittedMetadata = wire.Some(e.Mark.Metadata) // not null, as Java sends it
	}
	return req
}

// isDeleted reports whether no retry could commit p. By id, the coordinator has the last word. By name,
// a commit does not wait for a leader's: the member may be closing, or not fetching.
func (p *pending) isDeleted(isByID bool) bool {
	isOfEarlierTopic := !p.topic.Is(p.In)
	if p.isUnknown && (isOfEarlierTopic || !p.topic.Exists()) {
		return true
	}
	return !isByID && (isOfEarlierTopic || p.topic.IsLikelyNew())
}

var errDeleted = fmt.Errorf("the position is in a topic that has been deleted: %w", kmsg.CodeUnknownTopicID.Err())

// dropDeleted returns the entries whose topics have not been deleted, and forgets the others. That fails
// only the commits that have chosen them.
func (q *Queue) dropDeleted(entries []*pending, isByID bool) (kept []*pending) {
	var deleted []cluster.Partition
	var failed failures
	for _, p := range entries {
		if !p.isDeleted(isByID) {
			kept = append(kept, p)
			continue
		}
		deleted = append(deleted, p.Partition)
		failed.add(p.Partition, errDeleted)
		q.release(p, p.last)
	}
	if len(deleted) > 0 {
		q.journal.Log(slog.LevelWarn, "not committing for partitions that were deleted", slog.Any("partitions", deleted))
		q.blameChosen(failed, q.lastNumber)
		q.endSettled()
	}
	return kept
}

// conclude acts on the outcome of the flight. The member is as it is now.
func (q *Queue) conclude(m Member) {
	f := q.flight
	q.flight = nil
	q.needsEpoch = false
	codes, codeForOthers := f.codes()
	retries := map[wire.ErrorCode]bool{} // each code is acted on once
	var failed failures
	retriesAll := f.err != nil && q.retries(m, f, f.err)
	for _, s := range f.sent {
		p := s.pending
		code, isAnswered := codes[f.keyOf(s.entry.Partition, s.entry.In.ID)]
		if f.err == nil && isAnswered && code == kmsg.CodeNone {
			p.isUnknown = false
			q.stored = append(q.stored, s.entry)
			q.storedAt = q.clock.Now()
			q.release(p, f.last)
			continue
		}
		err, isRetried := f.err, retriesAll
		if err == nil {
			if !isAnswered { // which is no word that it is stored
				code = codeForOthers
			}
			err = &partitionError{s.entry.Partition, code, isAnswered}
			if _, isActedOn := retries[code]; !isActedOn {
				retries[code] = q.retries(m, f, err)
			}
			isRetried = retries[code]
			q.noteUnknown(p, code)
		}
		if !isRetried && p.isOwedTo(f.last) {
			failed.add(s.entry.Partition, err)
			q.release(p, f.last)
		}
	}
	if f.err == nil && len(retries) == 0 {
		q.failure = nil
		q.retry.Reset()
	}
	q.blame(failed, f.last)
	q.endSettled()
}

func (q *Queue) noteUnknown(p *pending, code wire.ErrorCode) {
	p.isUnknown = action.For(kmsg.KeyOffsetCommit, code) == action.RefreshMetadata
	if code == kmsg.CodeUnknownTopicID {
		q.cluster.IDRefused(p.topic, p.In.ID)
	}
}

// keyOf names a partition as the version does.
func (f *flight) keyOf(p cluster.Partition, topicID wire.UUID) key {
	if f.isByID {
		return key{cluster.Partition{Index: p.Index}, topicID}
	}
	return key{partition: p}
}

// codes returns the answer for each partition; even the group's errors are on the partitions. Any that
// is left out shares another's failure, or else is tried again.
func (f *flight) codes() (codes map[key]wire.ErrorCode, forOthers wire.ErrorCode) {
	codes = make(map[key]wire.ErrorCode, len(f.sent))
	for _, t := range f.resp.Topics {
		for _, p := range t.Partitions {
			codes[f.keyOf(cluster.Partition{Topic: t.Name, Index: p.PartitionIndex}, t.TopicID)] = p.ErrorCode
			forOthers = cmp.Or(forOthers, p.ErrorCode)
		}
	}
	return codes, cmp.Or(forOthers, kmsg.CodeCoordinatorLoadInProgress)
}

// retries acts on a failure, and reports whether to try again.
func (q *Queue) retries(m Member, f *flight, err error) bool {
	if !errors.Is(err, action.ErrInterrupted) {
		q.failure = err
	}
	a := q.cluster.CoordinatorFailed(kmsg.KeyOffsetCommit, err, &q.retry)
	if !a.IsAboutMember() {
		return a != action.Fail
	}
	isOvertaken := m.Epoch != f.epoch || !m.IsSettled
	if isOvertaken && a != action.RejoinAsNew {
		q.needsEpoch = true // the partitions are still the member's, or the commit would have been aborted
		return true
	}
	q.refusals.Push(Refusal{a, err})
	return a == action.RefreshEpoch
}

// A partitionError is the coordinator's answer for one partition. Its text is made only if it is read.
type partitionError struct {
	partition  cluster.Partition
	code       wire.ErrorCode
	isAnswered bool // if not, the code only says what to do
}

func (e *partitionError) Unwrap() error { return e.code.Err() }

func (e *partitionError) Error() string {
	if !e.isAnswered {
		return fmt.Sprintf("committing %v: the answer leaves the partition out", e.partition)
	}
	return fmt.Sprintf("committing %v: %v", e.partition, e.code.Err())
}
