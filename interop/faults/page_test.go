package faults

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/kafkatest"
)

// This is the test of docs/kafkatest.md.

func TestBillingLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := kafkatest.NewCluster(3, kafkatest.WithLog(t.Logf))
		defer cluster.Close()
		if err := cluster.CreateTopic("orders", 4); err != nil {
			t.Fatal(err)
		}
		ledger := cluster.NewLedger("billing", "orders")

		client, err := kgo.NewClient(
			kgo.SeedBrokers(cluster.Addrs()...),
			kgo.Dialer(cluster.Dial),
			kgo.ConsumerGroup("billing"),
			kgo.ConsumeTopics("orders"),
		)
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		go consume(t.Context(), client, func(r *kgo.Record) { // your own loop and handler
			ledger.Processed(r.Topic, r.Partition, r.Offset, r.Value)
		})

		if err := cluster.RunFaults(t.Context(), kafkatest.Faults{Seed: 1, Duration: time.Minute}); err != nil {
			t.Fatal(err)
		}
		if err := ledger.Wait(10 * time.Minute).Err(); err != nil {
			t.Error(err)
		}
	})
}

func consume(ctx context.Context, client *kgo.Client, handle func(*kgo.Record)) {
	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		if fetches.IsClientClosed() {
			return
		}
		fetches.EachRecord(handle)
	}
}
