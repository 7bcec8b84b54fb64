package grouptest_test

import (
	"errors"
	"flag"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// startBrokers starts three embedded brokers.
func startBrokers(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, grouptest.Brokers) {
	t.Helper()
	fake, err := kfake.NewCluster(append(options, kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(grouptest.Partitions),
		kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "50"}))...)
	grouptest.Check(t, err)
	t.Cleanup(fake.Close)
	return fake, grouptest.Brokers{Addrs: fake.ListenAddrs()}
}

// setUp makes the test parallel, and gives it a cluster of its own.
func setUp(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, *grouptest.Fixture) {
	t.Helper()
	t.Parallel()
	fake, brokers := startBrokers(t, options...)
	return fake, grouptest.NewFixture(t, brokers)
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{"newest": kversion.Tip(), "as Kafka 2.4": kversion.V2_4_0(), "as Kafka 0.11": kversion.V0_11_0()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, brokers := startBrokers(t, kfake.MaxVersions(versions))
			grouptest.Run(t, brokers)
		})
	}
}

func TestProtocols(t *testing.T) {
	t.Parallel()
	_, brokers := startBrokers(t)
	grouptest.RunProtocols(t, brokers)
}

// versionsSent reads one record and closes, and returns the version of each kind of request.
func versionsSent(t *testing.T, f *grouptest.Fixture, m *grouptest.Member) map[wire.APIKey]int16 {
	f.Write(0, 1)
	m.Read(1)
	grouptest.Eventually(t, "a heartbeat is sent", func() bool { return len(m.Exchanges(kmsg.KeyHeartbeat)) > 0 })
	m.Stop()
	sent := map[wire.APIKey]int16{}
	for _, x := range m.Exchanges() {
		sent[x.Header.APIKey] = x.Header.APIVersion
	}
	return sent
}

func TestPinnedVersions(t *testing.T) {
	_, f := setUp(t)
	pins := client.Kafka09()
	pins[kmsg.KeyJoinGroup], pins[kmsg.KeyFetch] = 1, 4 // the oldest that the embedded broker serves
	m := f.NewMember("a", func(cfg *client.Config) { cfg.Versions = pins })
	if sent := versionsSent(t, f, m); !maps.Equal(sent, pins) {
		t.Errorf("sent %v, want %v and no ApiVersions", sent, pins)
	}
}

func TestTopicIDs(t *testing.T) {
	for name, tt := range map[string]struct {
		hideIDs       bool
		fetch, offset int16
	}{
		"are used":                    {false, 18, 10},
		"are avoided when none comes": {true, 12, 9},
	} {
		t.Run(name, func(t *testing.T) {
			fake, f := setUp(t)
			m := f.NewMember("a")
			m.Intercept(kmsg.KeyMetadata, onResponse(func(resp *kmsg.MetadataResponse) {
				if tt.hideIDs {
					resp.Topics[0].TopicID = wire.UUID{}
				}
			}))
			sent := versionsSent(t, f, m)
			if sent[kmsg.KeyFetch] != tt.fetch || sent[kmsg.KeyOffsetCommit] != tt.offset || sent[kmsg.KeyOffsetFetch] != tt.offset {
				t.Errorf("sent %v, want Fetch v%d, and OffsetCommit and OffsetFetch v%d", sent, tt.fetch, tt.offset)
			}
			if got := fake.GroupInfo(f.Group).Commits[f.Topic][0].Offset; got != 1 {
				t.Errorf("the committed offset is %d, want 1", got)
			}
		})
	}
}

// onResponse lets change alter each response of the broker.
func onResponse[R wire.Response](change func(R)) grouptest.Interceptor {
	return func(x *grouptest.Exchange, forward func()) {
		forward()
		if x.Response != nil {
			change(x.Response.(R))
		}
	}
}

// Not parallel: no other test may make a consumer in between.
func TestDefaultClientIDsAreCounted(t *testing.T) {
	_, brokers := startBrokers(t)
	f := grouptest.NewFixture(t, brokers)
	first, _, second := f.NewMember(""), f.NewMember("named"), f.NewMember("")
	var numbers []int
	for _, m := range []*grouptest.Member{first.Start(), second.Start()} {
		grouptest.Eventually(t, "the member has an id", func() bool { return m.MemberID() != "" })
		clientID := m.Exchanges()[0].Header.ClientID.V
		n, err := strconv.Atoi(strings.TrimPrefix(clientID, "consumer-"))
		if err != nil || n < 1 || !strings.HasPrefix(m.MemberID(), "consumer-"+strconv.Itoa(n)+"-") {
			t.Errorf("client id %q, member id %q; want consumer-N and consumer-N-<suffix>", clientID, m.MemberID())
		}
		numbers = append(numbers, n)
	}
	if numbers[1] != numbers[0]+1 {
		t.Errorf("the consumers have the numbers %v, want two in a row", numbers)
	}
}

func TestLeaderAssignsTopicsThatItDoesNotRead(t *testing.T) {
	_, f := setUp(t)
	other := grouptest.NewFixture(t, f.Brokers)
	leader := f.NewMember("a").Start()
	leader.AwaitAssignment(f.All()...)
	both := f.NewMember("b", func(cfg *client.Config) { cfg.Topics = []string{f.Topic, other.Topic} }).Start()
	want := slices.Concat(f.All()[2:], other.All())
	slices.SortStableFunc(want, func(a, b consumer.Partition) int { return strings.Compare(a.Topic, b.Topic) })
	both.AwaitAssignment(want...)
	f.WriteAll(1)
	other.WriteValues(0, record.Uncompressed, "other")
	f.Written = append(f.Written, "other")
	f.AwaitReadOnce(leader, both)
}

func TestLeaderNoticesNewPartitions(t *testing.T) {
	for name, change := range map[string]func(*kmsg.MetadataResponseTopic){
		"topic grows": func(t *kmsg.MetadataResponseTopic) {
			t.Partitions = slices.DeleteFunc(t.Partitions, func(p kmsg.MetadataResponsePartition) bool { return p.PartitionIndex > 0 })
		},
		"topic appears": func(t *kmsg.MetadataResponseTopic) {
			t.ErrorCode, t.TopicID, t.Partitions = kmsg.CodeUnknownTopicOrPartition, wire.UUID{}, nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, f := setUp(t)
			m := f.NewMember("a", func(cfg *client.Config) { cfg.MetadataInterval = 20 * time.Millisecond })
			m.Intercept(kmsg.KeyMetadata, onResponse(func(resp *kmsg.MetadataResponse) { change(&resp.Topics[0]) }))
			m.Start()
			grouptest.Eventually(t, "the member has joined", func() bool { return len(m.Exchanges(kmsg.KeyHeartbeat)) > 0 })
			if got := m.Assignment(); len(got) > 1 {
				t.Fatalf("the member has %v, which it cannot know of", got)
			}
			m.Intercept(kmsg.KeyMetadata, nil)
			m.AwaitAssignment(f.All()...)
		})
	}
}

// Java's 0.9.0.0 consumer fails on a null UserData, as the leader and as a follower.
func TestUserDataIsNotNull(t *testing.T) {
	_, f := setUp(t)
	m := reading(f)
	subscription := m.Exchanges(kmsg.KeyJoinGroup)[0].Request.(*kmsg.JoinGroupRequest).Protocols[0].Metadata
	assignment := m.Exchanges(kmsg.KeySyncGroup)[0].Request.(*kmsg.SyncGroupRequest).Assignments[0].Assignment
	for _, blob := range [][]byte{subscription, assignment} {
		if !strings.HasSuffix(string(blob), "\x00\x00\x00\x00") {
			t.Errorf("%x does not end with empty user data", blob)
		}
	}
}

func TestStaticLeaderSkipsAssignmentWhenTold(t *testing.T) {
	_, f := setUp(t)
	m := f.NewMember("a", func(cfg *client.Config) { cfg.InstanceID = "node-1" })
	m.Intercept(kmsg.KeyJoinGroup, onResponse(func(resp *kmsg.JoinGroupResponse) { resp.SkipAssignment = true }))
	m.Start()
	grouptest.Eventually(t, "the member has joined", func() bool { return len(m.Exchanges(kmsg.KeyHeartbeat)) > 0 })
	if sent := m.Exchanges(kmsg.KeySyncGroup)[0].Request.(*kmsg.SyncGroupRequest); len(sent.Assignments) != 0 {
		t.Errorf("sent %+v, want no assignments", sent)
	}
}

func TestAutoCommit(t *testing.T) {
	fake, f := setUp(t)
	f.Write(0, 3)
	f.NewMember("a", func(cfg *client.Config) { cfg.AutoCommitInterval = 20 * time.Millisecond }).Start()
	grouptest.Eventually(t, "offset 3 is committed", func() bool {
		g := fake.GroupInfo(f.Group)
		return g != nil && g.Commits[f.Topic][0].Offset == 3
	})
}

func TestCommitFailsWhileJoining(t *testing.T) {
	_, f := setUp(t)
	f.Write(0, 1)
	m := f.NewMember("a")
	release := hold(m, kmsg.KeyJoinGroup)
	m.Start()
	grouptest.Eventually(t, "the member asks to join", func() bool { return len(m.Exchanges(kmsg.KeyJoinGroup)) > 0 })
	if err := m.Commit(t.Context()); !errors.Is(err, kmsg.CodeRebalanceInProgress.Err()) {
		t.Errorf("Commit while joining: %v, want REBALANCE_IN_PROGRESS", err)
	}
	release()
	f.AwaitReadOnce(m)
	if n := len(m.Exchanges(kmsg.KeyJoinGroup)); n != 2 {
		t.Errorf("sent %d JoinGroup requests, want 2: one for the member id, and one with it", n)
	}
}

// hold keeps the member's requests with the key from the broker until release is called.
func hold(m *grouptest.Member, key wire.APIKey) (release func()) {
	released := make(chan struct{})
	m.Intercept(key, func(x *grouptest.Exchange, forward func()) {
		select {
		case <-released:
			forward()
		case <-x.Closed.Done():
		}
	})
	return func() { close(released) }
}

func TestOfferedAssignors(t *testing.T) {
	for protocol, want := range map[grouptest.Protocol]string{"": "range cooperative-sticky", grouptest.ProtocolRoundRobin: "roundrobin"} {
		t.Run(want, func(t *testing.T) {
			_, f := setUp(t)
			var got []string
			for _, p := range reading(f, grouptest.With(protocol)).Exchanges(kmsg.KeyJoinGroup)[0].Request.(*kmsg.JoinGroupRequest).Protocols {
				got = append(got, p.Name)
			}
			if strings.Join(got, " ") != want {
				t.Errorf("offered %q", got)
			}
		})
	}
}

// With more members than partitions, a static member may have none, and must not rebalance the group for that.
func TestIdleStaticMemberStartsNoRebalance(t *testing.T) {
	_, f := setUp(t)
	start := func(id string) *grouptest.Member {
		return f.NewMember(id, func(cfg *client.Config) { cfg.InstanceID = id }).Start()
	}
	var busy []*grouptest.Member
	for _, id := range []string{"a", "b", "c", "d"} {
		busy = append(busy, start(id))
	}
	for i, m := range busy {
		m.AwaitAssignment(f.Partition(int32(i)))
	}
	idle := start("e")
	grouptest.Eventually(t, "the member has looked at the group, and has stayed in it", func() bool {
		return len(idle.Exchanges(kmsg.KeyDescribeGroups)) > 0 && len(idle.Exchanges(kmsg.KeyHeartbeat)) > 3
	})
	if n := len(idle.Exchanges(kmsg.KeySyncGroup)); n != 1 {
		t.Errorf("the member joined %d times, want once", n)
	}
}
