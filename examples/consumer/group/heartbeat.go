package group

import (
	"context"
	"errors"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
)

// heartbeat keeps the member in the group, and ends the generation when the coordinator objects.
// The join that follows deals with the cause, or returns it from Poll.
func (c *Consumer) heartbeat(ctx context.Context, g *generation) {
	req, resp := kmsg.NewHeartbeatRequest(), kmsg.NewHeartbeatResponse()
	req.GroupID, req.GenerationID = c.cfg.Group, g.id
	req.MemberID, req.GroupInstanceID = g.memberID, c.instanceID
	for cluster.Sleep(ctx, c.cfg.HeartbeatInterval) {
		err := c.coordinator.call(ctx, func(addr string) error {
			// Leave time to find the new coordinator if this one has died without a word.
			ctx, cancel := context.WithTimeout(ctx, c.cfg.SessionTimeout/2)
			defer cancel()
			if err := c.client.Call(ctx, addr, req, resp); err != nil {
				return err
			}
			return resp.ErrorCode.Err()
		})
		switch {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, kmsg.CodeRebalanceInProgress.Err()):
			g.end() // but go on: the caller may be busy, and Poll has yet to commit
		default:
			c.cfg.Logger.Warn("lost its place in the group", "err", err)
			g.end()
			return
		}
	}
}
