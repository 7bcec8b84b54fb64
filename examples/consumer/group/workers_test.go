package group_test

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/examples/consumer/group"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/record"
)

// runWorkers processes records on four workers until ctx ends, each at least once.
func runWorkers(ctx context.Context, cfg group.Config, process func(record.Record)) (err error) {
	var (
		c        *group.Consumer
		inFlight sync.WaitGroup
		mu       sync.Mutex
		finished = map[cluster.Partition]group.Position{}
	)
	commit := func(ctx context.Context) {
		mu.Lock()
		positions := maps.Clone(finished)
		clear(finished)
		mu.Unlock()
		if err := c.CommitOffsets(ctx, positions); err != nil {
			log.Print(err) // at worst, the records are read again
		}
	}
	cfg.ManualCommit = true
	cfg.OnRevoke = func(ctx context.Context, _ []cluster.Partition, _ bool) {
		inFlight.Wait()
		commit(ctx)
	}
	if c, err = group.New(cfg); err != nil {
		return err
	}
	defer c.Close() // calls OnRevoke

	var queues [4]chan group.Batch
	for i := range queues {
		queues[i] = make(chan group.Batch, 2)
		defer close(queues[i])
		go func() {
			for batch := range queues[i] {
				for _, r := range batch.Records {
					process(r)
				}
				mu.Lock()
				finished[batch.Partition] = batch.End
				mu.Unlock()
				inFlight.Done()
			}
		}()
	}
	for lastCommit := time.Now(); ctx.Err() == nil; {
		second, cancel := context.WithTimeout(ctx, time.Second)
		batch, err := c.PollBatch(second)
		cancel()
		if err == nil {
			inFlight.Add(1)
			// A partition keeps to one worker, so its batches finish in order.
			queues[int(batch.Partition.Index)%len(queues)] <- batch.Clone()
		} else if !errors.Is(err, second.Err()) {
			return err
		}
		if time.Since(lastCommit) > time.Second {
			commit(context.WithoutCancel(ctx))
			lastCommit = time.Now()
		}
	}
	return nil
}

// slowLog is an application that takes a while for each record.
type slowLog struct {
	mu     sync.Mutex
	values []string
}

func (l *slowLog) process(r record.Record) {
	time.Sleep(2 * time.Millisecond)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.values = append(l.values, string(r.Value))
}

func (l *slowLog) Values() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.values)
}

func TestWorkersLoseAndRepeatNothing(t *testing.T) {
	for _, protocol := range []group.Protocol{group.ProtocolRange, group.ProtocolCooperativeSticky, group.ProtocolConsumer} {
		t.Run(string(protocol), func(t *testing.T) {
			_, f := setUp(t)
			f.WriteAll(100)
			cfg := group.Config{
				Config: cluster.Config{Brokers: f.Addrs, Logger: slog.New(slog.DiscardHandler)}, Group: f.Group, Topics: []string{f.Topic},
				Protocol: protocol, MaxPollRecords: 5, HeartbeatInterval: 20 * time.Millisecond,
			}
			var app slowLog
			ctx, stop := context.WithCancel(grouptest.Context(t))
			defer stop()
			ended := make(chan error, 1)
			go func() { ended <- runWorkers(ctx, cfg, app.process) }()
			grouptest.Eventually(t, "the workers are busy", func() bool { return len(app.Values()) > 0 })
			other := f.NewMember("b", using(protocol)).Start()
			grouptest.Eventually(t, "the other member has partitions", func() bool { return len(other.Assignment()) > 0 })
			f.WriteAll(100)
			stop()
			grouptest.Check(t, <-ended)
			f.AwaitReadOnce(&app, other)
		})
	}
}
