package blocking

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/wire"
)

// Retriable reports whether trying again may mend err: it is a retriable error code, or a
// connection has failed or timed out.
func Retriable(err error) bool {
	if code, ok := wire.CodeOf(err); ok {
		return code.Retriable()
	}
	return errors.As(err, new(net.Error)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// Action returns what a consumer should do about the outcome of a request: [consumer.ActionFor] if
// err is an error code, a retry if a connection has failed, and otherwise to give up.
func Action(api wire.APIKey, err error) consumer.Action {
	code, isCode := wire.CodeOf(err)
	switch {
	case err == nil:
		return consumer.ActionNone
	case isCode:
		return consumer.ActionFor(api, code)
	case Retriable(err):
		return consumer.ActionRetry
	}
	return consumer.ActionFail
}

// Retry calls try until it succeeds, fails in a way that is not retriable, or ctx ends.
func (c *Client) Retry(ctx context.Context, try func() error) error {
	return c.retry(ctx, try, Retriable)
}

func (c *Client) retry(ctx context.Context, try func() error, retriable func(error) bool) error {
	for failures := 0; ; failures++ {
		err := try()
		if !retriable(err) || ctx.Err() != nil {
			return err
		}
		c.cfg.Logger.Warn("will try again", "err", err)
		if !Backoff(ctx, failures) {
			return fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

// Backoff sleeps for about 50 ms, doubled for each earlier failure up to about a second.
// It returns false if ctx ends first.
func Backoff(ctx context.Context, earlierFailures int) bool {
	d := 40 * time.Millisecond << min(earlierFailures, 4)
	return Sleep(ctx, d+rand.N(d/2)) // uneven, so that clients do not all come back at once
}

// Sleep waits for d. It returns false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// AnyBroker calls ask with the address of some broker, and retries with the others in turn. The
// configured ones stay among them, in case the whole cluster has moved.
func (c *Client) AnyBroker(ctx context.Context, ask func(addr string) error) error {
	if len(c.cfg.Brokers) == 0 {
		return errors.New("no brokers are configured")
	}
	return c.Retry(ctx, func() error {
		c.mu.Lock()
		addrs, turn := slices.Concat(c.brokers, c.cfg.Brokers), c.turn
		c.mu.Unlock()
		err := ask(addrs[turn%len(addrs)])
		if err != nil {
			c.mu.Lock()
			c.turn = turn + 1
			c.mu.Unlock()
		}
		return err
	})
}
