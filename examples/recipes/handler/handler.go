// Package handler is a handler for package client. Its test shows how to run one against the faults of
// package kafkatest, on a virtual clock.
package handler

import (
	"context"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
)

// Billing charges each order at least once.
type Billing struct {
	// Charge is the call of the payment service. The partition and the offset let it recognize a repeat.
	Charge func(ctx context.Context, p consumer.Partition, offset int64, order []byte) error
}

// Handle is the handler for [client.Consumer.Run].
func (s Billing) Handle(ctx context.Context, b *client.Batch) error {
	for i, r := range b.Records {
		if err := s.Charge(ctx, b.Partition, r.Offset, r.Value); err != nil {
			return err
		}
		b.Mark(i)
	}
	return nil
}
