package position

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// requireStableSince is the first version of OffsetFetch that can wait for the offsets that an open
// transaction is committing.
const requireStableSince = 7

var noID wire.UUID

// askCommitted asks the coordinator where the group has got to, and reports whether it has.
func (t *Table) askCommitted() bool {
	if t.unstarted.live == 0 || !t.clock.Reached(t.retry.Until()) || !t.cluster.AcquireCoordinator(t.coordinator) {
		return false
	}
	questions := t.unstarted.take()
	req := kmsg.NewOffsetFetchRequest()
	resp := kmsg.NewOffsetFetchResponse()
	var version int16
	fill := func(v int16) {
		version = v
		fillOffsetFetch(req, version, t.cfg.Group, questions)
	}
	done := func(err error) {
		var offsets []kmsg.FetchedOffset
		if err == nil {
			offsets, err = resp.AppendOffsets(nil, version, req)
		}
		// Kafka gives no offsets for a group that it has not seen, and some other servers an error.
		if err == nil || errors.Is(err, kmsg.CodeGroupIDNotFound.Err()) {
			t.startFrom(offsets, questions)
			return
		}
		t.cluster.CoordinatorFailed(kmsg.KeyOffsetFetch, err, &t.retry)
		t.conclude(questions, func(c *Cursor) { c.failure = err })
	}
	hasIDs := !slices.ContainsFunc(questions, func(q question) bool { return q.cursor.in.ID == noID })
	t.coordinator.Send(conn.Call{Request: req, Response: resp, HasIDs: hasIDs, Fill: fill, Timeout: t.cfg.RequestTimeout, Done: done})
	return true
}

func fillOffsetFetch(req *kmsg.OffsetFetchRequest, version int16, group string, questions []question) {
	req.SetGroup(version, group)
	req.RequireStable = version >= requireStableSince
	var indexes []int32
	for i, q := range questions {
		indexes = append(indexes, q.cursor.name.Index)
		if i+1 == len(questions) || startsTopic(questions, i+1) {
			req.AddTopic(q.cursor.name.Topic, q.cursor.in.ID, indexes...)
			indexes = indexes[:0]
		}
	}
}

func (t *Table) startFrom(offsets []kmsg.FetchedOffset, questions []question) {
	answers := map[cluster.Partition]*kmsg.FetchedOffset{}
	var moved error
	for i := range offsets {
		o := &offsets[i]
		answers[cluster.Partition{Topic: o.Topic, Index: o.PartitionIndex}] = o
		if action.For(kmsg.KeyOffsetFetch, o.ErrorCode) == action.FindCoordinator {
			moved = o.ErrorCode.Err()
		}
	}
	if moved != nil {
		t.cluster.CoordinatorFailed(kmsg.KeyOffsetFetch, moved, &t.retry)
	}
	t.conclude(questions, func(c *Cursor) {
		o := answers[c.name]
		switch {
		case o != nil && o.ErrorCode != kmsg.CodeNone: // its offset of -1 does not mean "none"
			t.Failed(c, kmsg.KeyOffsetFetch, o.ErrorCode.Err())
		case o == nil || o.CommittedOffset < 0: // Azure Event Hubs leaves out what has no commit
			c.committed = Mark{Place: nowhere}
			t.startAfresh(c)
		default:
			at := Place{o.CommittedOffset, max(o.CommittedLeaderEpoch, NoEpoch)}
			c.committed = Mark{Place: at, TopicID: c.in.ID, Metadata: o.Metadata.V}
			c.failure = nil
			t.moveTo(c, at, reading)
		}
	})
}

// Anchors are the places where partitions start that have no committed offset. They are committed
// before anything is read, or the next owner would look up a later start and skip records.
type Anchors struct{ questions []question }

// Cursors returns the partitions, each of which is to be committed as far as it is processed.
func (a Anchors) Cursors() (cursors []*Cursor) {
	for _, q := range a.questions {
		cursors = append(cursors, q.cursor)
	}
	return cursors
}

// TakeAnchors returns those that are to be committed now, if there are any.
func (t *Table) TakeAnchors() (Anchors, bool) {
	if t.unanchored.live == 0 {
		return Anchors{}, false
	}
	return Anchors{t.unanchored.take()}, true
}

// Anchored takes the outcome of their commit for each partition. A member tries again until it
// succeeds. A consumer that is no member reads all the same once it is refused, as it is for as long
// as the group has members.
func (t *Table) Anchored(a Anchors, failureOf func(cluster.Partition) error, isMember bool) {
	t.conclude(a.questions, func(c *Cursor) {
		err := failureOf(c.name)
		next := action.Of(kmsg.KeyOffsetCommit, err)
		isRefused := next == action.Fail || next.IsAboutMember()
		if err == nil || isRefused && !isMember {
			c.phase = reading
			c.failure = nil
			return
		}
		t.Rest(c, err)
		t.journal.Trouble(next, fmt.Errorf("committing where reading starts: %w", err))
	})
}
