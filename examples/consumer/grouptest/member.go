package grouptest

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/examples/consumer/group"
	"github.com/kcodec/kcodec/kmsg"
)

// A Member is a consumer behind a Tap, with what it has read and logged.
type Member struct {
	*group.Consumer
	Tap

	t       *testing.T
	polling sync.WaitGroup
	mu      sync.Mutex
	values  []string
	log     strings.Builder
}

// NewMember returns a consumer of the Fixture's topic that notices things quickly, and commits
// only when it must. It is closed with the test.
func (f *Fixture) NewMember(clientID string, options ...func(*group.Config)) *Member {
	f.t.Helper()
	m := &Member{t: f.t}
	cfg := group.Config{
		Config: cluster.Config{
			Brokers: f.Addrs, Versions: f.Versions, SASL: f.SASL, ClientID: clientID, Dial: m.Dial,
			Logger: slog.New(slog.NewTextHandler((*memberLog)(m), nil)),
		},
		Group: f.Group, Topics: []string{f.Topic},
		AutoCommitInterval: time.Hour, HeartbeatInterval: 50 * time.Millisecond, FetchMaxWait: 100 * time.Millisecond,
	}
	for _, option := range options {
		option(&cfg)
	}
	var err error
	m.Consumer, err = group.New(cfg)
	Check(f.t, err)
	f.t.Cleanup(func() {
		Check(f.t, m.CloseTimeout(0))
		m.polling.Wait()
		if f.t.Failed() {
			f.t.Logf("log of %q:\n%s", clientID, m.Log())
		}
	})
	return m
}

type memberLog Member

func (m *memberLog) Write(line []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.log.Write(line)
}

// Log returns what the consumer has logged.
func (m *Member) Log() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.log.String()
}

// Values returns the values that Read and Start have got from Poll, in order.
func (m *Member) Values() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.values)
}

func (m *Member) poll(ctx context.Context) error {
	records, err := m.Poll(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range records {
		m.values = append(m.values, string(r.Value))
	}
	return err
}

// Read polls until at least n more records have been handed out, and returns their values.
func (m *Member) Read(n int) []string {
	m.t.Helper()
	before := len(m.Values())
	for ctx := Context(m.t); len(m.Values()) < before+n; {
		Check(m.t, m.poll(ctx))
	}
	return m.Values()[before:]
}

// Start polls in the background until the consumer is closed.
func (m *Member) Start() *Member {
	m.polling.Go(func() {
		var err error
		for err == nil {
			err = m.poll(context.Background())
		}
		if !errors.Is(err, group.ErrClosed) {
			m.t.Errorf("Poll: %v", err)
		}
	})
	return m
}

// Stop closes the consumer, and waits for Start's polling to end.
func (m *Member) Stop() {
	m.t.Helper()
	Check(m.t, m.Close())
	m.polling.Wait()
}

// AwaitAssignment waits until the member has exactly these partitions.
func (m *Member) AwaitAssignment(want ...cluster.Partition) {
	m.t.Helper()
	Eventually(m.t, "the member has its partitions", func() bool { return slices.Equal(m.Assignment(), want) })
}

// IsLeader reports whether the latest JoinGroup response made the member the leader.
func (m *Member) IsLeader() bool {
	for _, x := range slices.Backward(m.Exchanges(kmsg.KeyJoinGroup)) {
		if resp, ok := x.Response.(*kmsg.JoinGroupResponse); ok && resp.ErrorCode == kmsg.CodeNone {
			return resp.Leader == resp.MemberID
		}
	}
	return false
}

// Offsets returns the offsets in an OffsetCommit request, by partition number.
func Offsets(commit Exchange) map[int32]int64 {
	offsets := map[int32]int64{}
	for _, t := range commit.Request.(*kmsg.OffsetCommitRequest).Topics {
		for _, p := range t.Partitions {
			offsets[p.PartitionIndex] = p.CommittedOffset
		}
	}
	return offsets
}
