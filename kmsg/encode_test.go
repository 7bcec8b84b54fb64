package kmsg_test

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// with returns m after a change.
func with[M wire.Message](m M, change func(M)) M {
	change(m)
	return m
}

// commitWith has two topics of two partitions, and changes the last of each.
func commitWith(change func(*kmsg.OffsetCommitRequestTopic, *kmsg.OffsetCommitRequestPartition)) wire.Message {
	m := kmsg.NewOffsetCommitRequest()
	for range 2 {
		t := kmsg.Add(&m.Topics)
		t.Name, t.TopicID = "t", wire.UUID{1}
		kmsg.Add(&t.Partitions)
		kmsg.Add(&t.Partitions)
	}
	change(&m.Topics[1], &m.Topics[1].Partitions[1])
	return m
}

func tags(keys ...uint32) (all []wire.Tag) {
	for _, key := range keys {
		all = append(all, wire.Tag{Key: key, Data: []byte{byte(key)}})
	}
	return all
}

func descending(n uint32) (keys []uint32) {
	for ; n > 0; n-- {
		keys = append(keys, n)
	}
	return keys
}

func TestEncodeRefusals(t *testing.T) {
	type (
		topic     = kmsg.OffsetCommitRequestTopic
		partition = kmsg.OffsetCommitRequestPartition
	)
	long := strings.Repeat("x", 32768)
	for _, tt := range []struct {
		name        string
		m           wire.Message
		version     int16
		sentinel    error
		field, text string
	}{
		{"too new", kmsg.NewHeartbeatRequest(), 5, wire.ErrVersion, "", "0 to 4"},
		{"negative", kmsg.NewHeartbeatRequest(), -1, wire.ErrVersion, "", "0 to 4"},
		{"long string", &kmsg.HeartbeatRequest{MemberID: long}, 0, wire.ErrTooLarge, "MemberID", "32768 bytes"},
		{"long compact string", &kmsg.DeleteGroupsRequest{GroupsNames: []string{"a", long}}, 2, wire.ErrTooLarge, "GroupsNames[1]", "32767"},
		{"long nested string", commitWith(func(_ *topic, p *partition) { p.CommittedMetadata.V = long }), 8, wire.ErrTooLarge, "Topics[1].Partitions[1].CommittedMetadata", ""},
		{"long tagged string", with(kmsg.NewFetchRequest(), func(m *kmsg.FetchRequest) { m.ClusterID = wire.Some(long) }), 12, wire.ErrTooLarge, "ClusterID", ""},
		{"null string too early", &kmsg.JoinGroupResponse{}, 6, wire.ErrNull, "ProtocolName", "wire.Some"},
		{"null array too early", &kmsg.MetadataRequest{AllowAutoTopicCreation: true}, 0, wire.ErrNull, "Topics", ""},
		{"string without Valid", commitWith(func(_ *topic, p *partition) { p.CommittedMetadata = wire.Null[string]{V: "x"} }), 2, wire.ErrNull, "Topics[1].Partitions[1].CommittedMetadata", "not Valid"},
		{"compact string without Valid", &kmsg.LeaveGroupRequest{Members: []kmsg.LeaveGroupRequestMemberIdentity{{Reason: wire.Null[string]{V: "x"}}}}, 5, wire.ErrNull, "Members[0].Reason", "to the zero wire.Null to send null"},
		{"array without Valid", with(new(kmsg.MetadataRequest), func(m *kmsg.MetadataRequest) { kmsg.Add(&m.Topics.V) }), 9, wire.ErrNull, "Topics", "not Valid"},
		{"struct without Valid", with(kmsg.NewConsumerGroupHeartbeatResponse(), func(m *kmsg.ConsumerGroupHeartbeatResponse) { kmsg.Add(&m.Assignment.V.TopicPartitions) }), 0, wire.ErrNull, "Assignment", "not Valid"},
		{"static member too early", &kmsg.HeartbeatRequest{GroupInstanceID: wire.Some("")}, 2, wire.ErrVersion, "GroupInstanceID", "only in versions 3+"},
		{"member id too late", &kmsg.LeaveGroupRequest{MemberID: "m"}, 3, wire.ErrVersion, "MemberID", "0-2"},
		{"a literal's zero", commitWith(func(_ *topic, p *partition) { *p = partition{} }), 9, wire.ErrVersion, "Topics[1].Partitions[1].CommitTimestamp", "its default, -1, which New and Add set"},
		{"a zero that was set", with(kmsg.NewListOffsetsResponse(), func(m *kmsg.ListOffsetsResponse) { kmsg.Add(&kmsg.Add(&m.Topics).Partitions).LeaderEpoch = 0 }), 3, wire.ErrVersion, "Topics[0].Partitions[0].LeaderEpoch",
			"is set, but exists only in versions 4+; in the others it must keep its default, -1, which New and Add set (server.Fit removes what a version lacks)"},
		{"an error code too late", &kmsg.OffsetFetchResponse{ErrorCode: kmsg.CodeNotCoordinator}, 8, wire.ErrVersion, "ErrorCode", "no field of this version has its error code"},
		{"an error code too early", &kmsg.FetchResponse{ErrorCode: kmsg.CodeFetchSessionIDNotFound}, 6, wire.ErrVersion, "ErrorCode", "no field of this version has its error code"},
		{"another error code", &kmsg.OffsetFetchResponse{ErrorCode: kmsg.CodeNotCoordinator, Groups: []kmsg.OffsetFetchResponseGroup{{ErrorCode: 1}}}, 8, wire.ErrVersion, "ErrorCode", ""},
		{"a nested error code", with(kmsg.NewUpdateFeaturesResponse(), func(m *kmsg.UpdateFeaturesResponse) { kmsg.Add(&m.Results).ErrorCode = 1 }), 2, wire.ErrVersion, "Results", "error code"},
		{"name without id", commitWith(func(t *topic, _ *partition) { t.TopicID = wire.UUID{} }), 10, wire.ErrVersion, "Topics[1].Name", "TopicID, which takes its place, is not set"},
		{"id without name", commitWith(func(t *topic, _ *partition) { t.Name = "" }), 9, wire.ErrVersion, "Topics[1].TopicID", "Name"},
		{"forgotten name without id", with(kmsg.NewFetchRequest(), func(m *kmsg.FetchRequest) { kmsg.Add(&m.ForgottenTopicsData).Topic = "t" }), 13, wire.ErrVersion, "ForgottenTopicsData[0].Topic", ""},
		{"tags too early", commitWith(func(_ *topic, p *partition) { p.UnknownTags = tags(1) }), 7, wire.ErrVersion, "Topics[1].Partitions[1].UnknownTags", "no tagged fields"},
		{"repeated tag", commitWith(func(t *topic, _ *partition) { t.UnknownTags = tags(4, 2, 4) }), 8, wire.ErrMalformed, "Topics[1].UnknownTags", "tag 4 is repeated"},
		{"repeated among many", &kmsg.HeartbeatResponse{UnknownTags: tags(append(descending(100), 50)...)}, 4, wire.ErrMalformed, "UnknownTags", "tag 50 is repeated"},
		{"known tag", with(kmsg.NewFetchRequest(), func(m *kmsg.FetchRequest) { m.UnknownTags = tags(0) }), 12, wire.ErrMalformed, "UnknownTags", "tag 0 belongs"},
		{"tag known in a later version", with(kmsg.NewFetchRequest(), func(m *kmsg.FetchRequest) { m.UnknownTags = tags(1) }), 12, wire.ErrMalformed, "UnknownTags", "tag 1 belongs"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for _, room := range []int{0, 20, 1 << 16} {
				dst := append(make([]byte, 0, 4+room), "kept"...)
				out, err := tt.m.AppendTo(dst, tt.version)
				var located *wire.Error
				if !errors.Is(err, tt.sentinel) || !errors.As(err, &located) || located.Field != tt.field || !strings.Contains(err.Error(), tt.text) {
					t.Fatalf("room %d: %v\nwant %v at %q, with %q", room, err, tt.sentinel, tt.field, tt.text)
				}
				if string(out) != "kept" || cap(out) != cap(dst) {
					t.Errorf("room %d: dst came back as %q", room, out)
				}
			}
		})
	}
}

func TestEncodeAccepts(t *testing.T) {
	for _, tt := range []struct {
		name    string
		m       wire.Message
		version int16
		want    string
	}{
		{"an ignorable field is dropped", &kmsg.HeartbeatResponse{ThrottleTimeMs: 5}, 0, "0000"},
		{"an error code that the version has elsewhere", &kmsg.OffsetFetchResponse{ErrorCode: 16, Groups: []kmsg.OffsetFetchResponseGroup{{ErrorCode: 16}}}, 8, "00000000 02 01 01 0010 00 00"},
		{"nil bytes are empty", &kmsg.SyncGroupResponse{}, 0, "0000 00000000"},
		{"the longest string", &kmsg.SASLHandshakeRequest{Mechanism: strings.Repeat("x", 32767)}, 0, "7fff" + strings.Repeat("78", 32767)},
		{"unknown tags are sorted", &kmsg.HeartbeatResponse{UnknownTags: tags(9, 1<<32-1, 0)}, 4, "00000000 0000  03 000100 090109 ffffffff0f01ff"},
		{"known tags come first", with(kmsg.NewAPIVersionsResponse(), func(m *kmsg.APIVersionsResponse) { m.UnknownTags, m.ZkMigrationReady = tags(9, 8), true }), 3, "0000 01 00000000  03 030101 080108 090109"},
	} {
		if got, err := tt.m.AppendTo(nil, tt.version); err != nil || !bytes.Equal(got, msgtest.Hex(tt.want)) || len(got) != tt.m.EncodedSize(tt.version) {
			t.Errorf("%s: %.100x, %v; EncodedSize %d", tt.name, got, err, tt.m.EncodedSize(tt.version))
		}
	}
}

func TestEncodeDoesNotChangeTheMessage(t *testing.T) {
	for _, n := range []uint32{3, 100} {
		m := &kmsg.HeartbeatResponse{UnknownTags: tags(descending(n)...)}
		want := append(msgtest.Hex("00000000 0000"), byte(n))
		for key := range byte(n) {
			want = append(want, key+1, 1, key+1)
		}
		var group sync.WaitGroup
		for range 4 {
			group.Add(1)
			go func() {
				defer group.Done()
				if got, err := m.AppendTo(nil, 4); err != nil || !bytes.Equal(got, want) {
					t.Errorf("%d tags: %x, %v", n, got, err)
				}
			}()
		}
		group.Wait()
		if m.UnknownTags[0].Key != n {
			t.Errorf("%d tags were sorted in place", n)
		}
	}
}

// A message that views dst gives the right bytes or an error, wherever in dst the views lie.
func TestEncodeOverItsOwnViews(t *testing.T) {
	d, right, refused := &wire.Decoder{UnsafeStrings: true}, 0, 0
	msgtest.Each(t, msgtest.All(), func(t *testing.T, m wire.Message, version int16) {
		msgtest.Fill(m, version, int64(version))
		want := encoded(t, m, version)
		for _, shift := range []int{0, 1, 20, -1, -20} { // of the old bytes from the new ones
			for _, room := range []int{len(want), len(want) * 3 / 4} {
				buf := make([]byte, len(want)+40)
				copy(buf[20+shift:], want)
				if _, err := m.Decode(d, buf[20+shift:], version); err != nil {
					t.Fatal(err)
				}
				switch got, err := m.AppendTo(buf[20:20:20+room], version); {
				case err == nil && bytes.Equal(got, want):
					right++
				case errors.Is(err, wire.ErrMalformed) && (shift < 0 || room < len(want)):
					refused++
				default:
					t.Fatalf("shifted by %d, with room for %d: %x, %v\nwant %x", shift, room, got, err, want)
				}
			}
		}
	})
	if right == 0 || refused == 0 {
		t.Errorf("%d right and %d refused", right, refused)
	}
}
