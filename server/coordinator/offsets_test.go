package coordinator

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const week = 7 * 24 * time.Hour

// commitRequest commits an offset of orders.
func commitRequest(memberID string, epoch, partition int32, offset int64) *kmsg.OffsetCommitRequest {
	req := kmsg.NewOffsetCommitRequest()
	req.GroupID = groupID
	req.MemberID = memberID
	req.GenerationIDOrMemberEpoch = epoch
	t := kmsg.Add(&req.Topics)
	t.Name = "orders"
	t.TopicID = ordersID
	p := kmsg.Add(&t.Partitions)
	p.PartitionIndex = partition
	p.CommittedOffset = offset
	return req
}

type commitAnswer = answer[*kmsg.OffsetCommitResponse]

func (h *harness) sendCommit(version int16, req *kmsg.OffsetCommitRequest) *commitAnswer {
	h.t.Helper()
	return send[*kmsg.OffsetCommitResponse](h, version, req)
}

func codeOf(a *commitAnswer) wire.ErrorCode {
	a.t.Helper()
	return a.get().Topics[0].Partitions[0].ErrorCode
}

func (h *harness) commit(memberID string, epoch, partition int32, offset int64) wire.ErrorCode {
	h.t.Helper()
	return codeOf(h.sendCommit(9, commitRequest(memberID, epoch, partition, offset)))
}

// fetchRequest asks for partitions of orders, or for all offsets.
func fetchRequest(version int16, partitions ...int32) *kmsg.OffsetFetchRequest {
	req := kmsg.NewOffsetFetchRequest()
	req.SetGroup(version, groupID)
	if len(partitions) == 0 {
		req.SetAllTopics()
	} else {
		req.AddTopic("orders", ordersID, partitions...)
	}
	return req
}

func (h *harness) sendFetch(partition int32) *answer[*kmsg.OffsetFetchResponse] {
	h.t.Helper()
	return send[*kmsg.OffsetFetchResponse](h, 9, fetchRequest(9, partition))
}

func offsetOf(a *answer[*kmsg.OffsetFetchResponse]) int64 {
	a.t.Helper()
	return a.get().Groups[0].Topics[0].Partitions[0].CommittedOffset
}

func (h *harness) committed(partition int32) int64 {
	h.t.Helper()
	return offsetOf(h.sendFetch(partition))
}

func TestOffsetsAtEveryVersion(t *testing.T) {
	for commitVersion := range kmsg.NewOffsetCommitRequest().Schema().MaxVersion + 1 {
		h := newHarness(t, Config{})
		commit := commitRequest("", -1, 2, 42)
		commit.Topics[0].Partitions[0].CommittedMetadata.V = "note"
		h.wantCode(codeOf(h.sendCommit(commitVersion, commit)), kmsg.CodeNone)

		for version := range kmsg.NewOffsetFetchRequest().Schema().MaxVersion + 1 {
			fetch := func(partitions ...int32) string {
				req := fetchRequest(version, partitions...)
				offsets, err := send[*kmsg.OffsetFetchResponse](h, version, req).get().AppendOffsets(nil, version, req)
				if err != nil {
					t.Fatal(err)
				}
				var text []string
				for _, o := range offsets {
					text = append(text, fmt.Sprint(o.Topic, "-", o.PartitionIndex, "@", o.CommittedOffset, o.Metadata.V))
				}
				return strings.Join(text, " ")
			}
			what := fmt.Sprintf("committed at v%d and fetched at v%d", commitVersion, version)
			equal(t, what, fetch(1, 2), "orders-1@-1 orders-2@42note")
			if version >= 2 {
				equal(t, "all that was "+what, fetch(), "orders-2@42note")
			}
		}
	}
}

func TestEachPartitionHasItsOwnError(t *testing.T) {
	h := newHarness(t, Config{})
	req := commitRequest("", -1, 0, 1)
	add := func(index int32, metadata string) {
		p := kmsg.Add(&req.Topics[0].Partitions)
		p.PartitionIndex = index
		p.CommittedMetadata.V = metadata
	}
	add(1, strings.Repeat("é", 4096))
	add(2, strings.Repeat("x", 4097))
	add(4, "")
	add(-1, "")
	var codes []wire.ErrorCode
	for _, p := range h.sendCommit(9, req).get().Topics[0].Partitions {
		codes = append(codes, p.ErrorCode)
	}
	unknown := kmsg.CodeUnknownTopicOrPartition
	equal(t, "the codes", codes, []wire.ErrorCode{0, 0, kmsg.CodeOffsetMetadataTooLarge, unknown, unknown})
	equal(t, "the offsets", []int64{h.committed(0), h.committed(2)}, []int64{1, -1})

	h.DeleteTopic(h.now, "orders")
	h.wantCode(codeOf(h.sendCommit(9, req)), unknown)
	h.wantCode(codeOf(h.sendCommit(10, req)), kmsg.CodeUnknownTopicID)
}

func TestClassicCommitFencing(t *testing.T) {
	h := newHarness(t, noDelays())
	h.wantCode(h.commit("a", 1, 0, 1), kmsg.CodeGroupIDNotFound)
	h.wantCode(codeOf(h.sendCommit(8, commitRequest("a", 1, 0, 1))), kmsg.CodeIllegalGeneration)
	a, b := h.classic(), h.classic()
	h.pair(a, b)
	h.wantCode(h.commit("", -1, 0, 1), kmsg.CodeUnknownMemberID)
	h.wantCode(h.commit(a.id, 1, 0, 1), kmsg.CodeIllegalGeneration)
	equal(t, "the offset", h.committed(0), -1)

	waiting := a.join()
	h.wait(sessionTimeout - 1)
	h.wantCode(h.commit(b.id, 2, 0, 5), kmsg.CodeNone) // which is a sign of life
	h.wait(sessionTimeout - 1)
	b.joined(b.join(), 3)
	a.joined(waiting, 3)
	h.wantCode(h.commit(b.id, 3, 0, 6), kmsg.CodeRebalanceInProgress)
	equal(t, "the offset", h.committed(0), 5)
}

func TestConsumerCommitFencing(t *testing.T) {
	h := newHarness(t, noDelays())
	a, b := h.consumer("a", "orders"), h.consumer("b", "orders")
	a.want("2: 1[0 1 2 3]")
	settle(b, a)
	h.wantCode(h.commit("", -1, 0, 1), kmsg.CodeUnknownMemberID)
	h.wantCode(h.commit("a", 4, 0, 1), kmsg.CodeStaleMemberEpoch)
	h.wantCode(codeOf(h.sendCommit(8, commitRequest("a", 3, 0, 1))), kmsg.CodeUnsupportedVersion)
	h.wantCode(h.commit("a", 2, 0, 1), kmsg.CodeNone)             // it has held this one all along
	h.wantCode(h.commit("a", 2, 3, 1), kmsg.CodeStaleMemberEpoch) // it has given this one up
	h.wantCode(h.commit("b", 2, 3, 1), kmsg.CodeStaleMemberEpoch) // it got this one later

	req := fetchRequest(9, 0)
	for epoch, want := range map[int32]wire.ErrorCode{2: kmsg.CodeStaleMemberEpoch, 3: kmsg.CodeNone} {
		req.SetMember("a", epoch)
		h.wantCode(send[*kmsg.OffsetFetchResponse](h, 9, req).get().Groups[0].ErrorCode, want)
	}
}

func TestCommitsWaitForTheStore(t *testing.T) {
	h := newStoringHarness(t, Config{})
	first := h.sendCommit(9, commitRequest("tool", -1, 0, 1))
	between := h.sendFetch(0)
	second := h.sendCommit(9, commitRequest("tool", -1, 0, 2))
	third := h.sendCommit(9, commitRequest("tool", -1, 0, 3))
	w := h.writes[0]
	equal(t, "the writer", []string{w.GroupID, w.MemberID, w.ClientID}, []string{groupID, "tool", "app"})
	equal(t, "the offsets", w.Put, []Offset{{Topic: "orders", TopicID: ordersID, Offset: 1, LeaderEpoch: -1, CommitTime: dawn}})

	h.Stored(h.now, h.writes[1], nil)
	second.mustWait()
	between.mustWait()
	_, found := h.Committed(groupID, "orders", 0)
	equal(t, "an offset is there", found, false)

	h.Stored(h.now, h.writes[0], nil)
	h.Stored(h.now, h.writes[0], nil)
	h.Stored(h.now, h.writes[2], errors.New("the disk is full"))
	equal(t, "the codes", []wire.ErrorCode{codeOf(first), codeOf(second), codeOf(third)}, []wire.ErrorCode{0, 0, kmsg.CodeCoordinatorNotAvailable})
	equal(t, "the offsets fetched", []int64{offsetOf(between), h.committed(0)}, []int64{1, 2})
}

func TestMovedWhileStoring(t *testing.T) {
	h := newStoringHarness(t, Config{})
	commit := h.sendCommit(9, commitRequest("", -1, 0, 1))
	fetch := h.sendFetch(0)
	old := send[*kmsg.OffsetFetchResponse](h, 1, fetchRequest(1, 0))
	h.Moved(h.now, nil)
	h.wantCode(codeOf(commit), kmsg.CodeNotCoordinator)
	h.wantCode(fetch.get().Groups[0].ErrorCode, kmsg.CodeNotCoordinator)
	h.wantCode(old.get().Topics[0].Partitions[0].ErrorCode, kmsg.CodeNotCoordinator)
	fetch = h.sendFetch(0)
	h.Stored(h.now, h.writes[0], nil)
	equal(t, "the offset", offsetOf(fetch), 1)
}

func TestDeletedGroupGoesOnceThatIsStored(t *testing.T) {
	h := newStoringHarness(t, Config{})
	h.sendCommit(9, commitRequest("", -1, 0, 1))
	deleted := send[*kmsg.DeleteGroupsResponse](h, 2, &kmsg.DeleteGroupsRequest{GroupsNames: []string{groupID}})
	fetch := h.sendFetch(0)
	h.Stored(h.now, h.writes[0], nil)
	deleted.mustWait()
	h.Stored(h.now, h.writes[1], nil)
	h.wantCode(deleted.get().Results[0].ErrorCode, kmsg.CodeNone)
	equal(t, "the offset", offsetOf(fetch), -1)
	equal(t, "the groups", h.listed(), nil)
}

func TestOffsetsOfAnOpaqueGroupDoNotExpire(t *testing.T) {
	for _, protocolType := range []string{"connect", "consumer"} {
		h := newHarness(t, Config{InitialRebalanceDelay: None, OffsetRetention: time.Second})
		a := h.classic()
		req := a.joinRequest()
		req.ProtocolType = protocolType
		req.Protocols[0].Metadata = []byte("not a subscription")
		a.joined(send[*kmsg.JoinGroupResponse](h, 3, req), 1)
		a.sync().get()
		h.wantCode(h.commit(a.id, 1, 0, 5), kmsg.CodeNone)
		a.keepAlive(5*time.Second, kmsg.CodeNone)
		equal(t, "the offset in a group of the type "+protocolType, h.committed(0), 5)
	}
}

func TestStoreMayReportAtOnce(t *testing.T) {
	var h *harness
	h = newHarness(t, Config{Store: func(w *Write) { h.Stored(h.now, w, nil) }})
	h.wantCode(h.commit("", -1, 0, 9), kmsg.CodeNone)
	equal(t, "the offset", h.committed(0), 9)
}

func TestOffsetsOfARecreatedTopicAreNotServed(t *testing.T) {
	h := newStoringHarness(t, Config{})
	h.Load(h.now, groupID,
		Offset{Topic: "orders", Partition: 0, Offset: 5},
		Offset{Topic: "orders", TopicID: wire.UUID{9}, Partition: 1, Offset: 6},
		Offset{Topic: "orders", TopicID: ordersID, Partition: 2, Offset: 7})
	equal(t, "the offsets", []int64{h.committed(0), h.committed(1), h.committed(2)}, []int64{5, -1, 7})

	h.sendCommit(9, commitRequest("", -1, 3, 8))
	h.setTopic("orders", wire.UUID{3}, 4)
	equal(t, "the offsets to delete", len(h.writes[1].Delete), 4)
	h.Stored(h.now, h.writes[0], nil)
	h.Stored(h.now, h.writes[1], errors.New("the disk is full"))
	equal(t, "the offsets", []int64{h.committed(0), h.committed(2), h.committed(3)}, []int64{-1, -1, -1})
}

func TestOffsetsExpireOnceUnused(t *testing.T) {
	cfg := noDelays()
	cfg.OffsetRetention = time.Minute
	h := newHarness(t, cfg)
	a := h.classic()
	a.joined(a.join(), 1)
	a.sync().get()
	h.wantCode(h.commit(a.id, 1, 0, 5), kmsg.CodeNone)
	unsubscribed := commitRequest(a.id, 1, 0, 6)
	unsubscribed.Topics[0].Name = "payments"
	h.wantCode(codeOf(h.sendCommit(9, unsubscribed)), kmsg.CodeNone)

	a.keepAlive(150*time.Second, kmsg.CodeNone)
	_, found := h.Committed(groupID, "payments", 0)
	equal(t, "the offset of a topic that nobody reads is there", found, false)
	h.leave(a.id, a.instanceID)
	h.wait(time.Minute - 1)
	equal(t, "the offset", h.committed(0), 5)
	h.wait(time.Minute)
	equal(t, "the offset", h.committed(0), -1)
	equal(t, "the groups", h.listed(), nil)
}

func TestLoadedOffsetsWaitForTheirMembers(t *testing.T) {
	h := newHarness(t, Config{})
	h.Load(h.now, groupID, Offset{Topic: "orders", Offset: 5, CommitTime: dawn.Add(-9 * week)})
	h.wait(week - 1)
	equal(t, "the offset", h.committed(0), 5)
	h.wait(1)
	equal(t, "the offset", h.committed(0), -1)
}

func TestCommitWithItsOwnRetention(t *testing.T) {
	h := newHarness(t, Config{})
	req := commitRequest("", -1, 0, 5)
	req.RetentionTimeMs = (2 * week).Milliseconds()
	h.wantCode(codeOf(h.sendCommit(3, req)), kmsg.CodeNone)
	h.wait(2*week - 1)
	equal(t, "the offset", h.committed(0), 5)
	h.wait(1)
	equal(t, "the offset", h.committed(0), -1)
}

func TestDeletingOffsetsAndGroups(t *testing.T) {
	h, a, b := newPair(t)
	h.commit(a.id, 2, 0, 5)
	h.commit(a.id, 2, 1, 6)
	deleteOffset := func() wire.ErrorCode {
		req := &kmsg.OffsetDeleteRequest{GroupID: groupID}
		t := kmsg.Add(&req.Topics)
		t.Name = "orders"
		kmsg.Add(&t.Partitions)
		return send[*kmsg.OffsetDeleteResponse](h, 0, req).get().Topics[0].Partitions[0].ErrorCode
	}
	deleteGroup := func() wire.ErrorCode {
		req := &kmsg.DeleteGroupsRequest{GroupsNames: []string{groupID}}
		return send[*kmsg.DeleteGroupsResponse](h, 2, req).get().Results[0].ErrorCode
	}
	h.wantCode(deleteOffset(), kmsg.CodeGroupSubscribedToTopic)
	h.wantCode(deleteGroup(), kmsg.CodeNonEmptyGroup)
	h.leave(a.id, a.instanceID)
	h.leave(b.id, b.instanceID)
	h.wantCode(deleteOffset(), kmsg.CodeNone)
	equal(t, "the offsets", []int64{h.committed(0), h.committed(1)}, []int64{-1, 6})
	h.wantCode(deleteGroup(), kmsg.CodeNone)
	equal(t, "the offset", h.committed(1), -1)
	h.wantCode(deleteGroup(), kmsg.CodeGroupIDNotFound)
}
