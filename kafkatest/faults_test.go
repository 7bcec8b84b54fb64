package kafkatest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// layout gives the brokers that are listed, and the leader and epoch of each partition.
func (c *client) layout() string {
	resp := c.metadata()
	var text string
	for _, b := range resp.Brokers {
		text += fmt.Sprint(b.NodeID)
	}
	for _, p := range resp.Topics[0].Partitions {
		text += fmt.Sprintf(" %d/%d", p.LeaderID, p.LeaderEpoch)
	}
	return text
}

func TestKill(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		victim := f.dial(0)
		equal(t, "a commit", victim.commit(0, 5, -1), kmsg.CodeNone)
		equal(t, "a commit to another broker", f.dial(1).commit(0, 5, -1), kmsg.CodeNotCoordinator)
		check(t, f.Kill(0))
		_, readErr := victim.frames.Next()
		_, writeErr := victim.conn.Write([]byte{0})
		_, dialErr := f.Dial(t.Context(), "tcp", f.Addrs()[0])
		if !errors.Is(readErr, io.EOF) || !errors.Is(writeErr, syscall.EPIPE) || !errors.Is(dialErr, syscall.ECONNREFUSED) {
			t.Errorf("read: %v; write: %v; dial: %v", readErr, writeErr, dialErr)
		}
		check(t, victim.conn.SetDeadline(time.Now()))
		check(t, victim.conn.Close())
		if _, err := victim.conn.Read(nil); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a read after Close: %v", err)
		}
		equal(t, "the layout", f.dial(1).layout(), "12 1/1 1/0 2/0 1/1")
		equal(t, "the coordinator", f.Coordinator(), 1)
		offset, err := f.Committed("g", "t", 0)
		check(t, err)
		equal(t, "the group's offset", offset, 5)

		check(t, f.Kill(1))
		check(t, f.Kill(2))
		equal(t, "the coordinator of a dead cluster", f.Coordinator(), -1)
		check(t, f.Restore(0))
		equal(t, "the layout at last", f.dial(0).layout(), "0 0/4 0/3 0/2 0/4")
		equal(t, "a commit at last", f.dial(0).commit(0, 6, -1), kmsg.CodeNone)
	})
}

func TestHang(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		polling := f.dial(0)
		req := polling.fetchRequest(0, 0)
		req.MinBytes = 1
		req.MaxWaitMs = 1000
		polling.send(req, 12)
		time.Sleep(time.Millisecond)
		check(t, f.Hang(0))
		late := f.dial(0)
		late.send(late.produceRequest(late.batch("a", -1, -1)), 9)
		for _, c := range []*client{polling, late} {
			check(t, c.conn.SetReadDeadline(time.Now().Add(time.Hour)))
			if _, err := c.frames.Next(); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("a hung broker gives %v", err)
			}
			check(t, c.conn.SetReadDeadline(time.Time{}))
		}
		check(t, f.Restore(0))
		equal(t, "the long poll", polling.gist(receive[*kmsg.FetchResponse](polling, kmsg.KeyFetch, 12)), []string{"0:"})
		code := receive[*kmsg.ProduceResponse](late, kmsg.KeyProduce, 9).Responses[0].PartitionResponses[0].ErrorCode
		equal(t, "the request that waited", code, kmsg.CodeNotLeaderOrFollower)
	})
}

func TestCutOff(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		f.write(0, "a", "b")
		check(t, f.CutOff(0))
		check(t, f.Truncate("t", 0, 1))
		f.write(0, "c", "d")
		stale, fresh := f.dial(0), f.dial(2)
		equal(t, "its layout", stale.layout(), "012 0/0 1/0 2/0 0/0")
		equal(t, "its log", stale.fetch(stale.fetchRequest(0, 0), 12), []string{"0: 0=a 1=b"})
		equal(t, "producing to it", stale.produce(stale.batch("e", -1, -1), 9), "REQUEST_TIMED_OUT")
		equal(t, "committing to it", stale.commit(0, 1, -1), kmsg.CodeNotCoordinator)
		equal(t, "the others' layout", fresh.layout(), "12 2/2 1/0 2/0 1/1")
		check(t, f.Restore(0))
		equal(t, "its log once it is back", stale.fetch(stale.fetchRequest(0, 0), 12), []string{"0: 0=a 1=c 2=d"})
	})
}

func TestMovingTheCoordinatorKeepsItsMembers(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		join := &kmsg.JoinGroupRequest{GroupID: "g", ProtocolType: "p", SessionTimeoutMs: 10_000, RebalanceTimeoutMs: 10_000}
		kmsg.Add(&join.Protocols).Name = "range"
		old, next := f.dial(0), f.dial(1)
		id := call[*kmsg.JoinGroupResponse](old, join, 3).MemberID
		check(t, call[*kmsg.SyncGroupResponse](old, &kmsg.SyncGroupRequest{GroupID: "g", MemberID: id, GenerationID: 1}, 2).ErrorCode.Err())
		check(t, f.MoveCoordinator(1))
		heartbeat := &kmsg.HeartbeatRequest{GroupID: "g", MemberID: id, GenerationID: 1}
		equal(t, "the old one", call[*kmsg.HeartbeatResponse](old, heartbeat, 2).ErrorCode, kmsg.CodeNotCoordinator)
		equal(t, "where it points", call[*kmsg.FindCoordinatorResponse](old, &kmsg.FindCoordinatorRequest{Key: "g"}, 2).NodeID, 1)
		equal(t, "the new one", call[*kmsg.HeartbeatResponse](next, heartbeat, 2).ErrorCode, kmsg.CodeNone)

		// Another member has to wait until the silent one's time is up, which takes the cluster's own timer.
		began := time.Now()
		equal(t, "the next generation's size", len(call[*kmsg.JoinGroupResponse](next, join, 3).Members), 1)
		equal(t, "the wait", time.Since(began).Round(time.Second), 10*time.Second)
	})
}

// faultsOf returns the log of a run.
func faultsOf(t *testing.T, faults kafkatest.Faults) (lines []string) {
	logf := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	inBubble(t, func(t *testing.T, f fixture) {
		began := time.Now()
		check(t, f.RunFaults(t.Context(), faults))
		equal(t, "the duration", time.Since(began), time.Minute)
		for broker := range 3 {
			check(t, f.MoveCoordinator(broker)) // which needs it healthy
		}
	}, kafkatest.WithLog(logf))
	return lines
}

func TestASeedGivesTheSameFaults(t *testing.T) {
	var last []string
	for seed := range uint64(10) {
		faults := kafkatest.Faults{Seed: seed, Kinds: kafkatest.AllFaults}
		lines := faultsOf(t, faults)
		equal(t, "the second run", faultsOf(t, faults), lines)
		if len(lines) < 5 || slices.Equal(lines[1:], last) {
			t.Errorf("seed %d gives %q", seed, lines)
		}
		last = lines[1:]
	}
}

func TestEachKindIsItsFault(t *testing.T) {
	for kind, want := range map[kafkatest.Fault]string{
		kafkatest.FaultKill:            "is killed",
		kafkatest.FaultHang:            "hangs",
		kafkatest.FaultCutOff:          "is cut off",
		kafkatest.FaultDisconnect:      "closes its connections",
		kafkatest.FaultMoveLeader:      " leads t-",
		kafkatest.FaultMoveCoordinator: "is the coordinator",
		kafkatest.FaultResponses:       "responses are lost",
		kafkatest.FaultStaleMetadata:   "old metadata",
		kafkatest.FaultTransaction:     "a transaction",
		kafkatest.FaultGrowTopic:       "grows",
		kafkatest.FaultDeleteRecords:   "starts at",
		kafkatest.FaultTruncate:        "is truncated",
		kafkatest.FaultRecreateTopic:   "is recreated",
	} {
		if log := strings.Join(faultsOf(t, kafkatest.Faults{Seed: 1, Kinds: kind}), "\n"); !strings.Contains(log, want) {
			t.Errorf("kind %#x: no %q in\n%s", kind, want, log)
		}
	}
}

func TestRunFaultsEndsEarly(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		faults := kafkatest.Faults{Kinds: kafkatest.FaultHang, Record: func(topic string) record.Record { return record.Record{Value: []byte(topic)} }}
		if err := f.RunFaults(ctx, faults); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after the context's end: %v", err)
		}
		for broker := range 3 {
			c := f.dial(broker)
			if got := c.fetch(c.fetchRequest(0, 0), 12)[0]; !strings.HasPrefix(got, "0: 0=t 1=t") {
				t.Errorf("broker %d has %s", broker, got)
			}
		}

		time.AfterFunc(time.Second, f.Close)
		if err := f.RunFaults(t.Context(), faults); err == nil || !strings.Contains(err.Error(), "closed") {
			t.Errorf("after Close: %v", err)
		}
	})
}
