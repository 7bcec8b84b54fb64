package consumer

import (
	"time"

	"github.com/kcodec/kcodec/consumer/internal/pace"
)

// grace is how long an application has to poll by itself when a Poll is due, before EventIdle asks it to.
const grace = 50 * time.Millisecond

// attendance is when the application has polled, and when it has to poll next.
type attendance struct {
	clock                      *pace.Clock
	commitInterval, maxAbsence time.Duration

	isStarted    bool
	polledAt     pace.Time // before the start: when Core was made
	autoCommitAt pace.Time
	hasFinished  bool      // Records, at a time that Core has not been told yet
	finishedAt   pace.Time // an application that has just finished Records is about to poll anyway
	isInVain     bool      // Poll has found nothing, and Output has not been emptied since
}

// needs is what a Poll is needed for, besides the first.
type needs struct {
	autoCommit, signOfLife, followUp bool
	isOver                           bool // not even that
}

func newAttendance(cfg *Config, clock *pace.Clock) attendance {
	return attendance{clock: clock, commitInterval: cfg.AutoCommitInterval, maxAbsence: cfg.RebalanceTimeout, polledAt: clock.Now()}
}

func (a *attendance) notePoll() {
	a.isStarted = true
	a.polledAt = a.clock.Now()
	a.isInVain = false
}

func (a *attendance) noteVain()   { a.isInVain = true }
func (a *attendance) noteQuiet()  { a.isInVain = false }
func (a *attendance) noteFinish() { a.hasFinished = true }

// noteTime is for a call that has set the clock.
func (a *attendance) noteTime() {
	if a.hasFinished {
		a.hasFinished = false
		a.finishedAt = a.clock.Now()
	}
}

func (a *attendance) noteAutoCommit() { a.autoCommitAt = a.clock.After(a.commitInterval) }

// commitWithin brings the next automatic commit forward.
func (a *attendance) commitWithin(d time.Duration) {
	a.autoCommitAt = min(a.autoCommitAt, a.clock.After(d))
}

func (a *attendance) hasStarted() bool      { return a.isStarted }
func (a *attendance) isAboutToWait() bool   { return a.isInVain }
func (a *attendance) isAutoCommitDue() bool { return a.clock.Reached(a.autoCommitAt) }

// isAway reports whether the application has not polled for too long to stay in a group.
func (a *attendance) isAway() bool { return a.clock.Reached(a.polledAt.Add(a.maxAbsence)) }

// dueAt returns when the next Poll is due.
func (a *attendance) dueAt(n needs) pace.Time {
	at := pace.Never
	switch {
	case n.isOver:
		return at
	case !a.isStarted || n.followUp:
		return a.polledAt
	}
	if n.autoCommit {
		at = max(a.autoCommitAt, a.polledAt)
	}
	if n.signOfLife {
		at = min(at, a.polledAt.Add(a.maxAbsence/2))
	}
	return at
}

func (a *attendance) overdueAt(n needs) pace.Time { return max(a.dueAt(n), a.finishedAt).Add(grace) }

func (a *attendance) isOverdue(n needs) bool {
	return !a.hasFinished && a.clock.Reached(a.overdueAt(n))
}

func (a *attendance) deadline(n needs) pace.Time {
	awayAt := pace.Never
	if n.signOfLife {
		awayAt = a.polledAt.Add(a.maxAbsence)
	}
	return a.clock.Next(a.dueAt(n), a.overdueAt(n), awayAt)
}
