package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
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

	// ManualCommit turns auto-commit off: only Commit, CommitAsync and CommitOffsets commit anything.
	ManualCommit bool
	// ReadCommitted hides the records of aborted and of open transactions.
	ReadCommitted bool
	// Reset says where to start with no committed offset, or with one that the log does not hold.
	Reset Reset

	// With ProtocolConsumer, the broker sets the heartbeat interval and the session timeout.
	AutoCommitInterval time.Duration // 5 s
	HeartbeatInterval  time.Duration // 3 s
	SessionTimeout     time.Duration // 30 s, the most that old brokers allow: silence that gets the member dropped
	RebalanceTimeout   time.Duration // 5 min: how long a rebalance waits for the member to call Poll
	MetadataInterval   time.Duration // 1 min: how often the leader looks for added partitions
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

// A Reset is a place in a partition to start from.
type Reset int

// The values of [Config.Reset].
const (
	ResetEarliest Reset = iota // the oldest record that the log holds
	ResetLatest                // the next record that is written
	ResetNone                  // nowhere: Poll returns ErrNoOffset
)

// unnamed counts the consumers that were made without a client id.
var unnamed atomic.Int64

func (cfg Config) withDefaults() (Config, error) {
	if len(cfg.Brokers) == 0 || cfg.Group == "" || len(cfg.Topics) == 0 {
		return cfg, errors.New("a consumer needs brokers, a group and topics")
	}
	if min(cfg.RequestTimeout, cfg.AutoCommitInterval, cfg.HeartbeatInterval, cfg.SessionTimeout,
		cfg.RebalanceTimeout, cfg.MetadataInterval, cfg.FetchMaxWait) < 0 || cfg.FetchMaxBytes < 0 || cfg.MaxPollRecords < 0 {
		return cfg, errors.New("a consumer's times and sizes must not be negative")
	}
	switch cfg.Protocol {
	case "", ProtocolRange, ProtocolRoundRobin, ProtocolCooperativeSticky, ProtocolConsumer:
	default:
		return cfg, fmt.Errorf("the protocol %q is none of range, roundrobin, cooperative-sticky and consumer", cfg.Protocol)
	}
	cfg.Topics = slices.Compact(slices.Sorted(slices.Values(cfg.Topics)))
	cfg.RequestTimeout = cmp.Or(cfg.RequestTimeout, cluster.DefaultRequestTimeout)
	cfg.AutoCommitInterval = cmp.Or(cfg.AutoCommitInterval, 5*time.Second)
	cfg.HeartbeatInterval = cmp.Or(cfg.HeartbeatInterval, 3*time.Second)
	cfg.SessionTimeout = cmp.Or(cfg.SessionTimeout, 30*time.Second)
	cfg.RebalanceTimeout = cmp.Or(cfg.RebalanceTimeout, 5*time.Minute)
	cfg.MetadataInterval = cmp.Or(cfg.MetadataInterval, time.Minute)
	cfg.FetchMaxWait = cmp.Or(cfg.FetchMaxWait, 500*time.Millisecond)
	cfg.FetchMaxBytes = cmp.Or(cfg.FetchMaxBytes, 1<<20)
	cfg.MaxPollRecords = cmp.Or(cfg.MaxPollRecords, 500)
	if cfg.HeartbeatInterval >= cfg.SessionTimeout {
		return cfg, errors.New("the heartbeat interval must be shorter than the session timeout")
	}
	if cfg.ClientID == "" {
		cfg.ClientID = "consumer-" + strconv.FormatInt(unnamed.Add(1), 10)
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default()).With("client", cfg.ClientID)
	return cfg, nil
}

func millis(d time.Duration) int32 { return int32(min(d.Milliseconds(), 1<<31-1)) }
