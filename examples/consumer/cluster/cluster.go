// Package cluster says how to reach the brokers of a Kafka cluster, and has the cryptography of SASL.
package cluster

import (
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// DefaultRequestTimeout is the RequestTimeout of a Config that has none.
const DefaultRequestTimeout = 30 * time.Second

// Config says how to reach a cluster. Only Brokers is required.
type Config struct {
	Brokers        []string      // host:port of one broker or more, to learn the others from
	ClientID       string        // sent in the header of every request
	RequestTimeout time.Duration // how long a broker may take, beyond what a request lets it wait
	Logger         *slog.Logger  // told of failures that are retried; nil means slog.Default

	// Versions pins the version of each request, for brokers that cannot be asked: see [Kafka09].
	Versions map[wire.APIKey]int16
	// Dial opens a connection; nil means plain TCP. For TLS, use a tls.Dialer's DialContext.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
	// SASL authenticates each connection, if it has a mechanism.
	SASL SASL
}

// A Partition names one partition of a topic.
type Partition = consumer.Partition

// Kafka09 returns the [Config.Versions] for Kafka 0.9, which has no ApiVersions request.
func Kafka09() map[wire.APIKey]int16 {
	return map[wire.APIKey]int16{
		kmsg.KeyMetadata: 0, kmsg.KeyFindCoordinator: 0, kmsg.KeyListOffsets: 0, kmsg.KeyFetch: 1,
		kmsg.KeyJoinGroup: 0, kmsg.KeySyncGroup: 0, kmsg.KeyHeartbeat: 0, kmsg.KeyLeaveGroup: 0,
		kmsg.KeyOffsetCommit: 2, kmsg.KeyOffsetFetch: 1,
	}
}
