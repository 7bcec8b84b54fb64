// Package queuetest tests package queue against any broker that has share groups.
package queuetest

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/examples/share/queue"
	"github.com/kcodec/kcodec/kmsg"
)

var groups atomic.Int64

// NewFixture returns a topic, and a share group that starts at its first record.
func NewFixture(t *testing.T, b grouptest.Brokers) *grouptest.Fixture {
	// The setting comes first: a broker that knows of the topic then knows of the setting too.
	group := fmt.Sprint("share-", groups.Add(1))
	grouptest.Check(t, queue.StartAtEarliest(grouptest.Context(t), queue.Config{Config: cluster.Config{Brokers: b.Addrs}, Group: group}))
	f := grouptest.NewFixture(t, b)
	f.Group = group
	return f
}

// A Peer is a member of the group, of any client.
type Peer interface {
	Values() []string // that it has accepted
	Stop()
}

// A Member is a running [queue.Consume].
type Member struct {
	t      *testing.T
	cancel func()
	wait   func() error

	mu       sync.Mutex
	accepted []string
	conns    []net.Conn
}

// Start starts a member. With a nil decide, it accepts every record.
func Start(t *testing.T, f *grouptest.Fixture, decide func(*Member, queue.Delivery) int8) *Member {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	m := &Member{t: t, cancel: cancel, wait: sync.OnceValue(func() error { return <-done })}
	cfg := queue.Config{Group: f.Group, Topics: []string{f.Topic}}
	cfg.Brokers, cfg.Dial, cfg.Logger = f.Addrs, m.dial, slog.New(slog.NewTextHandler(t.Output(), nil))
	go func() {
		done <- queue.Consume(ctx, cfg, func(d queue.Delivery) int8 {
			outcome := kmsg.AcknowledgeAccept
			if decide != nil {
				outcome = decide(m, d)
			}
			m.mu.Lock()
			defer m.mu.Unlock()
			if outcome == kmsg.AcknowledgeAccept {
				m.accepted = append(m.accepted, string(d.Value))
			}
			return outcome
		})
	}()
	t.Cleanup(m.Stop)
	return m
}

// Values returns the values that the member has accepted.
func (m *Member) Values() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.accepted)
}

// Stop makes the member leave, and fails the test if it has met an error.
func (m *Member) Stop() {
	m.cancel()
	grouptest.Check(m.t, m.wait())
}

func (m *Member) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		m.conns = append(m.conns, conn)
	}
	return conn, err
}

func (m *Member) disconnect() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, conn := range m.conns {
		conn.Close()
	}
}

// Run runs the scenarios as parallel subtests. Peer starts another client's member.
func Run(t *testing.T, b grouptest.Brokers, peer func(*testing.T, *grouptest.Fixture) Peer) {
	for name, scenario := range map[string]func(*testing.T, *grouptest.Fixture){
		"members come and go": func(t *testing.T, f *grouptest.Fixture) { comeAndGo(t, f, func() Peer { return peer(t, f) }) },
		"release and reject":  releaseAndReject,
		"stop within a batch": stopWithinABatch,
		"lost connection":     lostConnection,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, NewFixture(t, b))
		})
	}
}

// comeAndGo changes the group while records are written. Every member leaves cleanly, so each record
// must be accepted exactly once. There are more members than partitions, so some share one.
func comeAndGo(t *testing.T, f *grouptest.Fixture, startPeer func() Peer) {
	var readers []grouptest.Reader
	join := func(p Peer) Peer {
		readers = append(readers, p)
		grouptest.Eventually(t, "the new member gets a record", func() bool {
			f.WriteAll(3)
			time.Sleep(50 * time.Millisecond)
			return len(p.Values()) > 0
		})
		return p
	}
	leave := func(members ...Peer) {
		for _, p := range members {
			f.WriteAll(20)
			p.Stop()
		}
		f.WriteAll(20)
		f.AwaitReadOnce(readers...)
	}
	first, peer := join(Start(t, f, nil)), join(startPeer())
	second, third, fourth := join(Start(t, f, nil)), join(Start(t, f, nil)), join(Start(t, f, nil))
	leave(first, second, third, fourth)
	join(Start(t, f, nil))
	leave(peer)
}

func releaseAndReject(t *testing.T, f *grouptest.Fixture) {
	values := f.Write(0, 30)
	var deliveries atomic.Int32
	m := Start(t, f, func(_ *Member, d queue.Delivery) int8 {
		if deliveries.Add(1); d.Partition != f.Partition(0) || string(d.Value) != values[d.Offset] {
			t.Errorf("%v has %q at offset %d", d.Partition, d.Value, d.Offset)
		}
		switch {
		case d.Offset == 7:
			return kmsg.AcknowledgeReject
		case d.Offset%3 == 0 && d.Count < 2: // the whole batch comes again, with only these acquired
			return kmsg.AcknowledgeRelease
		}
		return kmsg.AcknowledgeAccept
	})
	f.Written = slices.Delete(f.Written, 7, 8)
	f.AwaitReadOnce(m)
	if m.Stop(); deliveries.Load() != 40 {
		t.Errorf("%d deliveries, want 30 and the 10 that were released", deliveries.Load())
	}
}

func stopWithinABatch(t *testing.T, f *grouptest.Fixture) {
	f.Write(0, 30)
	first := Start(t, f, func(m *Member, d queue.Delivery) int8 {
		if d.Offset == 9 {
			m.cancel()
		}
		return kmsg.AcknowledgeAccept
	})
	grouptest.Eventually(t, "the first member stops", func() bool { return len(first.Values()) >= 10 })
	if first.Stop(); len(first.Values()) != 10 {
		t.Errorf("the first member went on to %q", first.Values())
	}
	f.AwaitReadOnce(first, Start(t, f, nil))
}

// lostConnection loses the session before its records are acknowledged, so they must come again.
func lostConnection(t *testing.T, f *grouptest.Fixture) {
	values := f.Write(0, 5)
	m := Start(t, f, func(m *Member, d queue.Delivery) int8 {
		if d.Offset == 4 && d.Count == 1 {
			m.disconnect()
		}
		return kmsg.AcknowledgeAccept
	})
	f.Written = slices.Concat(values, values)
	grouptest.Eventually(t, "the records come again", func() bool { return len(m.Values()) >= len(f.Written) })
	f.AwaitReadOnce(m)
}
