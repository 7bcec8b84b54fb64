package client_test

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
)

var errBadJob = errors.New("the job is malformed")

func render(context.Context, []byte) error { return nil }

func ExampleShareConsumer() {
	c, err := client.NewShare(client.ShareConfig{
		ShareConfig: consumer.ShareConfig{Brokers: []string{"localhost:9092"}, Group: "workers", Topics: []string{"jobs"}},
		Workers:     4,
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err = c.Run(ctx, func(ctx context.Context, b *client.ShareBatch) error {
		for i, r := range b.Records {
			switch err := render(ctx, r.Value); {
			case err == nil:
				b.Accept(i)
			case errors.Is(err, errBadJob):
				b.Reject(i) // it is not delivered again
			default:
				b.Release(i) // it is delivered again, up to the group's limit
			}
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}
