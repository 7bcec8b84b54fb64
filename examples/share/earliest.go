package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// startAtEarliest makes the group start at the oldest record of each partition that it has not read
// before. In a share group that is a setting of the group, not of a member, and its default is latest.
func startAtEarliest(ctx context.Context, brokers []string, group string) error {
	req := kmsg.NewIncrementalAlterConfigsRequest()
	resource := kmsg.Add(&req.Resources)
	resource.ResourceType = kmsg.ConfigResourceGroup
	resource.ResourceName = group
	setting := kmsg.Add(&resource.Configs)
	setting.Name = "share.auto.offset.reset"
	setting.Value = wire.Some("earliest")

	var failures []error
	for _, addr := range brokers {
		err := alterConfigs(ctx, addr, req)
		if err == nil {
			return nil
		}
		failures = append(failures, fmt.Errorf("setting %s at %s: %w", setting.Name, addr, err))
	}
	return errors.Join(failures...)
}

func alterConfigs(ctx context.Context, addr string, req *kmsg.IncrementalAlterConfigsRequest) error {
	const version = 1
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })

	frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version, ClientID: wire.Some("kcodec-share")}, req)
	if err != nil {
		return err
	}
	if _, err := socket.Write(frame); err != nil {
		return err
	}
	frame, err = kcodec.NewReader(socket).Next()
	if err != nil {
		return errors.Join(ctx.Err(), err)
	}
	resp := kmsg.NewIncrementalAlterConfigsResponse()
	if _, err := kcodec.DecodeResponse(nil, frame, new(header.Response), resp, version); err != nil {
		return err
	}
	for _, r := range resp.Responses {
		if err := r.ErrorCode.Err(); err != nil {
			return fmt.Errorf("%w: %q", err, r.ErrorMessage.V)
		}
	}
	return nil
}
