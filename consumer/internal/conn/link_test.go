package conn_test

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	pt "github.com/kcodec/kcodec/consumer/internal/parttest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A beater sends a Heartbeat whenever its link lets it.
type beater struct {
	*pt.Rig
	link              *conn.Link
	addr              string
	outcomes          []error
	overdue, failures int
}

func newBeater(t *testing.T, cfg conn.Config) *beater {
	b := &beater{Rig: pt.New(t, cfg), addr: "b0:1"}
	b.link = b.Pool.NewLink(conn.Watcher{Overdue: func() { b.overdue++ }, Failed: func() { b.failures++ }})
	b.Step = func() bool {
		if !b.link.Acquire(b.addr) {
			return false
		}
		done := func(err error) { b.outcomes = append(b.outcomes, err) }
		b.link.Send(conn.Call{Request: kmsg.NewHeartbeatRequest(), Response: kmsg.NewHeartbeatResponse(), Wait: time.Second, Done: done})
		return true
	}
	return b
}

func TestARequestIsOverdueAndThenTimesOut(t *testing.T) {
	b := newBeater(t, conn.Config{})
	late := b.Take(kmsg.KeyHeartbeat)
	b.Wait(2*time.Second - time.Millisecond)
	pt.Want(b.Rig, "overdue within its wait and a second", b.link.Overdue(), false)
	b.Wait(time.Millisecond)
	b.Wait(time.Second)
	pt.Want(b.Rig, "times overdue", b.overdue, 2)
	b.Wait(3 * time.Second)
	pt.Want(b.Rig, "failures", b.failures, 1)
	pt.Want(b.Rig, "the outcome", b.outcomes[0], action.ErrInterrupted)
	pt.Want(b.Rig, "the cause", errors.Is(b.link.Problem(), kmsg.CodeRequestTimedOut.Err()), true)

	late.Refuse(kmsg.CodeNone)
	pt.Want(b.Rig, "outcomes after a late answer", len(b.outcomes), 1)
	pt.Want(b.Rig, "dials in the pause", b.Dials, 1)
	b.Wait(60 * time.Millisecond)
	b.Take(kmsg.KeyHeartbeat).Refuse(kmsg.CodeNone)
	pt.Want(b.Rig, "failing after an answer", b.link.Failing(), false)
	b.link.HangUp()
	pt.Want(b.Rig, "the deadline of an idle pool", b.Pool.Deadline(), pace.Never)
}

func TestAThrottleIsWaitedOutUnlessItCannotBeRight(t *testing.T) {
	for ms, wait := range map[int32]time.Duration{20_000: 20 * time.Second, 300_001: time.Second} {
		b := newBeater(t, conn.Config{})
		b.Take(kmsg.KeyHeartbeat).Answer(&kmsg.HeartbeatResponse{ThrottleTimeMs: ms})
		b.Wait(wait - time.Millisecond)
		pt.Want(b.Rig, "requests", b.Waiting(), 0)
		b.Wait(time.Millisecond)
		pt.Want(b.Rig, "requests", b.Waiting(), 1)
	}
}

func TestBeforeKIP219TheBrokerHasWaitedItself(t *testing.T) {
	b := newBeater(t, conn.Config{Versions: map[wire.APIKey]int16{kmsg.KeyHeartbeat: 1}})
	b.Take(kmsg.KeyHeartbeat).Answer(&kmsg.HeartbeatResponse{ThrottleTimeMs: 1000})
	pt.Want(b.Rig, "requests", b.Waiting(), 1)
}

func TestAnotherAddressEndsTheRequestAndTheThrottle(t *testing.T) {
	b := newBeater(t, conn.Config{})
	b.Take(kmsg.KeyHeartbeat).Answer(&kmsg.HeartbeatResponse{ThrottleTimeMs: 1000})
	b.addr = "b1:1"
	pt.Want(b.Rig, "the address", b.Take(kmsg.KeyHeartbeat).Addr, "b1:1")
	b.addr = "b2:1"
	b.Settle()
	pt.Want(b.Rig, "the outcome", b.outcomes[1], action.ErrInterrupted)
}

func TestAFrameThatIsNoAnswerIsReported(t *testing.T) {
	for _, frame := range []string{"\x00\x00\x00\x04\x00\x00\x00\x09", "\x00\x00\x00\x04\x00\x00\x00\x02"} {
		b := newBeater(t, conn.Config{})
		b.Pool.Received(b.Take(kmsg.KeyHeartbeat).Conn, []byte(frame))
		pt.Want(b.Rig, "reported", b.Journal.TakeError() != nil, true)
		pt.Want(b.Rig, "failures", b.failures, 1)
	}
}

func TestSASLIsSuspectedOnlyIfNothingIsEverAnswered(t *testing.T) {
	for _, hasAnswer := range []bool{false, true} {
		b := newBeater(t, conn.Config{})
		if hasAnswer {
			b.Take(kmsg.KeyHeartbeat).Refuse(kmsg.CodeNone)
		}
		for i := range 4 {
			b.Pool.Failed(b.Take(kmsg.KeyHeartbeat).Conn, io.EOF)
			pt.Want(b.Rig, "suspected", errors.Is(b.Journal.TakeError(), conn.ErrNeedsSASL), i == 3 && !hasAnswer)
			b.Wait(time.Second)
		}
	}
}

func TestARequestThatCannotBeSentEndsAtOnce(t *testing.T) {
	r := pt.New(t, conn.Config{Versions: map[wire.APIKey]int16{kmsg.KeyHeartbeat: 0}})
	link := r.Pool.NewLink(conn.Watcher{})
	link.Acquire("b0:1")
	r.Settle()
	for _, req := range []wire.Request{kmsg.NewLeaveGroupRequest(), &kmsg.HeartbeatRequest{GroupInstanceID: wire.Some("needs v3")}} {
		var outcome error
		link.Send(conn.Call{Request: req, Response: req.NewResponse(), Done: func(err error) { outcome = err }})
		pt.Want(r, "the outcome", errors.Is(outcome, wire.ErrVersion), true)
		pt.Want(r, "the link is free", link.Acquire("b0:1"), true)
	}
}

func TestAMechanismsOwnFailureIsReported(t *testing.T) {
	b := newBeater(t, conn.Config{Mechanism: "PLAIN", Authenticate: func(string) (conn.Conversation, error) { return nil, io.ErrNoProgress }})
	b.Settle()
	pt.Want(b.Rig, "of starting", errors.Is(b.Journal.TakeError(), io.ErrNoProgress), true)
	b = newBeater(t, withSASL(0))
	b.Take(kmsg.KeySASLHandshake).Refuse(kmsg.CodeNone)
	pt.Want(b.Rig, "of a step", errors.Is(b.Journal.TakeError(), io.ErrNoProgress), true)
}

type talk struct{ left int }

func (c *talk) Done() bool { return c.left == 0 }

func (c *talk) Step(string) (string, error) {
	if c.left == 0 {
		return "", io.ErrNoProgress
	}
	c.left--
	return "secret", nil
}

func withSASL(steps int) conn.Config {
	return conn.Config{Mechanism: "PLAIN", Authenticate: func(string) (conn.Conversation, error) { return &talk{steps}, nil }}
}

func TestASessionIsRenewedOnItsConnectionUnlessItIsTooShort(t *testing.T) {
	for lifetime, dials := range map[time.Duration]int{2 * time.Second: 1, time.Second: 2} {
		b := newBeater(t, withSASL(2))
		b.Take(kmsg.KeySASLHandshake).Refuse(kmsg.CodeNone)
		b.Take(kmsg.KeySASLAuthenticate).Answer(&kmsg.SASLAuthenticateResponse{SessionLifetimeMs: lifetime.Milliseconds()})
		for _, wait := range []time.Duration{lifetime*4/5 - time.Millisecond, time.Millisecond} {
			beat := b.Take(kmsg.KeyHeartbeat)
			b.Wait(wait)
			beat.Refuse(kmsg.CodeNone)
		}
		b.Wait(100 * time.Millisecond)
		b.Take(kmsg.KeySASLHandshake)
		pt.Want(b.Rig, "dials", b.Dials, dials)
	}
}

func TestALoginThatCannotSucceedIsReported(t *testing.T) {
	for _, code := range []wire.ErrorCode{kmsg.CodeUnsupportedSASLMechanism, kmsg.CodeIllegalSASLState, kmsg.CodeNone} {
		b := newBeater(t, withSASL(1000))
		b.Take(kmsg.KeySASLHandshake).Refuse(code)
		for steps := 0; b.Waiting() > 0 && steps < 100; steps++ {
			b.Take(kmsg.KeySASLAuthenticate).Refuse(kmsg.CodeNone)
		}
		pt.Want(b.Rig, "reported", b.Journal.TakeError() != nil, true)
	}
}
