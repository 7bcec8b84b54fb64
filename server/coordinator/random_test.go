package coordinator

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

var seeds = flag.Uint64("seeds", 60, "`number` of runs of TestRandomRuns")

// TestRandomRuns covers what a real broker cannot be made to do on cue: time, moves, a slow or
// failing store, and full memory. The harness checks the invariants after each call.
func TestRandomRuns(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if !bytes.Equal(runAtRandom(t, seed), runAtRandom(t, seed)) {
				t.Error("two runs of one seed gave different answers")
			}
		})
	}
}

// A randomRun sends requests to a group of each protocol.
type randomRun struct {
	*harness
	random    *rand.Rand
	classics  []*classicClient
	consumers []*consumerClient
	waiting   int // calls that have no answer yet
	topicID   byte
}

func pick[T any](r *randomRun, choices ...T) T { return choices[r.random.IntN(len(choices))] }

func runAtRandom(t *testing.T, seed uint64) []byte {
	r := &randomRun{random: rand.New(rand.NewPCG(seed, 0)), topicID: 10}
	isSmall := seed%3 == 0
	cfg := pick(r, noDelays(), Config{})
	cfg.Seed = seed
	cfg.OffsetRetention = time.Hour
	if isSmall {
		cfg.MaxGroupSize = 3
		cfg.MaxBytes = 8000
	}
	r.harness = newStoringHarness(t, cfg)
	for i := range 5 {
		classic, consumer := r.classic(), r.consumer(fmt.Sprint("m", i), "orders")
		if i < 2 {
			classic.instanceID = wire.Some(fmt.Sprint("i", i))
			consumer.instanceID = classic.instanceID
		}
		r.classics = append(r.classics, classic)
		r.consumers = append(r.consumers, consumer)
	}
	for range 300 {
		pick(r, r.join, r.join, r.sync, r.sync, r.beat, r.beat, r.beat, r.commit, r.read, r.store, r.disturb)()
	}
	if !isSmall {
		r.checkConvergence()
	}

	// With nobody left, everything ends.
	for range 3 {
		r.wait(2 * time.Hour)
		for _, w := range r.writes {
			r.Stored(r.now, w, nil)
		}
		r.writes = nil
	}
	equal(t, "calls without an answer, groups, timers and bytes", []int{r.waiting, len(r.groups), len(r.env.timers.heap), r.env.memory.used}, []int{0, 0, 0, 0})
	return r.answers
}

// call sends a request at a random version from the oldest on.
func (r *randomRun) call(oldest int16, req wire.Request, learn func(wire.Response)) {
	version := oldest + int16(r.random.IntN(int(req.Schema().MaxVersion-oldest)+1))
	r.waiting++
	r.sendTo(version, req, func(resp wire.Response) {
		r.waiting--
		if learn != nil {
			learn(resp)
		}
	})
}

func (r *randomRun) join() {
	c := pick(r, r.classics...)
	c.protocols = pick(r, []string{"a", "b"}, []string{"a", "b"}, []string{"b", "a"}, []string{"b"}, []string{"c"})
	req := c.joinRequest()
	req.GroupID = "classic"
	req.RebalanceTimeoutMs = pick[int32](r, 5000, 5000, 5000, 0, -1)
	oldest := int16(0)
	if c.instanceID.Valid {
		oldest = 5
	}
	r.call(oldest, req, func(resp wire.Response) {
		joined := resp.(*kmsg.JoinGroupResponse)
		c.generation = joined.GenerationID
		c.id = joined.MemberID
		if joined.ErrorCode == kmsg.CodeUnknownMemberID || joined.ErrorCode == kmsg.CodeFencedInstanceID {
			c.id = ""
		}
	})
}

func (r *randomRun) sync() {
	c := pick(r, r.classics...)
	req := &kmsg.SyncGroupRequest{GroupID: "classic", MemberID: c.id, GenerationID: c.generation}
	req.ProtocolType = wire.Some("consumer")
	req.ProtocolName = wire.Some(pick(r, "a", "b"))
	for _, other := range r.classics {
		req.Assignments = append(req.Assignments, kmsg.SyncGroupRequestAssignment{MemberID: other.id, Assignment: make([]byte, r.random.IntN(500))})
	}
	r.call(0, req, nil)
	r.call(0, &kmsg.HeartbeatRequest{GroupID: "classic", MemberID: c.id, GenerationID: c.generation}, nil)
}

func (r *randomRun) beat() {
	c := pick(r, r.consumers...)
	switch r.random.IntN(16) {
	case 0:
		c.topics = pick(r, nil, []string{"orders"}, []string{"payments", "orders", "payments"}, []string{"refunds"})
	case 1:
		c.pattern = pick(r, "", "pay.*", ".*ds", ".*")
	case 2:
		c.assignor = wire.Some(pick(r, "range", "uniform", "uniform"))
	case 3:
		c.epoch = pick(r, kmsg.MemberEpochLeave, kmsg.MemberEpochLeaveStatic, c.epoch-1)
	}
	r.beatOf(c)
}

func (r *randomRun) beatOf(c *consumerClient) {
	resp := r.sendHeartbeat(c.request())
	c.accept(resp)
	if resp.ErrorCode != kmsg.CodeNone || resp.MemberEpoch < 0 {
		c.epoch = kmsg.MemberEpochJoin
		c.owned = nil
	}
}

func (r *randomRun) commit() {
	classic, consumer := pick(r, r.classics...), pick(r, r.consumers...)
	req := commitRequest(consumer.id, consumer.epoch, r.random.Int32N(5), 1)
	switch r.random.IntN(3) {
	case 0:
		req = commitRequest(classic.id, classic.generation, r.random.Int32N(5), 2)
		req.GroupID = "classic"
	case 1:
		req = commitRequest("", -1, r.random.Int32N(5), 3)
		req.GroupID = pick(r, "x", "y", "z")
	}
	r.call(0, req, nil)
}

func (r *randomRun) read() {
	groups := []string{groupID, "classic", "x", "y"}
	fetch := kmsg.NewOffsetFetchRequest()
	for _, id := range groups {
		kmsg.Add(&fetch.Groups).GroupID = id
	}
	fetch.SetAllTopics()
	r.call(8, fetch, nil)
	r.call(0, kmsg.NewListGroupsRequest(), nil)
	r.call(0, &kmsg.DescribeGroupsRequest{Groups: groups}, nil)
	r.call(0, &kmsg.ConsumerGroupDescribeRequest{GroupIDs: groups}, nil)
}

func (r *randomRun) store() {
	if len(r.writes) == 0 {
		return
	}
	i := r.random.IntN(len(r.writes))
	w := r.writes[i]
	r.writes = slices.Delete(r.writes, i, i+1)
	r.answers = fmt.Append(r.answers, w.GroupID, w.Put, w.Delete)
	r.Stored(r.now, w, pick(r, nil, nil, nil, errors.New("the disk is full")))
	r.checkInvariants()
}

func (r *randomRun) disturb() {
	switch r.random.IntN(10) {
	case 0:
		r.Moved(r.now, nil)
	case 1:
		r.DeleteTopic(r.now, pick(r, "orders", "payments", "refunds"))
	case 2, 3:
		r.topicID++
		r.setTopic(pick(r, "orders", "payments", "refunds"), wire.UUID{r.topicID}, 1+r.random.IntN(9))
	case 4:
		r.call(0, &kmsg.DeleteGroupsRequest{GroupsNames: []string{"x", "classic", groupID}}, nil)
	case 5:
		leaving := []kmsg.LeaveGroupRequestMemberIdentity{{MemberID: pick(r, r.classics...).id}, {MemberID: pick(r, r.consumers...).id}}
		r.call(3, &kmsg.LeaveGroupRequest{GroupID: pick(r, "classic", groupID), Members: leaving}, nil)
	default:
		r.wait(pick(r, time.Second, 3*time.Second, 6*time.Second, 30*time.Second))
	}
	r.checkInvariants()
}

// checkConvergence lets the KIP-848 members behave. Each partition that anyone subscribes to must
// then have exactly one owner.
func (r *randomRun) checkConvergence() {
	r.wait(time.Duration(r.random.IntN(2)) * time.Minute)
	for range 60 { // long enough for a static member that was fenced to get its place back
		for _, c := range r.consumers {
			r.beatOf(c)
		}
		r.wait(time.Second)
	}
	var got, want []partition
	for _, c := range r.consumers {
		got = append(got, c.partitions()...)
	}
	for name, t := range r.env.topics.byName {
		subscribes := func(c *consumerClient) bool {
			return slices.Contains(c.topics, name) || slices.Contains(r.env.topics.matching(c.pattern), name)
		}
		if !slices.ContainsFunc(r.consumers, subscribes) {
			continue
		}
		for index := range t.partitions {
			want = append(want, partition{t.id, index})
		}
	}
	slices.SortFunc(got, partition.compare)
	slices.SortFunc(want, partition.compare)
	equal(r.t, "the partitions that are owned", fmt.Sprint(got), fmt.Sprint(want))
}

func TestHandleTakesExactlyTheAPIs(t *testing.T) {
	h := newHarness(t, Config{})
	var taken []wire.API
	for _, api := range kmsg.APIs() {
		replies := 0
		call := Call{Request: kmsg.NewRequest(api.Key), Version: api.MaxVersion, Reply: func(wire.Response) { replies++ }}
		wasTaken := h.Handle(h.now, call)
		equal(t, api.Key.String()+" is answered", replies == 1, wasTaken)
		if wasTaken {
			taken = append(taken, api)
		}
	}
	equal(t, "the APIs", APIs(), taken)
}

func TestCallbacksMayCallTheCoordinator(t *testing.T) {
	h := newHarness(t, Config{})
	var events []string
	list := func(reply func(wire.Response)) {
		h.Handle(h.now, Call{Request: kmsg.NewListGroupsRequest(), Reply: reply})
	}
	list(func(wire.Response) {
		list(func(wire.Response) { events = append(events, "inner") })
		events = append(events, "outer")
	})
	equal(t, "the callbacks", events, []string{"outer", "inner"})
}

func TestSeedsGiveDifferentMemberIDs(t *testing.T) {
	first := newHarness(t, Config{Seed: 1}).classic().sendJoin().get().MemberID
	second := newHarness(t, Config{Seed: 2}).classic().sendJoin().get().MemberID
	if first == second {
		t.Errorf("both ids are %s", first)
	}
}
