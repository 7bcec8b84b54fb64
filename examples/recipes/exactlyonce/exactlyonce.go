// Package exactlyonce reads records with package client, and writes their results with franz-go's producer.
// The results and the offsets are committed in one transaction, so a reader with read_committed sees each
// result exactly once.
package exactlyonce

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// Run writes what transform makes of each record, until ctx ends. The producer needs a TransactionalID that no
// other running process has. A nil result drops the record.
func Run(ctx context.Context, cfg client.Config, producer *kgo.Client, transform func(*record.Record) *kgo.Record) error {
	cfg.ManualCommit = true
	cfg.ReadCommitted = true
	cfg.Workers = 1 // a producer has one transaction at a time
	c, err := client.New(cfg)
	if err != nil {
		return err
	}
	return c.Run(ctx, func(ctx context.Context, b *client.Batch) error {
		var results []*kgo.Record
		for i := range b.Records {
			if result := transform(&b.Records[i]); result != nil {
				results = append(results, result)
			}
		}
		if len(results) == 0 { // franz-go would not end a transaction without records
			return nil
		}
		if err := producer.BeginTransaction(); err != nil {
			return err
		}
		err := producer.ProduceSync(ctx, results...).FirstErr()
		if err == nil {
			err = addOffsets(ctx, producer, b)
		}
		if endErr := end(ctx, producer, err == nil); endErr != nil {
			return errors.Join(err, endErr)
		}
		if mayPass(err) { // the transaction is aborted, so read the batch again
			return c.Seek(b.Partition, consumer.Position{Offset: b.Records[0].Offset})
		}
		return err
	})
}

// end commits or aborts, also if the partition has been lost and ctx has ended.
func end(ctx context.Context, producer *kgo.Client, commit bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	return producer.EndTransaction(ctx, kgo.TransactionEndTry(commit))
}

// mayPass reports whether the coordinator has refused the offsets only because it was busy, or because a
// rebalance has overtaken the transaction.
func mayPass(err error) bool {
	code, isCode := wire.CodeOf(err)
	return isCode && consumer.ActionFor(kmsg.KeyOffsetCommit, code) != consumer.ActionFail
}

// addOffsets makes the position after b part of the producer's transaction.
func addOffsets(ctx context.Context, producer *kgo.Client, b *client.Batch) error {
	offsets := kmsg.NewTxnOffsetCommitRequest()
	if err := b.FillTxnCommit(offsets); err != nil {
		return err
	}
	var err error
	offsets.TransactionalID, _ = producer.OptValue(kgo.TransactionalID).(string)
	offsets.ProducerID, offsets.ProducerEpoch, err = producer.ProducerID(ctx)
	if err != nil {
		return err
	}

	add := franz.AddOffsetsToTxnRequest{
		TransactionalID: offsets.TransactionalID, ProducerID: offsets.ProducerID, ProducerEpoch: offsets.ProducerEpoch, Group: offsets.GroupID,
	}
	added, err := add.RequestWith(ctx, producer)
	if err != nil {
		return err
	}
	if err := wire.ErrorCode(added.ErrorCode).Err(); err != nil {
		return err
	}

	committed, err := toFranz(offsets).RequestWith(ctx, producer)
	if err != nil {
		return err
	}
	for _, topic := range committed.Topics {
		for _, p := range topic.Partitions {
			err = errors.Join(err, wire.ErrorCode(p.ErrorCode).Err())
		}
	}
	return err
}

// toFranz copies a request for one partition. Its member id and generation let the coordinator refuse a member
// that has lost the partition.
func toFranz(req *kmsg.TxnOffsetCommitRequest) *franz.TxnOffsetCommitRequest {
	topic, p := req.Topics[0], req.Topics[0].Partitions[0]
	out := &franz.TxnOffsetCommitRequest{
		TransactionalID: req.TransactionalID, ProducerID: req.ProducerID, ProducerEpoch: req.ProducerEpoch,
		Group: req.GroupID, Generation: req.GenerationID, MemberID: req.MemberID,
		Topics: []franz.TxnOffsetCommitRequestTopic{{
			Topic: topic.Name, TopicID: topic.TopicID,
			Partitions: []franz.TxnOffsetCommitRequestTopicPartition{{
				Partition: p.PartitionIndex, Offset: p.CommittedOffset, LeaderEpoch: p.CommittedLeaderEpoch, Metadata: &p.CommittedMetadata.V,
			}},
		}},
	}
	if req.GroupInstanceID.Valid {
		out.InstanceID = &req.GroupInstanceID.V
	}
	return out
}
