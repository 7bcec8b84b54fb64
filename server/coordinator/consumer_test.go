package coordinator

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A consumerClient is a member of a KIP-848 group that takes what it is assigned at once.
type consumerClient struct {
	h          *harness
	id         string
	instanceID wire.Null[string]
	assignor   wire.Null[string]
	topics     []string
	pattern    string
	epoch      int32
	owned      []kmsg.ConsumerGroupHeartbeatRequestTopicPartitions
}

func (h *harness) consumer(id string, topics ...string) *consumerClient {
	return &consumerClient{h: h, id: id, topics: topics, assignor: wire.Some("range")}
}

func (c *consumerClient) request() *kmsg.ConsumerGroupHeartbeatRequest {
	return &kmsg.ConsumerGroupHeartbeatRequest{
		GroupID: groupID, MemberID: c.id, MemberEpoch: c.epoch, InstanceID: c.instanceID, ServerAssignor: c.assignor,
		RebalanceTimeoutMs: int32(rebalanceTimeout.Milliseconds()), TopicPartitions: wire.Some(c.owned),
		SubscribedTopicNames: wire.Some(c.topics), SubscribedTopicRegex: wire.Some(c.pattern),
	}
}

func (h *harness) sendHeartbeat(req *kmsg.ConsumerGroupHeartbeatRequest) *kmsg.ConsumerGroupHeartbeatResponse {
	h.t.Helper()
	return send[*kmsg.ConsumerGroupHeartbeatResponse](h, 1, req).get()
}

func (c *consumerClient) accept(resp *kmsg.ConsumerGroupHeartbeatResponse) {
	c.epoch = resp.MemberEpoch
	if !resp.Assignment.Valid {
		return
	}
	c.owned = nil
	for _, t := range resp.Assignment.V.TopicPartitions {
		c.owned = append(c.owned, kmsg.ConsumerGroupHeartbeatRequestTopicPartitions(t))
	}
}

// beat returns the epoch and the assignment, with each topic as the first byte of its id:
// "3: 1[0 1] 2[0]". If the heartbeat is refused, it returns the error code.
func (c *consumerClient) beat() string {
	c.h.t.Helper()
	resp := c.h.sendHeartbeat(c.request())
	if resp.ErrorCode != kmsg.CodeNone {
		return resp.ErrorCode.String()
	}
	c.accept(resp)
	text := fmt.Sprintf("%d:", c.epoch)
	for _, t := range c.owned {
		text += fmt.Sprintf(" %d%v", t.TopicID[0], t.Partitions)
	}
	return text
}

func (c *consumerClient) want(want string) {
	c.h.t.Helper()
	equal(c.h.t, "the answer to "+c.id, c.beat(), want)
}

// settle sends enough heartbeats for any change to have run its course.
func settle(clients ...*consumerClient) {
	for range 4 {
		for _, c := range clients {
			c.beat()
		}
	}
}

func (c *consumerClient) partitions() []partition {
	var list []partition
	for _, t := range c.owned {
		for _, index := range t.Partitions {
			list = append(list, partition{t.TopicID, index})
		}
	}
	return list
}

func TestPartitionsMoveOnlyOnceRevoked(t *testing.T) {
	h := newHarness(t, noDelays())
	a, b := h.consumer("a", "orders"), h.consumer("b", "orders")
	a.want("2: 1[0 1 2 3]")
	h.wantState("consumer Stable")
	b.want("3:")
	a.want("2: 1[0 1]")
	b.want("3:")
	h.wantState("consumer Reconciling")
	a.want("3: 1[0 1]")
	b.want("3: 1[2 3]")

	brief := &kmsg.ConsumerGroupHeartbeatRequest{GroupID: groupID, MemberID: "a", MemberEpoch: 3, RebalanceTimeoutMs: -1}
	resp := h.sendHeartbeat(brief)
	equal(t, "an unchanged assignment is sent", resp.Assignment.Valid, false)
	equal(t, "the interval", resp.HeartbeatIntervalMs, 5000)

	a.epoch = kmsg.MemberEpochLeave
	a.beat()
	h.wantState("consumer Assigning")
	b.want("4: 1[0 1 2 3]")
}

func TestVersion0GetsAMemberID(t *testing.T) {
	h := newHarness(t, noDelays())
	a := h.consumer("", "orders")
	req := a.request()
	req.SubscribedTopicRegex.Valid = false
	resp := send[*kmsg.ConsumerGroupHeartbeatResponse](h, 0, req).get()
	if err := new(wire.UUID).UnmarshalText([]byte(resp.MemberID.V)); err != nil {
		t.Fatal(err)
	}
	a.id = resp.MemberID.V
	a.accept(resp)
	a.want("2: 1[0 1 2 3]")
}

func TestMovedMemberHasAWholeRebalanceTimeoutToRevoke(t *testing.T) {
	cfg := noDelays()
	cfg.ConsumerSessionTimeout = time.Hour
	h := newHarness(t, cfg)
	a, b := h.consumer("a", "orders"), h.consumer("b", "orders")
	a.beat()
	b.beat()
	a.want("2: 1[0 1]")
	h.wait(rebalanceTimeout / 2)
	h.Moved(h.now, nil)
	h.wait(rebalanceTimeout - 1)
	b.want("3:")
	h.wait(1)
	b.want("4: 1[0 1 2 3]")
}

func TestMemberEpochFencing(t *testing.T) {
	h := newHarness(t, noDelays())
	a := h.consumer("a", "orders")
	a.want("2: 1[0 1 2 3]")
	h.consumer("b", "payments").want("3: 2[0 1]")
	a.want("3: 1[0 1 2 3]")
	a.epoch = 2 // that answer was lost
	a.want("3: 1[0 1 2 3]")
	for _, epoch := range []int32{1, 4} {
		a.epoch = epoch
		a.want("FENCED_MEMBER_EPOCH")
	}
	a.epoch = 2
	a.owned[0].TopicID = paymentsID
	a.want("FENCED_MEMBER_EPOCH")
	a.id = "c"
	a.want("UNKNOWN_MEMBER_ID")
}

func TestSubscribingToNothingEndsThePreviousEpoch(t *testing.T) {
	h := newHarness(t, noDelays())
	a := h.consumer("a")
	a.want("2:")
	h.consumer("b", "orders").beat()
	a.want("3:")
	a.pattern = "not matched yet"
	a.want("3:")
	a.epoch = 2
	a.want("FENCED_MEMBER_EPOCH")
}

func TestConsumerTimeouts(t *testing.T) {
	h := newHarness(t, noDelays())
	a, b := h.consumer("a", "orders"), h.consumer("b", "orders")
	a.beat()
	b.beat()
	stubborn := a.request()
	for range rebalanceTimeout / time.Second {
		h.wantCode(h.sendHeartbeat(stubborn).ErrorCode, kmsg.CodeNone)
		b.want("3:")
		h.wait(time.Second)
	}
	a.want("UNKNOWN_MEMBER_ID")
	b.want("4: 1[0 1 2 3]")

	h.now = h.now.Add(time.Hour)
	h.Moved(h.now, nil)
	h.wait(45*time.Second - 1)
	h.wantState("consumer Stable")
	h.wait(1)
	h.wantState("consumer Empty")
}

func TestAssignmentInterval(t *testing.T) {
	h := newHarness(t, Config{})
	h.consumer("a", "orders").want("2: 1[0 1 2 3]")
	b := h.consumer("b", "payments")
	b.want("2:")
	h.wait(time.Second)
	b.want("3: 2[0 1]")
}

func TestStaticConsumer(t *testing.T) {
	h := newHarness(t, noDelays())
	a, next := h.consumer("a", "orders"), h.consumer("next", "orders")
	a.instanceID = wire.Some("pod")
	next.instanceID = a.instanceID
	a.want("2: 1[0 1 2 3]")
	next.want("UNRELEASED_INSTANCE_ID")
	a.epoch = kmsg.MemberEpochLeaveStatic
	a.beat()
	next.want("2: 1[0 1 2 3]")
	a.epoch = 2
	a.want("FENCED_INSTANCE_ID")
	h.wantCode(h.leave("", a.instanceID), kmsg.CodeNone)
	h.wantState("consumer Empty")
}

func TestTopicsThatChange(t *testing.T) {
	h := newHarness(t, noDelays())
	a := h.consumer("a", "payments", "refunds")
	a.want("2: 2[0 1]")
	h.setTopic("orders", ordersID, 5)
	a.want("2: 2[0 1]")
	h.setTopic("payments", paymentsID, 3)
	a.want("3: 2[0 1 2]")
	h.setTopic("refunds", wire.UUID{3}, 1)
	a.want("4: 2[0 1 2] 3[0]")
	h.setTopic("refunds", wire.UUID{4}, 1)
	a.want("4: 2[0 1 2]")
	a.want("5: 2[0 1 2] 4[0]")
	h.DeleteTopic(h.now, "payments")
	a.want("5: 4[0]")
	a.want("6: 4[0]")
}

func TestRegularExpressions(t *testing.T) {
	h := newHarness(t, noDelays())
	a := h.consumer("a")
	a.assignor = wire.Null[string]{}
	a.pattern = "pay|payments|order"
	a.want("1:")
	a.want("2: 2[0 1]")
	h.setTopic("pay", wire.UUID{3}, 1)
	a.want("2: 2[0 1]")
	a.want("3: 2[0 1] 3[0]")
	h.DeleteTopic(h.now, "payments")
	a.want("3: 3[0]")
	a.want("4: 3[0]")
	a.pattern = "a)(b"
	a.want("INVALID_REGULAR_EXPRESSION")
	a.pattern = "(?i)" + strings.Repeat(`[b-\x{1e942}]`, 400) // to parse it would hold all groups up for seconds
	a.want("INVALID_REGULAR_EXPRESSION")
	a.pattern = `\Qorders`
	a.want("4:")
	a.want("5: 1[0 1 2 3]")
}

func TestPartitionsOfAGivenUpPatternAreReassigned(t *testing.T) {
	h := newHarness(t, noDelays())
	a, b := h.consumer("a"), h.consumer("b")
	a.pattern = "ord.*"
	b.pattern = a.pattern
	settle(a, b)
	a.pattern = "nothing"
	settle(a, b)
	equal(t, "the partitions of b", len(b.partitions()), 4)
}

func TestUniformAssignorIsEvenAndSticky(t *testing.T) {
	h := newHarness(t, noDelays())
	h.setTopic("orders", ordersID, 22)
	var clients []*consumerClient
	owners := map[partition]string{}
	for n := 1; n <= 8; n++ {
		c := h.consumer(fmt.Sprint("m", 9-n), "orders", "payments")
		c.assignor = wire.Null[string]{}
		clients = append(clients, c)
		settle(clients...)
		total := 0
		for _, other := range clients {
			got := other.partitions()
			total += len(got)
			if len(got) < 24/n || len(got) > (24+n-1)/n {
				t.Fatalf("one of %d members has %d of 24 partitions", n, len(got))
			}
			for _, p := range got {
				if other != c && owners[p] != other.id {
					t.Fatalf("%v moved from %s to %s when %s joined", p, owners[p], other.id, c.id)
				}
				owners[p] = other.id
			}
		}
		equal(t, "the partitions assigned", total, 24)
	}
}

func TestHeartbeatRefusals(t *testing.T) {
	type request = kmsg.ConsumerGroupHeartbeatRequest
	for _, tt := range []struct {
		name   string
		change func(*request)
		want   wire.ErrorCode
	}{
		{"blank group id", func(r *request) { r.GroupID = " " }, kmsg.CodeInvalidRequest},
		{"no member id", func(r *request) { r.MemberID = "" }, kmsg.CodeInvalidRequest},
		{"empty instance id", func(r *request) { r.InstanceID.Valid = true }, kmsg.CodeInvalidRequest},
		{"no rebalance timeout", func(r *request) { r.RebalanceTimeoutMs = -1 }, kmsg.CodeInvalidRequest},
		{"null partitions", func(r *request) { r.TopicPartitions.Valid = false }, kmsg.CodeInvalidRequest},
		{"static leave of a dynamic member", func(r *request) { r.MemberEpoch = -2 }, kmsg.CodeInvalidRequest},
		{"unknown assignor", func(r *request) { r.ServerAssignor.V = "sticky" }, kmsg.CodeUnsupportedAssignor},
		{"no such group", func(r *request) { r.MemberEpoch = 1 }, kmsg.CodeGroupIDNotFound},
		{"bad expression", func(r *request) { r.SubscribedTopicRegex.V = "[" }, kmsg.CodeInvalidRegularExpression},
		{"huge expression", func(r *request) { r.SubscribedTopicRegex.V = strings.Repeat("a{1000}", 1000) }, kmsg.CodeInvalidRegularExpression},
		{"large subscription", func(r *request) {
			for i := range 40 {
				r.SubscribedTopicNames.V = append(r.SubscribedTopicNames.V, strings.Repeat("x", 30_000+i))
			}
		}, kmsg.CodeUnknownServerError},
	} {
		t.Run(tt.name, func(t *testing.T) {
			h := newHarness(t, noDelays())
			req := h.consumer("a", "orders").request()
			tt.change(req)
			resp := h.sendHeartbeat(req)
			h.wantCode(resp.ErrorCode, tt.want)
			equal(t, "there is a message", resp.ErrorMessage.V != "", true)
			equal(t, "the groups", h.listed(), nil)
		})
	}
}

func TestOnlyAnEmptyGroupChangesItsProtocol(t *testing.T) {
	h := newHarness(t, noDelays())
	old, modern := h.classic(), h.consumer("a", "orders")
	old.joined(old.join(), 1)
	old.sync().get()
	h.wantCode(h.commit(old.id, 1, 0, 7), kmsg.CodeNone)
	modern.want("GROUP_ID_NOT_FOUND")
	h.leave(old.id, old.instanceID)
	modern.want("2: 1[0 1 2 3]")
	old.heartbeat(kmsg.CodeUnknownMemberID)
	h.wantCode(h.classic().sendJoin().get().ErrorCode, kmsg.CodeInconsistentGroupProtocol)
	h.leave(modern.id, modern.instanceID)
	again := h.classic()
	again.joined(again.join(), 1)
	equal(t, "the offset", h.committed(0), 7)
}
