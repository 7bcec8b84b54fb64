package sim

import (
	"errors"
	"math"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestAStallSaysWhatItWaitsFor(tt *testing.T) {
	for text, cause := range map[string]func(*trial){
		"waiting for a leader":         func(t *trial) { t.log(orders0).Elect(nil) },
		"lists no brokers":             func(t *trial) { t.tamper = inMetadata(blank) },
		"Metadata to b":                func(t *trial) { t.intercept = ignore(kmsg.KeyMetadata) },
		"looking for the group's":      func(t *trial) { t.tamper = loseCoordinator },
		"the committed offset":         func(t *trial) { t.intercept = refuse(kmsg.CodeUnstableOffsetCommit, kmsg.KeyOffsetFetch) },
		"the starting offset: ListOff": func(t *trial) { t.intercept = refuse(kmsg.CodeOffsetNotAvailable, kmsg.KeyListOffsets) },
		"Fetch to b0":                  func(t *trial) { t.intercept = ignore(kmsg.KeyFetch) },
		"FETCH_SESSION_ID_NOT_FOUND":   func(t *trial) { t.intercept = refuse(kmsg.CodeFetchSessionIDNotFound, kmsg.KeyFetch) },
		"does not give the records":    func(t *trial) { t.tamper = inFetch(func(p *kmsg.FetchResponsePartitionData) { p.Records = nil }) },
		"broker 1000 to read from":     func(t *trial) { t.tamper = inFetch(sendAstray) },
		"the diverging epoch 1000":     func(t *trial) { t.tamper = inFetch(divergeWrongly) },
		"does not exist":               func(t *trial) { t.orders.Delete() },
		"leaves partitions out": func(t *trial) {
			t.tamper = func(call *model.Call) {
				if resp, ok := call.Response.(*kmsg.FetchResponse); ok {
					resp.Responses = nil
				}
			}
		},
		"is throttling": func(t *trial) {
			t.throttle = time.Minute
			t.trickle(orders0, time.Second)
		},
	} {
		tt.Run(text, func(tt *testing.T) {
			t := newTrial(tt, 1)
			t.fill(orders0, 1, 0)
			a := t.byHand()
			cause(t)
			t.run(requestTimeout - 100*time.Millisecond)
			t.wantNone(a, consumer.EventStalled)
			t.run(2 * time.Second)
			stalled := t.first(a, consumer.EventStalled, text)
			want(t, "the partition", stalled.Partitions[0], orders0)
			t.run(2 * requestTimeout)
			want(t, "reports", len(a.heardOf(consumer.EventStalled)), 3)
		})
	}
}

func TestAnAnswerWithAnErrorDoesNotEndAWait(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 1, 0)
	a := t.byHand()
	t.readsAllWithin(time.Second)
	t.tamper = func(call *model.Call) {
		inFetch(func(p *kmsg.FetchResponsePartitionData) { p.ErrorCode = kmsg.CodeOffsetOutOfRange })(call)
		if call.Header.APIKey == kmsg.KeyFetch {
			call.Delay = requestTimeout - time.Second
		}
	}
	t.fill(orders0, 1, 0)
	t.run(requestTimeout + 2*time.Second)
	want(t, "reports", len(a.heardOf(consumer.EventStalled)), 1)
}

func TestPartitionsThatWaitForTheSameShareAnEvent(tt *testing.T) {
	t := newTrial(tt, 4)
	a := t.member("a", noGroup, func(cfg *consumer.Config) { cfg.Topics = nil })
	check(a.core.Assign(orders0, orders1, orders3, consumer.Partition{Topic: "orders", Index: 4}))
	t.log(orders0).Elect(nil)
	t.log(orders3).Elect(nil)
	t.run(requestTimeout + time.Second)
	stalls := a.heardOf(consumer.EventStalled)
	want(t, "events", len(stalls), 2)
	want(t, "partitions with no leader", len(stalls[0].Partitions), 2)
	want(t, "the other", strings.Contains(stalls[1].Err.Error(), "has only 4 partitions"), true)
	stats := a.core.Stats().Partitions
	t.wantError(stats[0].Waiting, kmsg.CodeLeaderNotAvailable.Err())
	t.wantError(stats[1].Waiting, nil)
}

func TestStallsDoNotPileUpForAnApplicationThatIsAway(tt *testing.T) {
	t := newTrial(tt, 1)
	t.log(orders0).Elect(nil)
	a := t.byHand(noGroup)
	t.run(time.Second)
	a.stall(time.Minute, func() {})
	t.run(time.Minute + time.Millisecond)
	t.wantAtMost("reports", len(a.heardOf(consumer.EventStalled)), 2)
}

func TestAMissingTopicIsReported(tt *testing.T) {
	t := newTrial(tt, 1)
	a := t.member("a", func(cfg *consumer.Config) { cfg.Topics = []string{"orders", "odrers"} })
	t.run(requestTimeout + time.Second)
	want(t, "partitions", len(t.first(a, consumer.EventStalled, `"odrers" does not exist`).Partitions), 0)
	t.create("odrers", 1)
	t.fill(consumer.Partition{Topic: "odrers"}, 1, 0)
	t.readsAllWithin(2 * time.Second)
}

func TestAnAssignedTopicWithNoNameIsReported(tt *testing.T) {
	t := newTrial(tt, 1)
	t.tamper = func(call *model.Call) {
		if resp, ok := call.Response.(*kmsg.ConsumerGroupHeartbeatResponse); ok && len(resp.Assignment.V.TopicPartitions) > 0 {
			resp.Assignment.V.TopicPartitions[0].TopicID = wire.UUID{9}
		}
	}
	a := t.member("a", protocols["kip848"])
	t.run(requestTimeout + time.Second)
	t.first(a, consumer.EventStalled, "whose id no broker's metadata has")
}

func TestAStallOutlastsRebalances(tt *testing.T) {
	t := newTrial(tt, 1)
	t.log(orders0).Elect(nil)
	a := t.member("a")
	for range 4 {
		t.run(2 * time.Second)
		t.refuseOnce(kmsg.KeyHeartbeat, kmsg.CodeRebalanceInProgress)
	}
	t.run(time.Second)
	t.first(a, consumer.EventStalled, "waiting for a leader")
}

func TestAPartitionThatIsNeverServedBesideABusyOneIsReported(tt *testing.T) {
	t := newTrial(tt, 4)
	t.fill(orders0, 1, 0)
	t.trickle(orders3, 100*time.Millisecond)
	t.tamper = inFetch(func(p *kmsg.FetchResponsePartitionData) {
		if p.PartitionIndex == 0 {
			p.Records = nil
		}
	})
	a := t.byHand(noGroup)
	t.run(requestTimeout + time.Second)
	want(t, "partitions", len(t.first(a, consumer.EventStalled, "does not give").Partitions), 1)
}

func TestHealthyWaitsAreNoStalls(tt *testing.T) {
	for name, prepare := range map[string]func(*trial) *app{
		"an idle topic": func(t *trial) *app { return t.member("a") },
		"a long poll": func(t *trial) *app {
			return t.member("a", func(cfg *consumer.Config) { cfg.FetchMaxWait = 3 * requestTimeout })
		},
		"a pause": func(t *trial) *app {
			a := t.member("a")
			t.run(time.Second)
			check(a.setPaused(orders0, true))
			t.log(orders0).Elect(nil)
			return a
		},
		"an application that is slower than the brokers": func(t *trial) *app {
			for _, p := range t.orders.Partitions {
				t.fill(nameOf(p), 30, 100)
			}
			a := t.member("a", func(cfg *consumer.Config) {
				cfg.MaxBufferedBytes = 2000
				cfg.MaxPollRecords = 1
			})
			a.cost = 4 * time.Second
			return a
		},
	} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt, 4)
			a := prepare(t)
			t.run(time.Minute)
			t.wantNone(a, consumer.EventStalled)
		})
	}
}

func TestRecordsThatAreNeverFinishedAreReported(tt *testing.T) {
	t := newTrial(tt, 2)
	t.fill(orders0, 1, 2000)
	a := t.member("a", func(cfg *consumer.Config) { cfg.MaxBufferedBytes = 2000 })
	hold(a, orders0)
	t.run(time.Second)
	t.run(rebalanceTimeout)
	want(t, "the other partition", t.first(a, consumer.EventStalled, "waiting for room").Partitions[0], orders1)
	stalls := a.heardOf(consumer.EventStalled)
	want(t, "a word on Finish", slices.ContainsFunc(stalls, func(e heard) bool { return strings.Contains(e.Err.Error(), "to Finish") }), true)
}

func TestRecordsThatASeekHasVoidedTakeNoRoom(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 1, 1000)
	a := t.member("a", func(cfg *consumer.Config) { cfg.MaxBufferedBytes = 4000 })
	seeks := 0
	a.onEvent = func(e consumer.Event) bool {
		if e.Kind != consumer.EventRecords || seeks == 50 {
			return false
		}
		seeks++
		check(a.seek(orders0, func() error { return a.core.Seek(orders0, consumer.Position{}) }))
		return true
	}
	t.readsAllWithin(time.Second)
	want(t, "buffered bytes", a.core.Stats().BufferedBytes, 0)
}

func TestAssignReadsBesideALiveGroup(tt *testing.T) {
	t := newTrial(tt, 1)
	t.intercept = refuse(kmsg.CodeUnknownMemberID, kmsg.KeyOffsetCommit)
	a := t.byHand(latest, manual)
	t.run(time.Second)
	t.fill(orders0, 1, 0)
	t.readsAllWithin(time.Second)
	t.first(a, consumer.EventCommitted, "UNKNOWN_MEMBER_ID")
}

func TestAMemberReadsNothingUntilItsStartIsCommitted(tt *testing.T) {
	t := newTrial(tt, 1)
	t.mayErr = true
	t.intercept = refuse(kmsg.CodeGroupAuthorizationFailed, kmsg.KeyOffsetCommit)
	a := t.member("a", latest, manual)
	t.run(time.Second)
	t.fill(orders0, 1, 0)
	t.run(time.Second)
	want(t, "records", a.read[orders0], 0)
	t.first(a, consumer.EventError, "committing where reading starts")
	t.intercept = nil
	t.readsAllWithin(2 * time.Second)
}

func TestAGroupThatIsNotFoundHasNoOffsets(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 1, 0)
	t.intercept = refuse(kmsg.CodeGroupIDNotFound, kmsg.KeyOffsetFetch)
	t.byHand()
	t.readsAllWithin(time.Second)
}

func TestTheLongestTimesWork(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 1, 0)
	a := t.member("a", func(cfg *consumer.Config) {
		cfg.RequestTimeout = math.MaxInt64
		cfg.RebalanceTimeout = math.MaxInt64
		cfg.MetadataInterval = math.MaxInt64
		cfg.AutoCommitInterval = math.MaxInt64
		cfg.FetchMaxWait = math.MaxInt64
	})
	t.readsAllWithin(time.Second)
	a.core.Close(t.now(), math.MaxInt64)
	a.pump()
	t.run(time.Second)
	want(t, "the commit", t.committed(orders0), 1)
	want(t, "closed", a.gone, true)
}

func TestAPatternMatchesWholeNames(tt *testing.T) {
	for pattern, wantTopics := range map[string]int{`\Qorders`: 1, `o|orders`: 1, `order`: 0, `rders`: 0, `orders.*`: 2} {
		t := newTrial(tt, 1)
		t.create("orders2", 1)
		a := t.member("a", func(cfg *consumer.Config) {
			cfg.Topics = nil
			cfg.Pattern = pattern
		})
		t.run(time.Second)
		want(t, pattern, len(a.core.Assignment()), wantTopics)
	}
}

func TestOnlyErrorsThatNeedAPersonAreEvents(tt *testing.T) {
	alert := func(text string) error { return &net.OpError{Op: "remote error", Err: errors.New("tls: " + text)} }
	for err, isEvent := range map[error]bool{
		alert("bad certificate"):                         true,
		alert("unknown certificate authority"):           true,
		errors.New("x509: certificate has expired"):      true,
		alert("internal error"):                          false,
		&net.OpError{Op: "read", Err: errors.New("bye")}: false,
	} {
		t := newTrial(tt, 1)
		t.mayErr = true
		t.intercept = func(call *model.Call) bool {
			connOf(call).fail(err)
			return true
		}
		a := t.member("a")
		t.run(requestTimeout + time.Second)
		want(t, err.Error(), len(a.heardOf(consumer.EventError)) > 0, isEvent)
		t.wantError(t.first(a, consumer.EventStalled, "").Err, err)
	}
}

func TestSessionsOfACachedCredentialAreRenewedWithNoError(tt *testing.T) {
	t := newTrial(tt, 1)
	t.saslLifetime = 20 * time.Second
	t.cachesCredential = true
	t.trickle(orders0, 100*time.Millisecond)
	a := t.member("a", func(cfg *consumer.Config) { logIn(cfg, "secret") })
	t.run(time.Minute)
	t.readsAllWithin(time.Second)
	t.wantNone(a, consumer.EventLost, consumer.EventStalled)
}

func TestACredentialMayTakeItsTime(tt *testing.T) {
	t := newTrial(tt, 1)
	t.saslLifetime = time.Hour
	t.fill(orders0, 1, 0)
	addrs := map[string]bool{}
	a := t.byHand(noGroup, func(cfg *consumer.Config) {
		cfg.Mechanism = "PLAIN"
		cfg.AuthenticateBroker = func(addr string) (consumer.Conversation, error) {
			addrs[addr] = true
			if t.age() < requestTimeout+time.Second {
				return nil, consumer.ErrCredentialPending
			}
			return &login{password: "secret"}, nil
		}
	})
	t.readsAllWithin(requestTimeout + 2*time.Second)
	t.wantError(t.first(a, consumer.EventStalled, "").Err, consumer.ErrCredentialPending)
	t.wantAtMost("dials", a.allDials, 5)
	want(t, "the leader's address was given", addrs["b0:9092"], true)
}

func TestLagStaysTrue(tt *testing.T) {
	for name, stop := range map[string]func(*trial, *app){
		"paused":          func(_ *trial, a *app) { check(a.setPaused(orders0, true)) },
		"with a worker":   func(_ *trial, a *app) { hold(a, orders0) },
		"failing fetches": func(t *trial, _ *app) { t.tamper = inFetch(divergeWrongly) },
	} {
		tt.Run(name, func(tt *testing.T) {
			t := newTrial(tt, 1)
			a := t.member("a")
			t.run(time.Second)
			stop(t, a)
			for range 10 {
				t.fill(orders0, 1, 0)
				t.run(time.Second)
			}
			t.run(5 * time.Second)
			want(t, "the lag", a.core.Stats().Partitions[0].Lag, 10)

			for _, b := range t.cluster.Brokers() {
				b.Hang()
			}
			t.run(sessionTimeout - 2*time.Second)
			a.crash()
			a.core.Output(t.now().Add(3 * time.Second))
			_, isKnown := a.core.Lag(orders0)
			want(t, "it is known while no broker answers", isKnown, false)
		})
	}
}

func TestLagIsKnownForAnIdlePartitionThatComesBack(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 5, 0)
	a := t.byHand()
	t.readsAllWithin(time.Second)
	check(a.core.Assign())
	a.pump()
	t.run(time.Second)
	check(a.core.Assign(orders0))
	a.pump()
	t.run(time.Minute)
	want(t, "the lag", a.core.Stats().Partitions[0].Lag, 0)
}

func TestStats(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 3, 0)
	a := t.member("a", manual)
	want(t, "the state", a.core.Stats().State, consumer.StateJoining)
	held := hold(a, orders0)
	t.run(time.Second)
	process(a, *held, 2)
	a.core.Advance(*held, 2)
	committedAt := t.now()
	a.commit()
	a.pump()
	t.run(time.Second)
	s := a.core.Stats()
	want(t, "the partition", s.Partitions[0], consumer.PartitionStats{Partition: orders0, Position: 2, Committed: 2, Lag: 1})
	want(t, "the member", s.State.String()+" "+s.MemberID[:2], "Stable a-")
	want(t, "the generation", s.Generation, 1)
	want(t, "the last commit", s.LastCommit.Sub(committedAt), 2*t.latency)
	t.wantAtMost("milliseconds since the last heartbeat", int(t.now().Sub(s.LastHeartbeat).Milliseconds()), 1000)
	want(t, "records are buffered", s.BufferedBytes > 200, true)
	want(t, "with no group", t.byHand(noGroup).core.Stats().State, consumer.StateNoGroup)
}

func TestLagIsUnknownUntilTheEndIs(tt *testing.T) {
	t := newTrial(tt, 1)
	t.fill(orders0, 5, 0)
	a := t.byHand()
	t.readsAllWithin(time.Second)
	t.intercept = ignore(kmsg.KeyFetch, kmsg.KeyListOffsets)
	t.run(time.Minute)
	_, hasPosition := a.core.Position(orders0)
	_, hasLag := a.core.Lag(orders0)
	want(t, "the position and the lag are known", [2]bool{hasPosition, hasLag}, [2]bool{true, false})
}
