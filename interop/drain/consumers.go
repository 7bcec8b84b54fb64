package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"runtime"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/examples/consumer/group"
)

// Each consumer joins a group of its own with its default settings, reads all records, commits and
// leaves. The last is the one that the others are held against.
var consumers = []struct {
	name  string
	drain func(ctx context.Context, addr, topic string, read *tally) error
}{
	{"PollBatch", withGroup(func(ctx context.Context, c *group.Consumer, read *tally) error {
		batch, err := c.PollBatch(ctx)
		for i := range batch.Records {
			read.add(batch.Records[i].Value)
		}
		return err
	})},
	{"Poll", withGroup(func(ctx context.Context, c *group.Consumer, read *tally) error {
		records, err := c.Poll(ctx)
		for i := range records {
			read.add(records[i].Value)
		}
		return err
	})},
	{"franz-go", withFranzGo},
}

// runConsumer drains a topic, and prints its tally and the allocations of the whole process.
func runConsumer(ctx context.Context, name, addr, topic string) error {
	for _, c := range consumers {
		if c.name != name {
			continue
		}
		var read tally
		if err := c.drain(ctx, addr, topic, &read); err != nil {
			return err
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		_, err := fmt.Println(read.count, read.sum, memory.Mallocs)
		return err
	}
	return fmt.Errorf("there is no consumer %q", name)
}

func withGroup(poll func(context.Context, *group.Consumer, *tally) error) func(context.Context, string, string, *tally) error {
	return func(ctx context.Context, addr, topic string, read *tally) error {
		logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
		c, err := group.New(group.Config{Config: cluster.Config{Brokers: []string{addr}, Logger: logger}, Group: rand.Text(), Topics: []string{topic}})
		if err != nil {
			return err
		}
		defer c.Close()
		for err == nil && read.count < *records {
			err = poll(ctx, c, read)
		}
		return err
	}
}

func withFranzGo(ctx context.Context, addr, topic string, read *tally) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.ConsumerGroup(rand.Text()), kgo.ConsumeTopics(topic))
	if err != nil {
		return err
	}
	defer client.Close()
	for read.count < *records {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		fetches.EachRecord(func(r *kgo.Record) { read.add(r.Value) })
	}
	return client.CommitUncommittedOffsets(ctx)
}
