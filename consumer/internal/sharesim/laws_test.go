package sharesim

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/sharemodel"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

func tamperWith[R wire.Response](change func(R)) func(*world) {
	return func(w *world) {
		w.Tamper = func(call *sharemodel.Call) {
			if resp, ok := call.Response.(R); ok {
				change(resp)
			}
		}
	}
}

func tamperWithRecords(change func(*kmsg.ShareFetchResponsePartition)) func(*world) {
	return tamperWith(func(resp *kmsg.ShareFetchResponse) {
		for _, topic := range resp.Responses {
			for i := range topic.Partitions {
				if len(topic.Partitions[i].AcquiredRecords) > 0 {
					change(&topic.Partitions[i])
				}
			}
		}
	})
}

func intercept(api wire.APIKey, answer func(*world, *sharemodel.Call)) func(*world) {
	return func(w *world) {
		w.Intercept = func(call *sharemodel.Call) bool {
			if call.Request.APIKey() == api {
				answer(w, call)
			}
			return call.Request.APIKey() == api
		}
	}
}

func refuse(api wire.APIKey, code wire.ErrorCode) func(*world) {
	return intercept(api, func(_ *world, call *sharemodel.Call) { call.Refuse(code) })
}

// answerFetches answers each fetch at once with the same for partition 0.
func answerFetches(answer func(*world) kmsg.ShareFetchResponsePartition) func(*world) {
	return intercept(kmsg.KeyShareFetch, func(w *world, call *sharemodel.Call) {
		topic := kmsg.ShareFetchResponseTopic{TopicID: w.jobs.ID, Partitions: []kmsg.ShareFetchResponsePartition{answer(w)}}
		call.Answer(&kmsg.ShareFetchResponse{Responses: []kmsg.ShareFetchResponseTopic{topic}})
	})
}

func failPartition(code wire.ErrorCode) func(*world) {
	return answerFetches(func(*world) kmsg.ShareFetchResponsePartition {
		return kmsg.ShareFetchResponsePartition{ErrorCode: code, ErrorMessage: wire.Some("\x1b[2J\n")}
	})
}

func acquiring(hasBatch bool, bounds ...int64) func(*world) {
	return answerFetches(func(w *world) (answer kmsg.ShareFetchResponsePartition) {
		if hasBatch {
			answer.Records = sharemodel.New(1, epoch).CreateTopic("jobs", 1).Partitions[0].Write(3, 0, record.Uncompressed)
		}
		for pair := range slices.Chunk(bounds, 2) {
			answer.AcquiredRecords = append(answer.AcquiredRecords, kmsg.ShareFetchResponseAcquiredRecords{FirstOffset: pair[0], LastOffset: pair[1], DeliveryCount: 1})
		}
		return answer
	})
}

// lastingFaults are what a cluster may do for as long as it likes, with the event that must tell of it.
var lastingFaults = []struct {
	name  string
	fault func(*world)
	kind  consumer.EventKind // 0 if a member cannot know that anything is wrong
	text  string
}{
	{"brokers down", func(w *world) { w.Brokers[0].IsDown, w.Brokers[1].IsDown = true, true }, consumer.EventStalled, "connection refused"},
	{"no leader", func(w *world) { w.jobs.Partitions[0].Elect(nil) }, consumer.EventStalled, "waiting for a leader"},
	{"no share groups", func(w *world) { w.Version = 0 }, consumer.EventError, "Kafka 4.1"},
	{"feature off", refuse(kmsg.KeyShareGroupHeartbeat, kmsg.CodeUnsupportedVersion), consumer.EventError, "share.version"},
	{"group denied", refuse(kmsg.KeyShareGroupHeartbeat, kmsg.CodeGroupAuthorizationFailed), consumer.EventError, "GROUP_AUTHORIZATION_FAILED"},
	{"coordinator loading", refuse(kmsg.KeyShareGroupHeartbeat, kmsg.CodeCoordinatorLoadInProgress), consumer.EventStalled, "COORDINATOR_LOAD_IN_PROGRESS"},
	{"always fenced", refuse(kmsg.KeyShareGroupHeartbeat, kmsg.CodeFencedMemberEpoch), consumer.EventStalled, "FENCED_MEMBER_EPOCH"},
	{"no coordinator", refuse(kmsg.KeyFindCoordinator, kmsg.CodeCoordinatorNotAvailable), consumer.EventStalled, "coordinator"},
	{"no session", refuse(kmsg.KeyShareFetch, kmsg.CodeShareSessionLimitReached), consumer.EventStalled, "SHARE_SESSION_LIMIT_REACHED"},
	{"fetch denied", refuse(kmsg.KeyShareFetch, kmsg.CodeGroupAuthorizationFailed), consumer.EventError, "GROUP_AUTHORIZATION_FAILED"},
	{"topic denied", failPartition(kmsg.CodeTopicAuthorizationFailed), consumer.EventError, "TOPIC_AUTHORIZATION_FAILED"},
	{"never the leader", failPartition(kmsg.CodeNotLeaderOrFollower), consumer.EventStalled, "NOT_LEADER_OR_FOLLOWER"},
	{"id unknown to the leader", failPartition(kmsg.CodeUnknownTopicID), consumer.EventStalled, "UNKNOWN_TOPIC_ID"},
	{"fetch never answered", intercept(kmsg.KeyShareFetch, func(*world, *sharemodel.Call) {}), consumer.EventStalled, "ShareFetch"},
	{"fetch hung up on", intercept(kmsg.KeyShareFetch, func(_ *world, call *sharemodel.Call) { call.Conn.HangUp() }), consumer.EventStalled, "EOF"},
	{"fetch answered at once", failPartition(kmsg.CodeNone), 0, ""},
	{"the same records for ever", acquiring(true, 0, 2), consumer.EventLost, "SHARE_SESSION_NOT_FOUND"},
	{"offsets with no batch", acquiring(false, 0, 2), consumer.EventStalled, "no batch"},
	{"negative offsets", acquiring(true, -5, 2), consumer.EventStalled, "offsets -5 to 2"},
	{"offsets out of order", acquiring(true, 2, 2, 0, 1), consumer.EventStalled, "offsets 0 to 1"},
	{"endless offsets", acquiring(true, 0, math.MaxInt64), consumer.EventStalled, "offsets 0 to"},
	{"records of a stranger", tamperWithRecords(func(p *kmsg.ShareFetchResponsePartition) { p.PartitionIndex = 77 }), 0, ""},
	{"long throttle", tamperWith(func(r *kmsg.ShareFetchResponse) { r.ThrottleTimeMs = 100_000 }), consumer.EventStalled, "throttling"},
	{"no interval", tamperWith(func(r *kmsg.ShareGroupHeartbeatResponse) { r.HeartbeatIntervalMs = -1 }), 0, ""},
	{"epoch 0", tamperWith(func(r *kmsg.ShareGroupHeartbeatResponse) { r.MemberEpoch = 0 }), consumer.EventStalled, "member epoch 0"},
	{"another member's answer", tamperWith(func(r *kmsg.ShareGroupHeartbeatResponse) { r.MemberID = wire.Some("x\n") }), consumer.EventStalled, "for the member"},
	{"nothing assigned", tamperWith(func(r *kmsg.ShareGroupHeartbeatResponse) { r.Assignment.V.TopicPartitions = nil }), consumer.EventStalled, "assigns no partitions"},
	{"partition -1", assigning(func(t *kmsg.ShareGroupHeartbeatResponseTopicPartitions) { t.Partitions[0] = -1 }), consumer.EventStalled, "negative partition"},
	{"missing partition", assigning(func(t *kmsg.ShareGroupHeartbeatResponseTopicPartitions) { t.Partitions[0] = 9 }), consumer.EventStalled, "waiting for a leader"},
	{"unknown topic id", assigning(func(t *kmsg.ShareGroupHeartbeatResponseTopicPartitions) { t.TopicID[9] = 9 }), consumer.EventStalled, "whose id"},
}

func assigning(change func(*kmsg.ShareGroupHeartbeatResponseTopicPartitions)) func(*world) {
	return tamperWith(func(resp *kmsg.ShareGroupHeartbeatResponse) {
		for i := range resp.Assignment.V.TopicPartitions {
			change(&resp.Assignment.V.TopicPartitions[i])
		}
	})
}

// TestLastingFaults has the laws of silence and spinning, and that a wrong answer loses nothing.
func TestLastingFaults(t *testing.T) {
	for _, tt := range lastingFaults {
		t.Run(tt.name, func(t *testing.T) {
			w := newWorld(t, 2, 1)
			w.DeliveryLimit = 100
			w.fill(1, 3)
			tt.fault(w)
			a := w.join()
			w.run(33 * time.Second)
			if tt.kind != 0 {
				a.want(tt.kind, tt.text)
			}
			traffic, events := w.traffic(), len(a.events)
			w.run(time.Minute)
			traffic, events = w.traffic()-traffic, len(a.events)-events
			if traffic > 800 || events > 100 {
				t.Errorf("%d requests and dials, and %d events, in a minute: %v", traffic, events, w.requests)
			}

			w.Intercept, w.Tamper, w.Version = nil, nil, 2
			for _, b := range w.Brokers {
				b.IsDown = false
				w.disconnect(b)
			}
			w.jobs.Partitions[0].Elect(w.Brokers[0])
			w.fill(1, 3)
			w.drain(2 * time.Minute)
			w.run(time.Second)
			a.events = nil
			a.finishErrors = nil
			w.run(2 * time.Minute)
			a.wantNoEvents()
		})
	}
}

func TestMissingTopic(t *testing.T) {
	w := newWorld(t, 1, 1)
	a := w.join(func(a *app) { a.cfg.Topics = []string{"later"} })
	w.run(33 * time.Second)
	a.want(consumer.EventStalled, `"later" does not exist`)
	if len(a.events) != 1 {
		t.Errorf("more events:\n%v", a.lastLines())
	}
	w.jobs = w.CreateTopic("later", 2)
	w.fill(1, 3)
	w.drainOnce(6 * time.Second)

	w.jobs = w.CreateTopic("later", 3)
	clear(w.processed)
	w.fill(1, 2)
	w.drainOnce(6 * time.Second)
}

func TestOtherClusterIsNotFollowed(t *testing.T) {
	w := newWorld(t, 1, 1)
	a := w.join()
	w.run(time.Second)
	other := sharemodel.New(1, w.now)
	other.ID = "other"
	other.CreateTopic("jobs", 1).Partitions[0].Write(3, 0, record.Uncompressed) // with the same id
	w.foreign["b0:9092"] = other
	w.disconnect(w.Brokers[0])
	w.run(time.Minute)
	if other.Members() > 0 || other.Brokers[0].Sessions() > 0 || len(w.processed) > 0 {
		t.Error("the member has used the other cluster")
	}
	if events := a.eventsOf(consumer.EventError); len(events) == 0 || !errors.Is(events[0].Err, consumer.ErrOtherCluster) {
		t.Errorf("no ErrOtherCluster in\n%v", a.lastLines())
	}
}

func TestHungLeaderIsLeftSoon(t *testing.T) {
	w := newWorld(t, 3, 3)
	w.join()
	w.run(10 * time.Second)
	w.Brokers[1].IsHung = true
	w.run(5 * time.Second)
	w.Fence(w.Brokers[1])
	w.fill(1, 3)
	w.drainOnce(3 * time.Second)
}

func TestMemberReadsOnWithoutItsCoordinator(t *testing.T) {
	w := newWorld(t, 2, 2)
	a := w.join()
	w.run(time.Second)
	refuse(kmsg.KeyShareGroupHeartbeat, kmsg.CodeCoordinatorNotAvailable)(w)
	w.run(40 * time.Second)
	w.fill(1, 3)
	w.drainOnce(time.Second)
	a.want(consumer.EventStalled, "COORDINATOR_NOT_AVAILABLE")
}

func TestDistantBrokerGetsItsTurns(t *testing.T) {
	w := newWorld(t, 3, 3)
	w.latency["b2:9092"] = 50 * time.Millisecond
	w.fill(100, 5)
	a := w.join(taking(20*time.Millisecond), withMaxRecords(5))
	w.run(10 * time.Second)
	turns := map[int32]int{}
	for _, p := range a.order {
		turns[p.Index]++
	}
	if turns[2] < len(a.order)/5 {
		t.Errorf("the partitions have had these turns: %v", turns)
	}
}

// With every lock of a partition taken, a fetch waits for the very acknowledgements that are queued behind it.
func TestAcknowledgementsDoNotSitOutALongPoll(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.MaxLocks = 100
	w.fill(40, 50)
	w.join(taking(time.Millisecond), withWorkers(8), withMaxRecords(50), neverAdvancing)
	w.drainOnce(3 * time.Second) // the work takes one, and 20 long polls would take ten
}

func TestMemoryIsLimited(t *testing.T) {
	const limit, large = 1 << 20, 3 << 20
	w := newWorld(t, 3, 6)
	for _, p := range w.jobs.Partitions {
		for range 20 {
			p.Write(2, 10<<10, record.Uncompressed)
		}
	}
	a := w.join(taking(10*time.Millisecond), withWorkers(100), func(a *app) { a.cfg.MaxBufferedBytes = limit })
	w.drainOnce(time.Minute)
	if a.mostBuffered > limit+3*21<<10 {
		t.Errorf("%d bytes were buffered", a.mostBuffered)
	}
	w.jobs.Partitions[0].Write(1, large, record.Uncompressed)
	w.drainOnce(time.Second)
	if n := a.core.Stats().BufferedBytes; n != 0 {
		t.Errorf("%d bytes are left", n)
	}
}

func TestIdleMemberIsQuiet(t *testing.T) {
	w := newWorld(t, 5, 2)
	a := w.join()
	w.run(time.Minute)
	before := w.traffic()
	w.run(time.Minute)
	if n := w.traffic() - before; n > 2*120+12+10 {
		t.Errorf("%d requests and dials in a minute: %v", n, w.requests)
	}
	a.wantNoEvents()
}

func TestRequestsNameOnlyPartitionsWithNews(t *testing.T) {
	w := newWorld(t, 1, 2000)
	w.join()
	w.run(time.Second)
	named := 0
	w.Intercept = func(call *sharemodel.Call) bool {
		if req, ok := call.Request.(*kmsg.ShareFetchRequest); ok {
			for _, topic := range req.Topics {
				named += len(topic.Partitions)
			}
		}
		return false
	}
	w.jobs.Partitions[1234].Write(3, 0, record.Uncompressed)
	w.drainOnce(time.Second)
	if named != 1 {
		t.Errorf("the fetches have named %d partitions", named)
	}
}
