package kmsg_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// addTopics adds a topic for each count of partitions, in which every value differs from all others.
func addTopics(m *kmsg.MetadataResponse, withTags bool, partitions ...int) *kmsg.MetadataResponse {
	for k, count := range partitions {
		t := kmsg.Add(&m.Topics)
		t.Name = wire.Some(fmt.Sprint("topic", k))
		if withTags {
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

func TestAddGivesDefaultsOverAnything(t *testing.T) {
	m := addTopics(kmsg.NewMetadataResponse(), true, 2, 2)
	m.Topics = m.Topics[:1]
	got, want := kmsg.NewMetadataResponse(), kmsg.NewMetadataResponse()
	got.Topics = append(got.Topics, *kmsg.Add(&m.Topics))
	want.Topics = []kmsg.MetadataResponseTopic{{Name: wire.Some(""), TopicAuthorizedOperations: -1 << 31}}
	if diff := msgtest.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNewAndResetGiveTheSameDefaults(t *testing.T) {
	for _, m := range msgtest.All() {
		if diff := msgtest.Diff(msgtest.New(m), m); diff != "" {
			t.Errorf("%s (-Reset +New):\n%s", m.Schema().Name, diff)
		}
	}
}

// Reset is also how a message in a variable gets its defaults. That must not make it a reused one.
func TestResetBeforeTheFirstDecodeCostsNothing(t *testing.T) {
	for name, build := range nestings {
		sent, version := build([]int{2, 3})
		src, d := encoded(t, sent, version), &wire.Decoder{UnsafeStrings: true}
		var counts [3]float64
		for resets := range counts {
			counts[resets] = testing.AllocsPerRun(5, func() {
				m := reflect.New(reflect.TypeOf(sent).Elem()).Interface().(wire.Message)
				for range resets {
					m.Reset()
				}
				_, _ = m.Decode(d, src, version)
			})
		}
		if counts[1] != counts[0] || counts[2] != counts[0] {
			t.Errorf("%s: %v allocations after 0, 1 and 2 calls of Reset", name, counts)
		}
	}
}
