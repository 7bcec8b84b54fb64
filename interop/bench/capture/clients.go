package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kcodec/kcodec/interop/brokers"
)

// A job is for one client: it writes count records, reads them in a group, commits, and leaves.
type job struct{ addr, client, topic, group string }

const (
	count     = 8
	heartbeat = 200 * time.Millisecond
)

func key(k int) []byte { return fmt.Appendf(nil, "customer-%d", k*37) }

func value(k int) []byte {
	return fmt.Appendf(nil, `{"order":%d,"note":%q}`, k, strings.Repeat("fragile ", k))
}

type client struct {
	name string
	run  func(context.Context, job) error
}

// clients pins some libraries to older releases of Kafka, so that they send older versions.
func clients(broker *brokers.Broker) []client {
	java := func(protocol string) func(context.Context, job) error {
		return func(ctx context.Context, j job) error {
			cmd := broker.Java(ctx, "bench/capture/Client.java", j.addr, j.client, j.topic, j.group, protocol)
			cmd.Stdout = os.Stderr
			return cmd.Run()
		}
	}
	return []client{
		{"java", java("classic")}, {"java-848", java("consumer")},
		{"franz-go", franzGo(kversion.Stable())}, {"franz-go-3.0", franzGo(kversion.V3_0_0())}, {"franz-go-2.4", franzGo(kversion.V2_4_0())},
		{"sarama", saramaGo(sarama.MaxVersion)}, {"sarama-2.1", saramaGo(sarama.V2_1_0_0)},
		{"kafka-go", kafkaGo},
	}
}

func franzGo(versions *kversion.Versions) func(context.Context, job) error {
	return func(ctx context.Context, j job) error {
		c, err := kgo.NewClient(kgo.SeedBrokers(j.addr), kgo.ClientID(j.client), kgo.MaxVersions(versions), kgo.AllowAutoTopicCreation(),
			kgo.ConsumerGroup(j.group), kgo.ConsumeTopics(j.topic), kgo.HeartbeatInterval(heartbeat), kgo.MetadataMinAge(heartbeat))
		if err != nil {
			return err
		}
		defer c.Close()
		for k := 0; k < count && err == nil; k++ {
			err = c.ProduceSync(ctx, &kgo.Record{Topic: j.topic, Key: key(k), Value: value(k)}).FirstErr()
			if err == nil {
				err = errors.Join(c.PollFetches(ctx).Err(), c.CommitUncommittedOffsets(ctx))
			}
			time.Sleep(heartbeat / 2)
		}
		return err
	}
}

// saramaHandler commits each record, and passes a token on for it.
type saramaHandler chan<- struct{}

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (saramaHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }
func (h saramaHandler) ConsumeClaim(s sarama.ConsumerGroupSession, c sarama.ConsumerGroupClaim) error {
	for m := range c.Messages() {
		s.MarkMessage(m, "")
		s.Commit()
		h <- struct{}{}
	}
	return nil
}

func saramaGo(version sarama.KafkaVersion) func(context.Context, job) error {
	return func(ctx context.Context, j job) error {
		config := sarama.NewConfig()
		config.Version, config.ClientID, config.Producer.Return.Successes = version, j.client, true
		config.Consumer.Offsets.Initial, config.Consumer.Group.Heartbeat.Interval = sarama.OffsetOldest, heartbeat
		config.Metadata.Retry.Max, config.Producer.Retry.Max = 50, 50
		producer, err := sarama.NewSyncProducer([]string{j.addr}, config)
		if err != nil {
			return err
		}
		defer producer.Close()
		for k := range count {
			if _, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: j.topic, Key: sarama.ByteEncoder(key(k)), Value: sarama.ByteEncoder(value(k))}); err != nil {
				return err
			}
		}
		group, err := sarama.NewConsumerGroup([]string{j.addr}, j.group, config)
		if err != nil {
			return err
		}
		defer group.Close()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		read := make(chan struct{}, count)
		go func() {
			for range count {
				<-read
				time.Sleep(heartbeat / 2)
			}
			stop()
		}()
		return group.Consume(ctx, []string{j.topic}, saramaHandler(read))
	}
}

func kafkaGo(ctx context.Context, j job) (err error) {
	writer := kafka.Writer{Addr: kafka.TCP(j.addr), Topic: j.topic, Transport: &kafka.Transport{ClientID: j.client},
		AllowAutoTopicCreation: true, RequiredAcks: kafka.RequireAll, BatchSize: 1}
	defer writer.Close()
	for k := 0; k < count; time.Sleep(heartbeat / 2) {
		if err := writer.WriteMessages(ctx, kafka.Message{Key: key(k), Value: value(k)}); err == nil {
			k++
		} else if !errors.Is(err, kafka.UnknownTopicOrPartition) { // until the topic has been created
			return err
		}
	}
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: []string{j.addr}, Topic: j.topic, GroupID: j.group,
		Dialer: &kafka.Dialer{ClientID: j.client}, HeartbeatInterval: heartbeat, MaxWait: heartbeat})
	defer reader.Close()
	for k := 0; k < count && err == nil; k++ {
		_, err = reader.ReadMessage(ctx)
		time.Sleep(heartbeat / 2)
	}
	return err
}
