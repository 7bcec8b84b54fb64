package consumer

import (
	"time"

	"github.com/kcodec/kcodec/consumer/internal/position"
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
	// with ServerAssignor, and sets the heartbeat interval. It does not tell its session timeout, so
	// keep SessionTimeout at or below the broker's, which is 45 s by default.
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
	// CommitMetadata is stored with each offset whose [Position] has no Metadata of its own.
	CommitMetadata string
	// ReadCommitted hides the records of aborted and of open transactions.
	ReadCommitted bool

	// Mechanism names a SASL mechanism. Authenticate starts its exchange, once for each connection
	// and again before the broker's session ends. It must not block: see [ErrCredentialPending].
	// AuthenticateBroker takes its place for a mechanism that needs the broker's host:port.
	Mechanism          string
	Authenticate       func() (Conversation, error)
	AuthenticateBroker func(addr string) (Conversation, error)
	// Versions pins the version of each request, for brokers that have no ApiVersions.
	Versions map[wire.APIKey]int16

	// Times are kept between a millisecond and 24 days, which is what Kafka's requests can carry.
	RequestTimeout     time.Duration // 30 s, beyond what a request lets the broker wait
	AutoCommitInterval time.Duration // 5 s
	HeartbeatInterval  time.Duration // 3 s
	SessionTimeout     time.Duration // 30 s; a member that is out of touch for so long loses its partitions
	RebalanceTimeout   time.Duration // 5 min; a member that does not poll for so long leaves its group
	MetadataInterval   time.Duration // 1 min
	FetchMaxWait       time.Duration // 500 ms

	// FetchMinBytes is how much a broker gathers before it answers, within FetchMaxWait: 1.
	FetchMinBytes int32
	// FetchMaxBytes is asked for from each partition; a larger batch is read all the same. The default is
	// 1 MiB, and up to 8 MiB for a partition with a backlog on a distant broker.
	FetchMaxBytes int32
	// MaxBufferedBytes limits the fetched records: 128 MiB. A broker sends its first batch whatever the
	// size, so each may exceed the limit by one batch.
	MaxBufferedBytes int
	// MaxPollRecords ends an [EventRecords] with the batch that reaches it: 500.
	MaxPollRecords int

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
	StartEarliest = Start(position.Earliest) // the oldest record that the log holds
	StartLatest   = Start(position.Latest)   // the next record that is written
	StartNone     = Start(position.None)     // nowhere: the partition gives ErrNoOffset until Seek is called
)

// StartAt is the first record at or after t, or else the next that is written.
func StartAt(t time.Time) Start { return Start(max(t.UnixMilli(), 0)) }
