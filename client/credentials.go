package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

const (
	// credentialTimeout ends a call of a credential source that hangs, so that another can be made. A source
	// may well ignore its context: those of golang.org/x/oauth2 take none.
	credentialTimeout = time.Minute
	// credentialShelfLife is how long a credential waits for a connection to take it. The one that asked
	// may have failed, and by the time of the next, the token may have expired.
	credentialShelfLife = 5 * time.Second
	// credentialRetry is the pause after a source has failed.
	credentialRetry = time.Second
	// credentialFarewell is how long the end of Run waits for a source whose context has ended.
	credentialFarewell = time.Second
)

// credentials starts the SASL conversations of a machine, which must never wait. A source that may block
// runs on a goroutine of its own, while the machine is told to ask again.
type credentials struct {
	sasl   SASL
	logger *slog.Logger
	ctx    context.Context // of the sources
	cancel context.CancelFunc

	mu        sync.Mutex
	attempts  map[string]*attempt // by the broker's address
	hasWorked bool                // the source has succeeded at least once
}

// An attempt is one call of the source. Its outcome is set when ended is.
type attempt struct {
	began time.Time
	done  chan struct{} // closed when the call has returned

	ended        time.Time
	conversation consumer.Conversation
	err          error
}

func newCredentials(sasl SASL, logger *slog.Logger) *credentials {
	c := &credentials{sasl: sasl, logger: logger, attempts: map[string]*attempt{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// install sets the fields Mechanism and AuthenticateBroker of a machine's configuration, if there is SASL.
func (c *credentials) install(mechanism *string, authenticate *func(addr string) (consumer.Conversation, error)) error {
	switch {
	case c.sasl.err != nil:
		return c.sasl.err
	case c.sasl.mechanism == "":
		return nil
	case *mechanism != "" || *authenticate != nil:
		return errors.New("set either SASL, or Mechanism and its function")
	}
	*mechanism = c.sasl.mechanism
	*authenticate = c.conversation
	return nil
}

func (c *credentials) conversation(addr string) (consumer.Conversation, error) {
	if !c.sasl.mayBlock {
		return c.sasl.start(c.ctx, addr)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.attempts[addr]
	switch {
	case a == nil || a.isStale():
		c.ask(addr)
	case a.ended.IsZero():
	case a.err == nil || !c.hasWorked || errors.As(a.err, new(*PanicError)):
		delete(c.attempts, addr)
		return a.conversation, a.err
	}
	return nil, fmt.Errorf("%s: %w", c.sasl.mechanism, consumer.ErrCredentialPending)
}

func (a *attempt) isStale() bool {
	switch {
	case a.ended.IsZero():
		return time.Since(a.began) > credentialTimeout+credentialRetry
	case a.err != nil:
		return time.Since(a.ended) > credentialRetry
	}
	return time.Since(a.ended) > credentialShelfLife
}

// ask calls the source in the background. It needs the lock.
func (c *credentials) ask(addr string) {
	a := &attempt{began: time.Now(), done: make(chan struct{})}
	c.attempts[addr] = a
	go func() {
		defer close(a.done)
		ctx, cancel := context.WithTimeout(c.ctx, credentialTimeout)
		defer cancel()
		var conversation consumer.Conversation
		err := catchPanic(func() (err error) {
			conversation, err = c.sasl.start(ctx, addr)
			return err
		})
		if err == nil && conversation == nil {
			err = errors.New("the function of NewSASL has returned no Conversation")
		}
		if err != nil && c.ctx.Err() == nil {
			c.logger.Warn("getting a SASL credential failed", "broker", addr, "err", err)
		}

		c.mu.Lock()
		defer c.mu.Unlock()
		a.ended = time.Now()
		a.conversation = conversation
		a.err = err
		c.hasWorked = c.hasWorked || err == nil
	}()
}

// stop ends the calls of the source, and waits a little for them. Call it once the machine has closed.
func (c *credentials) stop() {
	c.cancel()
	c.mu.Lock()
	attempts := slices.Collect(maps.Values(c.attempts))
	c.mu.Unlock()
	patience, cancel := context.WithTimeout(context.Background(), credentialFarewell)
	defer cancel()
	for _, a := range attempts {
		select {
		case <-a.done:
		case <-patience.Done():
		}
	}
}
