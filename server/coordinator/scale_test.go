package coordinator

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A crowd drives many members, with none of the harness's checks.
type crowd struct {
	*Coordinator
	tb   testing.TB
	now  time.Time
	last wire.Response
	keep func(wire.Response) // sets last
}

func newCrowd(tb testing.TB, partitions int) *crowd {
	coordinator, err := New(Config{})
	if err != nil {
		tb.Fatal(err)
	}
	c := &crowd{Coordinator: coordinator, tb: tb, now: dawn}
	c.keep = func(resp wire.Response) { c.last = resp }
	if err := c.SetTopic(c.now, "orders", ordersID, partitions); err != nil {
		tb.Fatal(err)
	}
	return c
}

func (c *crowd) ask(version int16, req wire.Request) wire.Response {
	c.Handle(c.now, Call{Request: req, Version: version, ClientID: "app", Reply: c.keep})
	return c.last
}

func (c *crowd) check(code wire.ErrorCode) {
	if code != kmsg.CodeNone {
		c.tb.Fatal(code)
	}
}

// formClassic makes stable groups, and returns a heartbeat for each member.
func (c *crowd) formClassic(groups, members int) []*kmsg.HeartbeatRequest {
	var beats []*kmsg.HeartbeatRequest
	var syncs []*kmsg.SyncGroupRequest
	join := (&classicClient{protocols: []string{"range", "cooperative-sticky"}}).joinRequest()
	for g := range groups {
		id := fmt.Sprint("group-", g)
		joined := func(resp wire.Response) {
			r := resp.(*kmsg.JoinGroupResponse)
			c.check(r.ErrorCode)
			sync := &kmsg.SyncGroupRequest{GroupID: id, MemberID: r.MemberID, GenerationID: r.GenerationID}
			for _, m := range r.Members {
				sync.Assignments = append(sync.Assignments, kmsg.SyncGroupRequestAssignment{MemberID: m.MemberID, Assignment: m.Metadata})
			}
			syncs = append(syncs, sync)
			beats = append(beats, &kmsg.HeartbeatRequest{GroupID: id, MemberID: r.MemberID, GenerationID: r.GenerationID})
		}
		join.GroupID = id
		for range members {
			join.MemberID = ""
			join.MemberID = c.ask(9, join).(*kmsg.JoinGroupResponse).MemberID
			c.Handle(c.now, Call{Request: join, Version: 9, ClientID: "app", Reply: joined})
		}
	}
	for range 2 { // the initial delay, and its extension
		c.now = c.now.Add(3 * time.Second)
		c.Tick(c.now)
	}
	for _, sync := range syncs {
		c.check(c.ask(4, sync).(*kmsg.SyncGroupResponse).ErrorCode)
	}
	if len(beats) != groups*members {
		c.tb.Fatalf("%d members have joined", len(beats))
	}
	return beats
}

// formConsumer makes stable groups, and returns a heartbeat for each member. The members arrive
// over ten seconds, so the assignor runs ten times.
func (c *crowd) formConsumer(groups, members int) []*kmsg.ConsumerGroupHeartbeatRequest {
	var beats []*kmsg.ConsumerGroupHeartbeatRequest
	for g := range groups {
		for m := range members {
			req := (&consumerClient{id: fmt.Sprint("member-", m), topics: []string{"orders"}}).request()
			req.GroupID = fmt.Sprint("group-", g)
			beats = append(beats, req)
		}
	}
	start := c.now
	for i, req := range beats {
		c.now = start.Add(10 * time.Second * time.Duration(i) / time.Duration(len(beats)))
		c.beat(req)
	}
	c.now = c.now.Add(time.Second)
	for range 3 { // revoke, confirm, take over
		for _, req := range beats {
			c.beat(req)
		}
	}
	if state := c.consumerGroup("group-0").state(); state != "Stable" {
		c.tb.Fatalf("the group is %s", state)
	}
	for _, req := range beats {
		req.TopicPartitions = ownedPartitions{}
	}
	return beats
}

// beat sends a heartbeat, and makes it into the next one.
func (c *crowd) beat(req *kmsg.ConsumerGroupHeartbeatRequest) {
	resp := c.ask(1, req).(*kmsg.ConsumerGroupHeartbeatResponse)
	c.check(resp.ErrorCode)
	req.MemberEpoch = resp.MemberEpoch
	req.SubscribedTopicNames = wire.Null[[]string]{}
	req.SubscribedTopicRegex.Valid = false
	if resp.Assignment.Valid {
		req.TopicPartitions.V = req.TopicPartitions.V[:0]
		for _, t := range resp.Assignment.V.TopicPartitions {
			req.TopicPartitions.V = append(req.TopicPartitions.V, kmsg.ConsumerGroupHeartbeatRequestTopicPartitions(t))
		}
	}
}

// forEachShape runs a benchmark on one small group, on many, and on a large one. Each member has
// two partitions.
func forEachShape(b *testing.B, run func(b *testing.B, groups, members int)) {
	for _, shape := range []struct{ groups, members int }{{1, 3}, {10_000, 3}, {1, 2000}} {
		b.Run(fmt.Sprintf("groups=%d/members=%d", shape.groups, shape.members), func(b *testing.B) {
			b.ReportAllocs()
			run(b, shape.groups, shape.members)
		})
	}
}

// inTurn lets the members send one request after another, each every three seconds, so that the
// work of the timers is counted too.
func (c *crowd) inTurn(b *testing.B, members int, send func(member int)) {
	pause := 3 * time.Second / time.Duration(members)
	for i := 0; b.Loop(); i++ {
		c.now = c.now.Add(pause)
		send(i % members)
	}
}

func BenchmarkClassicHeartbeat(b *testing.B) {
	forEachShape(b, func(b *testing.B, groups, members int) {
		c := newCrowd(b, 2*members)
		beats := c.formClassic(groups, members)
		c.inTurn(b, len(beats), func(i int) { c.check(c.ask(4, beats[i]).(*kmsg.HeartbeatResponse).ErrorCode) })
	})
}

func BenchmarkConsumerHeartbeat(b *testing.B) {
	forEachShape(b, func(b *testing.B, groups, members int) {
		c := newCrowd(b, 2*members)
		beats := c.formConsumer(groups, members)
		c.inTurn(b, len(beats), func(i int) { c.beat(beats[i]) })
	})
}

func BenchmarkCommit(b *testing.B) {
	forEachShape(b, func(b *testing.B, groups, members int) {
		c := newCrowd(b, 2*members)
		var commits []*kmsg.OffsetCommitRequest
		for i, beat := range c.formClassic(groups, members) {
			commit := commitRequest(beat.MemberID, beat.GenerationID, int32(i%members), 1)
			commit.GroupID = beat.GroupID
			commits = append(commits, commit)
		}
		c.inTurn(b, len(commits), func(i int) {
			c.check(c.ask(9, commits[i]).(*kmsg.OffsetCommitResponse).Topics[0].Partitions[0].ErrorCode)
		})
	})
}

// BenchmarkFormClassic takes all members from their first request to a stable group.
func BenchmarkFormClassic(b *testing.B) {
	forEachShape(b, func(b *testing.B, groups, members int) {
		for b.Loop() {
			newCrowd(b, 2*members).formClassic(groups, members)
		}
	})
}

// BenchmarkFormConsumer does the same under KIP-848.
func BenchmarkFormConsumer(b *testing.B) {
	forEachShape(b, func(b *testing.B, groups, members int) {
		for b.Loop() {
			newCrowd(b, 2*members).formConsumer(groups, members)
		}
	})
}

func TestHeartbeatsAllocateOnlyTheirResponse(t *testing.T) {
	c := newCrowd(t, 100)
	classic := c.formClassic(2, 50)[7]
	equal(t, "the allocations of Heartbeat", testing.AllocsPerRun(100, func() { c.ask(4, classic) }), 1)
	c = newCrowd(t, 100)
	modern := c.formConsumer(2, 50)[7]
	equal(t, "the allocations of ConsumerGroupHeartbeat", testing.AllocsPerRun(100, func() { c.beat(modern) }), 1)
}

func TestMaxBytesCountsAboutWhatIsInUse(t *testing.T) {
	heap := func() int {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for name, fill := range map[string]func(*crowd){
		"small classic groups":   func(c *crowd) { c.formClassic(500, 1) },
		"a large classic group":  func(c *crowd) { c.formClassic(1, 2000) },
		"small consumer groups":  func(c *crowd) { c.formConsumer(500, 1) },
		"a large consumer group": func(c *crowd) { c.formConsumer(1, 2000) },
		"offsets": func(c *crowd) {
			for i := range 4000 {
				commit := commitRequest("", -1, int32(i%10), 1)
				commit.GroupID = fmt.Sprint(i / 10)
				c.ask(9, commit)
			}
		},
	} {
		before := heap()
		c := newCrowd(t, 10)
		fill(c)
		inUse, counted := heap()-before, c.env.memory.used
		t.Logf("%s: %d bytes, counted as %d", name, inUse, counted)
		if inUse > counted*3/2 || inUse < counted/3 {
			t.Errorf("%s take %d bytes, but count as %d", name, inUse, counted)
		}
	}
}
