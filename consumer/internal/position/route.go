package position

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Step follows the metadata, works out what each touched cursor needs, and asks for that. It reports
// whether it has done anything. Committed offsets are asked for only if commitsAreSettled, since a
// partition that has come back starts from its own last commit.
func (t *Table) Step(commitsAreSettled bool) (acted bool) {
	if revision := t.cluster.Revision(); revision != t.followed {
		t.followed = revision
		for _, c := range t.sorted {
			t.follow(c)
		}
	}
	for {
		c, ok := t.resting.Expire(t.clock.Now())
		if !ok {
			break
		}
		t.touch(c)
	}
	acted = len(t.touched) > 0
	for i := 0; i < len(t.touched); i++ { // routing may touch a cursor again
		c := t.touched[i]
		c.isTouched = false
		t.route(c)
	}
	clear(t.touched)
	t.touched = t.touched[:0]

	if commitsAreSettled && t.askCommitted() {
		acted = true
	}
	return t.stepLeaders() || acted
}

// Deadline returns when Step next has something to do.
func (t *Table) Deadline() pace.Time {
	retryAt := pace.Never
	if t.unstarted.live > 0 {
		retryAt = t.retry.Until()
	}
	return t.clock.Next(t.resting.Next(), retryAt, t.leaders.tidyAt)
}

// An obstacle is what keeps an active cursor from its next request.
type obstacle uint8

const (
	noObstacle obstacle = iota
	noPartition
	topicInDoubt
	noLeader
	leaderBehind
	undrained
	pause
)

// obstacle changes nothing. Without a leader, a cursor can still learn its committed offset.
func (t *Table) obstacle(c *Cursor) obstacle {
	isSafeByID := c.topic.IsVouched() && c.phase == reading
	needsLeader := c.phase != needsCommitted && c.phase != needsAnchor
	switch {
	case !c.topic.Has(c.name.Index):
		return noPartition
	case !c.isCurrent(), c.topic.MayBeNew() && !isSafeByID:
		return topicInDoubt
	case needsLeader && t.cluster.Addr(c.leader.Node) == "":
		return noLeader
	case needsLeader && c.leaderIsBehind():
		return leaderBehind
	case c.setback != nil:
		return undrained
	case !t.clock.Reached(c.retry.Until()):
		return pause
	}
	return noObstacle
}

// route works out whether c may be fetched, and puts it in the queue for any question that it has.
func (t *Table) route(c *Cursor) {
	if c.stage != active {
		t.resting.Set(&c.rest, pace.Never)
		t.inquire(c, nil)
		return
	}
	if l := c.topic.Leader(c.name.Index); l != c.leader {
		c.leader = l
		c.epochs.isChecked = false
		t.noteChange(c)
	}
	t.weighEpoch(c)
	o := t.obstacle(c)
	if o == noObstacle && c.phase == needsOffset && c.search.target == None {
		t.noOffset(c, "the topic has been recreated")
		return
	}
	if o == noObstacle && c.phase == needsCommitted && t.cfg.Group == "" {
		t.startAfresh(c)
		return
	}
	if isAboutMetadata := o != noObstacle && o < undrained; isAboutMetadata && c.topic.Exists() {
		t.cluster.RefreshSoon()
	}
	t.resting.Set(&c.rest, t.clock.Next(c.retry.Until()))
	if isReadable := o == noObstacle && c.phase == reading; isReadable != c.isReadable {
		c.isReadable = isReadable
		t.noteChange(c)
	}
	t.inquire(c, t.queueFor(c, o))
}

// queueFor returns the queue for the next question of an active cursor, or nil if it has none.
func (t *Table) queueFor(c *Cursor, o obstacle) *queue {
	switch {
	case c.wantsEnd && c.phase == reading && (o == noObstacle || o >= undrained):
		return &t.leaderOf(c).ends
	case o != noObstacle || c.phase == reading:
		return nil
	case c.phase == needsCommitted:
		return &t.unstarted
	case c.phase == needsAnchor:
		return &t.unanchored
	case c.phase == needsOffset:
		return &t.leaderOf(c).searches
	}
	return &t.leaderOf(c).checks
}

// Problem returns what an active cursor is waiting for, or nil if it is readable and has not just failed.
func (t *Table) Problem(c *Cursor) error {
	switch t.obstacle(c) {
	case noPartition:
		if c.topic.Exists() {
			return fmt.Errorf("the topic %q has only %d partitions: %w", c.name.Topic, c.topic.Size(), kmsg.CodeUnknownTopicOrPartition.Err())
		}
		if c.topic.MissingSince() == 0 {
			return cmp.Or(t.cluster.Problem(), errors.New("waiting for metadata"))
		}
		return c.topic.Absence()
	case topicInDoubt:
		return cmp.Or(t.cluster.Problem(), fmt.Errorf("the topic %q may have been recreated; waiting for the brokers to agree", c.name.Topic))
	case noLeader:
		return cmp.Or(t.cluster.Problem(), fmt.Errorf("waiting for a leader: %w", kmsg.CodeLeaderNotAvailable.Err()))
	case leaderBehind:
		return cmp.Or(t.cluster.Problem(), errors.New("waiting for a leader that is as recent as the last record read"))
	}
	switch c.phase {
	case needsCommitted:
		return waitingFor("the committed offset", cmp.Or(t.cluster.CoordinatorProblem(t.coordinator), c.failure))
	case needsAnchor:
		return waitingFor("the commit of the starting offset", cmp.Or(c.failure, t.cluster.CoordinatorProblem(t.coordinator)))
	case needsOffset:
		return waitingFor("the starting offset", cmp.Or(c.failure, t.leaderProblem(c)))
	case needsCheck:
		return waitingFor("the leader's word that its log has the position", cmp.Or(c.failure, t.leaderProblem(c)))
	}
	if !t.clock.Reached(c.retry.Until()) {
		return cmp.Or(c.failure, errPausing)
	}
	return c.failure
}

var errPausing = errors.New("pausing before the next request")

func waitingFor(what string, cause error) error {
	if cause == nil {
		return errors.New("waiting for " + what)
	}
	return fmt.Errorf("waiting for %s: %w", what, cause)
}

// Rest makes c pause before its next request, because of err, which needs no log line.
func (t *Table) Rest(c *Cursor, err error) {
	c.failure = err
	c.retry.FailInStep(t.clock)
	t.suspend(c)
}

// Failed deals with a request that has failed for one partition.
func (t *Table) Failed(c *Cursor, api wire.APIKey, err error) {
	if errors.Is(err, action.ErrInterrupted) {
		t.Rest(c, c.failure)
		return
	}
	a := action.Of(api, err)
	t.Rest(c, fmt.Errorf("%v: %w", api, err))
	if errors.Is(err, kmsg.CodeUnknownTopicID.Err()) || errors.Is(err, kmsg.CodeInconsistentTopicID.Err()) {
		t.cluster.IDRefused(c.topic, c.in.ID)
	}
	if a != action.Fail {
		t.cluster.RefreshSoon()
	}
	t.journal.Trouble(a, fmt.Errorf("%v: %w", c.name, c.failure))
}
