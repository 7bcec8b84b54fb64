package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Config configures a [Consumer]. It needs Brokers, and usually Group and Topics. The comments give the
// defaults of the other fields.
type Config struct {
	// Config has the settings of the protocol. Three of them mean more here:
	//   - ClientID is "consumer-N" by default, counted within the process.
	//   - MaxPollRecords is the most records in a [Batch].
	//   - MaxBufferedBytes also covers inflated records. They get one half, and fetched records the other.
	consumer.Config

	// Dial opens a connection; nil means TCP. It must return when ctx ends.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
	// TLS, if it is not nil, secures each connection. With no ServerName, the broker's host is verified.
	TLS *tls.Config
	// SASL authenticates each connection.
	SASL SASL

	// Workers is how many partitions are handled at once; 1.
	Workers int
	// CloseTimeout is how long the end of Run may take, for handlers, the last commit and leaving; 30 s.
	CloseTimeout time.Duration
	// Logger is told of failures that are retried, and of changes in the group; slog.Default.
	Logger *slog.Logger

	// The hooks are optional. They run one at a time, and may call any method of the Consumer but Run.
	// An error from one ends Run. Keep them short: no new records are taken while one runs.

	// OnAssigned gets new partitions before any of their records is handled. It may seek or pause them.
	OnAssigned func(ctx context.Context, partitions []consumer.Partition) error
	// OnRevoked gets the partitions that are to go, in a rebalance or at the end of Run. Their handlers
	// have returned, and they can still be committed.
	OnRevoked func(ctx context.Context, partitions []consumer.Partition) error
	// OnLost is called instead of OnRevoked for partitions that have gone without a commit. Their handlers
	// have returned, and other members may be reading them.
	OnLost func(ctx context.Context, partitions []consumer.Partition) error
	// OnTruncated says that a log no longer has the offset from, because of retention, an unclean election
	// or a recreated topic, and that reading goes on at the offset to.
	OnTruncated func(ctx context.Context, partition consumer.Partition, from, to int64) error
	// OnDamage gets a batch that could not be read, twice in a row. If it returns nil, the batch is skipped
	// and its records are lost. Without this hook, Run ends with the error.
	OnDamage func(ctx context.Context, damage *consumer.DamageError) error
	// OnError gets a failure that needs a person, such as a denied topic. If it returns nil, the consumer
	// keeps trying, and skips nothing. Without this hook, Run ends with the error.
	OnError func(ctx context.Context, err error) error
}

// Kafka09 returns the Versions to set for Kafka 0.9, which cannot be asked for its own.
func Kafka09() map[wire.APIKey]int16 {
	return map[wire.APIKey]int16{
		kmsg.KeyMetadata: 0, kmsg.KeyFindCoordinator: 0, kmsg.KeyListOffsets: 0, kmsg.KeyFetch: 1,
		kmsg.KeyJoinGroup: 0, kmsg.KeySyncGroup: 0, kmsg.KeyHeartbeat: 0, kmsg.KeyLeaveGroup: 0,
		kmsg.KeyOffsetCommit: 2, kmsg.KeyOffsetFetch: 1,
	}
}

const (
	defaultCloseTimeout     = 30 * time.Second
	defaultMaxBufferedBytes = 128 << 20
)

func (cfg Config) withDefaults() (Config, error) {
	if cfg.Workers < 0 || cfg.CloseTimeout < 0 || cfg.MaxBufferedBytes < 0 {
		return cfg, errors.New("none of Workers, CloseTimeout and MaxBufferedBytes may be negative")
	}
	cfg.Workers = cmp.Or(cfg.Workers, 1)
	cfg.CloseTimeout = cmp.Or(cfg.CloseTimeout, defaultCloseTimeout)
	cfg.ClientID = clientIDOr(cfg.ClientID)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default()).With("client", cfg.ClientID)

	// Core has the same defaults. They are set here because the workers go by them too.
	cfg.MaxBufferedBytes = cmp.Or(cfg.MaxBufferedBytes, defaultMaxBufferedBytes)
	cfg.MaxPollRecords = cmp.Or(cfg.MaxPollRecords, 500)
	cfg.RebalanceTimeout = cmp.Or(cfg.RebalanceTimeout, 5*time.Minute)
	return cfg, nil
}

// unnamed counts the consumers that were made without a client id.
var unnamed atomic.Int64

// clientIDOr returns id, or the next default if it is empty.
func clientIDOr(id string) string {
	if id != "" {
		return id
	}
	return "consumer-" + strconv.FormatInt(unnamed.Add(1), 10)
}

// grace returns how much of a timeout the application gets. The rest is for committing, and for the time
// that the member took to hear of a rebalance.
func grace(timeout time.Duration) time.Duration { return timeout - min(timeout/3, 10*time.Second) }
