package consumer

import (
	"encoding/binary"
	"slices"
)

// The cooperative-sticky assignor works in three steps:
//
//  1. It settles who holds each partition, from the members' claims.
//  2. It decides how many partitions of each pool each member gets. See sticky_flow.go.
//  3. It picks the partitions. One that changes hands goes to nobody, until its holder has revoked it
//     and joined again.

// disputed is the holder of a partition that several members claim in the same generation. All of
// them must revoke it.
const disputed = -2

// A pool is all topics that have the same subscribers. For balance, its partitions are
// interchangeable. If all members subscribe to the same topics, there is one pool.
type pool struct {
	topics []int
	size   int32  // partitions
	links  []link // one for each subscriber, in the members' order
}

func (p *plan) assignSticky() {
	holders := p.settleClaims()
	pools := p.pools()
	linkOf := make([]*link, len(p.members)) // scratch space for one pool at a time
	for _, pool := range pools {
		p.countHeld(pool, holders, linkOf)
	}
	balance(pools, len(p.members))
	for _, pool := range pools {
		p.pick(pool, holders, linkOf)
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

func (p *plan) pools() []*pool {
	var pools []*pool
	bySubscribers := map[string]*pool{}
	var key []byte
	for t, topic := range p.topics {
		key = key[:0]
		for _, member := range topic.subscribers {
			key = binary.LittleEndian.AppendUint32(key, uint32(member))
		}
		same := bySubscribers[string(key)]
		if same == nil {
			same = &pool{links: make([]link, len(topic.subscribers))}
			for i, member := range topic.subscribers {
				same.links[i] = link{pool: int32(len(pools)), member: member}
			}
			pools, bySubscribers[string(key)] = append(pools, same), same
		}
		same.topics = append(same.topics, t)
		same.size += int32(len(p.ownersOf(t)))
	}
	return pools
}

// index makes linkOf give the pool's link for each of its subscribers, and nil for other members.
func (pool *pool) index(linkOf []*link) {
	clear(linkOf)
	for i := range pool.links {
		linkOf[pool.links[i].member] = &pool.links[i]
	}
}

func (p *plan) countHeld(pool *pool, holders []int32, linkOf []*link) {
	pool.index(linkOf)
	for _, t := range pool.topics {
		for _, holder := range holders[p.first[t]:p.first[t+1]] {
			if holder >= 0 && linkOf[holder] != nil {
				linkOf[holder].held++
			}
		}
	}
}

// pick gives each subscriber of the pool its share. A member that holds too many partitions keeps
// evenly spaced ones, and the rest are dealt in turn, so that each topic is spread over the members.
func (p *plan) pick(pool *pool, holders []int32, linkOf []*link) {
	pool.index(linkOf)
	var takers []link // whose share is counted down to what they hold
	for _, l := range pool.links {
		if l.share > l.held {
			takers = append(takers, l)
		}
	}
	turn := 0
	for _, t := range pool.topics {
		for n := p.first[t]; n < p.first[t+1]; n++ {
			holder := holders[n]
			if holder >= 0 && linkOf[holder] != nil && linkOf[holder].keepsNext() {
				p.owners[n] = holder
				continue
			}
			turn %= len(takers)
			taker := &takers[turn]
			if holder == nobody {
				p.owners[n] = taker.member
			}
			if taker.share--; taker.share > taker.held {
				turn++
			} else {
				takers = slices.Delete(takers, turn, turn+1)
			}
		}
	}
}

// keepsNext is asked once for each held partition. It says yes share times, at even intervals.
func (l *link) keepsNext() bool {
	if l.credit += min(l.share, l.held); l.credit < l.held {
		return false
	}
	l.credit -= l.held
	return true
}
