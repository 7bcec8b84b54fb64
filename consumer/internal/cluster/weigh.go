package cluster

import (
	"log/slog"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// MaxRetired is how many earlier ids of a topic are remembered.
const MaxRetired = 8

// deleted stands for the id of a topic that does not exist.
var deleted wire.UUID

// A doubt lasts while some broker claims that a topic has been deleted, or has another id.
type doubt struct {
	since    pace.Time            // 0 if there is none
	claims   []wire.UUID          // the last few
	latest   wire.UUID            // of the claims
	isDenied bool                 // by the last answer
	isLikely bool                 // two brokers in a row have made the latest claim
	said     map[string]wire.UUID // the last word of each broker that has answered since
}

func (d *doubt) isRaised() bool { return d.since != 0 }

func (d *doubt) votes(id wire.UUID) (n int) {
	for _, said := range d.said {
		if said == id {
			n++
		}
	}
	return n
}

// weigh takes in a broker's answer for t, which is nil if it has none. It reports whether the broker
// seems up to date.
func (c *Cluster) weigh(t *Topic, answer *kmsg.MetadataResponseTopic, q *question) (isCurrent bool) {
	size := t.Size()
	switch {
	case answer == nil && !q.listsAll: // a broker answers for each name, so this says nothing
		c.RefreshSoon()
		isCurrent = !t.Exists()
	case answer == nil || answer.ErrorCode == kmsg.CodeUnknownTopicOrPartition:
		isCurrent = c.weighAbsence(t, q)
	case len(answer.Partitions) == 0:
		isCurrent = true
		t.doubt = doubt{}
		t.code = answer.ErrorCode
		if action.For(kmsg.KeyMetadata, t.code) == action.Fail {
			c.journal.Report(t.Absence())
		}
	default:
		isCurrent = c.weighID(t, answer.TopicID, q) && c.weighPartitions(t, answer, q)
	}
	if t.Size() != size {
		c.subscription.changes++
	}
	if t.Exists() {
		t.missingSince = 0
	} else if t.missingSince == 0 {
		t.missingSince = c.clock.Now()
	}
	return isCurrent
}

func (c *Cluster) weighAbsence(t *Topic, q *question) bool {
	if t.Exists() && !c.believe(t, deleted, q.addr) {
		return false
	}
	if t.Exists() || !t.isSeen {
		c.journal.Log(slog.LevelWarn, "waiting for a topic that does not exist", slog.String("topic", t.name))
	}
	if t.Exists() && t.id == (wire.UUID{}) {
		t.life++
	}
	t.isSeen = true
	t.code = kmsg.CodeUnknownTopicOrPartition
	t.leaders = nil
	t.firstSize = 0
	return true
}

// weighID reports whether the answer is about t as it is believed to be from now on.
func (c *Cluster) weighID(t *Topic, id wire.UUID, q *question) bool {
	if id == t.id || id == (wire.UUID{}) {
		t.deny(q.addr)
		return true
	}
	if t.id != (wire.UUID{}) {
		if !c.believe(t, id, q.addr) {
			return false
		}
		t.retired = slices.DeleteFunc(t.retired, func(retired wire.UUID) bool { return retired == id })
		t.retired = AppendLast(t.retired, t.id, MaxRetired)
		t.leaders = nil
		t.firstSize = 0
	}
	t.id = id
	t.isRefused = false
	t.isVouched = false
	t.deny(q.addr)
	return true
}

// AppendLast appends v, and keeps only the last n items.
func AppendLast[T any](list []T, v T, n int) []T {
	return append(list[max(len(list)-n+1, 0):], v)
}

// believe weighs the claim of the broker at from that t has the id, and reports whether to accept it.
// That takes two answers and a refusal of the present id, or two brokers that outvote the others for a
// while. If no leader can refuse, two brokers in a row will do for a new id.
func (c *Cluster) believe(t *Topic, id wire.UUID, from string) bool {
	d := &t.doubt
	if !d.isRaised() {
		*d = doubt{since: c.clock.Now(), said: map[string]wire.UUID{}}
	}
	d.said[from] = id
	isRepeated := slices.Contains(d.claims, id)
	isSeconded := d.votes(id) >= min(2, len(c.brokers))
	hasOutvoted := c.clock.Reached(d.since.Add(c.cfg.Timeout)) && d.votes(id) > d.votes(t.id)
	d.isLikely = isRepeated && isSeconded && d.latest == id && t.MayBeNew()
	isProven := t.isRefused || d.isLikely && !t.isVouched || isSeconded && hasOutvoted
	if isRepeated && isProven {
		*d = doubt{}
		return true
	}
	if !isRepeated {
		d.claims = AppendLast(d.claims, id, MaxRetired)
	}
	d.latest = id
	d.isDenied = false
	c.RefreshSoon()
	return false
}

// deny notes that a broker has t as it is believed to be. That does not end a doubt while others
// disagree, as it may be the one that is behind.
func (t *Topic) deny(from string) {
	d := &t.doubt
	if !d.isRaised() {
		return
	}
	d.said[from] = t.id
	d.isDenied = true
	d.isLikely = false
	if d.votes(t.id) == len(d.said) {
		*d = doubt{}
	}
}

func (c *Cluster) weighPartitions(t *Topic, answer *kmsg.MetadataResponseTopic, q *question) (isCurrent bool) {
	partitions := answer.Partitions
	if !t.isSeen {
		t.firstSize = len(partitions)
	}
	t.isSeen = true
	t.isInternal = answer.IsInternal
	t.code = kmsg.CodeNone

	isCurrent = !t.isAheadOf(partitions, q.version)
	switch {
	case isCurrent:
		t.behindSince = 0
	case t.behindSince == 0:
		t.behindSince = c.clock.Now()
	case c.HasLasted(t.behindSince): // the cluster has gone back in time
		t.behindSince = 0
		t.leaders = nil
		isCurrent = true
	}
	if !isCurrent {
		c.RefreshSoon()
	}
	for len(t.leaders) < len(partitions) {
		t.leaders = append(t.leaders, noLeader)
	}
	for i := range partitions {
		p := &partitions[i]
		if claimed := leaderOf(p, q.version); t.Has(p.PartitionIndex) && !t.knowsLater(p.PartitionIndex, claimed) {
			t.leaders[p.PartitionIndex] = claimed
		}
	}
	return isCurrent
}

// isAheadOf reports whether t has later epochs or more partitions than an answer.
func (t *Topic) isAheadOf(partitions []kmsg.MetadataResponsePartition, version int16) bool {
	for i := range partitions {
		claimed := leaderOf(&partitions[i], version)
		if claimed.Node >= 0 && t.knowsLater(partitions[i].PartitionIndex, claimed) {
			return true
		}
	}
	return len(partitions) < len(t.leaders)
}

func (t *Topic) knowsLater(index int32, claimed Leader) bool {
	return claimed.Epoch >= 0 && claimed.Epoch < t.Leader(index).Epoch
}

// reliableEpochsSince is the first version of Metadata whose brokers keep epochs right in a reassignment.
const reliableEpochsSince = 9

func leaderOf(p *kmsg.MetadataResponsePartition, version int16) Leader {
	l := Leader{Node: max(p.LeaderID, -1), Epoch: max(p.LeaderEpoch, -1)}
	if version < reliableEpochsSince {
		l.Epoch = -1
	}
	// Some servers guess a leader beside this code. Other codes may be about a follower alone.
	if p.ErrorCode == kmsg.CodeLeaderNotAvailable {
		l.Node = -1
	}
	return l
}
