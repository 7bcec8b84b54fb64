package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
)

// Config configures a [Consumer]. Brokers, Group and Topics are required; the comments give the
// defaults of the others.
type Config struct {
	// Config says how to reach the cluster. With the range and round-robin assignors, its ClientID
	// decides which partitions the member gets; the default is "consumer-N", counted within the process.
	cluster.Config

	Group  string
	Topics []string

	// Protocol says how the group assigns partitions. By default the member offers the assignors
	// range and cooperative-sticky, as Java does, and gives up all partitions in each rebalance.
	Protocol Protocol

	// OnRevoke is called before the member gives up partitions: inside Poll, or by Close. It may
	// finish the work on them and commit, until ctx ends, but must not poll or close. If lost is true,
	// other members may have them already, and commits fail.
	OnRevoke func(ctx context.Context, partitions []cluster.Partition, lost bool)

	// InstanceID makes the member static (KIP-345): if it is back within SessionTimeout of a
	// Close, it has its partitions again, and the others notice nothing.
	InstanceID string
	// RackID lets the brokers send the consumer to a follower in its rack.
	RackID string

	// ManualCommit turns auto-commit off: only Commit, CommitAsync and CommitOffsets commit progress.
	ManualCommit bool
	// ReadCommitted hides the records of aborted and of open transactions.
	ReadCommitted bool
	// Reset says where to start with no committed offset, or with one that the log does not hold.
	Reset Reset

	// With ProtocolConsumer, the broker sets the heartbeat interval and the session timeout.
	AutoCommitInterval time.Duration // 5 s
	HeartbeatInterval  time.Duration // 3 s
	SessionTimeout     time.Duration // 30 s, the most that old brokers allow: silence that gets the member dropped
	RebalanceTimeout   time.Duration // 5 min: a member that does not poll for so long leaves the group
	MetadataInterval   time.Duration // 1 min: how often to look for added partitions and moved leaders
	FetchMaxWait       time.Duration // 500 ms: how long a broker waits for records to come
	FetchMaxBytes      int32         // 1 MiB for each partition; a larger batch is read all the same
	MaxPollRecords     int           // 500
}

// A Protocol is a way for a group to assign partitions.
type Protocol string

// The values of [Config.Protocol].
const (
	ProtocolRange             = Protocol(consumer.Range)             // classic; a rebalance pauses all partitions
	ProtocolRoundRobin        = Protocol(consumer.RoundRobin)        // likewise
	ProtocolCooperativeSticky = Protocol(consumer.CooperativeSticky) // classic; only the partitions that move pause
	ProtocolConsumer          = Protocol("consumer")                 // KIP-848: the broker assigns; needs Kafka 4.0
)

// A Reset is a place in a partition to start from. [consumer.StartAt] gives one for a time.
type Reset = consumer.Start

// The values of [Config.Reset].
const (
	ResetEarliest = consumer.StartEarliest // the oldest record that the log holds
	ResetLatest   = consumer.StartLatest   // the next record that is written
	ResetNone     = consumer.StartNone     // nowhere: Poll returns ErrNoOffset
)

// unnamed counts the consumers that were made without a client id.
var unnamed atomic.Int64

func (cfg Config) withDefaults() Config {
	cfg.RequestTimeout = cmp.Or(cfg.RequestTimeout, cluster.DefaultRequestTimeout)
	cfg.RebalanceTimeout = cmp.Or(cfg.RebalanceTimeout, 5*time.Minute)
	cfg.MaxPollRecords = cmp.Or(cfg.MaxPollRecords, 500)
	if cfg.ClientID == "" {
		cfg.ClientID = "consumer-" + strconv.FormatInt(unnamed.Add(1), 10)
	}
	if cfg.Dial == nil {
		cfg.Dial = new(net.Dialer).DialContext
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default()).With("client", cfg.ClientID)
	return cfg
}

func (cfg Config) newCore() (*consumer.Core, error) {
	core := consumer.Config{
		Brokers: cfg.Brokers, ClientID: cfg.ClientID, RackID: cfg.RackID, Versions: cfg.Versions,
		Group: cfg.Group, Topics: cfg.Topics, InstanceID: cfg.InstanceID,
		Start: cfg.Reset, ManualCommit: cfg.ManualCommit, ReadCommitted: cfg.ReadCommitted,
		RequestTimeout: cfg.RequestTimeout, AutoCommitInterval: cfg.AutoCommitInterval, HeartbeatInterval: cfg.HeartbeatInterval,
		SessionTimeout: cfg.SessionTimeout, RebalanceTimeout: cfg.RebalanceTimeout, MetadataInterval: cfg.MetadataInterval,
		FetchMaxWait: cfg.FetchMaxWait, FetchMaxBytes: cfg.FetchMaxBytes,
	}
	if core.Mechanism = cfg.SASL.Mechanism; core.Mechanism != "" {
		core.Authenticate = cfg.SASL.Conversation
	}
	switch cfg.Protocol {
	case "":
	case ProtocolRange, ProtocolRoundRobin, ProtocolCooperativeSticky:
		core.Assignors = []consumer.Assignor{consumer.Assignor(cfg.Protocol)}
	case ProtocolConsumer:
		core.KIP848 = true
	default:
		return nil, fmt.Errorf("the protocol %q is none of range, roundrobin, cooperative-sticky and consumer", cfg.Protocol)
	}
	switch {
	case cfg.Group == "" || len(cfg.Topics) == 0:
		return nil, errors.New("a consumer needs a group and topics")
	case cfg.MaxPollRecords < 0:
		return nil, errors.New("MaxPollRecords must not be negative")
	}
	return consumer.NewCore(core)
}
