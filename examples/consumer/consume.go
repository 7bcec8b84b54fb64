package main

import (
	"context"
	"fmt"
	"io"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/record"
)

// consume prints records until ctx ends. Then it commits what was printed, and leaves the group.
func consume(ctx context.Context, cfg client.Config, out io.Writer) error {
	c, err := client.New(cfg)
	if err != nil {
		return err
	}
	return c.Run(ctx, func(_ context.Context, b *client.Batch) error {
		for i, r := range b.Records {
			if _, err := fmt.Fprintln(out, format(b.Partition, r)); err != nil {
				return err
			}
			b.Mark(i)
		}
		return nil
	})
}

func format(p consumer.Partition, r record.Record) string {
	return fmt.Sprintf("%v@%d %s = %s", p, r.Offset, quote(r.Key), quote(r.Value))
}

func quote(b []byte) string {
	if b == nil {
		return "null"
	}
	return fmt.Sprintf("%q", b)
}
