package brokers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/examples/proxy/gateway"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// tenantView is what testdata/Tenant.java must see, whatever else is in the cluster.
const tenantView = `pattern read: [orders:committed=TENANT, orders:idempotent=TENANT]
pattern assigned: [orders-0]
classic read: [cards:committed=***, cards:idempotent=***, orders:committed=TENANT, orders:idempotent=TENANT]
consumer read: [cards:committed=***, cards:idempotent=***, orders:committed=TENANT, orders:idempotent=TENANT]
share read: [cards:aborted=***, cards:committed=***, cards:idempotent=***, orders:committed=TENANT, orders:idempotent=TENANT]
share acknowledged: true
brokers: [ADDRESS, ADDRESS, ADDRESS]
topics: [cards, orders, scratch]
topic by id: [cards]
groups: [classic, consumer, copier, matcher, share]
classic member TENANT.app: [cards-0, orders-0]
consumer member TENANT.app: [cards-0, orders-0]
share member: [cards-0, orders-0]
share offsets: [cards-0, orders-0]
copier offsets: [orders-0@1]
transactions: [writer]
described transactions: [writer]
denied topic: TopicAuthorizationException
broker configs: ClusterAuthorizationException
ACLs: UnsupportedVersionException
log directories: UnsupportedVersionException
quorum: UnsupportedVersionException`

// The topics of each tenant. Those of the Go clients and kcat have one partition on each broker.
const (
	plainTopic, maskedTopic, deniedTopic = "orders", "cards", "order-secrets"
	spread                               = 3
)

// TestProxy runs each client as a tenant of its own, with the same names as the others, through the
// example proxy to three brokers.
func TestProxy(t *testing.T) {
	t.Parallel()
	c := startTrio(t, "broker.session.timeout.ms=60000", "transaction.state.log.num.partitions=3", "share.coordinator.state.topic.num.partitions=3",
		"group.share.min.heartbeat.interval.ms=100", "group.share.heartbeat.interval.ms=100", "group.share.assignment.interval.ms=0")
	for tenant, run := range map[string]func(context.Context, *testing.T, string) []string{"franz": franzTenant, "sarama": saramaTenant, "kcat": kcatTenant} {
		t.Run(tenant, func(t *testing.T) {
			got := run(grouptest.Context(t), t, c.startGateway(t, tenant, plainTopic, maskedTopic, deniedTopic))
			var want []string
			for partition := range spread {
				want = append(want, fmt.Sprint(maskedTopic, "-", partition, "=***"), fmt.Sprint(plainTopic, "-", partition, "=", tenant))
			}
			slices.Sort(got)
			slices.Sort(want)
			if !slices.Equal(got, want) {
				t.Errorf("read %q, want %q", got, want)
			}
		})
	}
	t.Run("java", func(t *testing.T) { // last, so that the cluster has much to hide
		const tenant = "java"
		seen := strings.Join(c.runJava(t, "Tenant", c.startGateway(t, tenant, deniedTopic), tenant), "\n")
		for _, addr := range regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(seen, -1) {
			if slices.Contains(c.brokers.Addrs, addr) {
				t.Errorf("it has seen a broker's address, %s", addr)
			}
			seen = strings.Replace(seen, addr, "ADDRESS", 1)
		}
		if want := strings.ReplaceAll(tenantView, "TENANT", tenant); seen != want {
			t.Errorf("it has seen:\n%s\nwant:\n%s", seen, want)
		}
	})
}

// startGateway creates a tenant's topics, and returns the address of its proxy.
func (c *trio) startGateway(t *testing.T, tenant string, topics ...string) string {
	create, describe := &kmsg.CreateTopicsRequest{TimeoutMs: timeoutMs}, kmsg.NewMetadataRequest()
	describe.AllowAutoTopicCreation = false
	for _, name := range topics {
		create.Topics = append(create.Topics, kmsg.CreateTopicsRequestCreatableTopic{Name: tenant + "." + name, NumPartitions: spread, ReplicationFactor: 1})
		kmsg.AddSome(&describe.Topics).Name = wire.Some(tenant + "." + name)
	}
	succeed(dial(t, c.brokers.Addrs[0]), 7, create, func(r *kmsg.CreateTopicsResponse) wire.ErrorCode { return r.Topics[0].ErrorCode })
	for _, addr := range c.brokers.Addrs {
		succeed(dial(t, addr), 12, describe, func(r *kmsg.MetadataResponse) wire.ErrorCode { return r.Topics[0].ErrorCode })
	}

	var log strings.Builder
	g, err := gateway.Start(gateway.Config{
		Broker: c.brokers.Addrs[0], Tenant: tenant, Mask: []string{maskedTopic}, Deny: []string{deniedTopic}, Logger: slog.New(slog.NewTextHandler(&log, nil)),
	})
	grouptest.Check(t, err)
	t.Cleanup(func() {
		g.Close()
		if t.Failed() {
			t.Logf("the proxy logged:\n%s", &log)
		}
	})
	return g.Addr()
}

// Each of the following writes its tenant's name to every partition of the plain and the masked topic,
// is refused the denied one, and returns what it then reads in a group.

func franzTenant(ctx context.Context, t *testing.T, addr string) (read []string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.TransactionalID("writer"), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ConsumerGroup("billing"), kgo.ConsumeRegex(), kgo.ConsumeTopics(".*"), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	grouptest.Check(t, err)
	defer client.Close()
	grouptest.Check(t, client.BeginTransaction())
	for partition := range int32(spread) {
		for _, topic := range []string{plainTopic, maskedTopic} {
			grouptest.Check(t, client.ProduceSync(ctx, &kgo.Record{Topic: topic, Partition: partition, Value: []byte("franz")}).FirstErr())
		}
	}
	grouptest.Check(t, client.EndTransaction(ctx, kgo.TryCommit))
	for len(read) < 2*spread {
		fetches := client.PollFetches(ctx)
		grouptest.Check(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { read = append(read, fmt.Sprint(r.Topic, "-", r.Partition, "=", string(r.Value))) })
	}
	grouptest.Check(t, client.CommitUncommittedOffsets(ctx))

	// A client with a pattern asks only for all topics, and so would wait for this one to appear.
	writer, err := kgo.NewClient(kgo.SeedBrokers(addr))
	grouptest.Check(t, err)
	defer writer.Close()
	if err := writer.ProduceSync(ctx, &kgo.Record{Topic: deniedTopic}).FirstErr(); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("writing the denied topic: %v", err)
	}
	return read
}

func saramaTenant(ctx context.Context, t *testing.T, addr string) []string {
	cfg := sarama.NewConfig()
	cfg.Version, cfg.Producer.Compression, cfg.Producer.Return.Successes = sarama.MaxVersion, sarama.CompressionSnappy, true
	cfg.Producer.Partitioner = sarama.NewManualPartitioner
	cfg.Consumer.Offsets.Initial, cfg.Consumer.MaxWaitTime = sarama.OffsetOldest, 100*time.Millisecond
	cfg.Metadata.Retry.Max, cfg.Producer.Retry.Max = 100, 100 // the brokers may still be loading
	producer, err := sarama.NewSyncProducer([]string{addr}, cfg)
	grouptest.Check(t, err)
	defer producer.Close()
	for partition := range int32(spread) {
		for _, topic := range []string{plainTopic, maskedTopic} {
			_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Partition: partition, Value: sarama.StringEncoder("sarama")})
			grouptest.Check(t, err)
		}
	}
	if _, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: deniedTopic}); !errors.Is(err, sarama.ErrTopicAuthorizationFailed) {
		t.Errorf("writing the denied topic: %v", err)
	}

	group, err := sarama.NewConsumerGroup([]string{addr}, "billing", cfg)
	grouptest.Check(t, err)
	ctx, done := context.WithCancel(ctx)
	defer done()
	reader := &saramaReader{done: done}
	grouptest.Check(t, errors.Join(group.Consume(ctx, []string{plainTopic, maskedTopic}, reader), group.Close()))
	return reader.read
}

// A saramaReader calls done once it has a record of every partition.
type saramaReader struct {
	mu   sync.Mutex
	read []string
	done func()
}

func (*saramaReader) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*saramaReader) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (r *saramaReader) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for m := range claim.Messages() {
		session.MarkMessage(m, "")
		r.mu.Lock()
		r.read = append(r.read, fmt.Sprint(m.Topic, "-", m.Partition, "=", string(m.Value)))
		if len(r.read) == 2*spread {
			r.done()
		}
		r.mu.Unlock()
	}
	return nil
}

func kcatTenant(ctx context.Context, t *testing.T, addr string) []string {
	kcat := func(args ...string) (stdout, stderr string, err error) {
		var out, log strings.Builder
		cmd := exec.CommandContext(ctx, "kcat", append([]string{"-b", addr}, args...)...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("kcat\n"), &out, &log
		err = cmd.Run()
		return out.String(), log.String(), err
	}
	for partition := range spread {
		for _, topic := range []string{plainTopic, maskedTopic} {
			if _, log, err := kcat("-P", "-z", "lz4", "-t", topic, "-p", fmt.Sprint(partition)); err != nil {
				t.Fatal(err, log)
			}
		}
	}
	if _, log, err := kcat("-P", "-t", deniedTopic); err == nil || !strings.Contains(log, "Topic authorization failed") {
		t.Errorf("writing the denied topic: %v, %s", err, log)
	}
	read, log, err := kcat("-X", "auto.offset.reset=earliest", "-X", "fetch.wait.max.ms=50", "-c", fmt.Sprint(2*spread), "-f", `%t-%p=%s\n`, "-G", "billing", "^.*")
	if err != nil {
		t.Fatal(err, log)
	}
	return strings.Fields(read)
}
