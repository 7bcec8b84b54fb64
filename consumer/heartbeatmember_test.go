package consumer_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// beating drives a HeartbeatMember whose partitions are all of one topic.
type beating struct {
	consumer.HeartbeatMember
	t   *testing.T
	req kmsg.ConsumerGroupHeartbeatRequest
}

var beatingTopic = wire.UUID{1}

func idsOf(indexes ...int32) (ids []consumer.PartitionID) {
	for _, index := range indexes {
		ids = append(ids, consumer.PartitionID{TopicID: beatingTopic, Index: index})
	}
	return ids
}

// heartbeatResponse has an assignment unless indexes is nil.
func heartbeatResponse(epoch int32, indexes []int32) *kmsg.ConsumerGroupHeartbeatResponse {
	resp := &kmsg.ConsumerGroupHeartbeatResponse{MemberEpoch: epoch, HeartbeatIntervalMs: 5000}
	if resp.Assignment.Valid = indexes != nil; len(indexes) > 0 {
		resp.Assignment.V.TopicPartitions = []kmsg.ConsumerGroupHeartbeatResponseTopicPartitions{{TopicID: beatingTopic, Partitions: indexes}}
	}
	return resp
}

// owning returns a member that has joined in epoch 1, and has confirmed partitions 0 and 1.
func owning(t *testing.T, instanceID string) *beating {
	m := &beating{t: t}
	m.GroupID, m.MemberID, m.InstanceID, m.Topics = "g", "m", instanceID, []string{"orders"}
	m.Fill(&m.req)
	m.answer(1, []int32{1, 0})
	m.Added(m.ToAdd()...)
	m.Fill(&m.req)
	m.answer(1, nil)
	return m
}

// describe lists the fields of the request that are set.
func (m *beating) describe() string {
	req, text := &m.req, fmt.Sprint("epoch=", m.req.MemberEpoch)
	for _, field := range []struct {
		name string
		wire.Null[string]
	}{{"instance", req.InstanceID}, {"rack", req.RackID}, {"regex", req.SubscribedTopicRegex}, {"assignor", req.ServerAssignor}} {
		if field.Valid {
			text += " " + field.name + "=" + field.V
		}
	}
	if req.RebalanceTimeoutMs != -1 {
		text += fmt.Sprint(" timeout=", req.RebalanceTimeoutMs)
	}
	if req.SubscribedTopicNames.Valid {
		text += fmt.Sprint(" topics=", req.SubscribedTopicNames.V)
	}
	if req.TopicPartitions.Valid {
		text += fmt.Sprint(" owned=", claimed(req))
	}
	return text
}

func claimed(req *kmsg.ConsumerGroupHeartbeatRequest) (indexes []int32) {
	for _, t := range req.TopicPartitions.V {
		indexes = append(indexes, t.Partitions...)
	}
	return indexes
}

func (m *beating) wantSend(want string) {
	m.t.Helper()
	if m.Fill(&m.req); m.describe() != want || m.req.GroupID != m.GroupID || m.req.MemberID != m.MemberID {
		m.t.Fatalf("%q in %q sent %s, want %s", m.req.MemberID, m.req.GroupID, m.describe(), want)
	}
}

func (m *beating) answer(epoch int32, indexes []int32) {
	m.t.Helper()
	if action, err := m.Handle(heartbeatResponse(epoch, indexes)); action != consumer.ActionNone || err != nil {
		m.t.Fatalf("Handle: %v, %v", action, err)
	}
}

func (m *beating) refuse(code wire.ErrorCode, want consumer.Action) {
	m.t.Helper()
	action, err := m.Handle(&kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: code})
	if action != want || errors.Is(err, code.Err()) != (want != consumer.ActionNone) {
		m.t.Fatalf("Handle of %v: %v, %v; want %v", code, action, err, want)
	}
}

func (m *beating) wantWork(revoke, add []consumer.PartitionID, lost bool, delay time.Duration) {
	m.t.Helper()
	if !slices.Equal(m.ToRevoke(), revoke) || !slices.Equal(m.ToAdd(), add) || m.Lost() != lost || m.Delay() != delay {
		m.t.Fatalf("revoke %v, add %v, lost %t, delay %v\nwant %v, %v, %t, %v", m.ToRevoke(), m.ToAdd(), m.Lost(), m.Delay(), revoke, add, lost, delay)
	}
}

const (
	beatInterval = 5 * time.Second
	beatRetry    = 100 * time.Millisecond
	everyField   = " timeout=300000 topics=[orders] owned="
)

func TestHeartbeatMemberSendsOnlyChanges(t *testing.T) {
	m := &beating{t: t}
	m.GroupID, m.MemberID, m.InstanceID, m.RackID, m.ServerAssignor = "g", "m", "i", "r", "range"
	m.Topics, m.RebalanceTimeout = []string{"orders"}, time.Minute
	m.wantWork(nil, nil, false, 0)
	m.wantSend("epoch=0 instance=i rack=r assignor=range timeout=60000 topics=[orders] owned=[]")
	m.answer(1, []int32{})
	m.wantWork(nil, nil, false, beatInterval)
	m.wantSend("epoch=1 instance=i")
	m.answer(1, nil)

	m.Topics[0], m.TopicRegex = "payments", "log-.*"
	m.wantWork(nil, nil, false, 0)
	m.wantSend("epoch=1 instance=i regex=log-.* topics=[payments]")
	m.answer(2, nil)
	m.Topics, m.TopicRegex, m.ServerAssignor, m.RebalanceTimeout = nil, "", "uniform", time.Second
	m.wantSend("epoch=2 instance=i regex= assignor=uniform timeout=1000 topics=[]")
	// That one is lost, so the next drops the pattern again.
	m.wantSend("epoch=2 instance=i rack=r regex= assignor=uniform timeout=1000 topics=[] owned=[]")
	m.answer(3, nil)
	m.wantSend("epoch=3 instance=i")
}

func TestHeartbeatMemberRevokesBeforeItAdds(t *testing.T) {
	m := owning(t, "")
	m.wantSend("epoch=1")
	m.answer(1, []int32{2, 1})
	m.wantWork(idsOf(0), nil, false, 0)
	m.wantSend("epoch=1 owned=[0 1 2]") // 0 is not given up yet
	m.answer(1, nil)
	m.wantWork(idsOf(0), nil, false, beatInterval)
	m.Revoked(m.ToRevoke()...)
	m.wantWork(nil, idsOf(2), false, 0)
	m.wantSend("epoch=1 owned=[1 2]")
	m.answer(2, nil)
	m.Added(m.ToAdd()...)
	m.wantWork(nil, nil, false, beatInterval)
	if m.Epoch() != 2 || !slices.Equal(m.Owned(), idsOf(1, 2)) {
		t.Errorf("it owns %v in epoch %d", m.Owned(), m.Epoch())
	}
}

// The coordinator waits for a confirmation even if the member never got round to the partition.
func TestHeartbeatMemberConfirmsARevocationOfWhatItNeverAdded(t *testing.T) {
	m := owning(t, "")
	m.wantSend("epoch=1")
	m.answer(2, []int32{0, 1, 2})
	m.wantSend("epoch=2 owned=[0 1 2]")
	m.answer(2, []int32{0, 1})
	m.wantWork(nil, nil, false, 0)
	m.wantSend("epoch=2 owned=[0 1]")
}

func TestHeartbeatMemberSendsAllAfterAFailure(t *testing.T) {
	for code, action := range map[wire.ErrorCode]consumer.Action{
		kmsg.CodeNone:                      consumer.ActionNone, // no response at all
		kmsg.CodeNotCoordinator:            consumer.ActionFindCoordinator,
		kmsg.CodeCoordinatorLoadInProgress: consumer.ActionRetry,
		kmsg.CodeTopicAuthorizationFailed:  consumer.ActionFail,
	} {
		m := owning(t, "")
		if m.wantSend("epoch=1"); code != kmsg.CodeNone {
			m.refuse(code, action)
		}
		m.wantWork(nil, nil, false, beatRetry)
		m.wantSend("epoch=1" + everyField + "[0 1]")
	}
}

func TestHeartbeatMemberIsFenced(t *testing.T) {
	for _, tt := range []struct {
		code   wire.ErrorCode
		action consumer.Action
		delay  time.Duration
	}{
		{kmsg.CodeFencedMemberEpoch, consumer.ActionRejoinLost, 0},
		{kmsg.CodeUnknownMemberID, consumer.ActionRejoinLost, 0},
		{kmsg.CodeFencedInstanceID, consumer.ActionFail, beatRetry},
	} {
		m := owning(t, "")
		m.wantSend("epoch=1")
		m.refuse(tt.code, tt.action)
		m.wantWork(idsOf(0, 1), nil, true, tt.delay)
		m.wantSend("epoch=0" + everyField + "[]")
		m.refuse(tt.code, tt.action) // a join that fails is not repeated at once
		m.wantWork(idsOf(0, 1), nil, true, beatRetry)
		m.wantSend("epoch=0" + everyField + "[]")
		m.answer(7, []int32{1})
		m.wantWork(idsOf(0, 1), nil, true, 0) // 1 too: its offset may have moved
		m.Revoked(m.Owned()...)
		m.wantWork(nil, idsOf(1), false, 0)
	}
}

func TestHeartbeatMemberLeaves(t *testing.T) {
	for instanceID, want := range map[string]string{"": "epoch=-1", "i": "epoch=-2 instance=i"} {
		m := owning(t, instanceID)
		for range 2 { // the first try fails
			if m.FillLeave(&m.req); m.describe() != want {
				t.Errorf("sent %s, want %s", m.describe(), want)
			}
			m.refuse(kmsg.CodeNotCoordinator, consumer.ActionFindCoordinator)
		}
		m.refuse(kmsg.CodeUnknownMemberID, consumer.ActionNone)
		m.answer(m.req.MemberEpoch, nil)
		if m.Fill(&m.req); m.Epoch() != 0 || !m.Lost() || !strings.HasSuffix(m.describe(), everyField+"[]") {
			t.Errorf("after leaving, it sent %s in epoch %d; want a join", m.describe(), m.Epoch())
		}
	}
}

func TestHeartbeatMemberAtVersion0(t *testing.T) {
	m, req := consumer.HeartbeatMember{GroupID: "g", Topics: []string{"orders"}}, kmsg.NewConsumerGroupHeartbeatRequest()
	m.Fill(req)
	if _, err := req.AppendTo(nil, 0); err != nil {
		t.Error(err)
	}
	resp := heartbeatResponse(1, nil)
	resp.MemberID = wire.Some("given")
	if _, err := m.Handle(resp); err != nil || m.MemberID != "given" {
		t.Errorf("the member id is %q, %v; want the coordinator's", m.MemberID, err)
	}
}

func TestHeartbeatErrorQuotesTheBroker(t *testing.T) {
	_, err := new(consumer.HeartbeatMember).Handle(&kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: kmsg.CodeInvalidRequest, ErrorMessage: wire.Some("no\x1b[2J")})
	if !errors.Is(err, kmsg.CodeInvalidRequest.Err()) || !strings.HasSuffix(err.Error(), `: "no\x1b[2J"`) {
		t.Errorf("got %q", err)
	}
}

// A modelMember is what a coordinator knows of a member. Its beat follows Kafka's reconciliation.
type modelMember struct {
	epoch, previous    int32
	assigned, revoking []int32
}

func (c *modelMember) beat(req *kmsg.ConsumerGroupHeartbeatRequest, groupEpoch int32, target []int32, free func(int32) bool) *kmsg.ConsumerGroupHeartbeatResponse {
	owns := func(p int32) bool { return !req.TopicPartitions.Valid || slices.Contains(claimed(req), p) }
	missedOnlyTheResponse := req.MemberEpoch == c.previous && req.TopicPartitions.Valid &&
		!slices.ContainsFunc(claimed(req), func(p int32) bool { return !slices.Contains(c.assigned, p) })
	if req.MemberEpoch != 0 && req.MemberEpoch != c.epoch && !missedOnlyTheResponse {
		return &kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: kmsg.CodeFencedMemberEpoch}
	}
	before := slices.Clone(c.assigned)
	if !slices.ContainsFunc(c.revoking, owns) {
		c.assigned = slices.DeleteFunc(c.assigned, func(p int32) bool { return !slices.Contains(target, p) })
		c.revoking = slices.DeleteFunc(slices.Clone(before), func(p int32) bool { return slices.Contains(target, p) })
		if !slices.ContainsFunc(c.revoking, owns) {
			if c.revoking = nil; c.epoch != groupEpoch {
				c.previous, c.epoch = c.epoch, groupEpoch
			}
			c.assigned = append(c.assigned, slices.DeleteFunc(slices.Clone(target), func(p int32) bool { return !free(p) })...)
		}
	}
	if req.SubscribedTopicNames.Valid && req.TopicPartitions.Valid || !slices.Equal(before, c.assigned) {
		return heartbeatResponse(c.epoch, append([]int32{}, c.assigned...))
	}
	return heartbeatResponse(c.epoch, nil)
}

// Members are slow to revoke and to add, targets change, and requests and responses are lost. No
// partition may ever have two readers, no member is fenced, and in the end each has its target.
func TestHeartbeatMembersNeverShareAPartition(t *testing.T) {
	const members, partitions = 3, 6
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var (
			clients    [members]beating
			model      [members]modelMember
			inFlight   [members]*kmsg.ConsumerGroupHeartbeatResponse
			targets    [members][]int32
			groupEpoch int32
		)
		free := func(p int32) bool {
			return !slices.ContainsFunc(model[:], func(c modelMember) bool { return slices.Contains(c.assigned, p) || slices.Contains(c.revoking, p) })
		}
		for step := range 1000 {
			calm, i := step > 600, rng.IntN(members)
			if step == 0 || !calm && rng.IntN(25) == 0 {
				groupEpoch, targets = groupEpoch+1, [members][]int32{}
				for p := range int32(partitions) {
					to := rng.IntN(members)
					targets[to] = append(targets[to], p)
				}
			}
			switch m := &clients[i]; rng.IntN(4) {
			case 0:
				m.Revoked(m.ToRevoke()...)
			case 1:
				m.Added(m.ToAdd()...)
			default:
				lose := !calm && rng.IntN(5) == 0
				if inFlight[i] == nil {
					if m.Fill(&m.req); !lose {
						inFlight[i] = model[i].beat(&m.req, groupEpoch, targets[i], free)
					}
					break
				}
				// Kafka forgives the loss of one epoch, not of two in a row.
				if !lose || model[i].epoch != m.Epoch() && m.req.SubscribedTopicNames.Valid {
					if _, err := m.Handle(inFlight[i]); err != nil {
						t.Fatalf("seed %d, step %d: %v", seed, step, err)
					}
				}
				inFlight[i] = nil
			}
			var read []consumer.PartitionID
			for i := range clients {
				read = append(read, clients[i].Owned()...)
			}
			if slices.SortFunc(read, consumer.PartitionID.Compare); len(slices.Compact(slices.Clone(read))) != len(read) {
				t.Fatalf("seed %d, step %d: the members read %v", seed, step, read)
			}
		}
		for i := range clients {
			if got := clients[i].Owned(); !slices.Equal(got, idsOf(targets[i]...)) {
				t.Fatalf("seed %d: member %d ends with %v, want %v", seed, i, got, targets[i])
			}
		}
	}
}

func TestHeartbeatMemberRevokesWhileTheCallerRanges(t *testing.T) {
	m := owning(t, "")
	m.answer(2, []int32{0, 1, 2, 3, 4, 5})
	for _, p := range m.ToAdd() {
		m.Added(p)
		m.ToAdd()
	}
	var revoked []consumer.PartitionID
	for _, p := range m.Owned() {
		m.Revoked(p)
		revoked = append(revoked, p)
	}
	if !slices.Equal(revoked, idsOf(0, 1, 2, 3, 4, 5)) || len(m.Owned()) > 0 {
		t.Errorf("it revoked %v, and owns %v", revoked, m.Owned())
	}
}

func TestHeartbeatMemberSlicesBelongToTheCaller(t *testing.T) {
	m := owning(t, "")
	m.answer(2, []int32{0, 1, 2})
	toAdd, owned := m.ToAdd(), m.Owned()
	m.answer(2, []int32{0, 3})
	toRevoke := m.ToRevoke()
	m.answer(2, []int32{1, 4})
	clear(m.ToRevoke())
	clear(m.Owned())
	m.Revoked(m.ToRevoke()...)
	clear(m.ToAdd())
	m.wantWork(nil, idsOf(4), false, 0)
	m.wantSend("epoch=2 owned=[1 4]")
	if !slices.Equal(toAdd, idsOf(2)) || !slices.Equal(owned, idsOf(0, 1)) || !slices.Equal(toRevoke, idsOf(1)) {
		t.Errorf("the kept slices became: to add %v, owned %v, to revoke %v", toAdd, owned, toRevoke)
	}
}

func TestSteadyHeartbeatAllocatesNothing(t *testing.T) {
	m, resp := owning(t, "i"), heartbeatResponse(1, nil)
	allocs := testing.AllocsPerRun(10, func() {
		m.Fill(&m.req)
		_, _ = m.Handle(resp)
		m.Revoked(m.ToRevoke()...)
		m.Added(m.ToAdd()...)
		m.Delay()
	})
	if allocs != 0 || !slices.Equal(m.Owned(), idsOf(0, 1)) {
		t.Errorf("%v allocations, and it owns %v", allocs, m.Owned())
	}
}

// oneByOne has a member add n partitions and revoke them, each with a call of its own.
func oneByOne(n int) (most, left int) {
	indexes := make([]int32, n)
	for i := range indexes {
		indexes[i] = int32(i)
	}
	var m consumer.HeartbeatMember
	_, _ = m.Handle(heartbeatResponse(1, indexes))
	for _, p := range slices.Backward(m.ToAdd()) {
		m.Added(p)
		m.Delay()
	}
	most = len(m.Owned())
	_, _ = m.Handle(heartbeatResponse(2, []int32{}))
	for _, p := range m.ToRevoke() {
		m.Revoked(p)
		m.Delay()
	}
	return most, len(m.Owned())
}

// If a call cost as much as the partitions that the member has, this would take minutes.
func TestHeartbeatMemberTakesManyPartitionsOneByOne(t *testing.T) {
	if most, left := oneByOne(30_000); most != 30_000 || left != 0 {
		t.Errorf("it owned %d partitions, and then %d", most, left)
	}
}

func BenchmarkAddedAndRevoked(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				oneByOne(n)
			}
		})
	}
}
