package brokers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
)

// testConsumerOffsets reads __consumer_offsets from its start. Every record must decode, and
// encode back to the same bytes; and what this test does must show up in it.
func testConsumerOffsets(t *testing.T, k *kafka) {
	offered := k.offered(t)
	missing := map[string]bool{"the commit": true, "the member": true}
	if _, ok := offered[kmsg.KeyConsumerGroupHeartbeat]; ok {
		missing["a KIP-848 group"] = true
		p := k.newProbe(t, offered)
		p.joinKIP848(p.newest(kmsg.KeyConsumerGroupHeartbeat))
	}
	deleted := k.newProbe(t, offered)
	if _, ok := offered[kmsg.KeyDeleteGroups]; ok {
		missing["the tombstone"] = true
		deleted.deleteGroups(0)
	}
	f := grouptest.NewFixture(t, k.brokers)
	f.Write(2, 3)
	m := f.NewMember("watched")
	m.Read(3)
	m.Stop()

	reader := f.NewMember("monitor", func(cfg *client.Config) {
		cfg.Group, cfg.Topics, cfg.ManualCommit = f.Group+"-monitor", []string{"__consumer_offsets"}, true
	})
	var r kmsg.CoordinatorRecord
	counts := map[int16]int{}
	ctx, stop := context.WithCancel(grouptest.Context(t))
	defer stop()
	err := reader.Run(ctx, func(_ context.Context, b *client.Batch) error {
		for _, raw := range b.Records {
			err := r.Decode(nil, kmsg.TopicConsumerOffsets, raw.Key, raw.Value)
			counts[r.Type]++
			key, keyErr := r.AppendKey(nil)
			value, valueErr := r.AppendValue(nil)
			if err := errors.Join(err, keyErr, valueErr); err != nil || !bytes.Equal(key, raw.Key) || !bytes.Equal(value, raw.Value) {
				return errors.Join(err, fmt.Errorf("%x = %x comes back as %x = %x", raw.Key, raw.Value, key, value))
			}

			switch key := r.Key.(type) {
			case *kmsg.ConsumerGroupMetadataKey:
				delete(missing, "a KIP-848 group")
			case *kmsg.OffsetCommitKey:
				if commit, ok := r.Value.(*kmsg.OffsetCommitValue); !ok && key.Group == deleted.Group {
					delete(missing, "the tombstone")
				} else if ok && key.Group == f.Group && key.Topic == f.Topic && key.Partition == 2 {
					equal(t, "the committed offset", commit.Offset, 3)
					delete(missing, "the commit")
				}
			case *kmsg.GroupMetadataKey:
				state, ok := r.Value.(*kmsg.GroupMetadataValue)
				if !ok || key.Group != f.Group || len(state.Members) == 0 {
					continue
				}
				member := state.Members[0]
				var assignment kmsg.ConsumerProtocolAssignment
				if _, err := kcodec.DecodePrefixed(nil, member.Assignment, &assignment); err != nil {
					return err
				}
				equal(t, "the member", [...]string{member.MemberID, member.ClientID, assignment.AssignedPartitions[0].Topic}, [...]string{m.MemberID(), "watched", f.Topic})
				delete(missing, "the member")
			}
		}
		if len(missing) == 0 {
			stop()
		}
		return nil
	})
	if err != nil || len(missing) > 0 {
		t.Fatalf("still without %q: %v", slices.Sorted(maps.Keys(missing)), err)
	}
	t.Logf("records by type: %v", counts)
}
