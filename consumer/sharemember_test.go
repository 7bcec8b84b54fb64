package consumer_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func shareHeartbeatResponse(epoch int32, indexes ...int32) *kmsg.ShareGroupHeartbeatResponse {
	resp := &kmsg.ShareGroupHeartbeatResponse{MemberEpoch: epoch, HeartbeatIntervalMs: 5000}
	if resp.Assignment.Valid = indexes != nil; resp.Assignment.Valid {
		resp.Assignment.V.TopicPartitions = []kmsg.ShareGroupHeartbeatResponseTopicPartitions{{TopicID: beatingTopic, Partitions: indexes}}
	}
	return resp
}

func TestShareMember(t *testing.T) {
	m := consumer.ShareMember{GroupID: "g", MemberID: "m", RackID: "r", Topics: []string{"orders"}}
	req := kmsg.NewShareGroupHeartbeatRequest()
	refusal := func(code wire.ErrorCode) *kmsg.ShareGroupHeartbeatResponse {
		return &kmsg.ShareGroupHeartbeatResponse{ErrorCode: code}
	}
	for _, step := range []struct {
		name string
		fill func(*kmsg.ShareGroupHeartbeatRequest)
		sent string                            // the epoch, the rack and the topics
		resp *kmsg.ShareGroupHeartbeatResponse // nil if it is lost
		then string                            // the action, the epoch, the assignment and the delay
	}{
		{"join", m.Fill, "0 r [orders]", shareHeartbeatResponse(1, 2, 0), "none 1 [0 2] 5s"},
		{"nothing has changed", m.Fill, "1  []", shareHeartbeatResponse(1), "none 1 [0 2] 5s"},
		{"no response", m.Fill, "1  []", nil, "none 1 [0 2] 100ms"},
		{"every field again", m.Fill, "1 r [orders]", shareHeartbeatResponse(2, 1), "none 2 [1] 5s"},
		{"other topics", func(req *kmsg.ShareGroupHeartbeatRequest) { m.Topics = []string{"a"}; m.Fill(req) },
			"2  [a]", refusal(kmsg.CodeNotCoordinator), "find the coordinator 2 [1] 100ms"},
		{"fenced", m.Fill, "2 r [a]", refusal(kmsg.CodeFencedMemberEpoch), "drop the partitions and rejoin 0 [] 0s"},
		{"rejoin", m.Fill, "0 r [a]", shareHeartbeatResponse(3, 1), "none 3 [1] 5s"},
		{"leave", m.FillLeave, "-1  []", shareHeartbeatResponse(-1), "none 0 [] 0s"},
		{"leave again", m.FillLeave, "-1  []", refusal(kmsg.CodeUnknownMemberID), "none 0 [] 0s"},
	} {
		step.fill(req)
		sent := fmt.Sprintf("%d %s %v", req.MemberEpoch, req.RackID.V, req.SubscribedTopicNames.V)
		if sent != step.sent || req.GroupID != "g" || req.MemberID != "m" || req.SubscribedTopicNames.Valid != (len(req.SubscribedTopicNames.V) > 0) {
			t.Fatalf("%s: sent %+v, want %s", step.name, req, step.sent)
		}
		var action consumer.Action
		if step.resp != nil {
			var err error
			if action, err = m.Handle(step.resp); (err == nil) != (action == consumer.ActionNone) {
				t.Fatalf("%s: %v, with the error %v", step.name, action, err)
			}
		}
		var indexes []int32
		for _, p := range m.Assignment() {
			indexes = append(indexes, p.Index)
		}
		if then := fmt.Sprint(action, m.Epoch(), indexes, m.Delay()); then != step.then {
			t.Fatalf("%s: then %s, want %s", step.name, then, step.then)
		}
	}
}

func TestShareMemberAssignmentBelongsToTheCaller(t *testing.T) {
	var m consumer.ShareMember
	_, _ = m.Handle(shareHeartbeatResponse(1, 0, 1))
	kept := m.Assignment()
	_, _ = m.Handle(shareHeartbeatResponse(2, 2, 3))
	clear(m.Assignment())
	if !slices.Equal(kept, idsOf(0, 1)) || !slices.Equal(m.Assignment(), idsOf(2, 3)) {
		t.Errorf("the first assignment became %v, and the second %v", kept, m.Assignment())
	}
}

func TestSteadyShareHeartbeatAllocatesNothing(t *testing.T) {
	m, req := consumer.ShareMember{GroupID: "g", MemberID: "m", Topics: []string{"orders"}}, kmsg.NewShareGroupHeartbeatRequest()
	_, _ = m.Handle(shareHeartbeatResponse(1, 2, 0, 1))
	resp := shareHeartbeatResponse(1)
	allocs := testing.AllocsPerRun(10, func() {
		m.Fill(req)
		_, _ = m.Handle(resp)
	})
	if allocs != 0 || len(m.Assignment()) != 3 {
		t.Errorf("%v allocations, and the assignment is %v", allocs, m.Assignment())
	}
}
