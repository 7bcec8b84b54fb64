package sharesim

import (
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/sharemodel"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

func TestStatsAndStallsNameThePartition(t *testing.T) {
	w := newWorld(t, 1, 2)
	w.jobs.Partitions[1].Elect(nil)
	a := w.join()
	if state := a.core.Stats().State; state != consumer.StateJoining {
		t.Errorf("a new member is %v", state)
	}
	w.run(33 * time.Second)
	stats, want := a.core.Stats(), consumer.Partition{Topic: "jobs", Index: 1}
	if p := stats.Partitions; stats.State != consumer.StateStable || len(p) != 2 || p[0].Waiting != nil || p[1].Waiting == nil || p[1].Partition != want {
		t.Errorf("the stats are %+v", stats)
	}
	if len(a.events) != 1 || len(a.events[0].Partitions) != 1 || a.events[0].Partitions[0] != want {
		t.Errorf("the events are\n%v", a.lastLines())
	}
}

func TestMovedLeaderIsFollowedAtOnce(t *testing.T) {
	w := newWorld(t, 2, 1)
	w.join()
	w.run(time.Second)
	w.jobs.Partitions[0].Elect(w.Brokers[1])
	w.fill(1, 3)
	w.drainOnce(200 * time.Millisecond)
}

// The only worker is busy and acknowledges nothing, so there is no request but the renewal.
func TestRenewalFindsThatTheLeaderHasMoved(t *testing.T) {
	w := newWorld(t, 2, 1)
	w.fill(1, 1)
	a := w.join(taking(time.Minute))
	w.run(time.Second)
	w.jobs.Partitions[0].Elect(w.Brokers[1])
	w.run(10 * time.Second)
	a.want(consumer.EventLost, "UNKNOWN_TOPIC_OR_PARTITION")
}

func TestLostSessionFreesItsRecordsAtOnce(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.fill(1, 3)
	w.join(taking(time.Second))
	refuse(kmsg.KeyShareAcknowledge, kmsg.CodeInvalidShareSessionEpoch)(w)
	w.run(2 * time.Second)
	w.Intercept = nil
	w.drain(5 * time.Second) // their locks would last for 30
}

func TestRecordsThatComeAgainEndTheirFirstLoan(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.fill(1, 3)
	a := w.join(taking(5*time.Second), withWorkers(2))
	w.run(time.Second)
	w.jobs.Partitions[0].Elect(w.Brokers[0])
	w.run(time.Second)
	a.want(consumer.EventLost, "delivered the records again")
	w.drain(20 * time.Second)
	if w.Refusals > 0 {
		t.Errorf("%d acknowledgements were refused", w.Refusals)
	}
}

func TestEachStuckLoanIsReleased(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.DeliveryLimit = 1
	a := w.join(taking(time.Hour), withWorkers(3), func(a *app) { a.cfg.MaxProcessingTime = 70 * time.Second })
	for want := 1; want <= 2; want++ {
		w.fill(1, 1)
		w.run(71 * time.Second)
		if n := len(a.eventsOf(consumer.EventLost)); n != want || w.Members() != 1 {
			t.Errorf("%d loans are lost, want %d; the group has %d members", n, want, w.Members())
		}
	}
}

// Without renewals, brokers are asked one at a time for a slow application.
func TestHungBrokerDoesNotKeepTheTurn(t *testing.T) {
	w := newWorld(t, 2, 2)
	w.Version = 1
	w.fill(2, 1)
	a := w.join(taking(12 * time.Second))
	w.drain(2 * time.Minute)
	if !strings.Contains(strings.Join(a.lines, "\n"), "no time for") {
		t.Errorf("the release of waiting records was not logged:\n%v", a.lastLines())
	}
	w.Brokers[1].IsHung = true
	w.run(2 * time.Second)
	w.jobs.Partitions[0].Write(1, 0, record.Uncompressed)
	w.await("the sound broker is asked", 1500*time.Millisecond, func() bool { return w.count(sharemodel.Acquired) == 1 })
}
