package main

import (
	"fmt"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The APIs of transactions, and OffsetForLeaderEpoch.

func init() {
	for _, src := range []sizedSource{
		{"txn/init-producer", 5, 1, 0, "message", func(w *world, _ int) message { return w.initProducerIDRequest() }},
		{"txn/add-partitions", 3, 4, 1000, "partitions", (*world).addPartitionsToTxn},
		{"txn/add-partitions-resp", 3, 4, 1000, "partitions", (*world).addPartitionsToTxnResponse},
		{"txn/add-offsets", 3, 1, 0, "message", (*world).addOffsetsToTxn},
		{"txn/offset-commit", 4, 4, 1000, "partitions", (*world).txnOffsetCommit},
		{"txn/end", 4, 1, 0, "message", (*world).endTxn},
		{"leader-epoch/req", 4, 4, 1000, "partitions", (*world).leaderEpochRequest},
		{"leader-epoch/resp", 4, 4, 1000, "partitions", (*world).leaderEpochResponse},
	} {
		register(src.feature(src.name+"/encode", "kmsg", encodeBodies), src.feature(src.name+"/decode", "kmsg", decodeBodies))
	}
}

// encodeBodies writes messages of one type into one buffer.
func encodeBodies(t traffic) job {
	ms, fs := decodedAs[wire.Message, franzMessage](t)
	version := t[0].version
	var buf []byte
	ours := func(out *transcript) {
		for _, m := range ms {
			var err error
			buf, err = m.AppendTo(buf[:0], version)
			must(err)
			out.add(buf)
		}
	}
	peer := func(out *transcript) {
		for _, f := range fs {
			buf = f.AppendTo(buf[:0])
			out.add(buf)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(t)}
}

// decodeBodies reads bodies of one type into one message.
func decodeBodies(t traffic) job {
	d, m, f := new(wire.Decoder), t[0].newOurs(), t[0].newFranz()
	ours := func(out *transcript) {
		for k := range t {
			_, err := m.Decode(d, t[k].bytes, t[k].version)
			must(err)
			out.addOurs(m, t[k].version)
		}
	}
	peer := func(out *transcript) {
		for k := range t {
			must(f.ReadFrom(t[k].bytes))
			out.addFranz(f)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(t)}
}

// producer returns a transactional id, and a producer id and epoch for it.
func (w *world) producer() (string, int64, int16) {
	return one(w, w.members).group + "-txn", w.offset(), int16(w.IntN(100))
}

func (w *world) addPartitionsToTxn(partitions int) message {
	m := kmsg.NewAddPartitionsToTxnRequest()
	m.V3AndBelowTransactionalID, m.V3AndBelowProducerID, m.V3AndBelowProducerEpoch = w.producer()
	for _, topic := range w.spread(partitions) {
		t := kmsg.Add(&m.V3AndBelowTopics)
		t.Name, t.Partitions = topic.name, topic.indexes
	}
	return m
}

func (w *world) addPartitionsToTxnResponse(partitions int) message {
	m := kmsg.NewAddPartitionsToTxnResponse()
	for _, topic := range w.spread(partitions) {
		t := kmsg.Add(&m.ResultsByTopicV3AndBelow)
		t.Name = topic.name
		for _, index := range topic.indexes {
			kmsg.Add(&t.ResultsByPartition).PartitionIndex = index
		}
	}
	return m
}

func (w *world) addOffsetsToTxn(int) message {
	m := kmsg.NewAddOffsetsToTxnRequest()
	m.TransactionalID, m.ProducerID, m.ProducerEpoch = w.producer()
	m.GroupID = one(w, w.members).group
	return m
}

func (w *world) txnOffsetCommit(partitions int) message {
	m, from := kmsg.NewTxnOffsetCommitRequest(), one(w, w.members)
	m.TransactionalID, m.ProducerID, m.ProducerEpoch = w.producer()
	m.GroupID, m.MemberID, m.GenerationID = from.group, from.id, w.int32(1, 1000)
	for _, topic := range w.spread(partitions) {
		t := kmsg.Add(&m.Topics)
		t.Name = topic.name
		for _, index := range topic.indexes {
			p := kmsg.Add(&t.Partitions)
			p.PartitionIndex, p.CommittedOffset, p.CommittedLeaderEpoch = index, w.offset(), w.int32(0, 50)
		}
	}
	return m
}

func (w *world) endTxn(int) message {
	m := kmsg.NewEndTxnRequest()
	m.TransactionalID, m.ProducerID, m.ProducerEpoch = w.producer()
	m.Committed = w.IntN(10) > 0
	return m
}

func (w *world) leaderEpochRequest(partitions int) message {
	m := kmsg.NewOffsetForLeaderEpochRequest()
	for _, topic := range w.spread(partitions) {
		t := kmsg.Add(&m.Topics)
		t.Topic = topic.name
		for _, index := range topic.indexes {
			p := kmsg.Add(&t.Partitions)
			p.Partition, p.CurrentLeaderEpoch, p.LeaderEpoch = index, w.int32(25, 50), w.int32(0, 25)
		}
	}
	return m
}

func (w *world) leaderEpochResponse(partitions int) message {
	m := kmsg.NewOffsetForLeaderEpochResponse()
	for _, topic := range w.spread(partitions) {
		t := kmsg.Add(&m.Topics)
		t.Topic = topic.name
		for _, index := range topic.indexes {
			p := kmsg.Add(&t.Partitions)
			p.Partition, p.LeaderEpoch, p.EndOffset = index, w.int32(0, 25), w.offset()
		}
	}
	return m
}

// initProducerIDRequest is from a transactional producer: those of the others are all the same.
func (w *world) initProducerIDRequest() message {
	m := kmsg.NewInitProducerIDRequest()
	m.TransactionalID, m.TransactionTimeoutMs = wire.Some(fmt.Sprint(one(w, w.members).group, "-", w.IntN(12))), 60_000
	return m
}
