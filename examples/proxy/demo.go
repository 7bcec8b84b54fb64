package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/examples/proxy/gateway"
)

// demo has two tenants use the same topic and group names on an embedded cluster. The client is
// franz-go's, which knows nothing of the proxy.
func demo(ctx context.Context, out io.Writer, log *slog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "acme.payments", "zenith.payments", "zenith.plans"))
	if err != nil {
		return err
	}
	defer cluster.Close()
	broker := cluster.ListenAddrs()[0]

	for _, cfg := range []gateway.Config{{Tenant: "acme", Mask: []string{"payments"}}, {Tenant: "zenith"}} {
		cfg.Broker, cfg.Logger = broker, log
		g, err := gateway.Start(cfg)
		if err != nil {
			return err
		}
		defer g.Close()
		fmt.Fprintf(out, "The tenant %s, through a proxy that masks %v:\n", cfg.Tenant, cfg.Mask)
		if err := roundTrip(ctx, out, g.Addr(), "card of "+cfg.Tenant); err != nil {
			return err
		}
		if err := look(ctx, out, g.Addr()); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "The cluster itself:")
	return look(ctx, out, broker)
}

// roundTrip writes a record to the topic payments, and reads it in the group billing.
func roundTrip(ctx context.Context, out io.Writer, addr, value string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.ClientID("app"), kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("payments"),
		kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.ProduceSync(ctx, &kgo.Record{Topic: "payments", Value: []byte(value)}).FirstErr(); err != nil {
		return err
	}
	fetches := client.PollFetches(ctx)
	if err := fetches.Err(); err != nil {
		return err
	}
	fetches.EachRecord(func(r *kgo.Record) { fmt.Fprintf(out, "  writes %q to %s, and reads %q\n", value, r.Topic, r.Value) })
	return client.CommitUncommittedOffsets(ctx)
}

// look prints the brokers, topics and groups that a client finds from addr.
func look(ctx context.Context, out io.Writer, addr string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr))
	if err != nil {
		return err
	}
	defer client.Close()
	metadata, err := franz.NewPtrMetadataRequest().RequestWith(ctx, client)
	if err != nil {
		return err
	}
	listed, err := franz.NewPtrListGroupsRequest().RequestWith(ctx, client)
	if err != nil {
		return err
	}
	var brokers, topics, groups []string
	for _, b := range metadata.Brokers {
		brokers = append(brokers, fmt.Sprintf("%s:%d", b.Host, b.Port))
	}
	for _, t := range metadata.Topics {
		topics = append(topics, *t.Topic)
	}
	for _, g := range listed.Groups {
		groups = append(groups, g.Group)
	}
	slices.Sort(topics)
	slices.Sort(groups)
	fmt.Fprintf(out, "  brokers %v\n  topics  %v\n  groups  %v\n", brokers, topics, groups)
	return nil
}
