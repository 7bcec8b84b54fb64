package kmsg_test

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const fetchV12 = "ffffffff 00000000 00000000 7fffffff 00 00000000 ffffffff 01 01 01 " // defaults, up to the tags

// No encoder writes these, but Kafka's decoder takes them.
func TestDecodeAcceptsWhatJavaDoes(t *testing.T) {
	clusterC := with(kmsg.NewFetchRequest(), func(m *kmsg.FetchRequest) { m.ClusterID = wire.Some("c") })
	for _, tt := range []struct {
		name    string
		version int16
		in      string
		want    wire.Message
	}{
		{"padded varints", 4, "8200 'g' 00000000 8180808000 8000 8000", &kmsg.HeartbeatRequest{GroupID: "g"}},
		{"bits past the 32nd", 4, "8280808070 'g' 00000000 01 00 00", &kmsg.HeartbeatRequest{GroupID: "g"}},
		{"a huge compact length is null", 4, "01 00000000 01 ffffffff0f 00", &kmsg.HeartbeatRequest{}},
		{"any negative length is null", 3, "0000 00000000 0000 fffe", &kmsg.HeartbeatRequest{}},
		{"text that is not UTF-8", 0, "0002 c328", &kmsg.SASLHandshakeRequest{Mechanism: "\xc3\x28"}},
		{"any byte but 0 is true", 4, "80000000 80", &kmsg.MetadataRequest{AllowAutoTopicCreation: true}},
		{"tags out of order, the last of a key kept", 4, "00000000 0000 05 0901aa 0101bb 0900 0100 010101", &kmsg.HeartbeatResponse{
			UnknownTags: []wire.Tag{{Key: 1, Data: []byte{1}}, {Key: 9, Data: []byte{}}}}},
		{"a known tag twice", 12, fetchV12 + "02 00 02 02 'x' 00 02 02 'c'", clusterC},
		{"a known tag with a wrong size", 12, fetchV12 + "01 00 7f 02 'c'", clusterC},
		{"any marker that is not negative", 0, "00000000 0000 00 00 00000000 00000000 00 01 00 00", with(kmsg.NewConsumerGroupHeartbeatResponse(),
			func(m *kmsg.ConsumerGroupHeartbeatResponse) { m.Assignment.Valid = true })},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := new(msgtest.Checker).Bytes(t, tt.want, tt.version, msgtest.Hex(tt.in))
			if got == nil {
				t.Fatal("refused")
			}
			if diff := msgtest.Diff(tt.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestDecodeRefusals(t *testing.T) {
	for _, tt := range []struct {
		m        wire.Message
		version  int16
		in       string
		sentinel error
		want     string
	}{
		{new(kmsg.HeartbeatRequest), 5, "", wire.ErrVersion, "HeartbeatRequest v5: unsupported version: the known versions are 0 to 4"},
		{new(kmsg.HeartbeatRequest), 4, "01 00000000 00", wire.ErrNull, "HeartbeatRequest v4: MemberID at byte 5: invalid null: this version does not allow null here"},
		{new(kmsg.HeartbeatRequest), 4, "818080808000", wire.ErrMalformed, "HeartbeatRequest v4: GroupID at byte 0: malformed: a varint of more than 5 bytes"},
		{new(kmsg.HeartbeatRequest), 4, "818002" + strings.Repeat("78", 32768) + "00000000 01 00 00", wire.ErrTooLarge, "HeartbeatRequest v4: GroupID at byte 0: too large: a string of 32768 bytes; the limit is 32767"},
		{new(kmsg.ListGroupsRequest), 3, "ffffffff0f", wire.ErrMalformed, "ListGroupsRequest v3: UnknownTags at byte 0: malformed: a count of 4294967295 tags"},
		{new(kmsg.ListGroupsRequest), 3, "01 00 ffffffff0f", wire.ErrMalformed, "ListGroupsRequest v3: UnknownTags at byte 0: malformed: tag 0 claims 4294967295 bytes"},
		{new(kmsg.MetadataRequest), 0, "ffffffff", wire.ErrNull, "MetadataRequest v0: Topics at byte 0: invalid null: this version does not allow null here"},
		{new(kmsg.DeleteGroupsRequest), 0, "00000002 0000 ffff", wire.ErrNull, "DeleteGroupsRequest v0: GroupsNames[1] at byte 6: invalid null: this version does not allow null here"},
		{new(kmsg.VoteResponse), 0, "00 00 01 01 00 01 01", wire.ErrMalformed, "VoteResponse v0: NodeEndpoints at byte 6: malformed: tag 0 is valid only in versions 1+"},
		{new(kmsg.FetchRequest), 12, fetchV12 + "01 01 01 00", wire.ErrMalformed, "FetchRequest v12: ReplicaState at byte 31: malformed: tag 1 is valid only in versions 15+"},
	} {
		if _, err := tt.m.Decode(nil, msgtest.Hex(tt.in), tt.version); !errors.Is(err, tt.sentinel) || err.Error() != tt.want {
			t.Errorf(" got %v\nwant %s", err, tt.want)
		}
	}
}

func TestBytesAreClippedViews(t *testing.T) {
	src := msgtest.Hex("01 00000000 01 00  02 01 02 aa 00  01 07 01 bb  ee")
	var m kmsg.SyncGroupRequest
	for range 2 { // the second turn skims
		if _, err := m.Decode(&wire.Decoder{UnsafeStrings: true}, src, 4); err != nil {
			t.Fatal(err)
		}
		for at, b := range map[int][]byte{10: m.Assignments[0].Assignment, 15: m.UnknownTags[0].Data} {
			if &b[0] != &src[at] || cap(b) != 1 {
				t.Errorf("the bytes at %d are no view, or have a capacity of %d", at, cap(b))
			}
		}
	}
}

func TestNullAsEmpty(t *testing.T) {
	for _, tt := range []struct {
		want    wire.Message
		version int16
		in      string
	}{
		{&kmsg.SyncGroupResponse{Assignment: []byte{}}, 0, "0000 ffffffff"},
		{&kmsg.SyncGroupResponse{Assignment: []byte{}}, 4, "00000000 0000 00 00"},
		{&kmsg.SyncGroupRequest{Assignments: []kmsg.SyncGroupRequestAssignment{{Assignment: []byte{}}}}, 0, "0000 00000000 0000 00000001 0000 ffffffff"},
		{&kmsg.SASLAuthenticateRequest{AuthBytes: []byte{}}, 0, "ffffffff"},
	} {
		got, src := msgtest.New(tt.want), msgtest.Hex(tt.in)
		if _, err := got.Decode(nil, src, tt.version); !errors.Is(err, wire.ErrNull) || !strings.Contains(err.Error(), "NullAsEmpty") {
			t.Errorf("%s by default: %v", tt.in, err)
		}
		if _, err := got.Decode(&wire.Decoder{NullAsEmpty: true}, src, tt.version); err != nil || msgtest.Diff(tt.want, got) != "" {
			t.Errorf("%s: %v\n%s", tt.in, err, msgtest.Diff(tt.want, got))
		}
	}

	// Real nulls stay, strings are still refused, and a later fault is still the one reported.
	d := &wire.Decoder{NullAsEmpty: true}
	var a kmsg.ConsumerProtocolAssignment
	if _, err := a.Decode(d, msgtest.Hex("00000000 ffffffff"), 0); err != nil || a.UserData != nil {
		t.Errorf("nullable bytes: %q, %v", a.UserData, err)
	}
	if _, err := new(kmsg.SASLHandshakeRequest).Decode(d, msgtest.Hex("ffff"), 0); !errors.Is(err, wire.ErrNull) {
		t.Errorf("a null string: %v", err)
	}
	if _, err := new(kmsg.SyncGroupResponse).Decode(d, msgtest.Hex("00000000 0000 00"), 4); !errors.Is(err, wire.ErrTruncated) {
		t.Errorf("cut after the null: %v", err)
	}
}

func TestAFailedDecodeLeavesWhatWasRead(t *testing.T) {
	m, sent := kmsg.NewMetadataResponse(), addTopics(kmsg.NewMetadataResponse(), false, 1, 1, 1)
	sent.ThrottleTimeMs = 7
	src := encoded(t, sent, 12)
	for _, tt := range []struct {
		name    string
		src     []byte
		version int16
		want    *kmsg.MetadataResponse
	}{
		{"no bytes", nil, 12, kmsg.NewMetadataResponse()},
		{"an unknown version", src, 99, kmsg.NewMetadataResponse()},
		{"one field", src[:4], 12, with(kmsg.NewMetadataResponse(), func(m *kmsg.MetadataResponse) { m.ThrottleTimeMs = 7 })},
		{"cut in the second topic's name", src[:bytes.Index(src, []byte("topic1"))+1], 12, with(kmsg.NewMetadataResponse(), func(m *kmsg.MetadataResponse) {
			addTopics(m, false, 1).ThrottleTimeMs = 7
			kmsg.Add(&m.Topics)
		})},
	} {
		decodeFrom(t, m, addTopics(kmsg.NewMetadataResponse(), true, 3, 3, 3, 3), nil, 12)
		if _, err := m.Decode(nil, tt.src, tt.version); err == nil || !wire.Equal(m, tt.want) {
			t.Errorf("%s: %v (-want +got):\n%s", tt.name, err, msgtest.Diff(tt.want, m))
		}
	}
}

func TestAMessageDecodedOnceIsDeepEqualToALiteral(t *testing.T) {
	want := &kmsg.LeaveGroupRequest{GroupID: "g", Members: []kmsg.LeaveGroupRequestMemberIdentity{{MemberID: "m"}}}
	for _, m := range []*kmsg.LeaveGroupRequest{{}, kmsg.NewLeaveGroupRequest()} {
		decodeFrom(t, m, want, new(wire.Decoder), 5)
		if !reflect.DeepEqual(m, want) {
			t.Errorf("got %#v", m)
		}
		decodeFrom(t, m, want, nil, 5)
		if !cmp.Equal(m, want) || !reflect.DeepEqual(wire.Clone(m), want) {
			t.Errorf("decoded again, it is %#v", m)
		}
	}
}
