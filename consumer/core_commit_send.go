package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func (c *Core) stepCommits() {
	if c.commitsAutomatically() {
		c.due(c.autoCommitAt) // wakes an application that waits to poll
	}
	c.anchor()
	if c.pending.len() == 0 {
		return
	}
	commit := c.pending.peek()
	switch {
	case c.due(commit.deadline):
		c.abortCommit(cmp.Or(commit.last, kmsg.CodeRequestTimedOut.Err()))
	case c.offsetsLink.busy() || c.known < commit.metadata || !c.due(c.commitRetry.until):
	case c.coordinatorReady(c.offsetsLink):
		c.sendCommit(commit)
	}
}

// anchor commits the places where partitions start.
func (c *Core) anchor() {
	if len(c.unanchored) == 0 {
		return
	}
	commit := &Commit{anchors: inquiry{serials: map[Partition]uint64{}}}
	for _, p := range c.unanchored {
		if _, twice := commit.anchors.serials[p.Partition]; p.phase == needsAnchor && c.parts[p.Partition] == p && !twice {
			commit.anchors.parts, commit.anchors.serials[p.Partition] = append(commit.anchors.parts, p), p.serial
			commit.entries = append(commit.entries, p.entry(p.position.in(p.id)))
		}
	}
	if c.unanchored = nil; len(commit.entries) > 0 {
		c.push(commit)
	}
}

func (e *commitEntry) isOfEarlierTopic() bool {
	return e.life != e.topic.life || differ(e.TopicID, e.topic.id)
}

// dropDeleted drops the entries that no retry could commit, and reports whether any are left. If the
// commit has ids, the coordinator has the last word. If not, it does not wait for a leader's: the member
// may be closing, or not fetching.
func (c *Core) dropDeleted(commit *Commit, byID bool) bool {
	var deleted []Partition
	commit.entries = slices.DeleteFunc(commit.entries, func(e commitEntry) bool {
		gone := e.isOfEarlierTopic() && (e.unknown || !byID) || e.unknown && !e.topic.exists() || !byID && e.topic.doubt.likely
		if gone {
			deleted = append(deleted, e.Partition)
		}
		return gone
	})
	if len(deleted) > 0 {
		c.log(slog.LevelWarn, "not committing for partitions that were deleted", slog.Any("partitions", deleted))
	}
	return len(commit.entries) > 0
}

func (c *Core) sendCommit(commit *Commit) {
	hasIDs := !slices.ContainsFunc(commit.entries, func(e commitEntry) bool { return e.TopicID == wire.UUID{} })
	version, err := c.offsetsLink.version(kmsg.KeyOffsetCommit, hasIDs)
	if !c.dropDeleted(commit, version >= offsetsByIDSince) {
		c.abortCommit(nil)
		return
	}
	// A commit by name goes to whichever topic has the name, so first see that it is the one that was read.
	if err == nil && version < offsetsByIDSince && hasIDs {
		if commit.metadata == 0 {
			commit.metadata = c.peek()
			return
		}
		if slices.ContainsFunc(commit.entries, func(e commitEntry) bool { return e.topic.mayBeNew() }) {
			return
		}
	}
	req, resp := kmsg.NewOffsetCommitRequest(), kmsg.NewOffsetCommitResponse()
	req.GroupID, req.GroupInstanceID = c.cfg.Group, c.instanceID()
	req.MemberID, req.GenerationIDOrMemberEpoch, _ = c.member.identity()
	for _, e := range commit.entries {
		AddCommit(req, e.Partition, e.TopicID, e.Offset, e.place().epoch)
	}
	// Half of the time is left for a second try.
	c.offsetsLink.call(req, resp, hasIDs, c.cfg.RequestTimeout/2, nil, func(err error) {
		if commit.done {
			return
		}
		if err == nil {
			err = commit.firstError(resp)
		}
		if !errors.Is(err, errRetry) {
			commit.last = err
		}
		if commit.metadata = 0; err == nil || !c.retriesCommit(commit, req.GenerationIDOrMemberEpoch, err) && !commit.done {
			c.abortCommit(err)
		}
	})
}

// firstError returns the code that decides what to do. Even the group's errors are on the partitions.
func (commit *Commit) firstError(resp *kmsg.OffsetCommitResponse) (unknown error) {
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode == kmsg.CodeNone {
				continue
			}
			name := Partition{t.Name, p.PartitionIndex}
			isUnknown := ActionFor(kmsg.KeyOffsetCommit, p.ErrorCode) == ActionRefreshMetadata
			for i := range commit.entries {
				if e := &commit.entries[i]; e.Index == p.PartitionIndex && (e.Topic == t.Name || t.Name == "" && e.TopicID == t.TopicID) {
					name, e.unknown = e.Partition, isUnknown
					e.topic.refused = e.topic.refused || p.ErrorCode == kmsg.CodeUnknownTopicID && e.TopicID == e.topic.id
				}
			}
			if unknown = fmt.Errorf("committing %v: %w", name, p.ErrorCode.Err()); !isUnknown {
				return unknown
			}
		}
	}
	return unknown
}

// retriesCommit acts on the failure of a commit that was sent with the epoch, and reports whether to try again.
func (c *Core) retriesCommit(commit *Commit, sent int32, err error) bool {
	action := c.coordinatorFailed(kmsg.KeyOffsetCommit, err, &c.commitRetry)
	if !action.isAboutMember() {
		return action != ActionFail
	}
	if _, epoch, settled := c.member.identity(); (epoch != sent || !settled) && action != ActionRejoinAsNew {
		commit.overtaken = true // but the partitions are still the member's, or the commit would have been aborted
		return true
	}
	c.member.refused(action, err)
	return action == ActionRefreshEpoch
}

// abortCommit ends the first of the pending commits.
func (c *Core) abortCommit(err error) {
	commit, _ := c.pending.pop()
	if c.endCommit(commit, err); err == nil {
		c.commitRetry = backoff{}
	}
	if c.offsetsLink.resp != nil && c.offsetsLink.request.APIKey == kmsg.KeyOffsetCommit {
		if c.offsetsLink.hangUp(); errors.Is(err, kmsg.CodeRequestTimedOut.Err()) {
			c.forgetCoordinator()
		}
	}
}

func (c *Core) abortCommits(cause error) {
	for c.pending.len() > 0 {
		c.abortCommit(cause)
	}
}

func (c *Core) endCommit(commit *Commit, err error) {
	if err != nil {
		c.log(slog.LevelError, "commit failed", slog.Any("err", err))
	}
	commit.done, commit.err, commit.entries, c.again = true, errors.Join(commit.err, err), nil, true
	c.conclude(commit.anchors, func(p *partition) {
		if p.phase = needsCheck; err != nil {
			p.phase, c.unanchored = needsAnchor, append(c.unanchored, p)
			c.trouble(actionOf(kmsg.KeyOffsetCommit, err), fmt.Errorf("committing where reading starts: %w", err))
		}
	})
	if !c.Closed() {
		c.events.push(Event{Kind: EventCommitted, Commit: commit, Err: commit.err})
	}
}
