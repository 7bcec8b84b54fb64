package commit_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/commit"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	pt "github.com/kcodec/kcodec/consumer/internal/parttest"
	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

type committer struct {
	*pt.Rig
	queue  *commit.Queue
	member commit.Member
	id     byte // of the topic in new entries
}

func newCommitter(t *testing.T, cfg conn.Config) *committer {
	c := &committer{Rig: pt.New(t, cfg), member: commit.Member{ID: "m", Epoch: 1, IsSettled: true}, id: 1}
	c.UseCluster()
	c.Metadata = pt.Orders(1, 2, 0)
	c.Cluster.Use("orders")
	c.queue = commit.NewQueue(commit.Config{Group: "g", Timeout: pt.Timeout}, c.Clock, c.Journal, c.Cluster, c.Cluster.NewCoordinatorLink())
	c.Step = func() bool { return c.queue.Step(c.member) }
	return c
}

func (c *committer) add(index int32, offset int64) *commit.Ticket {
	id := wire.UUID{c.id}
	mark := position.Mark{Place: position.Place{Offset: offset}, TopicID: id}
	return c.queue.Add([]commit.Entry{{Partition: cluster.Partition{Topic: "orders", Index: index}, Mark: mark, In: cluster.Incarnation{ID: id}}}, false)
}

// take returns the next request, which must have these partitions and offsets.
func (c *committer) take(want string) *pt.Request {
	c.Helper()
	req, got := c.Take(kmsg.KeyOffsetCommit), ""
	for _, t := range req.Body.(*kmsg.OffsetCommitRequest).Topics {
		for _, p := range t.Partitions {
			got += fmt.Sprintf("%d@%d ", p.PartitionIndex, p.CommittedOffset)
		}
	}
	pt.Want(c.Rig, "the request", got, want+" ")
	return req
}

func (c *committer) wantEnd(t *commit.Ticket, cause error) {
	c.Helper()
	c.Settle()
	if !t.IsDone() || !errors.Is(t.Err(), cause) {
		c.Errorf("the commit has ended: %v, with %v; want %v", t.IsDone(), t.Err(), cause)
	}
}

func TestCommitsThatWaitGoOutAsOne(t *testing.T) {
	c := newCommitter(t, conn.Config{})
	first := c.add(0, 1)
	req := c.take("0@1")
	c.add(1, 5)
	c.add(0, 3)
	last := c.add(0, 2) // the latest counts, not the highest
	empty := c.queue.Add(nil, true)
	pt.Want(c.Rig, "requests beside the first", c.Waiting(), 0)
	req.Refuse(kmsg.CodeNone)
	c.wantEnd(first, nil)
	pt.Want(c.Rig, "a later one has ended", last.IsDone() || empty.IsDone(), false)
	c.take("0@2 1@5").Refuse(kmsg.CodeNone)
	c.wantEnd(last, nil)
	c.wantEnd(empty, nil)
	pt.Want(c.Rig, "stored", len(c.queue.TakeStored()), 3)
}

func TestALaterCommitOutlivesAnEarlierOnesTimeout(t *testing.T) {
	c := newCommitter(t, conn.Config{})
	first := c.add(0, 1)
	c.take("0@1")
	c.Wait(pt.Timeout - time.Second)
	req := c.take("0@1")
	second := c.add(0, 2)
	c.Wait(time.Second)
	c.wantEnd(first, kmsg.CodeRequestTimedOut.Err())
	req.Refuse(kmsg.CodeNone)
	c.take("0@2").Refuse(kmsg.CodeNone)
	c.wantEnd(second, nil)
}

func TestTheAnswerToAnAbortedCommitCountsForNothing(t *testing.T) {
	c := newCommitter(t, conn.Config{})
	first := c.add(0, 1)
	req := c.take("0@1")
	cause := errors.New("lost")
	c.queue.Abort(cause)
	c.wantEnd(first, cause)
	second := c.add(0, 2)
	req.Refuse(kmsg.CodeUnknownMemberID)
	c.take("0@2").Refuse(kmsg.CodeNone)
	c.wantEnd(second, nil)
	_, isRefused := c.queue.TakeRefusal()
	pt.Want(c.Rig, "the member is told", isRefused, false)
}

func TestWhatTheCoordinatorSaysOfTheMember(t *testing.T) {
	for _, tc := range []struct {
		code         wire.ErrorCode
		then         commit.Member
		refusal      action.Action
		isTriedAgain bool
	}{
		{kmsg.CodeRebalanceInProgress, commit.Member{Epoch: 1, IsSettled: true}, action.Rejoin, false},
		{kmsg.CodeRebalanceInProgress, commit.Member{Epoch: 1}, action.None, true},
		{kmsg.CodeIllegalGeneration, commit.Member{Epoch: 1, IsSettled: true}, action.RejoinLost, false},
		{kmsg.CodeIllegalGeneration, commit.Member{Epoch: 2, IsSettled: true}, action.None, true},
		{kmsg.CodeUnknownMemberID, commit.Member{Epoch: 2}, action.RejoinAsNew, false},
		{kmsg.CodeStaleMemberEpoch, commit.Member{Epoch: 1, IsSettled: true}, action.RefreshEpoch, true},
	} {
		c := newCommitter(t, conn.Config{})
		ticket := c.add(0, 1)
		c.take("0@1").Refuse(tc.code)
		c.member = tc.then
		c.Wait(100 * time.Millisecond)
		refusal, _ := c.queue.TakeRefusal()
		pt.Want(c.Rig, tc.code.String()+": the refusal", refusal.Action, tc.refusal)
		pt.Want(c.Rig, tc.code.String()+": tried again", c.Waiting() == 1 && !ticket.IsDone(), tc.isTriedAgain)
		pt.Want(c.Rig, tc.code.String()+": it needs an epoch", c.queue.NeedsEpoch(), tc.refusal == action.None)
	}
}

func TestAPositionFromBeforeTheIDWasKnownIsReplaced(t *testing.T) {
	c := newCommitter(t, conn.Config{})
	c.id = 0
	first := c.add(0, 1)
	c.id = 1
	c.add(0, 2)
	c.take("0@2").Refuse(kmsg.CodeNone)
	c.wantEnd(first, nil)
}

func TestACommitByNameWaitsWhileTheTopicMayBeNew(t *testing.T) {
	versions := map[wire.APIKey]int16{kmsg.KeyOffsetCommit: 9, kmsg.KeyMetadata: 12, kmsg.KeyFindCoordinator: 4}
	for id, cause := range map[byte]error{1: nil, 2: kmsg.CodeUnknownTopicID.Err()} {
		c := newCommitter(t, conn.Config{Versions: versions})
		c.Settle()
		c.Cluster.RefreshSoon() // so that the next waits for a pause
		c.Settle()
		c.Metadata = pt.Orders(2, 2, 0)
		ticket := c.add(0, 1)
		pt.Want(c.Rig, "requests after one broker's word", c.Waiting(), 0)
		c.Metadata = pt.Orders(id, 2, 0)
		c.Wait(time.Second)
		if cause == nil {
			c.take("0@1").Refuse(kmsg.CodeNone)
		}
		c.wantEnd(ticket, cause)
	}
}

func TestACommitIsNotBlamedOnAFailureThatIsOver(t *testing.T) {
	c := newCommitter(t, conn.Config{})
	first := c.add(0, 1)
	c.take("0@1").Refuse(kmsg.CodeCoordinatorLoadInProgress)
	c.Wait(time.Second)
	retry := c.take("0@1")
	second := c.add(1, 5)
	c.member.IsSettled = false // so the second is never sent
	retry.Refuse(kmsg.CodeNone)
	c.wantEnd(first, nil)
	c.Wait(2 * pt.Timeout)
	pt.Want(c.Rig, "it has failed", second.IsDone() && second.Err() != nil, true)
	pt.Want(c.Rig, "for the first one's cause", errors.Is(second.Err(), kmsg.CodeCoordinatorLoadInProgress.Err()), false)
}
