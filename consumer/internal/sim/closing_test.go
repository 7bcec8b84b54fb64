package sim

import (
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
)

// joins counts the requests by which a member gets into its group.
func (t *trial) joins() *int {
	count := new(int)
	t.watchAnswer = func(call *model.Call) {
		beat, isBeat := call.Request.(*kmsg.ConsumerGroupHeartbeatRequest)
		if call.Header.APIKey == kmsg.KeyJoinGroup || isBeat && beat.MemberEpoch == kmsg.MemberEpochJoin {
			*count++
		}
	}
	return count
}

func TestClosingAtAnyMomentIsQuickAndLeavesNoMemberBehind(tt *testing.T) {
	for name, protocol := range protocols {
		for after := time.Duration(0); after < 50*time.Millisecond; after += time.Millisecond {
			t := newTrial(tt, 1)
			t.fill(orders0, 1, 0)
			a := t.member("a", protocol)
			t.run(after)
			a.close(time.Minute)
			t.run(30 * time.Millisecond)
			want(t, name+" has closed after "+after.String(), a.gone, true)
			t.member("b", protocol)
			t.fill(orders0, 1, 0)
			t.readsAllWithin(200 * time.Millisecond)
		}
	}
}

func TestClosingWithNoGroupIsQuick(tt *testing.T) {
	t := newTrial(tt, 1)
	a := t.byHand()
	t.run(time.Second)
	a.close(time.Minute)
	t.run(30 * time.Millisecond)
	want(t, "closed", a.gone, true)
	want(t, "the deadline", a.core.Deadline(), time.Time{})
	want(t, "it has an event", a.core.HasEvent(), false)
}

func TestAMemberThatIsClosingDoesNotJoinAgain(tt *testing.T) {
	for name, protocol := range protocols {
		t := newTrial(tt, 1)
		t.fill(orders0, 1, 0)
		a := t.member("a", protocol)
		hold(a, orders0)
		t.run(time.Second)
		a.stall(time.Minute, func() {})
		a.close(20 * time.Second)
		joins := t.joins()
		t.intercept = func(call *model.Call) bool {
			switch call.Header.APIKey {
			case kmsg.KeyHeartbeat:
				call.Refuse(kmsg.CodeRebalanceInProgress)
			case kmsg.KeyConsumerGroupHeartbeat:
				call.Refuse(kmsg.CodeFencedMemberEpoch)
			default:
				return false
			}
			return true
		}
		t.run(25 * time.Second)
		want(t, name+": joins", *joins, 0)
	}
}

// The commit is refused while the member is between JoinGroup and SyncGroup, whose answer is lost.
func TestAMemberThatIsClosingJoinsOnlyForACommit(tt *testing.T) {
	for _, hasCommit := range []bool{false, true} {
		t := newTrial(tt, 1)
		t.fill(orders0, 1, 0)
		a := t.member("a", protocols["cooperative"], manual)
		t.readsAllWithin(time.Second)
		a.onEvent = func(e consumer.Event) bool {
			if e.Kind == consumer.EventDrained && !hasCommit {
				a.end(e.Partitions, true)
				a.stall(time.Second, func() {})
				return true
			}
			return false
		}
		var sync *model.Call
		t.intercept = func(call *model.Call) bool {
			if call.Header.APIKey == kmsg.KeySyncGroup && sync == nil {
				sync = call
				return true
			}
			return false
		}
		t.create("refunds", 1)
		check(a.core.Subscribe([]string{"orders", "refunds"}, ""))
		t.within(2*time.Second, "SyncGroup", func() bool { return sync != nil })
		joins := t.joins()
		a.close(10 * time.Second)
		t.run(100 * time.Millisecond)
		sync.Conn.HangUp()
		t.run(3 * time.Second)
		want(t, "it has joined again", *joins > 0, hasCommit)
		want(t, "committed", t.committed(orders0) == 1, hasCommit)
		want(t, "closed", a.gone, true)
	}
}

func TestClosingEndsInTimeWhateverIsSilent(tt *testing.T) {
	for name, protocol := range protocols {
		t := newTrial(tt, 1)
		t.fill(orders0, 1, 0)
		a := t.member("a", protocol)
		t.readsAllWithin(time.Second)
		t.intercept = ignore(append(groupAPIs, kmsg.KeyLeaveGroup, kmsg.KeyFetch)...)
		a.close(2 * time.Second)
		t.run(2 * time.Second)
		want(t, name+": closed", a.gone, true)
		t.wantError(t.first(a, consumer.EventCommitted, "").Err, consumer.ErrClosed)
	}
}

// A program that has passed records which it then failed to process closes so, to have them read again.
func TestClosingWithNoTimeSendsNoCommit(tt *testing.T) {
	for name, protocol := range protocols {
		t := newTrial(tt, 1)
		t.fill(orders0, 1, 0)
		a := t.member("a", protocol)
		t.readsAllWithin(time.Second)
		a.core.Close(t.clock.Now(), 0)
		for o, ok := a.core.Output(t.clock.Now()); ok; o, ok = a.core.Output(t.clock.Now()) {
			want(t, name+": it writes", o.Kind == consumer.OutputWrite, false)
		}
		want(t, name+": closed", a.core.Closed(), true)
	}
}

func TestClosingCommitsEarlyOnlyIfAWorkerIsLate(tt *testing.T) {
	for late, wantCommits := range map[time.Duration]int{100 * time.Millisecond: 1, 2 * time.Second: 2} {
		t := newTrial(tt, 1)
		t.fill(orders0, 1, 0)
		a := t.member("a", func(cfg *consumer.Config) { cfg.AutoCommitInterval = time.Hour })
		held := hold(a, orders0)
		t.run(time.Second)
		commits := 0
		t.watchAnswer = func(call *model.Call) {
			if call.Header.APIKey == kmsg.KeyOffsetCommit {
				commits++
			}
		}
		a.close(time.Minute)
		t.run(late)
		check(a.core.Finish(*held, process(a, *held, 1)))
		a.pump()
		t.run(time.Second)
		want(t, "closed", a.gone, true)
		want(t, "commits", commits, wantCommits)
	}
}
