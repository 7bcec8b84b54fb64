package grouptest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// refuse answers with an error code, in the place where a broker would put it. Requests that
// change the group do not reach the broker.
func refuse(code wire.ErrorCode) grouptest.Interceptor {
	return func(x *grouptest.Exchange, forward func()) {
		switch x.Request.(type) {
		case *kmsg.FindCoordinatorRequest, *kmsg.MetadataRequest, *kmsg.OffsetFetchRequest, *kmsg.ListOffsetsRequest, *kmsg.FetchRequest:
			forward()
		default:
			x.Response = x.Request.NewResponse()
		}
		switch resp := x.Response.(type) {
		case *kmsg.FindCoordinatorResponse:
			resp.Coordinators[0].ErrorCode = code
		case *kmsg.MetadataResponse:
			resp.Topics[0].ErrorCode, resp.Topics[0].Partitions = code, nil
		case *kmsg.JoinGroupResponse:
			resp.ErrorCode = code
		case *kmsg.SyncGroupResponse:
			resp.ErrorCode = code
		case *kmsg.HeartbeatResponse:
			resp.ErrorCode = code
		case *kmsg.ConsumerGroupHeartbeatResponse:
			resp.ErrorCode = code
		case *kmsg.LeaveGroupResponse:
			resp.ErrorCode = code
		case *kmsg.OffsetFetchResponse:
			for i := range resp.Groups[0].Topics[0].Partitions {
				p := &resp.Groups[0].Topics[0].Partitions[i]
				p.ErrorCode, p.CommittedOffset = code, -1
			}
		case *kmsg.ListOffsetsResponse:
			for i := range resp.Topics[0].Partitions {
				p := &resp.Topics[0].Partitions[i]
				p.ErrorCode, p.Offset = code, -1
			}
		case *kmsg.FetchResponse:
			for _, t := range resp.Responses {
				for i := range t.Partitions {
					t.Partitions[i].ErrorCode, t.Partitions[i].Records = code, nil
				}
			}
		case *kmsg.OffsetCommitResponse:
			t := kmsg.Add(&resp.Topics)
			t.TopicID = x.Request.(*kmsg.OffsetCommitRequest).Topics[0].TopicID
			kmsg.Add(&t.Partitions).ErrorCode = code
		}
	}
}

// twice lets f have the first two requests, and passes the others on.
func twice(f grouptest.Interceptor) grouptest.Interceptor {
	var n atomic.Int32
	return func(x *grouptest.Exchange, forward func()) {
		if n.Add(1) > 2 {
			forward()
			return
		}
		f(x, forward)
	}
}

func TestTransientFailuresAreRetried(t *testing.T) {
	const cut = kmsg.CodeNone // the connection is closed instead
	for key, codes := range map[wire.APIKey][]wire.ErrorCode{
		kmsg.KeyAPIVersions:     {cut},
		kmsg.KeyMetadata:        {cut, kmsg.CodeLeaderNotAvailable},
		kmsg.KeyFindCoordinator: {cut, kmsg.CodeCoordinatorNotAvailable},
		kmsg.KeyJoinGroup:       {cut, kmsg.CodeCoordinatorLoadInProgress, kmsg.CodeNotCoordinator, kmsg.CodeUnknownMemberID},
		kmsg.KeySyncGroup:       {cut, kmsg.CodeRebalanceInProgress, kmsg.CodeIllegalGeneration},
		kmsg.KeyHeartbeat:       {cut, kmsg.CodeNotCoordinator, kmsg.CodeRebalanceInProgress},
		kmsg.KeyOffsetFetch:     {cut, kmsg.CodeUnstableOffsetCommit, kmsg.CodeUnknownTopicID},
		kmsg.KeyListOffsets:     {cut, kmsg.CodeOffsetNotAvailable, kmsg.CodeNotLeaderOrFollower, kmsg.CodeUnknownServerError},
		kmsg.KeyFetch:           {cut, kmsg.CodeFencedLeaderEpoch, kmsg.CodeUnknownTopicID, kmsg.CodeUnknownServerError},
		kmsg.KeyOffsetCommit:    {cut, kmsg.CodeCoordinatorLoadInProgress, kmsg.CodeRequestTimedOut},
		kmsg.KeyLeaveGroup:      {cut, kmsg.CodeNotCoordinator},
	} {
		for _, code := range codes {
			name, intercept := fmt.Sprint(key, " ", code), refuse(code)
			if code == cut {
				name, intercept = fmt.Sprint(key, " cut off"), func(*grouptest.Exchange, func()) {}
			}
			t.Run(name, func(t *testing.T) {
				fake, f := setUp(t)
				f.WriteAll(2)
				f.Commit(0, 1)
				f.Written = f.Written[1:]
				m := f.NewMember("a")
				m.Intercept(key, twice(intercept))
				f.AwaitReadOnce(m.Start())
				if key == kmsg.KeyHeartbeat {
					grouptest.Eventually(t, "heartbeats go on", func() bool { return len(m.Exchanges(key)) > 3 })
				}
				m.Stop()
				if n := len(m.Exchanges(key)); n < 3 {
					t.Errorf("sent the request %d times, want 3 or more", n)
				}
				g := fake.GroupInfo(f.Group)
				for _, p := range f.All() {
					if len(g.Members) != 0 || g.Commits[f.Topic][p.Index].Offset != 2 {
						t.Fatalf("the group is %+v, want it empty and at offset 2 throughout", g)
					}
				}
				f.AwaitReadOnce(m)
			})
		}
	}
}

func TestRebootstrapRequiredTriesAnotherBroker(t *testing.T) {
	_, f := setUp(t)
	f.Write(0, 1)
	m := f.NewMember("a")
	m.Intercept(kmsg.KeyMetadata, twice(onResponse(func(resp *kmsg.MetadataResponse) { resp.ErrorCode = kmsg.CodeRebootstrapRequired })))
	m.Read(1)
	if sent := m.Exchanges(kmsg.KeyMetadata); sent[0].Addr == sent[1].Addr {
		t.Errorf("asked %s again", sent[0].Addr)
	}
}

func TestFatalFailuresEndRun(t *testing.T) {
	for key, code := range map[wire.APIKey]wire.ErrorCode{
		kmsg.KeyFindCoordinator: kmsg.CodeGroupAuthorizationFailed,
		kmsg.KeyMetadata:        kmsg.CodeTopicAuthorizationFailed,
		kmsg.KeyJoinGroup:       kmsg.CodeInconsistentGroupProtocol,
		kmsg.KeySyncGroup:       kmsg.CodeGroupAuthorizationFailed,
		kmsg.KeyOffsetFetch:     kmsg.CodeTopicAuthorizationFailed,
		kmsg.KeyListOffsets:     kmsg.CodeTopicAuthorizationFailed,
		kmsg.KeyFetch:           kmsg.CodeUnsupportedCompressionType,
	} {
		t.Run(key.String(), func(t *testing.T) {
			_, f := setUp(t)
			m := f.NewMember("a")
			m.Intercept(key, refuse(code))
			if err := m.Failure(); !errors.Is(err, code.Err()) {
				t.Fatalf("Run: %v, want %v", err, code)
			}

			// With OnError, a consumer goes on once the cause is gone.
			var patient *grouptest.Member
			var failures atomic.Int32
			patient = f.NewMember("b", func(cfg *client.Config) {
				cfg.OnError = func(_ context.Context, err error) error {
					if !errors.Is(err, code.Err()) {
						return err
					}
					failures.Add(1)
					patient.Intercept(key, nil)
					return nil
				}
			})
			patient.Intercept(key, refuse(code))
			f.Write(0, 1)
			patient.Read(1)
			if failures.Load() == 0 {
				t.Error("OnError was not called")
			}
		})
	}
}

func TestFencedStaticMemberDoesNotFightBack(t *testing.T) {
	_, f := setUp(t)
	static := func(cfg *client.Config) { cfg.InstanceID = "node-1" }
	old := reading(f, static).MayFail()
	successor := f.NewMember("a", static).Start()
	successor.AwaitAssignment(f.All()...)
	if err := old.Failure(); !errors.Is(err, kmsg.CodeFencedInstanceID.Err()) {
		t.Fatalf("Run: %v, want FENCED_INSTANCE_ID", err)
	}
	if n := len(old.Exchanges(kmsg.KeySyncGroup)); n != 1 {
		t.Errorf("the old member has joined %d times, want once", n)
	}
}

func TestRefusedCommitStartsARejoin(t *testing.T) {
	_, f := setUp(t)
	m := reading(f, func(cfg *client.Config) { cfg.ManualCommit = true })
	m.Intercept(kmsg.KeyOffsetCommit, refuse(kmsg.CodeIllegalGeneration))
	if err := m.Commit(grouptest.Context(t)); !errors.Is(err, kmsg.CodeIllegalGeneration.Err()) {
		t.Fatalf("Commit: %v, want ILLEGAL_GENERATION", err)
	}
	if got := m.Read(2); !slices.Equal(got, f.Written[:2]) || len(m.Exchanges(kmsg.KeySyncGroup)) != 2 {
		t.Errorf("read %q, want a second generation that starts again with %q", got, f.Written[:2])
	}
	if n := len(m.Exchanges(kmsg.KeyOffsetCommit)); n != 1 {
		t.Errorf("sent %d commits, want none for the rebalance with ManualCommit", n)
	}
}

func TestUnknownErrorOfAWholeFetchIsLogged(t *testing.T) {
	_, f := setUp(t)
	f.Write(0, 1)
	m := f.NewMember("a")
	m.Intercept(kmsg.KeyFetch, twice(onResponse(func(resp *kmsg.FetchResponse) {
		resp.ErrorCode, resp.Responses = kmsg.CodeUnknownServerError, nil
	})))
	f.AwaitReadOnce(m.Start())
	grouptest.Eventually(t, "the error is logged", func() bool { return strings.Contains(m.Log(), "UNKNOWN_SERVER_ERROR") })
}

func moveCoordinator(fake *kfake.Cluster, f *grouptest.Fixture) {
	for old := fake.CoordinatorFor(f.Group); fake.CoordinatorFor(f.Group) == old; {
		fake.RehashCoordinators()
	}
}

func TestCoordinatorMoves(t *testing.T) {
	fake, f := setUp(t)
	m := reading(f).Start()
	moveCoordinator(fake, f)
	now := f.Coordinator()
	grouptest.Eventually(t, "the new coordinator answers a heartbeat", func() bool {
		return slices.ContainsFunc(m.Exchanges(kmsg.KeyHeartbeat), func(x grouptest.Exchange) bool { return x.Addr == now && x.Answered > 0 })
	})
	f.AwaitReadOnce(m)
	if n := len(m.Exchanges(kmsg.KeySyncGroup)); n != 1 {
		t.Errorf("the member was in %d generations, want 1: a move is no rebalance", n)
	}
}

func TestLeadersMove(t *testing.T) {
	fake, f := setUp(t)
	m := f.NewMember("a").Start()
	for turn := range int32(3) {
		for _, p := range f.All() {
			grouptest.Check(t, fake.MoveTopicPartition(f.Topic, p.Index, (p.Index+turn)%3))
		}
		seen := len(m.Exchanges(kmsg.KeyFetch))
		f.WriteAll(2)
		f.AwaitReadOnce(m)
		for p, leader := range f.Metadata().Leaders {
			grouptest.Eventually(t, fmt.Sprint(p, " is fetched from its leader, with its epoch"), func() bool {
				return slices.ContainsFunc(m.Exchanges(kmsg.KeyFetch)[seen:], func(x grouptest.Exchange) bool {
					return x.Addr == leader.Addr && slices.ContainsFunc(listed(x), func(fp kmsg.FetchRequestPartition) bool {
						return fp.Partition == p.Index && fp.CurrentLeaderEpoch == leader.Epoch
					})
				})
			})
		}
	}
}

func TestBrokerGoesAway(t *testing.T) {
	fake, f := setUp(t)
	node := fake.CoordinatorFor(f.Group)
	grouptest.Check(t, fake.MoveTopicPartition(f.Topic, 0, node))
	only := f.Coordinator()
	m := reading(f, func(cfg *client.Config) { cfg.Brokers = []string{only} }) // the others come from metadata
	grouptest.Check(t, fake.RemoveNode(node))
	f.WriteAll(2)
	f.AwaitReadOnce(m.Start())
	m.Stop()
	if g := fake.GroupInfo(f.Group); len(g.Members) != 0 || g.Commits[f.Topic][0].Offset != 7 {
		t.Errorf("the group is %+v, want it empty and at offset 7", g)
	}
}

func TestTroubledPartitionsHoldUpNoOthers(t *testing.T) {
	fake, f := setUp(t)
	for index, node := range []int32{0, 1, 2, 2} {
		grouptest.Check(t, fake.MoveTopicPartition(f.Topic, int32(index), node))
	}
	silent := f.Metadata().Leaders[f.Partition(0)].Addr
	m := f.NewMember("a", func(cfg *client.Config) { cfg.RequestTimeout = time.Hour })
	released := make(chan struct{})
	m.Intercept(kmsg.KeyFetch, func(x *grouptest.Exchange, forward func()) {
		if x.Addr == silent {
			<-released
		}
		forward()
	})
	m.Intercept(kmsg.KeyMetadata, onResponse(func(resp *kmsg.MetadataResponse) {
		for i := range resp.Topics[0].Partitions {
			if p := &resp.Topics[0].Partitions[i]; p.PartitionIndex == 1 {
				p.ErrorCode, p.LeaderID = kmsg.CodeLeaderNotAvailable, -1
			}
		}
	}))
	f.Write(0, 1)
	f.Write(1, 1)
	for range 3 {
		if want, got := f.Write(2, 1), m.Read(1); !slices.Equal(got, want) {
			t.Errorf("read %q, want %q", got, want)
		}
	}
	close(released)
	m.Intercept(kmsg.KeyMetadata, nil)
	f.AwaitReadOnce(m.Start())
}

func TestKIP848GetsOverFailures(t *testing.T) {
	for _, code := range []wire.ErrorCode{kmsg.CodeNotCoordinator, kmsg.CodeCoordinatorLoadInProgress, kmsg.CodeUnknownMemberID, kmsg.CodeNone} {
		t.Run(code.String(), func(t *testing.T) {
			_, f := setUp(t)
			f.WriteAll(1)
			m, intercept := f.NewMember("a", grouptest.With(grouptest.ProtocolConsumer)), refuse(code)
			if code == kmsg.CodeNone { // the coordinator acts, and its response is lost
				intercept = func(x *grouptest.Exchange, forward func()) { forward(); x.Response = nil }
			}
			m.Intercept(kmsg.KeyConsumerGroupHeartbeat, twice(intercept))
			f.AwaitReadOnce(m.Start())
		})
	}
}

func TestKIP848WaitsForMetadataThatIsBehind(t *testing.T) {
	_, f := setUp(t)
	f.WriteAll(1)
	m := f.NewMember("a", grouptest.With(grouptest.ProtocolConsumer))
	m.Intercept(kmsg.KeyMetadata, twice(onResponse(func(resp *kmsg.MetadataResponse) {
		topic := &resp.Topics[0]
		topic.ErrorCode, topic.TopicID, topic.Partitions = kmsg.CodeUnknownTopicOrPartition, wire.UUID{}, nil
	})))
	f.AwaitReadOnce(m.Start())
}

func TestKIP848FailuresEndRun(t *testing.T) {
	for want, versions := range map[string]*kversion.Versions{"needs Kafka 4.0": kversion.V2_4_0(), "UNRELEASED_INSTANCE_ID": kversion.Tip()} {
		t.Run(want, func(t *testing.T) {
			_, f := setUp(t, kfake.MaxVersions(versions))
			m := f.NewMember("a", grouptest.With(grouptest.ProtocolConsumer))
			m.Intercept(kmsg.KeyConsumerGroupHeartbeat, refuse(kmsg.CodeUnreleasedInstanceID))
			if err := m.Failure(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Run: %v, want %q", err, want)
			}
		})
	}
}
