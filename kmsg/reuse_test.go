package kmsg_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// addTopics adds a topic for each count of partitions, in which every value differs from all others.
func addTopics(m *kmsg.MetadataResponse, withTags bool, partitions ...int) *kmsg.MetadataResponse {
	for k, count := range partitions {
		t := kmsg.Add(&m.Topics)
		if t.Name = wire.Some(fmt.Sprint("topic", k)); withTags {
			t.UnknownTags = append(t.UnknownTags, tags(uint32(k))...)
		}
		for j := range count {
			p := kmsg.Add(&t.Partitions)
			p.PartitionIndex, p.ReplicaNodes = int32(10*k+j), append(p.ReplicaNodes, int32(10*k+j))
		}
	}
	return m
}

func decodeFrom(t *testing.T, into, from wire.Message, d *wire.Decoder, version int16) {
	t.Helper()
	src, err := from.AppendTo(nil, version)
	if err == nil {
		_, err = into.Decode(d, src, version)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Dropping an element by hand leaves a twin of a live one in spare capacity.
func TestTwinsInSpareCapacityAreNotReused(t *testing.T) {
	type topics = []kmsg.MetadataResponseTopic
	drops := map[string]func(topics) topics{
		"append": func(s topics) topics { return append(s[:0], s[1:]...) },
		"twice":  func(s topics) topics { s = append(s[:0], s[1:]...); return append(s[:0], s[1:]...) },
		"swap":   func(s topics) topics { s[0] = s[2]; return s[:2] },
		"Delete": func(s topics) topics { return slices.Delete(s, 0, 1) },
		"inner": func(s topics) topics {
			s[0].Partitions = append(s[0].Partitions[:0], s[0].Partitions[1:]...)
			return s
		},
	}
	for name, drop := range drops {
		// With 0, the twin's slices are empty, and still share their capacity.
		for _, last := range []int{2, 0} {
			for _, withTags := range []bool{false, true} {
				want := addTopics(kmsg.NewMetadataResponse(), withTags, 2, 2, 2)
				for then, reuse := range map[string]func(*kmsg.MetadataResponse){
					"Decode":        func(m *kmsg.MetadataResponse) { decodeFrom(t, m, want, nil, 12) },
					"Reset, Decode": func(m *kmsg.MetadataResponse) { m.Reset(); decodeFrom(t, m, want, nil, 12) },
					"Reset, Add":    func(m *kmsg.MetadataResponse) { m.Reset(); addTopics(m, withTags, 2, 2, 2) },
				} {
					m := kmsg.NewMetadataResponse()
					decodeFrom(t, m, want, nil, 12)
					decodeFrom(t, m, addTopics(kmsg.NewMetadataResponse(), withTags && last > 0, 2, 2, last), nil, 12)
					m.Topics = drop(m.Topics)
					if reuse(m); msgtest.Diff(want, m) != "" {
						t.Errorf("%s, last %d, tags %t, then %s (-want +got):\n%s", name, last, withTags, then, msgtest.Diff(want, m))
					}
				}
			}
		}
	}
}

func TestAddGivesDefaultsOverAnything(t *testing.T) {
	m := addTopics(kmsg.NewMetadataResponse(), true, 2, 2)
	m.Topics = m.Topics[:1] // not retired, as Reset would
	got, want := kmsg.NewMetadataResponse(), kmsg.NewMetadataResponse()
	got.Topics = append(got.Topics, *kmsg.Add(&m.Topics))
	want.Topics = []kmsg.MetadataResponseTopic{{Name: wire.Some(""), TopicAuthorizedOperations: -1 << 31}}
	if diff := msgtest.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// A field's old string may be a view of the very buffer that now holds the new one.
func TestSafeStringsAfterUnsafeOnes(t *testing.T) {
	src := msgtest.Hex("02 'a' 02 02 'b' 00 00 00")
	var m kmsg.LeaveGroupRequest
	d := wire.Decoder{UnsafeStrings: true}
	for _, unsafe := range []bool{true, false, true, false} {
		d.UnsafeStrings, src[1], src[4] = unsafe, 'a', 'b'
		if _, err := m.Decode(&d, src, 4); err != nil {
			t.Fatal(err)
		}
		src[1], src[4] = 'x', 'y'
		if got, want := m.GroupID+m.Members[0].MemberID, map[bool]string{true: "xy", false: "ab"}[unsafe]; got != want {
			t.Errorf("UnsafeStrings %t: %q, want %q", unsafe, got, want)
		}
	}
}

// The table compares in overlapping words, so each byte of each length must count.
func TestStringsThatDifferInOneByte(t *testing.T) {
	var d wire.Decoder
	for n := 1; n <= 130; n++ {
		for at := range n {
			usual := slices.Repeat([]byte{'a'}, n)
			other := slices.Clone(usual)
			other[at] = 'b'
			for _, version := range []int16{3, 4} {
				for _, s := range []string{string(usual), string(usual), string(usual), string(other)} {
					var got kmsg.LeaveGroupRequest
					decodeFrom(t, &got, &kmsg.LeaveGroupRequest{GroupID: s, Members: []kmsg.LeaveGroupRequestMemberIdentity{{MemberID: string(usual)}, {}}}, &d, version)
					group := got.GroupID
					decodeFrom(t, &got, &kmsg.LeaveGroupRequest{Members: []kmsg.LeaveGroupRequestMemberIdentity{{MemberID: s}, {}}}, &d, version)
					if group != s || got.Members[0].MemberID != s {
						t.Fatalf("%q came back as %q and %q", s, group, got.Members[0].MemberID)
					}
				}
			}
		}
	}
}

func TestCopiesOfADecoderChangeNoString(t *testing.T) {
	group := func(d *wire.Decoder, name string) string {
		var m kmsg.HeartbeatRequest
		decodeFrom(t, &m, &kmsg.HeartbeatRequest{GroupID: name}, d, 4)
		return m.GroupID
	}
	for _, limit := range []int{0, 200} { // the second leaves no room for a table
		d := wire.Decoder{MaxMemory: limit}
		group(&d, "warm")
		copies := []wire.Decoder{d, d, d}
		var got, want []string
		for k := range 3 * 70_000 / max(limit, 1) { // until the table has been full
			want = append(want, fmt.Sprint("group", k/3*3+k%2))
			got = append(got, group(&copies[k%3], want[k]))
			if k%1000 == 0 {
				copies[0] = d
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("MaxMemory %d: strings have changed", limit)
		}
	}
}
