package blocking

import (
	"context"
	"sync/atomic"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Coordinator follows the broker that manages one group. Many goroutines may use it at once.
type Coordinator struct {
	client *Client
	group  string
	addr   atomic.Pointer[string] // nil when it has to be found
}

// Coordinator returns a Coordinator for the group. It looks for the broker when it is first used.
func (c *Client) Coordinator(group string) *Coordinator { return &Coordinator{client: c, group: group} }

// Call runs ask with the coordinator's address. Ask sends a request of the API, and returns the
// response's error code as an error. Call retries until ctx ends, unless the code asks the member
// to join again or to give up.
func (co *Coordinator) Call(ctx context.Context, api wire.APIKey, ask func(addr string) error) error {
	return co.client.retry(ctx, func() error { return co.try(ctx, api, ask) }, func(err error) bool {
		switch Action(api, err) {
		case consumer.ActionRetry, consumer.ActionFindCoordinator, consumer.ActionRefreshMetadata, consumer.ActionRefreshEpoch:
			return true
		}
		return false
	})
}

func (co *Coordinator) try(ctx context.Context, api wire.APIKey, ask func(addr string) error) error {
	addr := co.addr.Load()
	if addr == nil {
		found, err := co.Find(ctx)
		if err != nil {
			return err
		}
		addr = &found
		co.addr.Store(addr)
	}
	err := ask(*addr)
	if _, answered := wire.CodeOf(err); !answered && Retriable(err) || Action(api, err) == consumer.ActionFindCoordinator {
		co.addr.CompareAndSwap(addr, nil)
	}
	return err
}

// Find asks for the coordinator's address, and retries until ctx ends.
func (co *Coordinator) Find(ctx context.Context) (found string, err error) {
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
		found = Addr(broker.Host, broker.Port)
		return err
	})
	return found, err
}
