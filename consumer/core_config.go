package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/kcodec/kcodec/wire"
)

// Config configures a [Core]. Only Brokers is required; the comments give the defaults.
type Config struct {
	Brokers  []string // host:port of one broker or more, to learn the others from
	ClientID string   // with Range and RoundRobin, it decides which partitions the member gets
	RackID   string   // lets the brokers send the consumer to a follower in its rack

	// Group is where offsets are committed. With Topics or Pattern, the consumer is a member of it.
	// With neither, it reads what [Core.Assign] gives it.
	Group  string
	Topics []string
	// Pattern adds the topics whose whole name it matches, except internal ones. It has RE2 syntax.
	Pattern string
	// InstanceID makes the member static: it keeps its partitions if it is back within the session timeout.
	InstanceID string

	// KIP848 selects the consumer protocol of Kafka 4, in which the broker assigns the partitions
	// with ServerAssignor, and sets the heartbeat interval and the session timeout.
	KIP848         bool
	ServerAssignor string
	// Assignors are offered to a classic group, in order of preference: Range and CooperativeSticky.
	// CustomAssignor comes before them, and is offered alone if there are none.
	Assignors      []Assignor
	CustomAssignor *CustomAssignor

	// Start is where to read from with no committed offset, or with one that the log does not hold.
	Start Start
	// ManualCommit turns automatic commits off, except that of a start other than StartEarliest.
	ManualCommit bool
	// ReadCommitted hides the records of aborted and of open transactions.
	ReadCommitted bool

	// Mechanism names a SASL mechanism. Authenticate starts its exchange, once for each connection
	// and again before the broker's session ends. It must not block.
	Mechanism    string
	Authenticate func() (Conversation, error)
	// Versions pins the version of each request, for brokers that have no ApiVersions.
	Versions map[wire.APIKey]int16

	RequestTimeout     time.Duration // 30 s, beyond what a request lets the broker wait
	AutoCommitInterval time.Duration // 5 s
	HeartbeatInterval  time.Duration // 3 s
	SessionTimeout     time.Duration // 30 s, the most that old brokers allow
	RebalanceTimeout   time.Duration // 5 min; a member that does not poll for so long leaves its group
	MetadataInterval   time.Duration // 1 min
	FetchMaxWait       time.Duration // 500 ms
	FetchMaxBytes      int32         // 1 MiB for each partition; a larger batch is read all the same
	MaxBufferedBytes   int           // 128 MiB of fetched records; more only to hold one larger fetch of a partition

	// Seed makes the member id and the pauses between retries repeatable; 0 picks one at random.
	// Members of one group need different seeds.
	Seed uint64
}

// A Conversation is the client's side of a SASL exchange. Step gives its next message for each of
// the server's, starting from an empty one, until it is done.
type Conversation interface {
	Step(challenge string) (response string, err error)
	Done() bool
}

// A Start is a place in a log that the leader has to be asked for.
type Start int64

// The places other than a time. Under StartLatest, a partition that is created while the consumer
// runs is read from its first record.
const (
	StartEarliest Start = -iota // the oldest record that the log holds
	StartLatest                 // the next record that is written
	StartNone                   // nowhere: the partition gives ErrNoOffset until Seek is called
)

// StartAt is the first record at or after t, or else the next that is written.
func StartAt(t time.Time) Start { return Start(max(t.UnixMilli(), 0)) }

func (cfg Config) withDefaults() (Config, error) {
	if err := cfg.check(); err != nil {
		return cfg, fmt.Errorf("consumer: %w", err)
	}
	cfg.Brokers, cfg.Assignors, cfg.Versions = slices.Clone(cfg.Brokers), slices.Clone(cfg.Assignors), maps.Clone(cfg.Versions)
	cfg.RequestTimeout = cmp.Or(cfg.RequestTimeout, 30*time.Second)
	cfg.AutoCommitInterval = cmp.Or(cfg.AutoCommitInterval, 5*time.Second)
	cfg.HeartbeatInterval = cmp.Or(cfg.HeartbeatInterval, 3*time.Second)
	cfg.SessionTimeout = cmp.Or(cfg.SessionTimeout, 30*time.Second)
	cfg.RebalanceTimeout = cmp.Or(cfg.RebalanceTimeout, 5*time.Minute)
	cfg.MetadataInterval = cmp.Or(cfg.MetadataInterval, time.Minute)
	cfg.FetchMaxWait = cmp.Or(cfg.FetchMaxWait, 500*time.Millisecond)
	cfg.FetchMaxBytes = cmp.Or(cfg.FetchMaxBytes, 1<<20)
	cfg.MaxBufferedBytes = cmp.Or(cfg.MaxBufferedBytes, 128<<20)
	cfg.Seed = cmp.Or(cfg.Seed, rand.Uint64())
	if cfg.HeartbeatInterval >= cfg.SessionTimeout {
		return cfg, errors.New("consumer: the heartbeat interval must be shorter than the session timeout")
	}
	return cfg, nil
}

func (cfg *Config) check() error {
	custom := cfg.CustomAssignor
	switch {
	case len(cfg.Brokers) == 0:
		return errors.New("no brokers are configured")
	case min(cfg.RequestTimeout, cfg.AutoCommitInterval, cfg.HeartbeatInterval, cfg.SessionTimeout, cfg.RebalanceTimeout,
		cfg.MetadataInterval, cfg.FetchMaxWait) < 0, cfg.FetchMaxBytes < 0, cfg.MaxBufferedBytes < 0:
		return errors.New("times and sizes must not be negative")
	case cfg.Start < StartNone:
		return fmt.Errorf("%d is no Start", cfg.Start)
	case (cfg.Mechanism == "") != (cfg.Authenticate == nil):
		return errors.New("SASL needs both Mechanism and Authenticate")
	case cfg.KIP848 && (len(cfg.Assignors) > 0 || custom != nil), !cfg.KIP848 && cfg.ServerAssignor != "":
		return errors.New("ServerAssignor is for KIP848, and the other assignors for classic groups")
	case custom != nil && (custom.Name == "" || custom.Assign == nil || custom.Name.check() == nil):
		return errors.New("a custom assignor needs a name of its own, and a function")
	}
	for _, a := range cfg.Assignors {
		if err := a.check(); err != nil {
			return err
		}
	}
	return nil
}

func millis(d time.Duration) int32 { return int32(min(d.Milliseconds(), math.MaxInt32)) }
