package coordinator

import (
	"cmp"
	"fmt"
	"math"
	"time"
)

// None turns off a delay of [Config] for which zero means Kafka's default.
const None = -1

// Config has a [Coordinator]'s settings. A zero field takes its default, which is Kafka's unless
// Kafka has no such limit.
type Config struct {
	// Seed is what member ids are drawn from. A real server passes a random one at each start, so
	// that no member from before the restart has the id of a new one.
	Seed uint64

	// Store is given each change to committed offsets. Store the writes in the order given, and
	// report each with [Coordinator.Stored], from inside Store or later. If Store is nil, offsets
	// live in memory alone, and commits are answered at once.
	Store func(*Write)

	// MinSessionTimeout and MaxSessionTimeout bound what a member of a classic group may ask for:
	// 6 s and 30 min.
	MinSessionTimeout, MaxSessionTimeout time.Duration
	// InitialRebalanceDelay is how long an empty classic group waits for more members after the
	// first has joined: 3 s. It may be [None].
	InitialRebalanceDelay time.Duration

	// ConsumerSessionTimeout is how long a member of a KIP-848 group may be silent: 45 s.
	ConsumerSessionTimeout time.Duration
	// ConsumerHeartbeatInterval is how often such a member is told to send a heartbeat: 5 s.
	ConsumerHeartbeatInterval time.Duration
	// ConsumerAssignmentInterval is the least time between two runs of a KIP-848 group's assignor:
	// 1 s. It may be [None].
	ConsumerAssignmentInterval time.Duration

	// OffsetRetention is how long offsets are kept that no member uses: 7 days.
	OffsetRetention time.Duration

	// MaxGroups limits the number of groups, empty ones included: 100,000.
	MaxGroups int
	// MaxGroupSize limits the members of one group: 20,000.
	MaxGroupSize int
	// MaxMemberBytes limits what one member says about itself, and also its assignment in a
	// classic group: 1 MiB each.
	MaxMemberBytes int
	// MaxOffsetMetadataBytes limits the text that is committed with an offset: 4,096. As in Kafka,
	// what it counts is UTF-16 code units.
	MaxOffsetMetadataBytes int
	// MaxBytes limits an estimate of the memory of all groups, members and offsets: 1 GiB.
	MaxBytes int
}

// withDefaults returns cfg with no zero that stands for a default, and with zero for None.
func (cfg Config) withDefaults() Config {
	cfg.MinSessionTimeout = cmp.Or(cfg.MinSessionTimeout, 6*time.Second)
	cfg.MaxSessionTimeout = cmp.Or(cfg.MaxSessionTimeout, 30*time.Minute)
	cfg.InitialRebalanceDelay = delayOr(cfg.InitialRebalanceDelay, 3*time.Second)
	cfg.ConsumerSessionTimeout = cmp.Or(cfg.ConsumerSessionTimeout, 45*time.Second)
	cfg.ConsumerHeartbeatInterval = cmp.Or(cfg.ConsumerHeartbeatInterval, 5*time.Second)
	cfg.ConsumerAssignmentInterval = delayOr(cfg.ConsumerAssignmentInterval, time.Second)
	cfg.OffsetRetention = cmp.Or(cfg.OffsetRetention, 7*24*time.Hour)
	cfg.MaxGroups = cmp.Or(cfg.MaxGroups, 100_000)
	cfg.MaxGroupSize = cmp.Or(cfg.MaxGroupSize, 20_000)
	cfg.MaxMemberBytes = cmp.Or(cfg.MaxMemberBytes, 1<<20)
	cfg.MaxOffsetMetadataBytes = cmp.Or(cfg.MaxOffsetMetadataBytes, 4096)
	cfg.MaxBytes = cmp.Or(cfg.MaxBytes, 1<<30)
	return cfg
}

func delayOr(delay, usual time.Duration) time.Duration {
	if delay == None {
		return 0
	}
	return cmp.Or(delay, usual)
}

// check reports the first setting that cannot work. The defaults are already filled in.
func (cfg Config) check() error {
	const longestInterval = math.MaxInt32 * time.Millisecond // that a response can carry
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{cfg.MinSessionTimeout < 0, "MinSessionTimeout is negative"},
		{cfg.MaxSessionTimeout < cfg.MinSessionTimeout, "MaxSessionTimeout is less than MinSessionTimeout"},
		{cfg.InitialRebalanceDelay < 0, "InitialRebalanceDelay is negative, and not None"},
		{cfg.ConsumerHeartbeatInterval < time.Millisecond, "ConsumerHeartbeatInterval is less than a millisecond"},
		{cfg.ConsumerHeartbeatInterval > longestInterval, "ConsumerHeartbeatInterval is more than 24 days"},
		{cfg.ConsumerSessionTimeout <= cfg.ConsumerHeartbeatInterval, "ConsumerSessionTimeout is not more than ConsumerHeartbeatInterval"},
		{cfg.ConsumerAssignmentInterval < 0, "ConsumerAssignmentInterval is negative, and not None"},
		{cfg.OffsetRetention < time.Second, "OffsetRetention is less than a second"},
		{cfg.MaxGroups < 0, "MaxGroups is negative"},
		{cfg.MaxGroupSize < 0, "MaxGroupSize is negative"},
		{cfg.MaxMemberBytes < 0, "MaxMemberBytes is negative"},
		{cfg.MaxOffsetMetadataBytes < 0, "MaxOffsetMetadataBytes is negative"},
		{cfg.MaxBytes < 0, "MaxBytes is negative"},
	} {
		if rule.broken {
			return fmt.Errorf("coordinator: %s", rule.text)
		}
	}
	return nil
}

func milliseconds(n int32) time.Duration { return time.Duration(n) * time.Millisecond }
