package consumer

import (
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/balance"
)

// The cooperative-sticky assignor works in three steps:
//
//  1. It settles who holds each partition, from the members' claims.
//  2. It decides how many partitions of each topic each member gets. See package balance.
//  3. It picks the partitions. One that changes hands goes to nobody, until its holder has revoked it
//     and joined again.

// disputed is the holder of a partition that several members claim in the same generation. All of
// them must revoke it.
const disputed = -2

func (p *plan) assignSticky() {
	holders := p.settleClaims()
	holdersOf := func(t int) []int32 { return holders[p.first[t]:p.first[t+1]] }
	subscriptions := 0
	for _, topic := range p.topics {
		subscriptions += len(topic.subscribers)
	}

	d := dealer{quotas: make([]quota, len(p.members))}
	topics, space := make([]balance.Topic, len(p.topics)), make([]int32, 2*subscriptions)
	for t, topic := range p.topics {
		n := len(topic.subscribers)
		topics[t] = balance.Topic{Size: int32(len(holdersOf(t))), Subscribers: topic.subscribers, Held: space[:n], Shares: space[n : 2*n]}
		space = space[2*n:]
		d.countHeld(&topics[t], holdersOf(t))
	}
	balance.Solve(topics, len(p.members))
	for t := range topics {
		d.pick(&topics[t], holdersOf(t), p.ownersOf(t))
	}
}

// settleClaims returns the holder of each partition: the member that claims it in the highest
// generation, or nobody, or disputed. Claims to partitions that do not exist are ignored.
func (p *plan) settleClaims() []int32 {
	holders := slices.Repeat([]int32{nobody}, len(p.owners))
	generations := make([]int32, len(p.owners))
	for t, topic := range p.topics {
		for _, c := range topic.claims {
			if c.index < 0 || int(c.index) >= len(p.ownersOf(t)) {
				continue
			}
			n, generation := p.first[t]+int(c.index), p.members[c.member].generation
			switch {
			case holders[n] == nobody || generation > generations[n]:
				holders[n], generations[n] = c.member, generation
			case generation == generations[n] && holders[n] != c.member:
				holders[n] = disputed
			}
		}
	}
	return holders
}

// A dealer goes from partitions to counts and back, for one topic at a time.
type dealer struct {
	quotas []quota // by member; all zero between calls
	takers []int32 // a member for each partition that is dealt, in order
	open   []int32 // the members that are owed more
}

// A quota is a member's part of the topic at hand.
type quota struct {
	held, share int32
	credit      int64 // see keepsNext
}

// countHeld sets the topic's Held.
func (d *dealer) countHeld(topic *balance.Topic, holders []int32) {
	for _, holder := range holders {
		if holder >= 0 {
			d.quotas[holder].held++
		}
	}
	for i, member := range topic.Subscribers {
		topic.Held[i] = d.quotas[member].held
	}
	for _, holder := range holders {
		if holder >= 0 {
			d.quotas[holder].held = 0
		}
	}
}

// pick gives each subscriber of a topic its share. A member that holds too many partitions keeps
// evenly spaced ones, and the rest are dealt in turn.
func (d *dealer) pick(topic *balance.Topic, holders, owners []int32) {
	d.open = d.open[:0]
	for i, share := range topic.Shares {
		if share == 0 {
			continue
		}
		member := topic.Subscribers[i]
		d.quotas[member] = quota{held: topic.Held[i], share: share}
		if share > topic.Held[i] {
			d.open = append(d.open, member)
		}
	}
	d.takers = d.takers[:0]
	for round := int32(1); len(d.open) > 0; round++ {
		d.takers = append(d.takers, d.open...)
		d.open = slices.DeleteFunc(d.open, func(member int32) bool { return d.quotas[member].held+round == d.quotas[member].share })
	}

	takers := d.takers
	for n, holder := range holders {
		if holder >= 0 && d.quotas[holder].keepsNext() {
			owners[n] = holder
			continue
		}
		if holder == nobody {
			owners[n] = takers[0]
		}
		takers = takers[1:]
	}
	for _, member := range topic.Subscribers {
		d.quotas[member] = quota{}
	}
}

// keepsNext is asked once for each held partition. It says yes share times, at even intervals.
func (q *quota) keepsNext() bool {
	q.credit += int64(min(q.share, q.held))
	if q.share == 0 || q.credit < int64(q.held) {
		return false
	}
	q.credit -= int64(q.held)
	return true
}
