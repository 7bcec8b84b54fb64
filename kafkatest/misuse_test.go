package kafkatest_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/wire"
)

var monkeySeeds = flag.Uint64("seeds", 10, "runs of TestClusterSurvivesAnyCallsAndRequests")

// A monkey makes any call with any arguments, and sends any request.
type monkey struct {
	fixture
	*rand.Rand
	txn *kafkatest.Transaction
}

func (m *monkey) topic() string    { return []string{"t", "t", "t", "u", "", "a b"}[m.IntN(6)] }
func (m *monkey) broker() int      { return m.IntN(5) - 1 }
func (m *monkey) partition() int32 { return m.Int32N(4) - 1 }

// call may fail, as long as it does not panic.
func (m *monkey) call() error {
	calls := []func() error{
		func() error { return m.Kill(m.broker()) },
		func() error { return m.Hang(m.broker()) },
		func() error { return m.CutOff(m.broker()) },
		func() error { return m.Restore(m.IntN(3)) },
		func() error { return m.Restore(m.broker()) },
		func() error { return m.Disconnect(m.broker()) },
		func() error { return m.MoveCoordinator(m.broker()) },
		func() error { return m.MoveLeader(m.topic(), m.partition(), m.broker()) },
		func() error { return m.Truncate(m.topic(), m.partition(), m.Int64N(12)-1) },
		func() error { return m.DeleteRecords(m.topic(), m.partition(), m.Int64N(12)-1) },
		func() error { return m.CreateTopic(m.topic(), m.IntN(5)-1) },
		func() error { return m.GrowTopic(m.topic(), m.IntN(7)-1) },
		func() error { return m.RecreateTopic(m.topic(), m.IntN(5)-1) },
		func() error { return m.DeleteTopic(m.topic()) },
		func() error { return m.Write(m.topic(), m.partition(), make([]string, m.IntN(4))...) },
		m.transact,
		m.transact,
	}
	return calls[m.IntN(len(calls))]()
}

func (m *monkey) transact() (err error) {
	switch choice := m.IntN(6); {
	case m.txn == nil || choice == 0:
		m.txn, err = m.Begin(m.topic(), m.partition())
		return err
	case choice == 1:
		return m.txn.Commit()
	case choice == 2:
		return m.txn.Abort()
	}
	return m.txn.Write("v")
}

// request sends a random one, and reads whatever comes until the cluster is closed.
func (m *monkey) request() {
	api := kmsg.APIs()[m.IntN(int(kmsg.KeyConsumerGroupDescribe)+1)]
	version := api.MinVersion + int16(m.IntN(int(api.MaxVersion-api.MinVersion)+1))
	req := kmsg.NewRequest(api.Key)
	msgtest.Fill(req, version, m.Int64())
	proxy.Names(req, version, func(_ proxy.Kind, name *string) { *name = m.topic() })
	frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version}, req)
	check(m.t, err)
	if m.IntN(10) == 0 {
		frame[m.IntN(len(frame))]++
	}
	conn, err := m.Dial(m.t.Context(), "tcp", m.Addrs()[m.IntN(3)])
	if err != nil {
		return // the broker is dead
	}
	_, _ = conn.Write(frame) // the broker may hang up
	go func() { _, _ = io.Copy(io.Discard, conn) }()
}

// The bubble fails the test if Close leaves a goroutine behind.
func TestClusterSurvivesAnyCallsAndRequests(t *testing.T) {
	for seed := range *monkeySeeds {
		inBubble(t, func(t *testing.T, f fixture) {
			m := &monkey{fixture: f, Rand: rand.New(rand.NewPCG(seed, 0))}
			ledger := f.NewLedger("t")
			ctx, stop := context.WithCancel(t.Context())
			stormed := make(chan error)
			go func() {
				stormed <- f.RunFaults(ctx, kafkatest.Faults{Seed: seed, Kinds: kafkatest.AllFaults, Duration: time.Hour})
			}()
			synctest.Wait() // it needs the topic to begin
			for range 200 {
				m.request()
				_ = m.call()
				ledger.Processed(m.topic(), m.partition(), m.Int64N(9), nil)
				time.Sleep(time.Duration(m.IntN(500)) * time.Millisecond)
			}
			stop()
			if err := <-stormed; !errors.Is(err, context.Canceled) {
				t.Errorf("seed %d: RunFaults returns %v", seed, err)
			}
			for broker := range 3 {
				check(t, f.Restore(broker))
			}
			_ = f.CreateTopic("t", 1) // unless it is there
			for _, p := range f.dial(0).metadata().Topics[0].Partitions {
				equal(t, "a partition's error", p.ErrorCode, wire.ErrorCode(0))
			}
			equal(t, "there is a coordinator", f.Coordinator() >= 0, true)
			equal(t, "the calls of Processed", ledger.Wait(0).Processed, 200)
		}, kafkatest.WithLog(func(format string, args ...any) {
			if line := fmt.Sprintf(format, args...); strings.Contains(line, "Response v") {
				t.Errorf("seed %d: a response does not encode: %s", seed, line)
			}
		}))
	}
}

func TestFindCoordinatorWithNoKeys(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		resp := call[*kmsg.FindCoordinatorResponse](f.dial(0), &kmsg.FindCoordinatorRequest{KeyType: kmsg.CoordinatorTransaction}, 4)
		equal(t, "the answers", len(resp.Coordinators), 0)
	})
}

func TestRepeatedTopicIsDescribedOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		req := kmsg.NewMetadataRequest()
		for range 1000 {
			kmsg.AddSome(&req.Topics).Name = wire.Some("t")
		}
		equal(t, "the topics", len(call[*kmsg.MetadataResponse](f.dial(0), req, 12).Topics), 1)
	})
}

func TestTransactionCannotWriteToADeletedTopic(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		txn, err := f.Begin("t", 0)
		check(t, err)
		check(t, f.RecreateTopic("t", 1))
		equal(t, "the error", fmt.Sprint(txn.Write("lost")), "kafkatest: the transaction's topic has been deleted")
	})
}

// A consumer that never reads the topic which was meant would otherwise pass.
func TestLedgerWithAMisspeltTopicFails(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		check(t, f.CreateTopic("refunds", 1))
		check(t, f.CreateTopic("gone", 1))
		ledger := f.NewLedger("billing", "t", "gone", "refnuds")
		for _, topic := range []string{"t", "gone", "refunds"} {
			check(t, f.Write(topic, 0, "v"))
		}
		check(t, f.DeleteTopic("gone"))
		ledger.Processed("t", 0, 0, []byte("v"))
		want := `kafkatest: the ledger of group "billing" names topics that the cluster does not have: ["refnuds"]`
		equal(t, "the error", fmt.Sprint(ledger.Wait(0).Err()), want)
	})
}
