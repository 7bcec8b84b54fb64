package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/pace"
)

// ShareConfig configures a [ShareCore]. It needs Brokers and Group, and Topics or Pattern unless
// [ShareCore.Subscribe] gives them later. The comments give the defaults.
//
// Where a new group starts, how long locks last, how often a record is delivered and whether aborted records
// are hidden are settings of the group, which the brokers keep.
type ShareConfig struct {
	Brokers  []string // host:port of one broker or more, to learn the others from
	ClientID string
	RackID   string

	Group  string
	Topics []string
	// Pattern adds the topics whose whole name it matches, except internal ones. It has RE2 syntax.
	Pattern string

	// These are for SASL, as in [Config].
	Mechanism          string
	Authenticate       func() (Conversation, error)
	AuthenticateBroker func(addr string) (Conversation, error)

	// Concurrency is how many [ShareRecords] the application may have at once: 1. Records are acquired only
	// when it is about to be free for them, as no other member can have them meanwhile.
	Concurrency int
	// MaxPollRecords is how many records one fetch acquires: 500. Kafka 4.1 rounds it up to whole batches. If
	// it is 100 or more, and while the application takes under 200 µs for a record, a fetch takes whole
	// batches from any broker, and up to 2000/Concurrency records.
	MaxPollRecords int

	// MaxProcessingTime is how long the application may keep records without acknowledging any of them: 5 min.
	// Their locks are renewed until then, and then they are released.
	MaxProcessingTime time.Duration
	RequestTimeout    time.Duration // 30 s, beyond what a request lets the broker wait
	MetadataInterval  time.Duration // 1 min
	FetchMaxWait      time.Duration // 500 ms; a fetch waits less where locks or acknowledgements need that

	// FetchMinBytes is how much a broker gathers before it answers, within FetchMaxWait: 1.
	FetchMinBytes int32
	// MaxBufferedBytes limits the fetched records: 128 MiB. A broker sends its first batch whatever the
	// size, so each may exceed the limit by one batch.
	MaxBufferedBytes int

	// Seed makes the member id and the pauses between retries repeatable; 0 picks one at random.
	// Members of one group need different seeds.
	Seed uint64
}

// withDefaults returns the settings for the share parts, and for the parts that Core has too; or it says why
// a consumer could not work with them.
func (cfg ShareConfig) withDefaults() (ShareConfig, Config, error) {
	common, err := Config{
		Brokers: cfg.Brokers, ClientID: cfg.ClientID, RackID: cfg.RackID, Group: cfg.Group,
		Mechanism: cfg.Mechanism, Authenticate: cfg.Authenticate, AuthenticateBroker: cfg.AuthenticateBroker,
		RequestTimeout: cfg.RequestTimeout, MetadataInterval: cfg.MetadataInterval, FetchMaxWait: cfg.FetchMaxWait,
		FetchMinBytes: cfg.FetchMinBytes, MaxBufferedBytes: cfg.MaxBufferedBytes, MaxPollRecords: cfg.MaxPollRecords,
		Seed: cfg.Seed,
	}.withDefaults()
	if err != nil {
		return cfg, common, err
	}
	cfg.RequestTimeout = common.RequestTimeout
	cfg.FetchMaxWait = common.FetchMaxWait
	cfg.FetchMinBytes = common.FetchMinBytes
	cfg.MaxBufferedBytes = common.MaxBufferedBytes
	cfg.MaxPollRecords = min(common.MaxPollRecords, math.MaxInt32/2)
	cfg.Concurrency = min(cmp.Or(cfg.Concurrency, 1), math.MaxInt32/2)
	cfg.MaxProcessingTime = min(cmp.Or(cfg.MaxProcessingTime, 5*time.Minute), pace.Longest)
	switch {
	case cfg.Group == "":
		err = errors.New("consumer: a share consumer needs a Group")
	case cfg.Concurrency < 0:
		err = errors.New("consumer: Concurrency must not be negative")
	case cfg.MaxProcessingTime < time.Millisecond:
		err = fmt.Errorf("consumer: MaxProcessingTime is %v, in which no record can be processed", cfg.MaxProcessingTime)
	}
	return cfg, common, err
}
