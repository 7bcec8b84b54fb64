package kcodec_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// frame puts the size before annotated bytes.
func frame(text string) []byte {
	payload := msgtest.Hex(text)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(payload))), payload...)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The golden bytes are worked out from the protocol's definition, not taken from the encoder.
// A compact length is the length plus one; 00 is null.
var golden = []struct {
	name    string
	m       wire.Message
	version int16
	bytes   string
}{
	{"RequestHeader v1", &header.Request{APIKey: 11, APIVersion: 5, CorrelationID: 7, ClientID: wire.Some("billing-1")}, 1, `
		000b              # API key 11, JoinGroup
		0005              # API version
		00000007          # correlation id
		0009 'billing-1'  # client id`},
	{"RequestHeader v2", &header.Request{APIKey: 11, APIVersion: 9, CorrelationID: 7, ClientID: wire.Some("billing-1")}, 2, `
		000b 0009 00000007
		0009 'billing-1'  # client id: its length stays an int16
		00                # no tags`},
	{"RequestHeader v2, null client id", &header.Request{APIKey: 18, APIVersion: 3, UnknownTags: []wire.Tag{{Key: 200, Data: []byte{9}}}}, 2, `
		0012 0003 00000000
		ffff              # null client id
		01 c801 01 09     # one tag: key 200, one byte`},

	{"JoinGroupRequest v0", &kmsg.JoinGroupRequest{
		GroupID: "g", SessionTimeoutMs: 45000, RebalanceTimeoutMs: -1, ProtocolType: "consumer",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: []byte{1, 2}}},
	}, 0, `
		0001 'g'          # group id
		0000afc8          # session timeout
		0000              # no member id yet
		0008 'consumer'   # protocol type
		00000001          # one protocol
		  0005 'range'    #   name
		  00000002 0102   #   metadata`},
	{"JoinGroupRequest v9", &kmsg.JoinGroupRequest{
		GroupID: "g", SessionTimeoutMs: 45000, RebalanceTimeoutMs: 300000, MemberID: "m", GroupInstanceID: wire.Some("i"),
		ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: []byte{1, 2}}},
	}, 9, `
		02 'g'            # group id
		0000afc8          # session timeout
		000493e0          # rebalance timeout
		02 'm'            # member id
		02 'i'            # instance id
		09 'consumer'     # protocol type
		02                # one protocol
		  06 'range'      #   name
		  03 0102         #   metadata
		  00              #   no tags
		00                # null reason
		00                # no tags`},
	{"JoinGroupResponse v9", &kmsg.JoinGroupResponse{
		GenerationID: 3, ProtocolType: wire.Some("consumer"), ProtocolName: wire.Some("range"), Leader: "m", MemberID: "m",
		Members: []kmsg.JoinGroupResponseMember{{MemberID: "m", Metadata: []byte{1}}},
	}, 9, `
		00000000          # throttle time
		0000              # no error
		00000003          # generation
		09 'consumer'     # protocol type
		06 'range'        # protocol name
		02 'm'            # leader
		00                # do not skip the assignment
		02 'm'            # member id
		02                # one member
		  02 'm'          #   member id
		  00              #   null instance id
		  02 01           #   metadata
		  00              #   no tags
		00                # no tags`},

	{"SyncGroupRequest v5", &kmsg.SyncGroupRequest{
		GroupID: "g", GenerationID: 3, MemberID: "m", ProtocolType: wire.Some("consumer"), ProtocolName: wire.Some("range"),
		Assignments: []kmsg.SyncGroupRequestAssignment{{MemberID: "m", Assignment: []byte{}}},
	}, 5, `
		02 'g'            # group id
		00000003          # generation
		02 'm'            # member id
		00                # null instance id
		09 'consumer'     # protocol type
		06 'range'        # protocol name
		02                # one assignment
		  02 'm'          #   member id
		  01              #   empty assignment
		  00              #   no tags
		00                # no tags`},
	{"SyncGroupResponse v0", &kmsg.SyncGroupResponse{ErrorCode: kmsg.CodeRebalanceInProgress, Assignment: []byte{}}, 0, `
		001b              # error 27
		00000000          # empty assignment`},

	{"OffsetCommitRequest v2", &kmsg.OffsetCommitRequest{
		GroupID: "g", GenerationIDOrMemberEpoch: 3, MemberID: "m", RetentionTimeMs: -1,
		Topics: []kmsg.OffsetCommitRequestTopic{{Name: "t", Partitions: []kmsg.OffsetCommitRequestPartition{
			{PartitionIndex: 3, CommittedOffset: 1042, CommittedLeaderEpoch: -1, CommitTimestamp: -1},
		}}},
	}, 2, `
		0001 'g'          # group id
		00000003          # generation
		0001 'm'          # member id
		ffffffffffffffff  # the broker's retention time
		00000001          # one topic
		  0001 't'        #   name
		  00000001        #   one partition
		    00000003      #     index
		    0000000000000412 #  offset
		    ffff          #     null metadata`},
	{"OffsetCommitRequest v10", &kmsg.OffsetCommitRequest{
		GroupID: "g", GenerationIDOrMemberEpoch: 3, MemberID: "m", RetentionTimeMs: -1,
		Topics: []kmsg.OffsetCommitRequestTopic{{TopicID: wire.UUID{0: 1, 15: 2}, Partitions: []kmsg.OffsetCommitRequestPartition{
			{PartitionIndex: 3, CommittedOffset: 1042, CommittedLeaderEpoch: 5, CommitTimestamp: -1, CommittedMetadata: wire.Some("")},
		}}},
	}, 10, `
		02 'g'            # group id
		00000003          # generation
		02 'm'            # member id
		00                # null instance id
		02                # one topic
		  01000000000000000000000000000002 # topic id, in the place of the name
		  02              #   one partition
		    00000003      #     index
		    0000000000000412 #  offset
		    00000005      #     leader epoch
		    01            #     empty metadata
		    00            #     no tags
		  00              #   no tags
		00                # no tags`},
	{"OffsetCommitResponse v8", &kmsg.OffsetCommitResponse{ThrottleTimeMs: 20, Topics: []kmsg.OffsetCommitResponseTopic{
		{Name: "t", Partitions: []kmsg.OffsetCommitResponsePartition{{PartitionIndex: 3, ErrorCode: kmsg.CodeIllegalGeneration}}},
	}}, 8, `
		00000014          # throttle time
		02                # one topic
		  02 't'          #   name
		  02              #   one partition
		    00000003 0016 #     index, error 22
		    00            #     no tags
		  00              #   no tags
		00                # no tags`},

	{"LeaveGroupRequest v0", &kmsg.LeaveGroupRequest{GroupID: "g", MemberID: "m"}, 0, `
		0001 'g'          # group id
		0001 'm'          # member id`},
	{"LeaveGroupRequest v5", &kmsg.LeaveGroupRequest{GroupID: "g", Members: []kmsg.LeaveGroupRequestMemberIdentity{{MemberID: "m", Reason: wire.Some("bye")}}}, 5, `
		02 'g'            # group id
		02                # one member
		  02 'm'          #   member id
		  00              #   null instance id
		  04 'bye'        #   reason
		  00              #   no tags
		00                # no tags`},
	{"LeaveGroupResponse v3", &kmsg.LeaveGroupResponse{Members: []kmsg.LeaveGroupResponseMemberResponse{{MemberID: "m", ErrorCode: kmsg.CodeUnknownMemberID}}}, 3, `
		00000000          # throttle time
		0000              # no error for the group
		00000001          # one member
		  0001 'm'        #   member id
		  ffff            #   null instance id
		  0019            #   error 25`},
}

func TestGoldenBytes(t *testing.T) {
	for _, tt := range golden {
		t.Run(tt.name, func(t *testing.T) {
			want := msgtest.Hex(tt.bytes)
			if got, err := tt.m.AppendTo(nil, tt.version); err != nil || !bytes.Equal(got, want) {
				t.Errorf("AppendTo = %x, %v\nwant %x", got, err, want)
			}
			got := msgtest.New(tt.m)
			rest, err := got.Decode(nil, append(want, 0xee), tt.version)
			check(t, err)
			if !bytes.Equal(rest, []byte{0xee}) {
				t.Errorf("rest = %x, want ee", rest)
			}
			if diff := msgtest.Diff(tt.m, got); diff != "" {
				t.Errorf("Decode (-want +got):\n%s", diff)
			}
		})
	}
}

// A coordinator is a broker for one group of one member. It answers what is written to it.
type coordinator struct {
	t *testing.T
	bytes.Buffer
	member    string
	committed map[int32]int64
}

func (c *coordinator) serve(request []byte) {
	var h header.Request
	body, err := kcodec.DecodeRequestHeader(nil, request, &h)
	check(c.t, err)
	req := kmsg.NewRequest(h.APIKey)
	_, err = req.Decode(nil, body, h.APIVersion)
	check(c.t, err)

	answer := req.NewResponse()
	switch req := req.(type) {
	case *kmsg.JoinGroupRequest:
		resp := answer.(*kmsg.JoinGroupResponse)
		c.member = h.ClientID.V + "-1"
		resp.GenerationID, resp.Leader, resp.MemberID, resp.ProtocolName = 1, c.member, c.member, wire.Some(req.Protocols[0].Name)
		m := kmsg.Add(&resp.Members)
		m.MemberID, m.Metadata = c.member, req.Protocols[0].Metadata
	case *kmsg.SyncGroupRequest:
		answer.(*kmsg.SyncGroupResponse).Assignment = req.Assignments[0].Assignment
	case *kmsg.OffsetCommitRequest:
		topic := kmsg.Add(&answer.(*kmsg.OffsetCommitResponse).Topics)
		topic.Name, topic.TopicID = req.Topics[0].Name, req.Topics[0].TopicID
		for _, p := range req.Topics[0].Partitions {
			c.committed[p.PartitionIndex], kmsg.Add(&topic.Partitions).PartitionIndex = p.CommittedOffset, p.PartitionIndex
		}
	case *kmsg.LeaveGroupRequest:
		if req.MemberID == c.member || len(req.Members) == 1 && req.Members[0].MemberID == c.member {
			c.member = ""
		}
	}
	response, err := kcodec.AppendResponse(nil, &header.Response{CorrelationID: h.CorrelationID}, answer, h.APIVersion)
	check(c.t, err)
	c.Write(response)
}

func TestJoinSyncCommitLeave(t *testing.T) {
	for newest := range int16(11) {
		broker := &coordinator{t: t, committed: map[int32]int64{}}
		reader, h := kcodec.NewReader(broker), header.Request{ClientID: wire.Some("billing")}
		var d wire.Decoder
		call := func(req wire.Request, resp wire.Response) {
			h.APIVersion = min(newest, req.Schema().MaxVersion)
			h.CorrelationID++
			request, err := kcodec.AppendRequest(nil, &h, req)
			check(t, err)
			broker.serve(request)
			response, err := reader.Next()
			check(t, err)
			var got header.Response
			if rest, err := kcodec.DecodeResponse(&d, response, &got, resp, h.APIVersion); err != nil || len(rest) != 0 || got.CorrelationID != h.CorrelationID {
				t.Fatalf("%v v%d: correlation id %d, rest %x, %v", req.APIKey(), h.APIVersion, got.CorrelationID, rest, err)
			}
		}
		prefixed := func(m wire.Message) []byte {
			b, err := kcodec.AppendPrefixed(nil, m, 1)
			check(t, err)
			return b
		}

		join, joined := kmsg.NewJoinGroupRequest(), kmsg.NewJoinGroupResponse()
		protocol := kmsg.Add(&join.Protocols)
		protocol.Name, protocol.Metadata = "range", prefixed(&kmsg.ConsumerProtocolSubscription{Topics: []string{"orders"}, GenerationID: -1})
		call(join, joined)

		subscription, assignment := kmsg.NewConsumerProtocolSubscription(), kmsg.NewConsumerProtocolAssignment()
		_, err := kcodec.DecodePrefixed(&d, joined.Members[0].Metadata, subscription)
		check(t, err)
		share := kmsg.Add(&assignment.AssignedPartitions)
		share.Topic, share.Partitions = subscription.Topics[0], []int32{0, 2}
		sync, synced := kmsg.NewSyncGroupRequest(), kmsg.NewSyncGroupResponse()
		kmsg.Add(&sync.Assignments).Assignment = prefixed(assignment)
		call(sync, synced)

		mine := kmsg.NewConsumerProtocolAssignment()
		_, err = kcodec.DecodePrefixed(&d, synced.Assignment, mine)
		check(t, err)
		commit := kmsg.NewOffsetCommitRequest()
		topic := kmsg.Add(&commit.Topics)
		topic.Name, topic.TopicID = mine.AssignedPartitions[0].Topic, wire.UUID{1}
		for _, partition := range mine.AssignedPartitions[0].Partitions {
			p := kmsg.Add(&topic.Partitions)
			p.PartitionIndex, p.CommittedOffset = partition, 100+int64(partition)
		}
		call(commit, kmsg.NewOffsetCommitResponse())

		leave := kmsg.NewLeaveGroupRequest()
		leave.SetMember(newest, kmsg.LeaveGroupRequestMemberIdentity{MemberID: joined.MemberID})
		call(leave, kmsg.NewLeaveGroupResponse())

		if diff := cmp.Diff(map[int32]int64{0: 100, 2: 102}, broker.committed); diff != "" || joined.MemberID != "billing-1" || topic.Name != "orders" || broker.member != "" {
			t.Errorf("up to v%d: member %q of %q, still in the group: %q; commits:\n%s", newest, joined.MemberID, topic.Name, broker.member, diff)
		}
		if _, err := reader.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("after the exchange: %v, want EOF", err)
		}
	}
}

// allocatesNothing warms f, then counts several runs as one: a mean would be rounded down.
func allocatesNothing(t *testing.T, name string, f func() error) {
	t.Helper()
	if testing.CoverMode() != "" {
		t.Skip("coverage stops some inlining, and values then escape")
	}
	check(t, f())
	batch := func() {
		for range 3 {
			check(t, f())
		}
	}
	// The runtime allocates now and then by itself, so only what happens twice counts.
	if n := testing.AllocsPerRun(1, batch); n != 0 && testing.AllocsPerRun(1, batch) != 0 {
		t.Errorf("%s: %v allocations", name, n)
	}
}

func TestMessagesAllocateNothing(t *testing.T) {
	msgtest.Each(t, msgtest.All(), func(t *testing.T, m wire.Message, version int16) {
		// Values of different shapes take turns, so that elements are retired and come back.
		var sources [][]byte
		for seed := range int64(4) {
			msgtest.Fill(m, version, seed)
			buf := make([]byte, 0, m.EncodedSize(version))
			allocatesNothing(t, "AppendTo", func() (err error) { buf, err = m.AppendTo(buf[:0], version); return err })
			sources = append(sources, buf)
		}
		for name, d := range map[string]*wire.Decoder{"Decode": {}, "Decode with UnsafeStrings": {UnsafeStrings: true}} {
			allocatesNothing(t, name, func() error {
				for _, src := range sources {
					if _, err := m.Decode(d, src, version); err != nil {
						return err
					}
				}
				m.Reset()
				return nil
			})
		}
	})
}

// endless repeats its bytes.
type endless struct {
	b  []byte
	at int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.b[e.at:])
	e.at = (e.at + n) % len(e.b)
	return n, nil
}

func TestFramesAllocateNothing(t *testing.T) {
	msgtest.Each(t, msgtest.All(), func(t *testing.T, m wire.Message, version int16) {
		msgtest.Fill(m, version, 1)
		d, buf, other := new(wire.Decoder), []byte(nil), msgtest.New(m)
		request, response := &header.Request{APIVersion: version, ClientID: wire.Some("billing-1")}, new(header.Response)
		switch m := m.(type) {
		case wire.Request:
			var raw []byte
			into := other.(wire.Request)
			allocatesNothing(t, "AppendRequest", func() (err error) { buf, err = kcodec.AppendRequest(buf[:0], request, m); return err })
			allocatesNothing(t, "DecodeRequest", func() error { _, err := kcodec.DecodeRequest(d, buf, request, into); return err })
			allocatesNothing(t, "a proxy's rewrite", func() error {
				body, err := kcodec.DecodeRequestHeader(d, buf, request)
				if err == nil {
					raw, err = kcodec.AppendRawRequest(raw[:0], request, body)
				}
				return err
			})
		case wire.Response:
			into := other.(wire.Response)
			allocatesNothing(t, "AppendResponse", func() (err error) { buf, err = kcodec.AppendResponse(buf[:0], response, m, version); return err })
			allocatesNothing(t, "DecodeResponse", func() error { _, err := kcodec.DecodeResponse(d, buf, response, into, version); return err })
			allocatesNothing(t, "CorrelationID", func() error { _, err := kcodec.CorrelationID(buf); return err })
			reader := kcodec.NewReader(&endless{b: slices.Repeat(buf, 3)})
			allocatesNothing(t, "Reader.Next", func() error { _, err := reader.Next(); return err })
		default:
			allocatesNothing(t, "AppendPrefixed", func() (err error) { buf, err = kcodec.AppendPrefixed(buf[:0], m, version); return err })
			allocatesNothing(t, "DecodePrefixed", func() error { _, err := kcodec.DecodePrefixed(d, buf, other); return err })
		}
	})
}

func TestBuildingAgainAllocatesNothing(t *testing.T) {
	commit, metadata := kmsg.NewOffsetCommitRequest(), kmsg.NewMetadataRequest()
	allocatesNothing(t, "Reset and Add", func() error {
		commit.Reset()
		metadata.Reset()
		for k := range 5 {
			topic := kmsg.Add(&commit.Topics)
			for range 10 * k {
				kmsg.Add(&topic.Partitions).CommittedOffset = 1
			}
			kmsg.AddSome(&metadata.Topics).Name = wire.Some("orders")
		}
		return nil
	})
}
