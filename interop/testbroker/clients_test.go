package testbroker

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/interop/oracle"
)

const topic = "orders"

// A client writes each value under itself as the key. It reads count values in a group, and commits.
type client interface {
	produce(ctx context.Context, values []string) error
	consume(ctx context.Context, group string, count int) ([]string, error)
}

// run returns the words that a program prints.
func run(ctx context.Context, stdin, name string, args ...string) ([]string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", name, err, &stderr)
	}
	return strings.Fields(string(out)), err
}

type java struct {
	broker, classpath string
	protocol          string // of its group: "classic", or "consumer" for KIP-848
}

// compileJava returns the class path of the Java client.
func compileJava(t *testing.T) string {
	classpath, err := oracle.Classpath(t.Context(), oracle.Newest)
	check(t, err)
	classes := t.TempDir()
	_, err = run(t.Context(), "", "javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", classpath, "-d", classes, "testdata/Client.java")
	check(t, err)
	return classes + string(filepath.ListSeparator) + classpath
}

func (j java) run(ctx context.Context, args ...string) ([]string, error) {
	return run(ctx, "", "java", append([]string{"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", j.classpath, "Client", j.broker, topic}, args...)...)
}

func (j java) produce(ctx context.Context, values []string) error {
	_, err := j.run(ctx, append([]string{"produce"}, values...)...)
	return err
}

func (j java) consume(ctx context.Context, group string, count int) ([]string, error) {
	return j.run(ctx, "consume", group, strconv.Itoa(count), j.protocol)
}

type librdkafka struct{ broker string }

func (l librdkafka) produce(ctx context.Context, values []string) error {
	var lines strings.Builder
	for _, value := range values {
		fmt.Fprintf(&lines, "%s:%[1]s\n", value)
	}
	_, err := run(ctx, lines.String(), "kcat", "-b", l.broker, "-P", "-t", topic, "-K", ":", "-z", "lz4")
	return err
}

func (l librdkafka) consume(ctx context.Context, group string, _ int) ([]string, error) {
	return run(ctx, "", "kcat", "-b", l.broker, "-X", "auto.offset.reset=earliest", "-X", "fetch.wait.max.ms=50", "-e", "-G", group, topic)
}

type franz struct {
	broker string
	kip848 bool
}

func (f franz) produce(ctx context.Context, values []string) error {
	c, err := kgo.NewClient(kgo.SeedBrokers(f.broker), kgo.AllowAutoTopicCreation(), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	if err != nil {
		return err
	}
	defer c.Close()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(value), Value: []byte(value)})
	}
	return c.ProduceSync(ctx, records...).FirstErr()
}

func (f franz) consume(ctx context.Context, group string, count int) (values []string, err error) {
	options := []kgo.Opt{kgo.SeedBrokers(f.broker), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(50 * time.Millisecond)}
	if f.kip848 {
		options = append(options, kgo.ServerSideBalancer())
	}
	c, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	for len(values) < count && err == nil {
		fetches := c.PollFetches(ctx)
		fetches.EachRecord(func(r *kgo.Record) { values = append(values, string(r.Value)) })
		err = fetches.Err()
	}
	return values, errors.Join(err, c.CommitUncommittedOffsets(ctx))
}

type saramaClient struct {
	broker  string
	version sarama.KafkaVersion
}

func (s saramaClient) config() *sarama.Config {
	c := sarama.NewConfig()
	c.Version = s.version
	c.Producer.Compression = sarama.CompressionSnappy
	c.Producer.Return.Successes = true
	c.Consumer.Offsets.Initial = sarama.OffsetOldest
	c.Consumer.MaxWaitTime = 100 * time.Millisecond
	return c
}

func (s saramaClient) produce(_ context.Context, values []string) error {
	p, err := sarama.NewSyncProducer([]string{s.broker}, s.config())
	if err != nil {
		return err
	}
	var messages []*sarama.ProducerMessage
	for _, value := range values {
		messages = append(messages, &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(value), Value: sarama.StringEncoder(value)})
	}
	return errors.Join(p.SendMessages(messages), p.Close())
}

func (s saramaClient) consume(ctx context.Context, group string, count int) ([]string, error) {
	g, err := sarama.NewConsumerGroup([]string{s.broker}, group, s.config())
	if err != nil {
		return nil, err
	}
	ctx, done := context.WithCancel(ctx)
	defer done()
	c := &collector{count: count, done: done}
	err = errors.Join(g.Consume(ctx, []string{topic}, c), g.Close())
	return c.values, err
}

// A collector calls done once it has count values.
type collector struct {
	mu     sync.Mutex
	values []string
	count  int
	done   func()
}

func (*collector) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*collector) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (c *collector) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for m := range claim.Messages() {
		session.MarkMessage(m, "")
		c.mu.Lock()
		c.values = append(c.values, string(m.Value))
		if len(c.values) == c.count {
			c.done()
		}
		c.mu.Unlock()
	}
	return nil
}
