// Package queue is a short share consumer (KIP-932), built on [consumer.ShareMember] and
// [consumer.ShareSession]. One goroutine sends heartbeats, and one for each broker fetches.
package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/blocking"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// closeTimeout is how long the member may take to close its sessions and leave.
const closeTimeout = 10 * time.Second

// Config says what to consume. Brokers, Group and Topics are required.
type Config struct {
	cluster.Config
	Group  string
	Topics []string
}

// A Delivery is a record that is locked for this member. The lock is renewed until the handler returns.
type Delivery struct {
	*record.Record
	Partition consumer.Partition
	Count     int16 // 1 the first time that the group gets the record
}

// A Handler processes a record, and returns [kmsg.AcknowledgeAccept], [kmsg.AcknowledgeRelease] or
// [kmsg.AcknowledgeReject]. Records from different brokers are handled at the same time.
type Handler func(Delivery) int8

type member struct {
	Config
	id     string
	handle Handler

	running context.Context // ends when the member is to stop
	fail    context.CancelCauseFunc
	// requests ends closeTimeout later. Cancelling a fetch closes its connection, and the broker would
	// then drop the session before the last acknowledgements are sent. Cancelling the first heartbeat
	// would leave a member in the group that holds partitions until its session times out.
	requests context.Context

	routes   atomic.Pointer[routes]
	stale    atomic.Bool // the routes may be wrong
	fetchers sync.WaitGroup
}

// routes says which partitions to fetch from each broker. It never changes.
type routes struct {
	metadata *blocking.Metadata
	assigned []consumer.PartitionID
	byBroker map[string][]consumer.PartitionID
}

// Consume joins the group, and calls handle for each record until ctx ends or something fails for
// good. Then it sends the last acknowledgements, releases the records that it has not handled, and
// leaves the group. It returns nil if it was stopped by ctx and left cleanly.
func Consume(ctx context.Context, cfg Config, handle Handler) error {
	if cfg.Group == "" || len(cfg.Topics) == 0 {
		return errors.New("a share consumer needs a group and a topic")
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	var id wire.UUID
	rand.Read(id[:])
	m := &member{Config: cfg, id: id.String(), handle: handle}
	m.routes.Store(new(routes))
	m.stale.Store(true)
	m.running, m.fail = context.WithCancelCause(ctx)
	requests, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	m.requests = requests
	context.AfterFunc(m.running, func() { blocking.Sleep(requests, closeTimeout); cancel() })

	client := blocking.New(cfg.Config)
	defer client.Close()
	coordinator := client.Coordinator(cfg.Group)
	state := &consumer.ShareMember{GroupID: cfg.Group, MemberID: m.id, Topics: cfg.Topics}
	m.fail(m.sendHeartbeats(client, coordinator, state))

	m.fetchers.Wait()
	var err error
	if state.Epoch() > 0 {
		err = m.heartbeat(requests, client, coordinator, state, state.FillLeave)
	}
	if cause := context.Cause(m.running); !errors.Is(cause, context.Cause(ctx)) {
		return cause
	}
	return err
}

// sendHeartbeats keeps the member in the group, and starts a fetcher for each broker that it needs.
func (m *member) sendHeartbeats(client *blocking.Client, coordinator *blocking.Coordinator, state *consumer.ShareMember) error {
	started := map[string]bool{}
	for blocking.Sleep(m.running, state.Delay()) {
		err := m.heartbeat(m.running, client, coordinator, state, state.Fill)
		if err != nil && blocking.Action(kmsg.KeyShareGroupHeartbeat, err) != consumer.ActionRejoinLost {
			return err
		}
		if !m.stale.Swap(false) && slices.Equal(state.Assignment(), m.routes.Load().assigned) {
			continue
		}
		if err := m.route(client, state.Assignment()); err != nil {
			return err
		}
		for addr := range m.routes.Load().byBroker {
			if !started[addr] {
				started[addr] = true
				m.fetchers.Go(func() { m.fetchFrom(addr) })
			}
		}
	}
	return nil
}

// heartbeat sends one heartbeat, and retries until ctx ends.
func (m *member) heartbeat(ctx context.Context, client *blocking.Client, coordinator *blocking.Coordinator,
	state *consumer.ShareMember, fill func(*kmsg.ShareGroupHeartbeatRequest)) error {
	req, resp := kmsg.NewShareGroupHeartbeatRequest(), kmsg.NewShareGroupHeartbeatResponse()
	err := coordinator.Call(ctx, kmsg.KeyShareGroupHeartbeat, func(addr string) error {
		fill(req)
		if err := client.Call(m.requests, addr, req, resp); err != nil {
			return err
		}
		_, err := state.Handle(resp)
		return err
	})
	if err != nil {
		return fmt.Errorf("share group %q: %w", state.GroupID, err)
	}
	return nil
}

// route looks up the leaders of the assigned partitions.
func (m *member) route(client *blocking.Client, assigned []consumer.PartitionID) error {
	metadata, err := client.Lookup(m.running, m.Topics...)
	if err != nil {
		return err
	}
	for topic, partitions := range metadata.Sizes {
		if partitions == 0 {
			m.Logger.Warn("waiting for a topic that does not exist", "topic", topic)
		}
	}
	r := &routes{metadata: metadata, assigned: slices.Clone(assigned), byBroker: map[string][]consumer.PartitionID{}}
	for _, id := range assigned {
		if addr := metadata.Leaders[r.name(id)].Addr; addr != "" {
			r.byBroker[addr] = append(r.byBroker[addr], id)
		} else {
			m.stale.Store(true)
		}
	}
	m.routes.Store(r)
	return nil
}

func (r *routes) name(id consumer.PartitionID) consumer.Partition {
	return consumer.Partition{Topic: r.metadata.Name("", id.TopicID), Index: id.Index}
}
