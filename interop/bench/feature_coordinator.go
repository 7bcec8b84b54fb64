package main

import (
	"errors"
	"fmt"

	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The keys and values of the coordinators' topics, through kmsg.CoordinatorRecord. The peer is told
// each record's type, which kcodec reads from the key.

func init() {
	for _, src := range []coordinatorSource{
		{
			"offset", kmsg.TopicConsumerOffsets, 1, 0, "record", (*world).offsetRecord,
			func() (key, value franzRecordPart) { return new(franz.OffsetCommitKey), new(franz.OffsetCommitValue) },
		},
		{
			"group", kmsg.TopicConsumerOffsets, 3, 300, "members", (*world).groupRecord,
			func() (key, value franzRecordPart) { return new(franz.GroupMetadataKey), new(franz.GroupMetadataValue) },
		},
		{
			"txn", kmsg.TopicTransactionState, 4, 1000, "partitions", (*world).transactionRecord,
			func() (key, value franzRecordPart) { return new(franz.TxnMetadataKey), new(franz.TxnMetadataValue) },
		},
	} {
		register(
			feature{"coordinator/" + src.name + "/encode", "kmsg", src.small, src.large, src.unit, src.encode},
			feature{"coordinator/" + src.name + "/decode", "kmsg", src.small, src.large, src.unit, src.decode},
		)
	}
}

// A coordinatorSource makes records of one type.
type coordinatorSource struct {
	name, topic  string
	small, large int
	unit         string
	build        func(w *world, size int) *kmsg.CoordinatorRecord
	newFranz     func() (key, value franzRecordPart)
}

type franzRecordPart interface {
	ReadFrom([]byte) error
	AppendTo([]byte) []byte
}

type keyValue struct{ key, value []byte }

func encodeRecord(r *kmsg.CoordinatorRecord) keyValue {
	key, keyErr := r.AppendKey(nil)
	value, valueErr := r.AppendValue(nil)
	must(errors.Join(keyErr, valueErr))
	return keyValue{key, value}
}

func (src coordinatorSource) encode(w *world, size int) (job, error) {
	var records []*kmsg.CoordinatorRecord
	var pairs [][2]franzRecordPart
	for range variants(size) {
		r := src.build(w, size)
		encoded := encodeRecord(r)
		key, value := src.newFranz()
		if err := errors.Join(key.ReadFrom(encoded.key), value.ReadFrom(encoded.value)); err != nil {
			return job{}, err
		}
		records, pairs = append(records, r), append(pairs, [2]franzRecordPart{key, value})
	}
	var buf []byte
	ours := func(out *transcript) {
		for _, r := range records {
			var err error
			buf, err = r.AppendKey(buf[:0])
			must(err)
			buf, err = r.AppendValue(buf)
			must(err)
			out.add(buf)
		}
	}
	peer := func(out *transcript) {
		for _, pair := range pairs {
			buf = pair[1].AppendTo(pair[0].AppendTo(buf[:0]))
			out.add(buf)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(records)}, nil
}

func (src coordinatorSource) decode(w *world, size int) (job, error) {
	inputs := make([]keyValue, variants(size))
	for k := range inputs {
		inputs[k] = encodeRecord(src.build(w, size))
	}
	d, r := new(wire.Decoder), new(kmsg.CoordinatorRecord)
	ours := func(out *transcript) {
		for _, in := range inputs {
			must(r.Decode(d, src.topic, in.key, in.value))
			if out != nil {
				again := encodeRecord(r)
				out.add(again.key)
				out.add(again.value)
			}
		}
	}
	key, value := src.newFranz()
	peer := func(out *transcript) {
		for _, in := range inputs {
			must(key.ReadFrom(in.key))
			must(value.ReadFrom(in.value))
			out.addFranz(key)
			out.addFranz(value)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(inputs)}, nil
}

const someTimestamp = 1_700_000_000_000

func (w *world) offsetRecord(int) *kmsg.CoordinatorRecord {
	key, value := kmsg.NewOffsetCommitKey(), kmsg.NewOffsetCommitValue()
	key.Group, key.Topic, key.Partition = one(w, w.members).group, one(w, w.topics).name, w.int32(0, 63)
	value.Offset, value.LeaderEpoch, value.CommitTimestamp = w.offset(), w.int32(0, 50), someTimestamp+w.offset()
	return &kmsg.CoordinatorRecord{Type: 1, Key: key, Value: value, ValueVersion: 3}
}

func (w *world) groupRecord(size int) *kmsg.CoordinatorRecord {
	key, value := kmsg.NewGroupMetadataKey(), kmsg.NewGroupMetadataValue()
	members := some(w, w.members, size, size)
	key.Group = members[0].group
	value.ProtocolType, value.Generation, value.CurrentStateTimestamp = "consumer", w.int32(1, 1000), someTimestamp
	value.Protocol, value.Leader = wire.Some(assignor), wire.Some(members[0].id)
	for _, member := range members {
		m := kmsg.Add(&value.Members)
		m.MemberID, m.ClientID = member.id, member.id[:len(member.id)-37]
		m.ClientHost = fmt.Sprintf("/10.0.%d.%d", w.IntN(4), w.IntN(250))
		m.RebalanceTimeout, m.SessionTimeout = 300_000, 45_000
		m.Subscription, m.Assignment = w.blob(40, 400), w.blob(20, 300)
	}
	return &kmsg.CoordinatorRecord{Type: 2, Key: key, Value: value, ValueVersion: 3}
}

func (w *world) transactionRecord(partitions int) *kmsg.CoordinatorRecord {
	key, value := kmsg.NewTransactionLogKey(), kmsg.NewTransactionLogValue()
	key.TransactionalID, value.ProducerID, value.ProducerEpoch = w.producer()
	value.TransactionTimeoutMs, value.TransactionStatus = 60_000, 1
	value.TransactionStartTimestampMs, value.TransactionLastUpdateTimestampMs = someTimestamp, someTimestamp+w.offset()
	for _, topic := range w.spread(partitions) {
		t := kmsg.AddSome(&value.TransactionPartitions)
		t.Topic, t.PartitionIDs = topic.name, topic.indexes
	}
	return &kmsg.CoordinatorRecord{Key: key, Value: value}
}
