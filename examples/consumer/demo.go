package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
)

const (
	demoTopic      = "orders"
	demoPartitions = 4
)

// demo shows the consumer's two behaviours on an embedded cluster.
func demo(ctx context.Context, out, log io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	brokers, err := kfake.NewCluster(kfake.SeedTopics(demoPartitions, demoTopic))
	if err != nil {
		return err
	}
	defer brokers.Close()
	s := &stage{out: out, cfg: client.Config{
		Config: consumer.Config{
			Brokers: brokers.ListenAddrs(), Topics: []string{demoTopic}, MaxPollRecords: 2,
			HeartbeatInterval: 100 * time.Millisecond, AutoCommitInterval: time.Hour,
		},
		Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}}

	fmt.Fprintln(out, "The client id decides the assignment, whichever member joins first.")
	if err := errors.Join(s.share(ctx, "billing", "a", "b"), s.share(ctx, "shipping", "b", "a")); err != nil {
		return err
	}
	fmt.Fprintln(out, "\nClose commits what Poll has handed out, then leaves; the next member resumes there.")
	if err := s.write(ctx, 5); err != nil {
		return err
	}
	return errors.Join(s.readAndClose(ctx, "audit", 2), s.readAndClose(ctx, "audit", 3))
}

// A stage is the demo's cluster.
type stage struct {
	out io.Writer
	cfg client.Config
}

func (s *stage) newMember(group, clientID string) (*client.Consumer, error) {
	cfg := s.cfg
	cfg.Group = group
	cfg.ClientID = clientID
	return client.New(cfg)
}

// share lets members join a group one after another, and prints what they end up with.
func (s *stage) share(ctx context.Context, group string, clientIDs ...string) (err error) {
	ctx, stop := context.WithCancel(ctx)
	var members []*client.Consumer
	results := make(chan error)
	defer func() {
		stop()
		for range members {
			err = errors.Join(err, <-results)
		}
	}()
	isUnsettled := func(c *client.Consumer) bool { return len(c.Assignment()) != demoPartitions/len(members) }
	for _, clientID := range clientIDs {
		c, err := s.newMember(group, clientID)
		if err != nil {
			return err
		}
		members = append(members, c)
		go func() {
			results <- c.Run(ctx, func(context.Context, *client.Batch) error { return nil }) // the topic is still empty
		}()
		for slices.ContainsFunc(members, isUnsettled) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
	fmt.Fprintf(s.out, "  group %s, joined in the order %v:\n", group, clientIDs)
	for _, c := range members {
		fmt.Fprintf(s.out, "    %s has %v\n", c.Stats().MemberID, c.Assignment())
	}
	return nil
}

// write produces one batch of n records.
func (s *stage) write(ctx context.Context, n int) error {
	producer, err := kgo.NewClient(kgo.SeedBrokers(s.cfg.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer producer.Close()
	var records []*kgo.Record
	for i := range n {
		records = append(records, &kgo.Record{Topic: demoTopic, Key: fmt.Append(nil, "order-", i), Value: fmt.Append(nil, 10*(i+1), " EUR")})
	}
	if err := producer.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	fmt.Fprintf(s.out, "  wrote a batch of %d records to %v\n", n, consumer.Partition{Topic: demoTopic})
	return nil
}

// readAndClose lets a member with no client id read n records, and close.
func (s *stage) readAndClose(ctx context.Context, group string, n int) error {
	c, err := s.newMember(group, "")
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	var read int
	var end int64
	err = c.Run(running, func(_ context.Context, b *client.Batch) error {
		if read == 0 {
			fmt.Fprintf(s.out, "  %s joins group %s and reads:\n", c.Stats().MemberID, group)
		}
		for _, r := range b.Records {
			fmt.Fprintln(s.out, "   ", format(b.Partition, r))
		}
		read += len(b.Records)
		end = b.End.Offset
		if read >= n {
			stop()
		}
		return nil
	})
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	fmt.Fprintf(s.out, "  it closes: commits offset %d, and leaves\n", end)
	return nil
}
