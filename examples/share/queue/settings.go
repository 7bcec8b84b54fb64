package queue

import (
	"context"
	"fmt"

	"github.com/kcodec/kcodec/examples/blocking"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// StartAtEarliest makes the group start at the oldest record of each partition that it has not read
// before. In a share group that is a setting of the group, not of a member, and its default is latest.
func StartAtEarliest(ctx context.Context, cfg Config) error {
	return SetGroupConfig(ctx, cfg, "share.auto.offset.reset", "earliest")
}

// SetGroupConfig changes a setting of the group.
func SetGroupConfig(ctx context.Context, cfg Config, name, value string) error {
	client := blocking.New(cfg.Config)
	defer client.Close()
	req, resp := kmsg.NewIncrementalAlterConfigsRequest(), kmsg.NewIncrementalAlterConfigsResponse()
	group := kmsg.Add(&req.Resources)
	group.ResourceType, group.ResourceName = kmsg.ConfigResourceGroup, cfg.Group
	setting := kmsg.Add(&group.Configs)
	setting.Name, setting.Value = name, wire.Some(value)
	return client.AnyBroker(ctx, func(addr string) error {
		if err := client.Send(ctx, addr, 1, req, resp); err != nil {
			return err
		}
		for _, r := range resp.Responses {
			if err := r.ErrorCode.Err(); err != nil {
				return fmt.Errorf("setting %s: %w: %q", setting.Name, err, r.ErrorMessage.V)
			}
		}
		return nil
	})
}
