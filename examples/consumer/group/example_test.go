package group_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/examples/consumer/group"
)

func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	c, err := group.New(group.Config{
		Config: cluster.Config{Brokers: []string{"localhost:9092"}, ClientID: "billing-1"},
		Group:  "billing",
		Topics: []string{"orders"},
	})
	if err != nil {
		log.Print(err)
		return
	}
	defer c.Close() // commits, then leaves
	for {
		batch, err := c.PollBatch(ctx) // valid until the next call
		if err != nil {
			log.Print(err)
			return
		}
		for _, r := range batch.Records {
			fmt.Printf("%v@%d %s\n", batch.Partition, r.Offset, r.Value)
		}
	}
}
