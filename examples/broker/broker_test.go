package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// Real clients are run against the broker in interop/testbroker.

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type client struct {
	*testing.T
	conn   net.Conn
	frames *kcodec.Reader
	id     wire.UUID // of the topic "t"
}

// start returns the address of a new broker.
func start(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { l.Close() })
	go func() { _ = newBroker().accept(l) }()
	return l.Addr().String()
}

func dial(t *testing.T, addr string) *client {
	conn, err := net.Dial("tcp", addr)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(20*time.Second)))
	c := &client{T: t, conn: conn, frames: kcodec.NewReader(conn)}
	req := kmsg.NewMetadataRequest()
	kmsg.AddSome(&req.Topics).Name = wire.Some("t")
	c.id = call[*kmsg.MetadataResponse](c, req, 12).Topics[0].TopicID
	return c
}

func (c *client) send(req wire.Request, version int16) {
	c.Helper()
	frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version}, req)
	check(c.T, err)
	_, err = c.conn.Write(frame)
	check(c.T, err)
}

func receive[R wire.Response](c *client, key wire.APIKey, version int16) R {
	c.Helper()
	frame, err := c.frames.AppendNext(nil)
	check(c.T, err)
	resp := kmsg.NewResponse(key)
	_, err = kcodec.DecodeResponse(nil, frame, new(header.Response), resp, version)
	check(c.T, err)
	return resp.(R)
}

func call[R wire.Response](c *client, req wire.Request, version int16) R {
	c.Helper()
	c.send(req, version)
	return receive[R](c, req.APIKey(), version)
}

// versions returns those of an API from the given one on.
func versions(key wire.APIKey, from int16) (all []int16) {
	for api, _ := kmsg.LookupAPI(key); from <= api.MaxVersion; from++ {
		all = append(all, from)
	}
	return all
}

func (c *client) produceRequest(set []byte) *kmsg.ProduceRequest {
	req := &kmsg.ProduceRequest{Acks: kmsg.AcksAll}
	topic := kmsg.Add(&req.TopicData)
	topic.Name, topic.TopicID, kmsg.Add(&topic.PartitionData).Records = "t", c.id, set
	return req
}

func (c *client) produce(version int16, set []byte) kmsg.ProduceResponsePartitionProduceResponse {
	return call[*kmsg.ProduceResponse](c, c.produceRequest(set), version).Responses[0].PartitionResponses[0]
}

func (c *client) batch(value string) []byte {
	var b record.Builder
	b.Add(1000, nil, []byte(value))
	set, err := b.AppendTo(nil)
	check(c.T, err)
	return set
}

func (c *client) fetch(version int16, offset int64, maxBytes int32) (values []string, code wire.ErrorCode) {
	req := kmsg.NewFetchRequest()
	topic := kmsg.Add(&req.Topics)
	topic.Topic, topic.TopicID = "t", c.id
	at := kmsg.Add(&topic.Partitions)
	at.FetchOffset, at.PartitionMaxBytes = offset, maxBytes
	got := call[*kmsg.FetchResponse](c, req, version).Responses[0].Partitions[0]
	var s record.Scanner
	for s.Reset(got.Records); s.Next(); {
		values = append(values, fmt.Sprintf("%d=%s", s.Record().Offset, s.Record().Value))
	}
	check(c.T, s.Err())
	return values, got.ErrorCode
}

// The frames of one connection share a buffer, so a log that kept views would hold the last alone.
func TestTheLogOutlivesItsFrames(t *testing.T) {
	c := dial(t, start(t))
	var want []string
	for k, version := range versions(kmsg.KeyProduce, 3) {
		value := fmt.Sprintf("v%02d", version)
		if got := c.produce(version, c.batch(value)); got.ErrorCode != 0 || got.BaseOffset != int64(k) {
			t.Errorf("Produce v%d: %+v", version, got)
		}
		want = append(want, fmt.Sprintf("%d=%s", k, value))
	}
	for _, version := range versions(kmsg.KeyFetch, 4) {
		if got, code := c.fetch(version, 0, 1<<20); code != 0 || !slices.Equal(got, want) {
			t.Errorf("Fetch v%d: %v %q, want %q", version, code, got, want)
		}
	}
	if got, _ := c.fetch(12, 3, 1); !slices.Equal(got, want[3:4]) {
		t.Errorf("a fetch of 1 byte: %q, want its first batch", got)
	}
	if _, code := c.fetch(12, 99, 1); code != kmsg.CodeOffsetOutOfRange {
		t.Errorf("past the end: %v", code)
	}
	for _, version := range versions(kmsg.KeyListOffsets, 1) {
		for when, offset := range map[int64]int64{kmsg.TimestampEarliest: 0, kmsg.TimestampLatest: int64(len(want)), 1000: 0, 1001: -1} {
			req := kmsg.NewListOffsetsRequest()
			topic := kmsg.Add(&req.Topics)
			topic.Name, kmsg.Add(&topic.Partitions).Timestamp = "t", when
			if got := call[*kmsg.ListOffsetsResponse](c, req, version).Topics[0].Partitions[0]; got.ErrorCode != 0 || got.Offset != offset {
				t.Errorf("ListOffsets v%d at %d: %+v", version, when, got)
			}
		}
	}
}

func TestBadRecordsAreRefused(t *testing.T) {
	c := dial(t, start(t))
	two := append(c.batch("a"), c.batch("b")...)
	if got := c.produce(9, two); got.ErrorCode != kmsg.CodeInvalidRecord {
		t.Errorf("two batches: %+v", got)
	}
	silent := c.produceRequest(two)
	silent.Acks = kmsg.AcksNone
	c.send(silent, 9)
	if _, err := c.frames.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("with acks=0: %v, want the connection closed", err)
	}
}

func TestOtherAPIsAreRefused(t *testing.T) {
	c := dial(t, start(t))
	for _, api := range kmsg.APIs() {
		if _, served := oldest[api.Key]; served {
			continue
		}
		for _, version := range versions(api.Key, 0) {
			req := kmsg.NewRequest(api.Key)
			want := server.ErrorResponse(req, version, kmsg.CodeUnsupportedVersion)
			if server.Fit(want, version); !wire.Equal(call[wire.Response](c, req, version), want) {
				t.Errorf("%v v%d is not refused", api.Key, version)
			}
		}
	}
}

func TestOffsetsAtEveryVersion(t *testing.T) {
	c := dial(t, start(t))
	for _, commitVersion := range versions(kmsg.KeyOffsetCommit, 0) {
		commit := kmsg.NewOffsetCommitRequest()
		topic := kmsg.Add(&commit.Topics)
		commit.GroupID, topic.Name, topic.TopicID = "g", "t", c.id
		kmsg.Add(&topic.Partitions).CommittedOffset = int64(100 + commitVersion)
		check(t, call[*kmsg.OffsetCommitResponse](c, commit, commitVersion).Topics[0].Partitions[0].ErrorCode.Err())

		for _, version := range versions(kmsg.KeyOffsetFetch, 2) { // which can ask for all topics
			var got int64
			if version < 8 {
				got = call[*kmsg.OffsetFetchResponse](c, &kmsg.OffsetFetchRequest{GroupID: "g"}, version).Topics[0].Partitions[0].CommittedOffset
			} else {
				req := kmsg.NewOffsetFetchRequest()
				group := kmsg.Add(&req.Groups)
				group.GroupID, group.Topics.Valid = "g", false
				got = call[*kmsg.OffsetFetchResponse](c, req, version).Groups[0].Topics[0].Partitions[0].CommittedOffset
			}
			if got != int64(100+commitVersion) {
				t.Errorf("OffsetCommit v%d, OffsetFetch v%d: %d", commitVersion, version, got)
			}
		}
	}
}

func joinRequest(memberID, metadata string, timeoutMs int32) *kmsg.JoinGroupRequest {
	return &kmsg.JoinGroupRequest{
		GroupID: "g", MemberID: memberID, ProtocolType: "consumer", SessionTimeoutMs: timeoutMs, RebalanceTimeoutMs: timeoutMs,
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: []byte(metadata)}},
	}
}

func TestRebalanceAtEveryVersion(t *testing.T) {
	for _, version := range versions(kmsg.KeyJoinGroup, 0) {
		addr, syncVersion := start(t), min(version, 5)
		a, b := dial(t, addr), dial(t, addr)
		first := call[*kmsg.JoinGroupResponse](a, joinRequest("", "of a", 60_000), version)
		b.send(joinRequest("", "of b", 60_000), version)
		heartbeat := &kmsg.HeartbeatRequest{GroupID: "g", MemberID: first.MemberID, GenerationID: first.GenerationID}
		for call[*kmsg.HeartbeatResponse](a, heartbeat, min(version, 4)).ErrorCode != kmsg.CodeRebalanceInProgress {
			time.Sleep(time.Millisecond)
		}
		leader := call[*kmsg.JoinGroupResponse](a, joinRequest(first.MemberID, "of a", 60_000), version)
		follower := receive[*kmsg.JoinGroupResponse](b, kmsg.KeyJoinGroup, version)
		if len(leader.Members) != 2 || string(leader.Members[1].Metadata) != "of b" || len(follower.Members) != 0 || follower.GenerationID != 2 {
			t.Fatalf("v%d: the leader gets %+v, and the follower %+v", version, leader, follower)
		}

		b.send(&kmsg.SyncGroupRequest{GroupID: "g", MemberID: follower.MemberID, GenerationID: 2}, syncVersion)
		assignments := []kmsg.SyncGroupRequestAssignment{{MemberID: follower.MemberID, Assignment: []byte("for b")}}
		call[*kmsg.SyncGroupResponse](a, &kmsg.SyncGroupRequest{GroupID: "g", MemberID: leader.MemberID, GenerationID: 2, Assignments: assignments}, syncVersion)
		if got := receive[*kmsg.SyncGroupResponse](b, kmsg.KeySyncGroup, syncVersion); string(got.Assignment) != "for b" {
			t.Errorf("v%d: the follower is assigned %+v", version, got)
		}
		if code := call[*kmsg.HeartbeatResponse](a, heartbeat, 0).ErrorCode; code != kmsg.CodeIllegalGeneration {
			t.Errorf("a heartbeat of the first generation: %v", code)
		}
	}
}

func TestASilentMemberIsRemoved(t *testing.T) {
	c := dial(t, start(t))
	call[*kmsg.JoinGroupResponse](c, joinRequest("", "silent", 20), 9)
	if got := call[*kmsg.JoinGroupResponse](c, joinRequest("", "next", 60_000), 9); len(got.Members) != 1 || got.Leader != got.MemberID {
		t.Errorf("the next member gets %+v", got)
	}
}
