package brokers

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// TestInternalTopics runs a group of each kind and a transaction, and then reads all three
// internal topics from their start. Every record must decode, and encode back to the same bytes.
func TestInternalTopics(t *testing.T) {
	k := shared(t)
	newProbe := func() *probe { return k.newProbe(t, k.offered(t)) }
	classic, consumer, share, streams, producer := newProbe(), newProbe(), newProbe(), newProbe(), newProbe()
	classic.member()
	newProbe().commitAndFetch(classic.newest(kmsg.KeyOffsetCommit))
	version := consumer.newest(kmsg.KeyConsumerGroupHeartbeat)
	member := consumer.joinKIP848(version)
	member.SubscribedTopicRegex = wire.Some(consumer.Topic)
	succeed(consumer.conn, version, member, heartbeatCode)
	share.shareConsumer()
	streams.streamsGroup()
	producer.commitTransaction()

	for topic, want := range map[string][]int16{
		// No broker of this release writes the types 0 and 4.
		kmsg.TopicConsumerOffsets:  {1, 2, 3, 5, 6, 7, 8, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 22, 23},
		kmsg.TopicTransactionState: {0},
		kmsg.TopicShareGroupState:  {0, 1},
	} {
		var r kmsg.CoordinatorRecord
		values := map[int16]int{}
		log := classic.tail(topic)
		grouptest.Eventually(t, fmt.Sprintf("%s has values of the types %v", topic, want), func() bool {
			log(func(raw *record.Record) {
				err := r.Decode(nil, topic, raw.Key, raw.Value)
				key, keyErr := r.AppendKey(nil)
				value, valueErr := r.AppendValue(nil)
				if err := errors.Join(err, keyErr, valueErr); err != nil || !bytes.Equal(key, raw.Key) || !bytes.Equal(value, raw.Value) {
					t.Fatalf("%s: %x = %x comes back as %x = %x, %v", topic, raw.Key, raw.Value, key, value, err)
				}
				if r.Value != nil {
					values[r.Type]++
				}
			})
			return slices.Equal(slices.Sorted(maps.Keys(values)), want)
		})
		t.Logf("%s: values by type: %v", topic, values)
	}
}

// tail returns a function that visits the records of a topic's partition 0, from where its last
// call ended to the end of the log.
func (p *probe) tail(topic string) func(visit func(*record.Record)) {
	const version = 12 // the last that takes a topic's name
	req := kmsg.NewFetchRequest()
	wanted := kmsg.Add(&req.Topics)
	wanted.Topic = topic
	position := kmsg.Add(&wanted.Partitions)
	position.PartitionMaxBytes = 1 << 20
	return func(visit func(*record.Record)) {
		for more := true; more; {
			resp := succeed(p.conn, version, req, func(r *kmsg.FetchResponse) wire.ErrorCode { return r.Responses[0].Partitions[0].ErrorCode })
			var s record.Scanner
			s.Reset(resp.Responses[0].Partitions[0].Records)
			for s.Next() {
				visit(s.Record())
			}
			grouptest.Check(p.t, s.Err())
			var next int64
			if next, more = s.NextOffset(); more {
				position.FetchOffset = next
			}
		}
	}
}
