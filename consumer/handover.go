package consumer

import (
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/commit"
	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/consumer/internal/position"
)

// A handover is the partitions on their way between the group and the application.
//
// Revoked partitions go together, so that an application may commit them at once. If some are late, the
// others stop waiting for them while there is still time to commit.
type handover struct {
	clock *pace.Clock

	arriving   fifo.Queue[[]*position.Cursor] // for each EventAssigned that has not been polled
	revoking   []*position.Cursor             // for which EventDrained is still to come
	waitUntil  pace.Time                      // for all of revoking to have no records out
	drained    []*position.Cursor             // they go at the next Poll
	barrier    *commit.Ticket                 // the last commit for partitions that have gone; or nil
	announced  []*position.Cursor             // by the last Poll; they start at the next
	beforeSeek *commit.Ticket                 // the last commit before a seek to the committed offset; or nil

	unpolledLosses int       // EventLost that are waiting
	lastPolled     EventKind // what the last Poll has returned; 0 for nothing
}

func (h *handover) arrive(cursors []*position.Cursor) { h.arriving.Push(cursors) }

// announce returns the partitions of the EventAssigned that has just been polled.
func (h *handover) announce() []*position.Cursor {
	h.announced, _ = h.arriving.Pop()
	return h.announced
}

// revoke adds partitions that are to go, and that may keep each other waiting until then.
func (h *handover) revoke(cursors []*position.Cursor, waitUntil pace.Time) {
	if len(h.revoking) == 0 || waitUntil < h.waitUntil {
		h.waitUntil = waitUntil
	}
	h.revoking = append(h.revoking, cursors...)
}

// mayDrain reports whether EventDrained is due, given how many of the revoked partitions have records out.
func (h *handover) mayDrain(onLoan int) bool {
	return len(h.revoking) > onLoan && (onLoan == 0 || h.clock.Reached(h.waitUntil))
}

// drain returns, sorted, the revoked partitions that have no records out.
func (h *handover) drain(isOnLoan func(*position.Cursor) bool) []*position.Cursor {
	var late []*position.Cursor
	for _, c := range h.revoking {
		if isOnLoan(c) {
			late = append(late, c)
		} else {
			h.drained = append(h.drained, c)
		}
	}
	h.revoking = late
	slices.SortFunc(h.drained, func(a, b *position.Cursor) int { return a.Name().Compare(b.Name()) })
	return h.drained
}

// awaitsPoll reports whether partitions start or go with the next Poll.
func (h *handover) awaitsPoll() bool { return len(h.announced)+len(h.drained) > 0 }

// notePoll returns those partitions.
func (h *handover) notePoll() (starting, gone []*position.Cursor) {
	starting, gone = h.announced, h.drained
	h.announced = nil
	h.drained = nil
	h.lastPolled = 0
	return starting, gone
}

// awaitCommit notes a commit that must end before the group hears of the handover, and before any
// committed offset is read.
func (h *handover) awaitCommit(t *commit.Ticket) { h.barrier = t }

// awaitCommitForSeek notes one that must only end before any committed offset is read.
func (h *handover) awaitCommitForSeek(t *commit.Ticket) { h.beforeSeek = t }

func (h *handover) commitsAreSettled() bool { return h.barrier.IsDone() && h.beforeSeek.IsDone() }

// isRevoking reports whether the application still has partitions that are to go.
func (h *handover) isRevoking() bool { return len(h.revoking)+len(h.drained) > 0 }

// isDone reports whether all that was revoked may go to other members, who start from its last commit.
func (h *handover) isDone() bool { return !h.isRevoking() && h.barrier.IsDone() }

// noteLoss notes that all partitions are gone, with an EventLost.
func (h *handover) noteLoss() {
	h.revoking = nil
	h.drained = nil
	h.unpolledLosses++
}

// noteEvent notes what a Poll returns.
func (h *handover) noteEvent(kind EventKind) {
	h.lastPolled = kind
	if kind == EventLost {
		h.unpolledLosses--
	}
}

func (h *handover) isAnsweringRevocation() bool {
	return h.lastPolled == EventRevoking || h.lastPolled == EventDrained
}

// hasUnhandledLoss reports whether the application may still believe that it has partitions that are lost.
func (h *handover) hasUnhandledLoss() bool { return h.unpolledLosses > 0 || h.lastPolled == EventLost }

func (h *handover) deadline() pace.Time {
	if len(h.revoking) == 0 {
		return pace.Never
	}
	return h.waitUntil
}
