package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
)

// A source is where a consumer reads.
type source struct {
	broker, topic string
	via           string // the address to dial in place of the broker's
}

func (s source) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, s.via)
}

// Each consumer joins a group of its own with its default settings, reads all records, calls done, commits
// and leaves. The last is the one that the others are held against.
var consumers = []struct {
	name  string
	drain func(ctx context.Context, from source, read *tally, done func()) error
}{
	{"kcodec", withClient},
	{"franz-go", withFranzGo},
}

// runConsumer drains a topic. It prints its tally, the allocations of the whole process, and the nanoseconds
// from its start to its last record.
func runConsumer(ctx context.Context, name string, from source) error {
	for _, c := range consumers {
		if c.name != name {
			continue
		}
		var read tally
		var took time.Duration
		start := time.Now()
		if err := c.drain(ctx, from, &read, func() { took = time.Since(start) }); err != nil {
			return err
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		_, err := fmt.Println(read.count, read.sum, memory.Mallocs, took.Nanoseconds())
		return err
	}
	return fmt.Errorf("there is no consumer %q", name)
}

func withClient(ctx context.Context, from source, read *tally, done func()) error {
	c, err := client.New(client.Config{
		Config: consumer.Config{Brokers: []string{from.broker}, Group: rand.Text(), Topics: []string{from.topic}},
		Dial:   from.dial,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return c.Run(ctx, func(_ context.Context, b *client.Batch) error {
		for i := range b.Records {
			read.add(b.Records[i].Value)
		}
		if read.count >= *records {
			done()
			stop()
		}
		return nil
	})
}

func withFranzGo(ctx context.Context, from source, read *tally, done func()) error {
	c, err := kgo.NewClient(kgo.SeedBrokers(from.broker), kgo.ConsumerGroup(rand.Text()), kgo.ConsumeTopics(from.topic), kgo.Dialer(from.dial))
	if err != nil {
		return err
	}
	defer c.Close()
	for read.count < *records {
		fetches := c.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		fetches.EachRecord(func(r *kgo.Record) { read.add(r.Value) })
	}
	done()
	return c.CommitUncommittedOffsets(ctx)
}
