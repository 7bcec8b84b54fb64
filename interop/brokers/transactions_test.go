package brokers

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// franzGo returns a client for the producer's side of transactions.
func (k *kafka) franzGo(t *testing.T, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(k.Addr))...)
	grouptest.Check(t, err)
	t.Cleanup(client.Close)
	return client
}

// untilSuccess repeats a request of franz-go's while its error code is retriable.
func untilSuccess(t *testing.T, request func() (code int16, err error)) {
	t.Helper()
	grouptest.Eventually(t, "the transaction coordinator is ready", func() bool {
		code, err := request()
		grouptest.Check(t, err)
		if !wire.ErrorCode(code).Retriable() {
			grouptest.Check(t, wire.ErrorCode(code).Err())
		}
		return code == 0
	})
}

func (p *probe) txnOffsetCommit(version int16) {
	ctx, client, id := grouptest.Context(p.t), p.k.franzGo(p.t), "txn-"+p.Group
	var producer *franz.InitProducerIDResponse
	untilSuccess(p.t, func() (_ int16, err error) {
		req := franz.NewPtrInitProducerIDRequest()
		req.TransactionalID, req.TransactionTimeoutMillis = &id, 60_000
		if producer, err = req.RequestWith(ctx, client); err != nil {
			return 0, err
		}
		return producer.ErrorCode, nil
	})
	untilSuccess(p.t, func() (int16, error) {
		req := franz.AddOffsetsToTxnRequest{TransactionalID: id, ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch, Group: p.Group}
		resp, err := req.RequestWith(ctx, client)
		if err != nil {
			return 0, err
		}
		return resp.ErrorCode, nil
	})

	req := kmsg.NewTxnOffsetCommitRequest()
	req.TransactionalID, req.GroupID, req.ProducerID, req.ProducerEpoch = id, p.Group, producer.ProducerID, producer.ProducerEpoch
	topic := kmsg.Add(&req.Topics)
	topic.Name, topic.TopicID = p.Topic, p.topicID
	partition := kmsg.Add(&topic.Partitions)
	partition.PartitionIndex, partition.CommittedOffset = 1, 42
	succeed(p.conn, version, req, func(r *kmsg.TxnOffsetCommitResponse) wire.ErrorCode { return r.Topics[0].Partitions[0].ErrorCode })
	equal(p.t, "the offset while the transaction is open", p.committed().CommittedOffset, -1)

	untilSuccess(p.t, func() (int16, error) {
		req := franz.EndTxnRequest{TransactionalID: id, ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch, Commit: true}
		resp, err := req.RequestWith(ctx, client)
		if err != nil {
			return 0, err
		}
		return resp.ErrorCode, nil
	})
	grouptest.Eventually(p.t, "the offset is committed", func() bool { return p.committed().CommittedOffset == 42 })
}

// testTransactions reads a log with a committed, an aborted and an open transaction.
func testTransactions(t *testing.T, k *kafka) {
	ctx, f := grouptest.Context(t), grouptest.NewFixture(t, k.brokers)
	producer := k.franzGo(t, kgo.TransactionalID("txn-"+f.Group), kgo.DefaultProduceTopic(f.Topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	begin := func(value string) {
		grouptest.Check(t, producer.BeginTransaction())
		grouptest.Check(t, producer.ProduceSync(ctx, kgo.StringRecord(value)).FirstErr())
	}
	begin("aborted")
	f.WriteValues(0, record.Uncompressed, "plain") // in the middle of the aborted transaction
	grouptest.Check(t, producer.EndTransaction(ctx, kgo.TryAbort))
	begin("committed")
	grouptest.Check(t, producer.EndTransaction(ctx, kgo.TryCommit))
	begin("open, then aborted")
	f.WriteValues(0, record.Uncompressed, "behind the open one")

	read := func(m *grouptest.Member, want ...string) {
		t.Helper()
		if got := m.Read(len(want)); !slices.Equal(got, want) {
			t.Fatalf("read %q, want %q", got, want)
		}
	}
	read(f.NewMember("uncommitted", func(cfg *client.Config) { cfg.Group += "-uncommitted" }),
		"aborted", "plain", "committed", "open, then aborted", "behind the open one")
	m := f.NewMember("committed", func(cfg *client.Config) { cfg.ReadCommitted = true })
	read(m, "plain", "committed")
	grouptest.Check(t, producer.EndTransaction(ctx, kgo.TryAbort))
	read(m, "behind the open one")

	const end = 8 // five records and three markers
	m.Start()
	grouptest.Eventually(t, "the consumer is past the last marker", func() bool {
		return slices.ContainsFunc(m.Exchanges(kmsg.KeyFetch), func(x grouptest.Exchange) bool { return grouptest.FetchOffsets(x)[0] == end })
	})
	m.Stop()
	equal(t, "the committed offset", grouptest.Offsets(m.Exchanges(kmsg.KeyOffsetCommit)[0])[0], end)
}
