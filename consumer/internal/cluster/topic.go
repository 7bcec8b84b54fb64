package cluster

import (
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Topic is what the client believes of one. Any one broker may be behind the others, so news that
// would move a position needs a second answer, and news that goes back in time must last a timeout.
type Topic struct {
	name       string
	users      int
	id         wire.UUID // zero before Kafka 2.8
	life       int       // counts how often it has been deleted while it had no id
	retired    []wire.UUID
	isInternal bool
	leaders    []Leader // by partition; none if the topic does not exist

	isSeen       bool           // a broker has answered for it
	firstSize    int            // the partitions from this one on were created while the client ran
	missingSince pace.Time      // 0 unless it has been seen to have no partitions
	code         wire.ErrorCode // why

	isRefused bool // the last word of a leader or the coordinator was that it does not know id
	isVouched bool // a leader has served it by id, and so will refuse that id when it is gone

	doubt       doubt
	behindSince pace.Time // every answer since then had older epochs, or fewer partitions; or 0
}

// A Leader is the broker that leads a partition. Either field is -1 if it is not known.
type Leader struct{ Node, Epoch int32 }

var noLeader = Leader{Node: -1, Epoch: -1}

// An Incarnation tells apart the topics that have had one name.
type Incarnation struct {
	ID   wire.UUID // zero if it is not known
	life int
}

// Differ reports whether two topic ids are certainly not of the same topic.
func Differ(a, b wire.UUID) bool { return a != b && a != wire.UUID{} && b != wire.UUID{} }

// Name returns the topic's name.
func (t *Topic) Name() string { return t.name }

// Incarnation returns the one that has the name at present.
func (t *Topic) Incarnation() Incarnation { return Incarnation{ID: t.id, life: t.life} }

// Is reports whether i may be the present incarnation.
func (t *Topic) Is(i Incarnation) bool { return i.life == t.life && !Differ(i.ID, t.id) }

// Exists reports whether the topic has partitions.
func (t *Topic) Exists() bool { return len(t.leaders) > 0 }

// Size returns the number of partitions.
func (t *Topic) Size() int { return len(t.leaders) }

// Has reports whether the topic has the partition.
func (t *Topic) Has(index int32) bool { return 0 <= index && int(index) < len(t.leaders) }

// WasAdded reports whether a partition was created while the client ran.
func (t *Topic) WasAdded(index int32) bool { return int(index) >= t.firstSize }

// Leader returns that of a partition.
func (t *Topic) Leader(index int32) Leader {
	if !t.Has(index) {
		return noLeader
	}
	return t.leaders[index]
}

// MayBeNew reports whether a request by name might reach another log than the one that has been read.
func (t *Topic) MayBeNew() bool {
	return t.doubt.isRaised() && !t.doubt.isDenied && !slices.Contains(t.retired, t.doubt.latest)
}

// IsLikelyNew reports whether two brokers in a row have said so.
func (t *Topic) IsLikelyNew() bool { return t.doubt.isLikely }

// IsVouched reports whether a leader has served the topic by its id, and so will refuse that id once it is gone.
func (t *Topic) IsVouched() bool { return t.isVouched }

// MissingSince returns since when brokers have given the topic no partitions, or 0.
func (t *Topic) MissingSince() pace.Time { return t.missingSince }

// Absence returns why a topic has no partitions.
func (t *Topic) Absence() error {
	if t.code == kmsg.CodeNone || t.code == kmsg.CodeUnknownTopicOrPartition {
		return fmt.Errorf("the topic %q does not exist: %w", t.name, kmsg.CodeUnknownTopicOrPartition.Err())
	}
	return fmt.Errorf("topic %q: %w", t.name, t.code.Err())
}

// LeaderServed notes that a leader has served the topic, by its id or by its name.
func (c *Cluster) LeaderServed(t *Topic, byID bool) {
	t.isRefused = false
	t.isVouched = byID
}

// IDRefused notes that a leader or the coordinator does not know the topic's id. One Metadata response
// with another id, once repeated, is then enough to believe that the topic was recreated.
func (c *Cluster) IDRefused(t *Topic, id wire.UUID) {
	if id == t.id {
		t.isRefused = true
	}
	c.RefreshSoon()
}
