package blocking

import (
	"context"
	"fmt"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// Produce writes one batch to a partition, and retries until ctx ends. It is there to give the
// consumer something to read: it is not idempotent, so a retry may write the batch twice.
func (c *Client) Produce(ctx context.Context, p consumer.Partition, batch *record.Builder) error {
	records, err := batch.AppendTo(nil)
	if err != nil {
		return err
	}
	return c.Retry(ctx, func() error {
		if err := c.produceOnce(ctx, p, records); err != nil {
			return fmt.Errorf("writing to %v: %w", p, err)
		}
		return nil
	})
}

func (c *Client) produceOnce(ctx context.Context, p consumer.Partition, records []byte) error {
	md, err := c.Metadata(ctx, p.Topic)
	if err != nil {
		return err
	}
	addr := md.Leaders[p].Addr
	if addr == "" {
		return kmsg.CodeLeaderNotAvailable.Err()
	}
	version, err := c.Version(ctx, addr, kmsg.KeyProduce, md)
	if err != nil {
		return err
	}
	req, resp := kmsg.NewProduceRequest(), kmsg.NewProduceResponse()
	req.Acks, req.TimeoutMs = -1, int32(c.cfg.RequestTimeout.Milliseconds())
	topic := kmsg.Add(&req.TopicData)
	topic.Name, topic.TopicID = p.Topic, md.IDs[p.Topic]
	partition := kmsg.Add(&topic.PartitionData)
	partition.Index, partition.Records = p.Index, records
	if err := c.Send(ctx, addr, version, req, resp); err != nil {
		return err
	}
	if len(resp.Responses) != 1 || len(resp.Responses[0].PartitionResponses) != 1 {
		return fmt.Errorf("%s did not answer for exactly one partition", addr)
	}
	return resp.Responses[0].PartitionResponses[0].ErrorCode.Err()
}
