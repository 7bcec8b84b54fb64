package consumer

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A topic is what Core believes of one. Any one broker may be behind the others, so news that would
// move a position needs a second answer, and news that goes back in time must last a request timeout.
type topic struct {
	name     string
	id       wire.UUID // zero before Kafka 2.8
	internal bool
	leaders  []leader // by partition; none if the topic does not exist

	seen      bool // a broker has answered for it
	firstSize int  // the partitions from this one on were created while the consumer ran
	life      int  // counts how often it has been deleted while it had no id
	retired   []wire.UUID
	refused   bool // the last word of a leader or the coordinator was that it does not know id
	vouched   bool // a leader has served it by id, and so will refuse that id when it is gone

	doubt       doubt
	behindSince time.Time // every answer since then had older epochs, or fewer partitions
}

type leader struct{ node, epoch int32 }

// A doubt lasts while some broker claims that a topic has been deleted, or has another id.
type doubt struct {
	since  time.Time            // zero if there is none
	claims []wire.UUID          // the zero id means deleted
	latest wire.UUID            // of the claims
	denied bool                 // by the last answer
	likely bool                 // two brokers in a row have made the latest claim
	said   map[string]wire.UUID // the last word of each broker that has answered since
}

func (d *doubt) votes(id wire.UUID) (n int) {
	for _, said := range d.said {
		n += count(said == id)
	}
	return n
}

// maxRetired is how many earlier ids of a topic are remembered.
const maxRetired = 8

func (t *topic) exists() bool  { return len(t.leaders) > 0 }
func (t *topic) inDoubt() bool { return !t.doubt.since.IsZero() }

// mayBeNew reports whether a request by name might reach another log than the one that has been read.
func (t *topic) mayBeNew() bool {
	return t.inDoubt() && !t.doubt.denied && !slices.Contains(t.retired, t.doubt.latest)
}

func (t *topic) leader(index int32) leader {
	if int(index) >= len(t.leaders) {
		return leader{-1, -1}
	}
	return t.leaders[index]
}

func (c *Core) topic(name string) *topic {
	if c.topics[name] == nil {
		c.topics[name] = &topic{name: name}
	}
	return c.topics[name]
}

// weigh takes in a broker's answer for t, which is nil if it has none. It reports whether the broker seems up to date.
func (c *Core) weigh(t *topic, answer *kmsg.MetadataResponseTopic, version int16) bool {
	first, size := !t.seen, len(t.leaders)
	defer func() {
		if len(t.leaders) != size {
			c.changes++
		}
	}()
	switch {
	case answer == nil || answer.ErrorCode == kmsg.CodeUnknownTopicOrPartition:
		if t.exists() && !c.believe(t, wire.UUID{}) {
			return false
		}
		if first || t.exists() {
			c.log(slog.LevelWarn, "waiting for a topic that does not exist", slog.String("topic", t.name))
		}
		if t.exists() && t.id == (wire.UUID{}) {
			t.life++
		}
		t.seen, t.leaders, t.firstSize = true, nil, 0
		return true
	case len(answer.Partitions) == 0:
		if code := answer.ErrorCode; ActionFor(kmsg.KeyMetadata, code) == ActionFail {
			c.report(fmt.Errorf("topic %q: %w", t.name, code.Err()))
		}
		t.doubt = doubt{}
		return true
	case answer.TopicID != t.id && answer.TopicID != wire.UUID{}:
		if t.id != (wire.UUID{}) {
			if !c.believe(t, answer.TopicID) {
				return false
			}
			t.retired = slices.DeleteFunc(t.retired, func(id wire.UUID) bool { return id == answer.TopicID })
			t.retired = append(t.retired[max(len(t.retired)-maxRetired+1, 0):], t.id)
			t.leaders, t.firstSize = nil, 0
		}
		t.id, t.refused, t.vouched = answer.TopicID, false, false
		c.restartSessions()
	}
	c.deny(t)
	if t.seen, t.internal = true, answer.IsInternal; first {
		t.firstSize = len(answer.Partitions)
	}
	return c.weighLeaders(t, answer.Partitions, version)
}

// believe reports whether to accept that t has the id, or is deleted if that is zero. That takes two
// answers and a refusal of the present id, or two brokers that outvote the others for a while. If no
// leader can refuse, two brokers in a row will do for a new id.
func (c *Core) believe(t *topic, id wire.UUID) bool {
	d := &t.doubt
	if !t.inDoubt() {
		*d = doubt{since: c.now, said: map[string]wire.UUID{}}
	}
	d.said[c.lookup.addr] = id
	seconded := d.votes(id) >= min(2, len(c.brokers))
	outvoted := c.now.Sub(d.since) >= c.cfg.RequestTimeout && d.votes(id) > d.votes(t.id)
	repeated := slices.Contains(d.claims, id)
	d.likely = repeated && seconded && d.latest == id && t.mayBeNew()
	if !repeated {
		d.claims = append(d.claims, id)
	} else if t.refused || d.likely && !t.vouched || seconded && outvoted {
		*d = doubt{}
		return true
	}
	d.latest, d.denied, c.stale = id, false, true
	return false
}

// deny notes that a broker has t as Core has it. That does not end a doubt, as it may be the one that is behind.
func (c *Core) deny(t *topic) {
	if t.inDoubt() {
		t.doubt.said[c.lookup.addr], t.doubt.denied, t.doubt.likely = t.id, true, false
	}
	if t.doubt.votes(t.id) == len(t.doubt.said) {
		t.doubt = doubt{}
	}
}

func (c *Core) weighLeaders(t *topic, partitions []kmsg.MetadataResponsePartition, version int16) (current bool) {
	if !t.behindSince.IsZero() && c.hasLasted(t.behindSince) && t.isBehind(partitions, version) {
		t.leaders = nil // the cluster has gone back in time
	}
	if current = !t.isBehind(partitions, version); current {
		t.behindSince = time.Time{}
	} else if c.stale = true; t.behindSince.IsZero() {
		t.behindSince = c.now
	}
	for len(t.leaders) < len(partitions) {
		t.leaders = append(t.leaders, leader{-1, -1})
	}
	// A partition's ErrorCode may be about a follower alone. What counts is whether it has a leader.
	for i := range partitions {
		if p := &partitions[i]; uint(p.PartitionIndex) < uint(len(t.leaders)) && !t.hasLaterEpoch(p, version) {
			t.leaders[p.PartitionIndex] = leader{p.LeaderID, epochOf(p, version)}
		}
	}
	return current
}

func (t *topic) isBehind(partitions []kmsg.MetadataResponsePartition, version int16) bool {
	for i := range partitions {
		if t.hasLaterEpoch(&partitions[i], version) {
			return true
		}
	}
	return len(partitions) < len(t.leaders)
}

func (t *topic) hasLaterEpoch(p *kmsg.MetadataResponsePartition, version int16) bool {
	epoch := epochOf(p, version)
	return epoch >= 0 && p.PartitionIndex >= 0 && epoch < t.leader(p.PartitionIndex).epoch
}

func epochOf(p *kmsg.MetadataResponsePartition, version int16) int32 {
	if version < 9 { // those brokers give stale epochs during a reassignment
		return -1
	}
	return p.LeaderEpoch
}
