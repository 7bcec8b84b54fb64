package group

import (
	"context"
	"sync/atomic"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A coordinator follows the broker that manages the group.
type coordinator struct {
	client *cluster.Client
	group  string
	addr   atomic.Pointer[string] // nil when it has to be found
}

// call runs ask with the coordinator's address, and retries until ctx ends. Ask returns the
// response's error code as an error, so that call can tell when the coordinator has moved.
func (co *coordinator) call(ctx context.Context, ask func(addr string) error) error {
	return co.client.Retry(ctx, func() error {
		addr := co.addr.Load()
		if addr == nil {
			found, err := co.find(ctx)
			if err != nil {
				return err
			}
			addr = &found
			co.addr.Store(addr)
		}
		err := ask(*addr)
		if mayHaveMoved(err) {
			co.addr.CompareAndSwap(addr, nil)
		}
		return err
	})
}

func mayHaveMoved(err error) bool {
	if code, ok := wire.CodeOf(err); ok {
		return code == kmsg.CodeNotCoordinator || code == kmsg.CodeCoordinatorNotAvailable || code == kmsg.CodeRequestTimedOut
	}
	return cluster.Retriable(err) // the connection failed
}

func (co *coordinator) find(ctx context.Context) (found string, err error) {
	req, resp := kmsg.NewFindCoordinatorRequest(), kmsg.NewFindCoordinatorResponse()
	err = co.client.AnyBroker(ctx, func(addr string) error {
		version, err := co.client.Version(ctx, addr, kmsg.KeyFindCoordinator, nil)
		if err != nil {
			return err
		}
		req.SetKey(version, co.group)
		if err := co.client.Send(ctx, addr, version, req, resp); err != nil {
			return err
		}
		broker, err := resp.Coordinator(version, co.group)
		found = cluster.Addr(broker.Host, broker.Port)
		return err
	})
	return found, err
}
