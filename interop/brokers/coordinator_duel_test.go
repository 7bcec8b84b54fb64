package brokers

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server/coordinator"
	"github.com/kcodec/kcodec/wire"
)

// The two sides of a duel, as indexes.
const (
	ours = iota
	kafkas
)

// A duel is one sequence of requests for one group.
type duel struct {
	t      *testing.T
	addr   string
	random *rand.Rand
	group  string
	model  *coordinator.Coordinator
	now    time.Time

	admin   *conn   // for requests that never wait
	idle    []*conn // that the broker has accepted
	pending []*duelCall

	log      []string
	compared map[string]int // by API and error code
	leaders  [2]string      // in the last generation
	parted   bool           // the sides have chosen different leaders, so nothing more can be compared

	duelScript
}

// A duelCall is a request that has gone to both sides.
type duelCall struct {
	conn     *conn
	version  int16
	key      wire.APIKey
	waited   bool
	memberID string        // on our side, for JoinGroup and SyncGroup
	ours     wire.Response // nil while it waits
	learn    func([2]wire.Response)
}

func newDuel(t *testing.T, addr string, seed uint64) *duel {
	model, err := coordinator.New(duelConfig(seed))
	if err != nil {
		t.Fatal(err)
	}
	return &duel{
		t: t, addr: addr, model: model, admin: dial(t, addr), compared: map[string]int{},
		random: rand.New(rand.NewPCG(seed, 0)),
		group:  fmt.Sprintf("duel-%d-%d", seed, time.Now().UnixNano()),
		now:    time.Unix(0, 0),
	}
}

func (d *duel) play(steps int) {
	for step := 0; step < steps && !d.parted; step++ {
		d.step()
		d.finishStep()
	}
	if !d.parted {
		d.checkStillWaiting()
	}
}

func (d *duel) finishStep() {
	d.passTime()
	d.collect()
	if !d.parted {
		d.awaitSameGroup()
	}
}

// checkStillWaiting checks that Kafka has not answered what we have not.
func (d *duel) checkStillWaiting() {
	for _, call := range d.pending {
		d.check(call.conn.socket.SetDeadline(time.Now().Add(10 * time.Millisecond)))
		if _, err := call.conn.frames.Next(); !errors.Is(err, os.ErrDeadlineExceeded) {
			d.fail("we keep a %v waiting, but Kafka does not (%v)", call.key, err)
		}
	}
}

func (d *duel) passTime() {
	end := d.now.Add(duelStepTime)
	for next := d.model.Deadline(); !next.IsZero() && next.Before(end); next = d.model.Deadline() {
		d.model.Tick(next)
	}
	d.now = end
}

func (d *duel) check(err error) {
	d.t.Helper()
	if err != nil {
		d.fail("%v", err)
	}
}

func (d *duel) fail(format string, args ...any) {
	d.t.Helper()
	d.t.Fatalf("%s\n%s", strings.Join(d.log, "\n"), fmt.Sprintf(format, args...))
}

// ask sends a request to both sides. Build makes it for one side, since member ids differ. Learn,
// which may be nil, gets both responses once they have come and are equal.
func (d *duel) ask(version int16, clientID string, build func(side int) wire.Request, learn func([2]wire.Response)) *duelCall {
	call := &duelCall{conn: d.idleConn(), version: version, learn: learn}
	call.key = build(ours).APIKey()
	call.memberID = senderOf(build(ours))
	d.log = append(d.log, fmt.Sprintf("> %s %v v%d %s", clientID, build(ours).APIKey(), version, d.text(build(ours), version)))
	d.pending = append(d.pending, call)
	d.model.Handle(d.now, coordinator.Call{
		Request: d.overTheWire(build(ours), version), Version: version, ClientID: clientID, ClientHost: "/127.0.0.1",
		Reply: func(resp wire.Response) { call.ours = resp },
	})

	call.conn.header.ClientID = wire.Some(clientID)
	_, err := call.conn.socket.Write(call.conn.frame(version, build(kafkas)))
	d.check(err)
	call.waited = call.ours == nil
	if call.waited {
		send[*kmsg.APIVersionsResponse](d.admin, 0, kmsg.NewAPIVersionsRequest()) // see duelSettings
	}
	return call
}

func (d *duel) idleConn() *conn {
	if len(d.idle) == 0 {
		c := dial(d.t, d.addr)
		send[*kmsg.APIVersionsResponse](c, 0, kmsg.NewAPIVersionsRequest())
		return c
	}
	c := d.idle[0]
	d.idle = d.idle[1:]
	return c
}

// overTheWire returns what a server would decode.
func (d *duel) overTheWire(req wire.Request, version int16) wire.Request {
	body, err := req.AppendTo(nil, version)
	d.check(err)
	decoded := req.NewResponse().NewRequest()
	_, err = decoded.Decode(nil, body, version)
	d.check(err)
	return decoded
}

// collect compares the responses that our side has given with Kafka's.
func (d *duel) collect() {
	var waiting []*duelCall
	for _, call := range d.pending {
		switch {
		case call.ours == nil:
			waiting = append(waiting, call)
		case d.parted:
		case d.isForgottenByKafka(call):
		default:
			d.compare(call)
		}
	}
	d.pending = waiting
}

func senderOf(req wire.Request) string {
	switch req := req.(type) {
	case *kmsg.JoinGroupRequest:
		return req.MemberID
	case *kmsg.SyncGroupRequest:
		return req.MemberID
	}
	return ""
}

// isForgottenByKafka reports whether a call waited until its member sent another or, for SyncGroup,
// was removed. Kafka never answers those.
func (d *duel) isForgottenByKafka(call *duelCall) bool {
	switch resp := call.ours.(type) {
	case *kmsg.JoinGroupResponse:
		return resp.ErrorCode == kmsg.CodeRebalanceInProgress
	case *kmsg.SyncGroupResponse:
		latest := d.pending[len(d.pending)-1]
		wasReplaced := latest != call && latest.key == kmsg.KeySyncGroup && latest.memberID == call.memberID
		return call.waited && (resp.ErrorCode == kmsg.CodeUnknownMemberID || wasReplaced && resp.ErrorCode == kmsg.CodeRebalanceInProgress)
	}
	return false
}

func (d *duel) compare(call *duelCall) {
	theirs := call.ours.NewRequest().NewResponse()
	d.check(call.conn.socket.SetDeadline(time.Now().Add(duelPatience)))
	frame, err := call.conn.frames.Next()
	if err != nil {
		d.fail("Kafka does not answer (%v), but we say %s", err, d.text(call.ours, call.version))
	}
	_, err = kcodec.DecodeResponse(nil, slices.Clone(frame), new(header.Response), theirs, call.version)
	d.check(err)
	d.idle = append(d.idle, call.conn)

	both := [2]wire.Response{call.ours, theirs}
	if d.choseOtherLeaders(both) {
		d.parted = true
		return
	}
	got, want := d.gist(call.ours, call.version), d.gist(theirs, call.version)
	if got != want {
		d.fail("%v v%d\nwe say     %s\nKafka says %s", theirs.APIKey(), call.version, got, want)
	}
	d.log = append(d.log, fmt.Sprintf("< %v %s", theirs.APIKey(), got))
	d.compared[fmt.Sprintf("%v %v", theirs.APIKey(), firstErrorOf(got))]++
	if call.learn != nil {
		call.learn(both)
	}
}

// choseOtherLeaders reports whether both sides have replaced the leader, by different members.
// Kafka takes the first in a hash table of random ids.
func (d *duel) choseOtherLeaders(both [2]wire.Response) bool {
	former := d.leaders
	for side, resp := range both {
		joined, isJoin := resp.(*kmsg.JoinGroupResponse)
		if !isJoin || joined.ErrorCode != kmsg.CodeNone {
			return false
		}
		d.leaders[side] = joined.Leader
	}
	bothChanged := d.leaders[ours] != former[ours] && d.leaders[kafkas] != former[kafkas]
	return bothChanged && former[ours] != "" && withoutUUIDs(d.leaders[ours]) != withoutUUIDs(d.leaders[kafkas])
}

// awaitSameGroup waits for the broker's short timers, and for its matching of regular expressions.
func (d *duel) awaitSameGroup() {
	d.awaitSame(6, &kmsg.DescribeGroupsRequest{Groups: []string{d.group}})
	d.awaitSame(1, &kmsg.ConsumerGroupDescribeRequest{GroupIDs: []string{d.group}})
}

func (d *duel) awaitSame(version int16, req wire.Request) {
	got := d.gist(d.askModel(version, req), version)
	for deadline := time.Now().Add(duelPatience); ; time.Sleep(5 * time.Millisecond) {
		want := d.gist(send[wire.Response](d.admin, version, req), version)
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			d.fail("the group\nwe say     %s\nKafka says %s", got, want)
		}
	}
}

func (d *duel) askModel(version int16, req wire.Request) (resp wire.Response) {
	d.model.Handle(d.now, coordinator.Call{Request: req, Version: version, Reply: func(r wire.Response) { resp = r }})
	return resp
}
