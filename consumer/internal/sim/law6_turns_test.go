package sim

import (
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
)

// serveFetchV2 has the brokers offer no Fetch with a limit for the whole response. The model, which
// starts at v4, is given the request as that.
func serveFetchV2(t *trial) {
	t.release("2.4")
	t.orders.Legacy = true
	t.intercept = func(call *model.Call) bool {
		if req, ok := call.Request.(*kmsg.FetchRequest); ok {
			call.Header.APIVersion = 4
			req.MaxBytes = 1 << 30
		}
		return false
	}
	t.tamper = func(call *model.Call) {
		switch resp := call.Response.(type) {
		case *kmsg.FetchResponse:
			call.Header.APIVersion = 2
		case *kmsg.APIVersionsResponse:
			for i := range resp.APIKeys {
				if api := &resp.APIKeys[i]; api.APIKey == kmsg.KeyFetch {
					api.MinVersion = 0
					api.MaxVersion = 2
				}
			}
		}
	}
}

func TestEveryPartitionHasItsTurn(tt *testing.T) {
	for name, prepare := range map[string]func(*trial){
		"in a session":    func(*trial) {},
		"with no session": func(t *trial) { t.cluster.MaxFetchSessions = 0 },
		"before Fetch v3": serveFetchV2,
		"if the size of a response is ignored": func(t *trial) {
			t.intercept = inFetchRequest(func(req *kmsg.FetchRequest) { req.MaxBytes = 1 << 30 })
		},
	} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt, 90)
			prepare(t)
			for _, p := range t.orders.Partitions {
				size := 400
				if p.Index%10 == 9 {
					size = 3000 // more than is asked for
				}
				t.fill(nameOf(p), 20, size)
			}
			fetched := t.fetchedBytes()
			a := t.byHand(noGroup, func(cfg *consumer.Config) {
				cfg.FetchMaxBytes = 1000
				cfg.MaxBufferedBytes = 30_000
				cfg.ReadCommitted = false
			})
			a.cost = 10 * time.Millisecond
			t.within(4*time.Second, "each has had a turn", func() bool { return len(a.read) == 90 })
			t.readsAllWithin(time.Minute)
			t.wantAtMost("fetched bytes", *fetched, 20*(81*480+9*3080)*3/2)
		})
	}
}

func TestALargeRecordBesideABusyBrokerIsFetchedOnce(tt *testing.T) {
	t := newTrial(tt, 4)
	t.fill(orders0, 300, 1000)
	t.fill(orders3, 300, 1000)
	a := t.byHand(noGroup, func(cfg *consumer.Config) {
		cfg.FetchMaxBytes = 10_000
		cfg.MaxBufferedBytes = 40_000
	})
	a.cost = 200 * time.Millisecond
	t.run(time.Second)
	t.fill(orders1, 3, 30_000)
	t.within(6*time.Second, "the large records are read", func() bool { return a.read[orders1] == 3 })
}

func TestNothingSitsOutALongPoll(tt *testing.T) {
	for name, c := range map[string]struct{ before, then func(*trial, *app) }{
		"Seek": {then: func(_ *trial, a *app) {
			check(a.seek(orders0, func() error { return a.core.Seek(orders0, consumer.Position{Offset: 2}) }))
		}},
		"SeekStart": {then: func(_ *trial, a *app) {
			check(a.seek(orders0, func() error { return a.core.SeekStart(orders0, consumer.StartEarliest) }))
		}},
		"Resume": {
			before: func(_ *trial, a *app) { check(a.setPaused(orders0, true)) },
			then: func(t *trial, a *app) {
				check(a.setPaused(orders0, false))
				t.after(2*time.Second, func() { t.fill(orders0, 1, 0) })
				a.pump()
				t.run(2 * time.Second)
			},
		},
	} {
		for _, release := range []string{"4.4", "2.4"} {
			tt.Run(name+" in "+release, func(tt *testing.T) {
				t := newTrial(tt, 4)
				t.release(release)
				t.fill(orders0, 5, 0)
				a := t.byHand(noGroup, func(cfg *consumer.Config) { cfg.FetchMaxWait = 10 * time.Second })
				t.run(time.Second)
				if c.before != nil {
					c.before(t, a)
				}
				t.run(11 * time.Second)
				fetches := a.requestsByKey[kmsg.KeyFetch]
				c.then(t, a)
				a.pump()
				t.within(30*time.Millisecond, "records come", func() bool { return a.read[orders0] > 5 })
				t.run(5 * time.Second)
				t.wantAtMost("fetches", a.requestsByKey[kmsg.KeyFetch]-fetches, 15)
			})
		}
	}
}

func TestABacklogDoesNotWaitForIdlePartitions(tt *testing.T) {
	t := newTrial(tt, 4)
	t.fill(orders0, 100, 100)
	a := t.byHand(noGroup, func(cfg *consumer.Config) { cfg.FetchMaxBytes = 200 })
	a.cost = 10 * time.Millisecond
	t.readsAllWithin(1200 * time.Millisecond)
	t.wantAtMost("dials", a.allDials, 7)
}

func TestReadingGoesOnSoonAfterAHungBrokerIsReplaced(tt *testing.T) {
	for node := range 3 {
		for name, isReading := range map[string]bool{"while fetching": true, "from the start": false} {
			tt.Run(name, func(tt *testing.T) {
				t := newTrial(tt, 1)
				hung := t.cluster.Brokers()[node]
				t.log(orders0).Elect(hung)
				t.cluster.MoveCoordinator(hung)
				a := t.member("a", func(cfg *consumer.Config) {
					cfg.RequestTimeout = 30 * time.Second
					cfg.SessionTimeout = 30 * time.Second
					cfg.MetadataInterval = time.Hour
				})
				if isReading {
					t.run(time.Second)
				}
				hung.Hang()
				t.run(4 * time.Second)
				hung.Fence()
				t.fill(orders0, 1, 0)
				t.readsAllWithin(3 * time.Second)
				t.wantNone(a, consumer.EventLost)
			})
		}
	}
}

func TestACoordinatorThatHangsInARebalanceIsLeft(tt *testing.T) {
	t := newTrial(tt, 1)
	hung := t.cluster.Brokers()[2]
	t.cluster.MoveCoordinator(hung)
	t.fill(orders0, 1, 0)
	t.intercept = func(call *model.Call) bool {
		if call.Header.APIKey != kmsg.KeyJoinGroup || call.Conn.Broker != hung {
			return false
		}
		hung.Hang()
		hung.Fence()
		return true
	}
	t.member("a", func(cfg *consumer.Config) { cfg.MetadataInterval = time.Hour })
	t.readsAllWithin(2 * time.Second)
}

func TestAHungFollowerIsLeft(tt *testing.T) {
	t := newTrial(tt, 1)
	t.member("a", func(cfg *consumer.Config) { cfg.RackID = "b2" })
	t.run(time.Second)
	t.cluster.Brokers()[2].Hang()
	t.fill(orders0, 1, 0)
	t.readsAllWithin(2 * time.Second)
}

func TestPausedRecordsGiveWayOnlyWhenTheyMust(tt *testing.T) {
	t := newTrial(tt, 4)
	fetched := t.fetchedBytes()
	a := t.byHand(noGroup, func(cfg *consumer.Config) {
		cfg.MaxBufferedBytes = 4000
		cfg.MaxPollRecords = 1
	})
	t.run(time.Second)
	a.stall(2*time.Second, func() { check(a.setPaused(orders0, true)) })
	t.fill(orders0, 8, 400)
	t.run(time.Second)
	t.run(2 * time.Second)
	held := a.core.Stats().BufferedBytes
	check(a.setPaused(orders0, false))
	a.pump()
	t.readsAllWithin(time.Second)
	want(t, "records were held in the pause", held > 1000, true)
	t.wantAtMost("fetched bytes", *fetched, 9*480)

	a.stall(time.Second, func() { check(a.setPaused(orders0, true)) })
	t.fill(orders0, 1, 4000)
	t.run(2 * time.Second)
	t.fill(orders1, 1, 0)
	t.within(5*time.Second, "another partition is read", func() bool { return a.read[orders1] == 1 })
	check(a.setPaused(orders0, false))
	t.readsAllWithin(2 * time.Second)
}

func TestFetchMinBytes(tt *testing.T) {
	t := newTrial(tt, 4)
	t.log(orders3).Elect(nil) // which must not shorten the others' wait
	t.trickle(orders0, 10*time.Millisecond)
	a := t.byHand(noGroup, func(cfg *consumer.Config) { cfg.FetchMinBytes = 64 << 10 })
	t.run(4 * time.Second)
	t.wantAtMost("fetches from three brokers", a.requestsByKey[kmsg.KeyFetch], 3*10)
	t.wantAtMost("records that wait", 400-a.read[orders0], 55)
}

func TestFetchMinBytesDoesNotSlowABacklog(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 100, 1000)
	t.byHand(noGroup, func(cfg *consumer.Config) {
		cfg.FetchMaxBytes = 5000
		cfg.FetchMinBytes = 50_000
	})
	t.readsAllWithin(time.Second)
}

func TestABacklogOnADistantBrokerIsFetchedInLargerParts(tt *testing.T) {
	for _, c := range []struct {
		latency     time.Duration
		maxBytes    int32
		wantLargest int32
	}{
		{time.Millisecond, 0, 1 << 20},
		{10 * time.Millisecond, 0, 8 << 20},
		{10 * time.Millisecond, 1 << 20, 1 << 20},
	} {
		t := newTrial(tt, 1)
		t.latency = c.latency
		t.fill(orders0, 100, 256<<10)
		var largest, last int32
		t.intercept = inFetchRequest(func(req *kmsg.FetchRequest) {
			if len(req.Topics) > 0 {
				last = req.Topics[0].Partitions[0].PartitionMaxBytes
				largest = max(largest, last)
			}
		})
		t.byHand(noGroup, func(cfg *consumer.Config) { cfg.FetchMaxBytes = c.maxBytes })
		t.readsAllWithin(2 * time.Second)
		t.run(time.Second)
		want(t, "the largest request, and the last", [2]int32{largest, last}, [2]int32{c.wantLargest, 1 << 20})
	}
}
