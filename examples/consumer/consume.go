package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/kcodec/kcodec/examples/consumer/group"
)

// consume prints records until ctx ends.
func consume(ctx context.Context, cfg group.Config, out io.Writer) error {
	c, err := group.New(cfg)
	if err != nil {
		return err
	}
	defer c.Close() // commits what was printed, then leaves
	for {
		batch, err := c.PollBatch(ctx) // valid until the next call
		if errors.Is(err, context.Canceled) {
			return nil
		} else if err != nil {
			return err
		}
		for _, r := range batch.Records {
			if _, err := fmt.Fprintln(out, format(group.Record{Partition: batch.Partition, Record: r})); err != nil {
				// With no time, Close cannot commit these records, so the group reads them again.
				return errors.Join(err, c.CloseTimeout(0))
			}
		}
	}
}

func format(r group.Record) string {
	return fmt.Sprintf("%v@%d %s = %s", r.Partition, r.Offset, quote(r.Key), quote(r.Value))
}

func quote(b []byte) string {
	if b == nil {
		return "null"
	}
	return fmt.Sprintf("%q", b)
}
