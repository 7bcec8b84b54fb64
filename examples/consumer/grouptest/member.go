package grouptest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
)

// A Protocol is a way for a group to assign partitions. The empty one is the default.
type Protocol string

// The protocols.
const (
	ProtocolRange             = Protocol(consumer.Range)
	ProtocolRoundRobin        = Protocol(consumer.RoundRobin)
	ProtocolCooperativeSticky = Protocol(consumer.CooperativeSticky)
	ProtocolConsumer          = Protocol("consumer") // KIP-848
)

// With returns the option of [Fixture.NewMember] that selects a protocol.
func With(protocol Protocol) func(*client.Config) {
	return func(cfg *client.Config) {
		cfg.KIP848 = protocol == ProtocolConsumer
		if protocol != "" && !cfg.KIP848 {
			cfg.Assignors = []consumer.Assignor{consumer.Assignor(protocol)}
		}
	}
}

// A Member is a consumer behind a Tap, with what it has read and logged.
//
// It runs from the first call of Read, Start, StartWith or Failure. After Read, its handler waits with the
// next batch, which holds up a rebalance as a slow handler does.
type Member struct {
	*client.Consumer
	Tap

	t     *testing.T
	ctx   context.Context // of Run
	stop  context.CancelFunc
	begin sync.Once
	ended chan struct{} // Run has returned err
	err   error

	mu        sync.Mutex
	values    []string
	wanted    int           // the handler waits when there are so many values
	wantsMore chan struct{} // closed and replaced when wanted rises
	isBusy    bool          // the handler is waiting with a batch
	mayFail   bool          // the test looks at the error of Run
	log       strings.Builder
}

// errUnwanted is how the handler refuses the batch that it was waiting with when the member stops.
var errUnwanted = errors.New("the test wants no more records")

// NewMember returns a consumer of the Fixture's topic that notices things quickly, and commits
// only when it must. It is stopped with the test.
func (f *Fixture) NewMember(clientID string, options ...func(*client.Config)) *Member {
	f.t.Helper()
	m := &Member{t: f.t, ended: make(chan struct{}), wantsMore: make(chan struct{})}
	m.ctx, m.stop = context.WithCancel(f.t.Context())
	cfg := client.Config{
		Config: consumer.Config{
			Brokers: f.Addrs, Versions: f.Versions, ClientID: clientID, Group: f.Group, Topics: []string{f.Topic},
			AutoCommitInterval: time.Hour, HeartbeatInterval: 50 * time.Millisecond, FetchMaxWait: 100 * time.Millisecond,
		},
		Dial:   m.Dial,
		Logger: slog.New(slog.NewTextHandler((*memberLog)(m), nil)),
	}
	if f.Connect != nil {
		f.Connect(&cfg)
	}
	for _, option := range options {
		option(&cfg)
	}
	var err error
	m.Consumer, err = client.New(cfg)
	Check(f.t, err)
	f.t.Cleanup(func() {
		m.release()
		if err := <-m.BeginStop(); err != nil {
			fmt.Fprintln((*memberLog)(m), "Run returned:", err)
		}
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

// MemberID returns the member's name in its group, or "" if it has none yet.
func (m *Member) MemberID() string { return m.Stats().MemberID }

// Values returns the values that the member has handled, in order.
func (m *Member) Values() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.values)
}

// StartWith runs the member with a handler of the test's own, whose records do not show in Values.
func (m *Member) StartWith(handle func(context.Context, *client.Batch) error) *Member {
	m.begin.Do(func() {
		go func() {
			defer close(m.ended)
			m.err = withoutUnwanted(m.Run(m.ctx, handle))
			m.mu.Lock()
			defer m.mu.Unlock()
			if m.err != nil && !m.mayFail && m.ctx.Err() == nil {
				m.t.Errorf("Run: %v", m.err)
			}
		}()
	})
	return m
}

func withoutUnwanted(err error) error {
	var joined interface{ Unwrap() []error }
	switch {
	case !errors.Is(err, errUnwanted):
		return err
	case errors.As(err, &joined):
		return errors.Join(joined.Unwrap()[1:]...)
	}
	return nil
}

func (m *Member) handle(ctx context.Context, b *client.Batch) error {
	for {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		isTaken, wantsMore := m.take(b)
		if isTaken {
			return nil
		}
		select {
		case <-wantsMore:
		case <-ctx.Done():
		case <-m.ctx.Done():
			return errUnwanted
		}
	}
}

// take adds the values of a batch, if more are wanted. The batch counts before the test sees them.
func (m *Member) take(b *client.Batch) (isTaken bool, wantsMore <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.isBusy = len(m.values) >= m.wanted
	if m.isBusy {
		return false, m.wantsMore
	}
	b.Mark(len(b.Records) - 1)
	for _, r := range b.Records {
		m.values = append(m.values, string(r.Value))
	}
	return true, nil
}

// want runs the member until it has handled so many values in all.
func (m *Member) want(total int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wanted = max(m.wanted, total)
	close(m.wantsMore)
	m.wantsMore = make(chan struct{})
	m.StartWith(m.handle)
}

// Read handles batches until it has at least n more records, and returns their values.
func (m *Member) Read(n int) []string {
	m.t.Helper()
	before := len(m.Values())
	m.want(before + n)
	Eventually(m.t, "the member has read enough", func() bool { return len(m.Values()) >= before+n })
	return m.Values()[before:]
}

// AwaitBusy waits until the handler has a batch that Read has not asked for.
func (m *Member) AwaitBusy() {
	m.t.Helper()
	Eventually(m.t, "the handler has the next batch", func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.isBusy
	})
}

// Start handles all that comes, in the background.
func (m *Member) Start() *Member {
	m.want(math.MaxInt)
	return m
}

// MayFail keeps an error of Run from failing the test.
func (m *Member) MayFail() *Member {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mayFail = true
	return m
}

// Failure handles all that comes until Run ends by itself, and returns its error.
func (m *Member) Failure() error {
	m.t.Helper()
	m.MayFail().Start()
	select {
	case <-m.ended:
	case <-time.After(Patience):
		m.t.Fatal("gave up waiting until Run fails")
	}
	return m.err
}

// BeginStop ends the context of Run. The channel gets what Run returns.
func (m *Member) BeginStop() <-chan error {
	m.stop()
	m.StartWith(m.handle)
	result := make(chan error, 1)
	go func() {
		<-m.ended
		result <- m.err
	}()
	return result
}

// Stop ends Run, which must succeed.
func (m *Member) Stop() {
	m.t.Helper()
	Check(m.t, <-m.BeginStop())
}

// AwaitAssignment waits until the member has exactly these partitions.
func (m *Member) AwaitAssignment(want ...consumer.Partition) {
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
