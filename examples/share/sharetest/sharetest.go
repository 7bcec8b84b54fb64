// Package sharetest tests the share consumer of package client against any broker that has share groups.
package sharetest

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

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

var groups atomic.Int64

// NewFixture returns a topic, and a share group that starts at its first record. Further settings of the
// group are given as names and values in turn.
func NewFixture(t *testing.T, b grouptest.Brokers, settings ...string) *grouptest.Fixture {
	req, resp := kmsg.NewIncrementalAlterConfigsRequest(), kmsg.NewIncrementalAlterConfigsResponse()
	group := kmsg.Add(&req.Resources)
	group.ResourceType = kmsg.ConfigResourceGroup
	group.ResourceName = fmt.Sprint("share-", groups.Add(1))
	for pair := range slices.Chunk(append(settings, "share.auto.offset.reset", "earliest"), 2) {
		setting := kmsg.Add(&group.Configs)
		setting.Name = pair[0]
		setting.Value = wire.Some(pair[1])
	}
	// The settings come first: a broker that knows of the topic then knows of them too.
	ctx, admin := grouptest.Context(t), grouptest.Client{Addrs: b.Addrs}
	grouptest.Check(t, admin.AnyBroker(ctx, func(addr string) error { return admin.Send(ctx, addr, 1, req, resp) }))
	grouptest.Check(t, resp.Responses[0].ErrorCode.Err())
	f := grouptest.NewFixture(t, b)
	f.Group = group.ResourceName
	return f
}

// A Peer is a member of the group, of any client.
type Peer interface {
	Values() []string // that it has accepted
	Stop()
}

// A Member is a running [client.ShareConsumer].
type Member struct {
	*client.ShareConsumer
	t      *testing.T
	cancel func()
	wait   func() error

	mu       sync.Mutex
	accepted []string
	conns    []net.Conn
}

// A Delivery is one record of a batch.
type Delivery struct {
	record.Record
	Partition consumer.Partition
	Count     int16
}

// Start starts a member, which asks decide for each record's type of acknowledgement. With a nil decide, it
// accepts every record.
func Start(t *testing.T, f *grouptest.Fixture, decide func(*Member, Delivery) int8, options ...func(*client.ShareConfig)) *Member {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	m := &Member{t: t, cancel: cancel, wait: sync.OnceValue(func() error { return <-done })}
	cfg := client.ShareConfig{
		ShareConfig: consumer.ShareConfig{Brokers: f.Addrs, Group: f.Group, Topics: []string{f.Topic}},
		Dial:        m.dial,
		Logger:      slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	for _, option := range options {
		option(&cfg)
	}
	var err error
	m.ShareConsumer, err = client.NewShare(cfg)
	grouptest.Check(t, err)
	go func() {
		done <- m.Run(ctx, func(batchCtx context.Context, b *client.ShareBatch) error {
			for i, r := range b.Records {
				outcome := kmsg.AcknowledgeAccept
				if ctx.Err() != nil || batchCtx.Err() != nil {
					outcome = kmsg.AcknowledgeRelease
				} else if decide != nil {
					outcome = decide(m, Delivery{Record: r, Partition: b.Partition, Count: b.Deliveries[i]})
				}
				m.acknowledge(b, i, outcome)
			}
			return nil
		})
	}()
	t.Cleanup(m.Stop)
	return m
}

func (m *Member) acknowledge(b *client.ShareBatch, i int, outcome int8) {
	switch outcome {
	case kmsg.AcknowledgeRelease:
		b.Release(i)
	case kmsg.AcknowledgeReject:
		b.Reject(i)
	default:
		b.Accept(i)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.accepted = append(m.accepted, string(b.Records[i].Value))
	}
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
	m := Start(t, f, func(_ *Member, d Delivery) int8 {
		deliveries.Add(1)
		if d.Partition != f.Partition(0) || string(d.Value) != values[d.Offset] {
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
	m.Stop()
	if deliveries.Load() != 40 {
		t.Errorf("%d deliveries, want 30 and the 10 that were released", deliveries.Load())
	}
}

func stopWithinABatch(t *testing.T, f *grouptest.Fixture) {
	f.Write(0, 30)
	first := Start(t, f, func(m *Member, d Delivery) int8 {
		if d.Offset == 9 {
			m.cancel()
		}
		return kmsg.AcknowledgeAccept
	})
	grouptest.Eventually(t, "the first member stops", func() bool { return len(first.Values()) >= 10 })
	first.Stop()
	if len(first.Values()) != 10 {
		t.Errorf("the first member went on to %q", first.Values())
	}
	f.AwaitReadOnce(first, Start(t, f, nil))
}

// lostConnection loses the session before its records are acknowledged, so they must come again.
func lostConnection(t *testing.T, f *grouptest.Fixture) {
	values := f.Write(0, 5)
	m := Start(t, f, func(m *Member, d Delivery) int8 {
		if d.Offset == 0 && d.Count == 1 {
			m.disconnect()
		}
		return kmsg.AcknowledgeAccept
	})
	grouptest.Eventually(t, "the first record comes again, and the others after it", func() bool {
		got := m.Values()
		return len(got) > len(values) && slices.Equal(got[len(got)-len(values):], values)
	})
}
