package kmsg_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestElementsTakenFromSpareCapacityByHand(t *testing.T) {
	for _, withTags := range []bool{false, true} {
		topics := func(partitions ...int) *kmsg.MetadataResponse {
			return addTopics(kmsg.NewMetadataResponse(), withTags, partitions...)
		}
		for then, reuse := range map[string]func(*kmsg.MetadataResponse){
			"Decode":     func(m *kmsg.MetadataResponse) { decodeFrom(t, m, topics(1, 1, 1), nil, 12) },
			"Reset, Add": func(m *kmsg.MetadataResponse) { m.Reset(); addTopics(m, withTags, 1, 1, 1) },
		} {
			for _, decodeBetween := range []bool{true, false} {
				m := topics(2, 2, 2)
				m.Reset()
				if m.Topics = slices.Grow(m.Topics[:0], 3)[:3]; decodeBetween {
					decodeFrom(t, m, addTopics(kmsg.NewMetadataResponse(), false, 2, 2, 0), nil, 12)
				}
				m.Topics = append(m.Topics[:0], m.Topics[1:]...)
				if reuse(m); msgtest.Diff(topics(1, 1, 1), m) != "" {
					t.Errorf("tags %t, a decode between %t, then %s (-want +got):\n%s", withTags, decodeBetween, then, msgtest.Diff(topics(1, 1, 1), m))
				}
			}
		}
	}

	m := addTopics(kmsg.NewMetadataResponse(), false, 2, 2)
	m.Reset()
	m.Topics = append(m.Topics[:0], m.Topics[1:2]...)
	kmsg.Add(&kmsg.Add(&m.Topics).Partitions).PartitionIndex = 1
	if kmsg.Add(&m.Topics[0].Partitions).PartitionIndex = 2; m.Topics[1].Partitions[0].PartitionIndex != 1 {
		t.Error("Add reused the partitions of a live topic")
	}
}

// meddle does to some arrays of structs below v what users do to slices: it drops an element and
// leaves its twin behind, cuts the slice short, or lengthens it over elements that were retired.
func meddle(r *rand.Rand, v reflect.Value, retired bool) {
	switch {
	case v.Kind() == reflect.Struct:
		for k := range v.NumField() {
			meddle(r, v.Field(k), retired)
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct && v.Type() != reflect.TypeFor[[]wire.Tag]():
		if retired && r.IntN(2) == 0 {
			// Past the retired elements lie the twins of earlier turns, which a user must not take.
			for v.Len() < v.Cap() && !v.Slice(0, v.Len()+1).Index(v.Len()).FieldByName("UnknownTags").IsNil() &&
				v.Slice(0, v.Len()+1).Index(v.Len()).FieldByName("UnknownTags").Cap() == 0 {
				v.SetLen(v.Len() + 1)
			}
		}
		for k := range v.Len() {
			meddle(r, v.Index(k), retired)
		}
		switch n := v.Len(); {
		case n > 1 && r.IntN(3) == 0:
			reflect.Copy(v, v.Slice(1, n))
			v.SetLen(n - 1)
		case n > 1 && r.IntN(3) == 0:
			v.Index(0).Set(v.Index(n - 1))
			v.SetLen(n - 1)
		case n > 0 && r.IntN(6) == 0:
			v.SetLen(n - 1)
		}
	}
}

func TestDecodeAfterAnyMeddling(t *testing.T) {
	// Leaves and others, skimmed or not, in both engines.
	for _, m := range []wire.Message{
		new(kmsg.MetadataResponse), new(kmsg.OffsetCommitRequest), new(kmsg.FetchResponse), new(kmsg.JoinGroupResponse),
		new(kmsg.DescribeGroupsResponse), new(kmsg.ConsumerGroupDescribeResponse),
	} {
		r, want, version := rand.New(rand.NewPCG(1, 2)), msgtest.New(m), m.Schema().MaxVersion
		for turn := range 500 {
			for msgtest.Fill(want, version, r.Int64N(1e6)); want.EncodedSize(version) > 8000; {
				msgtest.Fill(want, version, r.Int64N(1e6))
			}
			if decodeFrom(t, m, want, nil, version); !wire.Equal(want, m) {
				t.Fatalf("turn %d (-want +got):\n%s", turn, msgtest.Diff(want, m))
			}
			if meddle(r, reflect.ValueOf(m).Elem(), false); r.IntN(3) == 0 {
				m.Reset()
				meddle(r, reflect.ValueOf(m).Elem(), true)
			}
		}
	}
}
