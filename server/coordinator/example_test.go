package coordinator_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server/coordinator"
	"github.com/kcodec/kcodec/wire"
)

// serve owns the coordinator, and gives it the calls of all connections.
func serve(ctx context.Context, c *coordinator.Coordinator, calls <-chan coordinator.Call) {
	for {
		var due <-chan time.Time
		if deadline := c.Deadline(); !deadline.IsZero() {
			due = time.After(time.Until(deadline))
		}
		select {
		case call := <-calls:
			if !c.Handle(time.Now(), call) {
				call.Reply(nil) // not a group request
			}
		case <-due:
			c.Tick(time.Now())
		case <-ctx.Done():
			return
		}
	}
}

// ask is called by the goroutine of a connection, which may then wait for a whole rebalance.
// It returns nil if req is not a group request, or once ctx has ended.
func ask(ctx context.Context, calls chan<- coordinator.Call, clientID string, version int16, req wire.Request) wire.Response {
	answer := make(chan wire.Response, 1)
	reply := func(resp wire.Response) { answer <- resp }
	select {
	case calls <- coordinator.Call{Request: req, Version: version, ClientID: clientID, Reply: reply}:
	case <-ctx.Done():
	}
	select {
	case resp := <-answer:
		return resp
	case <-ctx.Done():
		return nil
	}
}

// One goroutine owns the coordinator, and those of the connections ask it.
func Example() {
	c, err := coordinator.New(coordinator.Config{Seed: rand.Uint64()})
	if err != nil {
		log.Fatal(err)
	}
	if err := c.SetTopic(time.Now(), "orders", wire.UUID{1}, 3); err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	calls := make(chan coordinator.Call)
	go serve(ctx, c, calls)

	join := kmsg.NewConsumerGroupHeartbeatRequest()
	join.GroupID = "billing"
	join.MemberID = "ZbNpGyGxQzSAfKk1pTcW5g"
	join.RebalanceTimeoutMs = 60_000
	join.SubscribedTopicNames = wire.Some([]string{"orders"})
	join.TopicPartitions.Valid = true
	resp := ask(ctx, calls, "app", 1, join).(*kmsg.ConsumerGroupHeartbeatResponse)
	fmt.Println("epoch", resp.MemberEpoch, "partitions", resp.Assignment.V.TopicPartitions[0].Partitions)
	// Output: epoch 2 partitions [0 1 2]
}

// A classic group forms once the initial rebalance delay has passed. A test needs no clock for that.
func ExampleCoordinator_Tick() {
	c, err := coordinator.New(coordinator.Config{})
	if err != nil {
		log.Fatal(err)
	}
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	now := start

	join := &kmsg.JoinGroupRequest{GroupID: "billing", SessionTimeoutMs: 10_000, RebalanceTimeoutMs: 60_000, ProtocolType: "consumer"}
	kmsg.Add(&join.Protocols).Name = "range"
	c.Handle(now, coordinator.Call{Request: join, Version: 3, ClientID: "app", Reply: func(resp wire.Response) {
		fmt.Println("generation", resp.(*kmsg.JoinGroupResponse).GenerationID, "after", now.Sub(start))
	}})

	now = c.Deadline()
	c.Tick(now)
	// Output: generation 1 after 3s
}

// The owner stores offsets, and loads them after a restart.
func ExampleCoordinator_Stored() {
	type key struct {
		group, topic string
		partition    int32
	}
	disk := map[key]coordinator.Offset{}

	var c *coordinator.Coordinator
	store := func(w *coordinator.Write) {
		for _, o := range w.Put {
			disk[key{w.GroupID, o.Topic, o.Partition}] = o
		}
		for _, o := range w.Delete {
			delete(disk, key{w.GroupID, o.Topic, o.Partition})
		}
		c.Stored(time.Now(), w, nil) // or later, once the disk has it
	}
	start := func() {
		var err error
		c, err = coordinator.New(coordinator.Config{Seed: rand.Uint64(), Store: store})
		if err != nil {
			log.Fatal(err)
		}
		if err := c.SetTopic(time.Now(), "orders", wire.UUID{1}, 3); err != nil {
			log.Fatal(err)
		}
		for k, o := range disk {
			c.Load(time.Now(), k.group, o)
		}
	}

	start()
	commit := kmsg.NewOffsetCommitRequest()
	commit.GroupID = "billing"
	topic := kmsg.Add(&commit.Topics)
	topic.Name = "orders"
	kmsg.Add(&topic.Partitions).CommittedOffset = 42
	c.Handle(time.Now(), coordinator.Call{Request: commit, Version: 9})

	start()
	o, found := c.Committed("billing", "orders", 0)
	fmt.Println(o.Offset, found)
	// Output: 42 true
}

func TestAskReturnsOnceServeHasEnded(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	stop()
	if resp := ask(ctx, make(chan coordinator.Call), "app", 0, kmsg.NewHeartbeatRequest()); resp != nil {
		t.Errorf("got %v, want nil", resp)
	}
}
