package group

import (
	"context"
	"maps"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
)

// refreshMetadata reads the metadata of the subscribed topics, and warns of those that have gone missing.
func (c *Consumer) refreshMetadata(ctx context.Context) (*cluster.Metadata, error) {
	md, err := c.client.Lookup(ctx, c.cfg.Topics...)
	if err != nil {
		return nil, err
	}
	before := c.metadata.Swap(md)
	for _, topic := range c.cfg.Topics {
		if md.Sizes[topic] == 0 && (before == nil || before.Sizes[topic] > 0) {
			c.cfg.Logger.Warn("waiting for a topic that does not exist", "topic", topic)
		}
	}
	if before != nil && !maps.Equal(before.Sizes, md.Sizes) {
		c.resized.raise()
	}
	return md, nil
}

// awaitMetadata refreshes the metadata, and passes each failure to Poll until it succeeds. It
// returns false if ctx ends first.
func (c *Consumer) awaitMetadata(ctx context.Context) bool {
	for failures := 0; ; failures++ {
		_, err := c.refreshMetadata(ctx)
		if err == nil {
			return true
		}
		if !c.deliver(ctx, delivery{err: err}) || !cluster.Backoff(ctx, failures) {
			return false
		}
	}
}
