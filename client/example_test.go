package client_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kafkatest"
)

func Example() {
	cluster := kafkatest.NewCluster(1) // in place of a real one
	defer cluster.Close()
	if err := cluster.CreateTopic("orders", 1); err != nil {
		log.Fatal(err)
	}
	if err := cluster.Write("orders", 0, "10 EUR", "20 EUR"); err != nil {
		log.Fatal(err)
	}

	c, err := client.New(client.Config{
		Config: consumer.Config{Brokers: cluster.Addrs(), Group: "billing", Topics: []string{"orders"}},
		Dial:   cluster.Dial,
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	err = c.Run(ctx, func(_ context.Context, b *client.Batch) error {
		for _, r := range b.Records {
			fmt.Printf("%v@%d %s\n", b.Partition, r.Offset, r.Value)
		}
		stop() // this batch still counts
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cluster.Committed("billing", "orders", 0))
	// Output:
	// orders-0@0 10 EUR
	// orders-0@1 20 EUR
	// 2 <nil>
}

func charge(context.Context, []byte) error { return nil }

func ExampleConsumer_Run() {
	c, err := client.New(client.Config{
		Config:  consumer.Config{Brokers: []string{"localhost:9092"}, Group: "billing", Topics: []string{"orders"}},
		Workers: 4,
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err = c.Run(ctx, func(ctx context.Context, b *client.Batch) error {
		for i, r := range b.Records {
			if err := charge(ctx, r.Value); err != nil {
				return err // Run commits the records before this one, and returns the error
			}
			b.Mark(i)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleScramSHA512() {
	var cfg client.Config
	cfg.TLS = new(tls.Config) // trusts the system's authorities
	cfg.SASL = client.ScramSHA512("alice", os.Getenv("KAFKA_PASSWORD"))
}

func ExampleOAuthBearer() {
	var cfg client.Config
	cfg.SASL = client.OAuthBearer(func(context.Context) (client.Token, error) {
		token, err := os.ReadFile("/var/run/secrets/kafka/token")
		return client.Token{Value: string(token)}, err
	})
}
