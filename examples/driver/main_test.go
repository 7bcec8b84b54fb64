package main

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/record"
)

func TestEachRunGoesOnFromTheLastRecordThatWasHandled(t *testing.T) {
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
	errFull := errors.New("the disk is full")
	for _, run := range []struct {
		written, want []string
		wantErr       error // of the last record that is wanted
	}{
		{written: []string{"a", "b"}, want: []string{"a", "b"}},
		{written: []string{"c", "d", "e"}, want: []string{"c", "d"}, wantErr: errFull},
		{want: []string{"d", "e"}},
	} {
		var records []*kgo.Record
		for _, value := range run.written {
			records = append(records, kgo.StringRecord(value))
		}
		if err := producer.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
			t.Fatal(err)
		}
		var got []string
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		err := consume(ctx, brokers.ListenAddrs()[0], "billing", "orders", func(_ consumer.Partition, r *record.Record) error {
			got = append(got, string(r.Value))
			if len(got) < len(run.want) {
				return nil
			}
			if run.wantErr == nil {
				stop()
			}
			return run.wantErr
		})
		stop()
		if !errors.Is(err, run.wantErr) || !slices.Equal(got, run.want) {
			t.Errorf("read %q with the error %v, want %q and %v", got, err, run.want, run.wantErr)
		}
	}
}
