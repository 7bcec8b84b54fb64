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

	"github.com/kcodec/kcodec/examples/blocking"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/examples/consumer/group"
	"github.com/kcodec/kcodec/record"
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
	s := &stage{out: out, cfg: group.Config{
		Config: cluster.Config{
			Brokers: brokers.ListenAddrs(),
			Logger:  slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn})),
		},
		Topics: []string{demoTopic}, MaxPollRecords: 2,
		HeartbeatInterval: 100 * time.Millisecond, AutoCommitInterval: time.Hour,
	}}
	defer s.closeAll()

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

// A stage is the demo's cluster, and the members that have been on it.
type stage struct {
	out     io.Writer
	cfg     group.Config
	members []*group.Consumer
}

func (s *stage) newMember(groupID, clientID string) (*group.Consumer, error) {
	cfg := s.cfg
	cfg.Group, cfg.ClientID = groupID, clientID
	c, err := group.New(cfg)
	if err == nil {
		s.members = append(s.members, c)
	}
	return c, err
}

func (s *stage) closeAll() {
	for _, c := range s.members {
		_ = c.Close() // fails only for a negative timeout
	}
	s.members = nil
}

// share lets members join a group one after another, and prints what they end up with.
func (s *stage) share(ctx context.Context, groupID string, clientIDs ...string) error {
	defer s.closeAll()
	for _, clientID := range clientIDs {
		if _, err := s.newMember(groupID, clientID); err != nil {
			return err
		}
		unsettled := func(c *group.Consumer) bool { return len(c.Assignment()) != demoPartitions/len(s.members) }
		for slices.ContainsFunc(s.members, unsettled) {
			for _, c := range s.members {
				if err := pollBriefly(ctx, c); err != nil {
					return err
				}
			}
		}
	}
	fmt.Fprintf(s.out, "  group %s, joined in the order %v:\n", groupID, clientIDs)
	for _, c := range s.members {
		fmt.Fprintf(s.out, "    %s has %v\n", c.MemberID(), c.Assignment())
	}
	return nil
}

// pollBriefly lets a member take part in a rebalance, while the topic is still empty.
func pollBriefly(ctx context.Context, c *group.Consumer) error {
	brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	if _, err := c.Poll(brief); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return ctx.Err()
}

// write produces one batch of n records.
func (s *stage) write(ctx context.Context, n int) error {
	var batch record.Builder
	for i := range n {
		batch.Add(time.Now().UnixMilli(), fmt.Append(nil, "order-", i), fmt.Append(nil, 10*(i+1), " EUR"))
	}
	client, partition := blocking.New(s.cfg.Config), cluster.Partition{Topic: demoTopic}
	defer client.Close()
	if err := client.Produce(ctx, partition, &batch); err != nil {
		return err
	}
	fmt.Fprintf(s.out, "  wrote a batch of %d records to %v\n", n, partition)
	return nil
}

// readAndClose lets a member with no client id read n records, and close.
func (s *stage) readAndClose(ctx context.Context, groupID string, n int) error {
	c, err := s.newMember(groupID, "")
	if err != nil {
		return err
	}
	var records []group.Record
	for len(records) < n {
		more, err := c.Poll(ctx)
		if err != nil {
			return err
		}
		records = append(records, more...)
	}
	fmt.Fprintf(s.out, "  %s joins group %s and reads:\n", c.MemberID(), groupID)
	for _, r := range records {
		fmt.Fprintln(s.out, "   ", format(r))
	}
	s.closeAll()
	fmt.Fprintf(s.out, "  it closes: commits offset %d, and leaves\n", records[len(records)-1].Offset+1)
	return nil
}
