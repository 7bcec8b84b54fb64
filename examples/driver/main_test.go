package main

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/record"
)

func TestEachRunGoesOnFromTheLast(t *testing.T) {
	brokers, err := kfake.NewCluster(kfake.SeedTopics(1, "orders"))
	if err != nil {
		t.Fatal(err)
	}
	defer brokers.Close()
	producer, err := kgo.NewClient(kgo.SeedBrokers(brokers.ListenAddrs()...), kgo.DefaultProduceTopic("orders"))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	for run := range 2 {
		want := []string{fmt.Sprint("a", run), fmt.Sprint("b", run)}
		if err := producer.ProduceSync(t.Context(), kgo.StringRecord(want[0]), kgo.StringRecord(want[1])).FirstErr(); err != nil {
			t.Fatal(err)
		}
		var got []string
		ctx, stop := context.WithCancel(grouptest.Context(t))
		err := consume(ctx, brokers.ListenAddrs()[0], "billing", "orders", func(_ consumer.Partition, r *record.Record) {
			if got = append(got, string(r.Value)); len(got) == len(want) {
				stop()
			}
		})
		if stop(); err != nil || !slices.Equal(got, want) {
			t.Errorf("run %d read %q, want %q; error %v", run, got, want, err)
		}
	}
}
