package coordinator

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestMaxGroups(t *testing.T) {
	h := newHarness(t, Config{MaxGroups: 1})
	other := h.classic().joinRequest()
	other.GroupID = "other"
	send[*kmsg.JoinGroupResponse](h, 9, other).get()

	h.wantCode(h.classic().sendJoin().get().ErrorCode, kmsg.CodeCoordinatorNotAvailable)
	h.consumer("a", "orders").want("COORDINATOR_NOT_AVAILABLE")
	h.wantCode(h.commit("", -1, 0, 1), kmsg.CodeCoordinatorNotAvailable)
	h.wait(10 * time.Minute)
	h.wantCode(h.commit("", -1, 0, 1), kmsg.CodeNone)
}

func TestMaxGroupSize(t *testing.T) {
	cfg := noDelays()
	cfg.MaxGroupSize = 2
	h := newHarness(t, cfg)
	h.pair(h.classic(), h.classic())
	h.wantCode(h.classic().sendJoin().get().ErrorCode, kmsg.CodeGroupMaxSizeReached)

	h = newHarness(t, cfg)
	settle(h.consumer("a", "orders"), h.consumer("b", "orders"))
	h.consumer("c", "orders").want("GROUP_MAX_SIZE_REACHED")
}

func TestLargeAssignmentStartsTheRebalanceOver(t *testing.T) {
	h := newHarness(t, noDelays())
	a := h.classic()
	a.joined(a.join(), 1)
	req := &kmsg.SyncGroupRequest{GroupID: groupID, MemberID: a.id, GenerationID: 1}
	req.Assignments = []kmsg.SyncGroupRequestAssignment{{MemberID: a.id, Assignment: make([]byte, 1<<20+1)}}
	h.wantCode(send[*kmsg.SyncGroupResponse](h, 4, req).get().ErrorCode, kmsg.CodeUnknownServerError)
	a.heartbeat(kmsg.CodeRebalanceInProgress)
}

func TestAFullCoordinatorServesWhatItHas(t *testing.T) {
	cfg := noDelays()
	cfg.MaxBytes = 20_000
	h := newHarness(t, cfg)
	a := h.consumer("a", "orders")
	a.want("2: 1[0 1 2 3]")
	h.wantCode(h.commit("a", 2, 0, 1), kmsg.CodeNone)
	admitted := 0
	for admitted < 100 && h.consumer(fmt.Sprint("idle", admitted)).beat() != "COORDINATOR_NOT_AVAILABLE" {
		admitted++
	}
	if admitted < 10 || admitted > 40 {
		t.Fatalf("20 kB had room for %d members", admitted)
	}
	a.want("2: 1[0 1 2 3]")
	h.wantCode(h.commit("a", 2, 0, 2), kmsg.CodeNone)
	large := commitRequest("a", 2, 1, 1)
	large.Topics[0].Partitions[0].CommittedMetadata.V = strings.Repeat("x", 1000)
	h.wantCode(codeOf(h.sendCommit(9, large)), kmsg.CodeCoordinatorNotAvailable)
}

func TestWritesThatPileUpAreRefused(t *testing.T) {
	h := newStoringHarness(t, Config{MaxBytes: 20_000})
	var last *commitAnswer
	for range 100 {
		last = h.sendCommit(9, commitRequest("", -1, 0, 1))
	}
	h.wantCode(codeOf(last), kmsg.CodeCoordinatorNotAvailable)
}

func TestNewNamesABadSetting(t *testing.T) {
	for want, cfg := range map[string]Config{
		"MaxSessionTimeout":         {MinSessionTimeout: time.Hour},
		"InitialRebalanceDelay":     {InitialRebalanceDelay: -time.Second},
		"ConsumerSessionTimeout":    {ConsumerSessionTimeout: time.Second},
		"ConsumerHeartbeatInterval": {ConsumerHeartbeatInterval: 500},
		"OffsetRetention":           {OffsetRetention: None},
		"MaxBytes":                  {MaxBytes: -1},
	} {
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New(%+v) gives the error %v, want one that names %s", cfg, err, want)
		}
	}
}

func TestSetTopicRefusals(t *testing.T) {
	h := newHarness(t, Config{})
	for _, tt := range []struct {
		name       string
		id         wire.UUID
		partitions int
		want       string
	}{
		{"", wire.UUID{9}, 1, "1 to 249 bytes"},
		{strings.Repeat("x", 250), wire.UUID{9}, 1, "1 to 249 bytes"},
		{"new", wire.UUID{}, 1, "no id"},
		{"new", wire.UUID{9}, 0, "0 partitions"},
		{"new", wire.UUID{9}, 9_999_995, "more than 10000000"},
		{"new", ordersID, 1, `of topic "orders"`},
		{"orders", ordersID, 3, "shrink"},
	} {
		err := h.SetTopic(h.now, tt.name, tt.id, tt.partitions)
		if err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("SetTopic(%q, %v, %d) gives the error %v, want one with %q", tt.name, tt.id, tt.partitions, err, tt.want)
		}
	}
}
