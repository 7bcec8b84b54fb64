package sim

import (
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
)

func TestAMemberThatIsOutOfTouchStopsReadingAndJoinsAgain(tt *testing.T) {
	cuts := map[string]func(*model.Call) bool{
		"NOT_COORDINATOR":   refuse(kmsg.CodeNotCoordinator, groupAPIs...),
		"LOAD_IN_PROGRESS":  refuse(kmsg.CodeCoordinatorLoadInProgress, groupAPIs...),
		"REQUEST_TIMED_OUT": ignore(groupAPIs...),
	}
	for name, protocol := range protocols {
		for cause, cut := range cuts {
			tt.Run(name+" "+cause, func(tt *testing.T) {
				t := newTrial(tt, 1)
				t.trickle(orders0, 100*time.Millisecond)
				a := t.member("a", protocol)
				t.run(3 * time.Second)
				t.intercept = cut
				t.run(sessionTimeout - 2*time.Second)
				t.wantNone(a, consumer.EventLost)
				t.run(3 * time.Second)
				t.first(a, consumer.EventLost, "session timeout")
				t.run(2 * requestTimeout)
				t.first(a, consumer.EventStalled, "waiting for group")
				want(t, "the state", a.core.Stats().State, consumer.StateJoining)
				t.intercept = nil
				t.readsAllWithin(time.Minute)
				want(t, "the state", a.core.Stats().State, consumer.StateStable)
			})
		}
	}
}

func TestPollChecksTheLeaseOfAProcessThatWasStopped(tt *testing.T) {
	for _, protocol := range protocols {
		t := newTrial(tt, 1)
		a := t.member("a", protocol)
		t.run(time.Second)
		a.stall(time.Hour, func() {})
		t.fill(orders0, 1, 0)
		t.run(time.Second)
		a.crash()
		for e, ok := a.core.Poll(t.now().Add(sessionTimeout)); e.Kind != consumer.EventLost; e, ok = a.core.Poll(t.now().Add(sessionTimeout)) {
			if !ok || e.Kind == consumer.EventRecords {
				t.Fatalf("Poll gives Event%v before EventLost", e.Kind)
			}
		}
	}
}

func TestAKIP848MemberWhoseHeartbeatsAreRefusedStops(tt *testing.T) {
	t := newTrial(tt, 1)
	t.mayErr = true
	t.trickle(orders0, 100*time.Millisecond)
	a := t.member("a", protocols["kip848"], manual)
	t.run(3 * time.Second)
	t.intercept = refuse(kmsg.CodeTopicAuthorizationFailed, kmsg.KeyConsumerGroupHeartbeat)
	t.run(sessionTimeout + time.Second)
	t.wantError(t.first(a, consumer.EventLost, "").Err, kmsg.CodeTopicAuthorizationFailed.Err())
}

func TestACommitCanFindOutThatTheMemberIsGone(tt *testing.T) {
	for _, protocol := range protocols {
		t := newTrial(tt, 1)
		t.fill(orders0, 1, 0)
		a := t.member("a", protocol, manual)
		t.readsAllWithin(time.Second)
		t.refuseOnce(kmsg.KeyOffsetCommit, kmsg.CodeUnknownMemberID)
		a.commit()
		a.pump()
		t.run(100 * time.Millisecond)
		t.first(a, consumer.EventLost, "UNKNOWN_MEMBER_ID")
	}
}

func TestAKIP848MemberKeepsItsLeaseWhateverTheInterval(tt *testing.T) {
	for _, intervalMs := range []int32{-1, 1, 60_000} {
		t := newTrial(tt, 1)
		t.tamper = func(call *model.Call) {
			if resp, ok := call.Response.(*kmsg.ConsumerGroupHeartbeatResponse); ok {
				resp.HeartbeatIntervalMs = intervalMs
			}
		}
		a := t.member("a", protocols["kip848"])
		t.run(30 * time.Second)
		t.wantNone(a, consumer.EventLost)
		t.wantAtMost("heartbeats", a.requestsByKey[kmsg.KeyConsumerGroupHeartbeat], 310)
	}
}

// b is slow to join again, so a's JoinGroup is held for longer than a session.
func TestALongRebalanceDoesNotEndTheLease(tt *testing.T) {
	for _, refusesSync := range []bool{false, true} {
		t := newTrial(tt, 4)
		a, b := t.member("a", protocols["cooperative"]), t.member("b", protocols["cooperative"])
		t.run(5 * time.Second)
		p := a.core.Assignment()[0]
		t.trickle(p, 100*time.Millisecond)
		holdsJoin := !refusesSync
		t.intercept = func(call *model.Call) bool {
			sender, key := connOf(call).app, call.Header.APIKey
			switch {
			case key == kmsg.KeySyncGroup && !holdsJoin: // another member arrives just then
				holdsJoin = true
				t.member("d", protocols["cooperative"])
				t.after(100*time.Millisecond, call.Serve)
				return true
			case key == kmsg.KeySyncGroup && t.age() < 10*time.Second:
				t.after(100*time.Millisecond, call.Serve)
				return true
			case key == kmsg.KeyJoinGroup && sender == b && holdsJoin:
				t.after(sessionTimeout+5*time.Second, call.Serve)
				return true
			}
			return false
		}
		t.member("c", protocols["cooperative"])
		t.run(sessionTimeout + 4*time.Second)
		want(t, "the state", a.core.Stats().State, consumer.StateJoining)
		t.readsAllWithin(time.Second)
		t.wantNone(a, consumer.EventLost)
		for _, e := range a.heardOf(consumer.EventCommitted) {
			t.wantError(e.Err, nil)
		}
	}
}

func TestAMemberThatIsCutOffInARebalanceStops(tt *testing.T) {
	t := newTrial(tt, 2)
	a := t.member("a", protocols["cooperative"])
	t.trickle(orders0, 100*time.Millisecond)
	t.run(time.Second)
	t.intercept = func(call *model.Call) bool {
		if connOf(call).app == a && call.Header.APIKey == kmsg.KeyJoinGroup {
			t.intercept = ignore(groupAPIs...)
			return true
		}
		return false
	}
	t.member("b", protocols["cooperative"])
	t.run(sessionTimeout + 2*time.Second)
	t.first(a, consumer.EventLost, "session timeout")
}

// The coordinator may have dropped the member by the time that such an answer comes.
func TestAnAssignmentThatComesLateWaitsForAHeartbeat(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 1, 0)
	t.tamper = func(call *model.Call) {
		if call.Header.APIKey == kmsg.KeySyncGroup {
			call.Delay = sessionTimeout + time.Second
			t.tamper = nil
		}
	}
	a := t.member("a")
	t.readsAllWithin(2 * sessionTimeout)
	want(t, "assignments", len(a.heardOf(consumer.EventAssigned)), 1)
}

func TestAStaticMemberThatIsFencedInItsFirstJoinDoesNotFenceInTurn(tt *testing.T) {
	for _, givenID := range []string{"one-1", ""} {
		t := newTrial(tt, 1)
		bare := 0
		t.intercept = func(call *model.Call) bool {
			req, ok := call.Request.(*kmsg.JoinGroupRequest)
			if ok {
				if req.MemberID == "" {
					bare++
				}
				call.Answer(&kmsg.JoinGroupResponse{ErrorCode: kmsg.CodeFencedInstanceID, MemberID: givenID})
			}
			return ok
		}
		a := t.member("a", func(cfg *consumer.Config) { cfg.InstanceID = "one" })
		t.run(3 * time.Second)
		want(t, "joins with no member id", bare, 1)
		t.first(a, consumer.EventError, "FENCED_INSTANCE_ID")

		t.intercept = nil // the other process has gone
		t.fill(orders0, 1, 0)
		t.readsAllWithin(3 * time.Second)
	}
}

func TestALeaseThatEndsWhileTheStartIsCommittedIsNoError(tt *testing.T) {
	t := newTrial(tt, 1)
	t.ledger.FromFirstCommit = true
	t.intercept = ignore(kmsg.KeyOffsetCommit, kmsg.KeyHeartbeat)
	a := t.member("a", latest, func(cfg *consumer.Config) { cfg.RequestTimeout = time.Minute })
	t.run(sessionTimeout + time.Second)
	t.first(a, consumer.EventLost, "")
}

func TestAClockThatIsSetBackStopsNothing(tt *testing.T) {
	t := newTrial(tt, 1)
	a := t.member("a")
	t.run(time.Second)
	a.setClockBack(time.Minute)
	t.trickle(orders0, time.Second)
	t.run(3 * sessionTimeout)
	t.wantNone(a, consumer.EventLost, consumer.EventStalled)
	t.wantAtMost("seconds since the last heartbeat", int(a.time().Sub(a.core.Stats().LastHeartbeat).Seconds()), 1)
}

func TestAnApplicationThatWaitsForHasEventStaysAndCommits(tt *testing.T) {
	for name, option := range map[string]func(*consumer.Config){"automatic": func(*consumer.Config) {}, "manual": manual} {
		t := newTrial(tt, 1)
		t.fill(orders0, 1, 0)
		a := t.member("a", option)
		a.asksFirst = true
		t.readsAllWithin(time.Second)
		t.run(6 * time.Second)
		want(t, name+": committed", t.committed(orders0) == 1, name == "automatic")
		t.run(3 * rebalanceTimeout)
		t.wantNone(a, consumer.EventLost)
	}
}

func TestAnApplicationThatPollsByItselfSeesNoEventIdle(tt *testing.T) {
	t := newTrial(tt, 1)
	t.trickle(orders0, time.Second)
	a := t.member("a")
	a.cost = 700 * time.Millisecond
	a.onEvent = func(e consumer.Event) bool {
		if e.Kind == consumer.EventIdle {
			t.Errorf("EventIdle at %v", t.age())
		}
		return false
	}
	t.run(time.Minute)
}

// The application may still hold positions from before the loss, which would undo the next owner's.
func TestNothingIsCommittedUntilALossHasBeenHandled(tt *testing.T) {
	t := newTrial(tt, 1)
	a := t.member("a", manual)
	t.run(time.Second)
	var errs []error
	commit := func() { errs = append(errs, a.core.Commit(t.now()).Err()) }
	a.onEvent = func(e consumer.Event) bool {
		if e.Kind == consumer.EventLost || e.Kind == consumer.EventAssigned {
			commit()
		}
		return false
	}
	t.refuseOnce(kmsg.KeyHeartbeat, kmsg.CodeIllegalGeneration)
	a.stall(3*time.Second, commit) // the member is back in its group by then
	t.run(4 * time.Second)
	for i, cause := range []error{kmsg.CodeRebalanceInProgress.Err(), kmsg.CodeRebalanceInProgress.Err(), nil} {
		t.wantError(errs[i], cause)
	}
}

func TestAMemberJoinsOnceItKnowsItsTopics(tt *testing.T) {
	for name, protocol := range protocols {
		t := newTrial(tt, 1)
		joins := t.joins()
		a := t.member("a", protocol, func(cfg *consumer.Config) { cfg.Pattern = "ref.*" })
		t.create("refunds", 1)
		t.intercept = func(call *model.Call) bool {
			if req, ok := call.Request.(*kmsg.MetadataRequest); ok && !req.Topics.Valid && t.age() < time.Second {
				check(a.core.Subscribe([]string{"orders"}, "ref.*")) // so the answer is for another pattern
				t.after(100*time.Millisecond, call.Serve)
				return true
			}
			return false
		}
		t.run(900 * time.Millisecond)
		want(t, name+": joins", *joins, 0)
		t.run(time.Second)
		want(t, name+": partitions", len(a.core.Assignment()), 2)
	}
}
