package consumer

import "slices"

// The cooperative-sticky assignor works in three steps:
//
//  1. It settles who holds each partition, from the members' claims.
//  2. It decides how many partitions of each topic each member gets. See sticky_flow.go.
//  3. It picks the partitions. One that changes hands goes to nobody, until its holder has revoked it
//     and joined again.

// disputed is the holder of a partition that several members claim in the same generation. All of
// them must revoke it.
const disputed = -2

func (p *plan) assignSticky() {
	holders := p.settleClaims()
	topics := make([]node, len(p.topics))
	held, linkOf := make([]int32, len(p.members)), make([]*edge, len(p.members)) // for one topic at a time
	for t := range topics {
		topics[t] = p.topicNode(t, holders[p.first[t]:p.first[t+1]], held)
	}
	balance(topics, len(p.members))
	for t := range topics {
		pick(p.ownersOf(t), holders[p.first[t]:p.first[t+1]], topics[t].edges, linkOf)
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

// topicNode edges a topic to its subscribers. Held is all zero, before and after.
func (p *plan) topicNode(t int, holders, held []int32) node {
	for _, holder := range holders {
		if holder >= 0 {
			held[holder]++
		}
	}
	edges := make([]edge, len(p.topics[t].subscribers))
	for i, member := range p.topics[t].subscribers {
		edges[i] = edge{topic: int32(t), member: member, held: held[member]}
	}
	for _, holder := range holders {
		if holder >= 0 {
			held[holder] = 0
		}
	}
	return node{isTopic: true, size: int32(len(holders)), edges: edges}
}

// pick gives each subscriber of a topic its share. A member that holds too many partitions keeps
// evenly spaced ones, and the rest are dealt in turn. LinkOf is all nil, before and after.
func pick(owners, holders []int32, edges []edge, linkOf []*edge) {
	var takers []int32 // once for each partition, in the order of dealing
	var open []*edge
	for i := range edges {
		if l := &edges[i]; l.share > 0 {
			linkOf[l.member], open = l, append(open, l)
		}
	}
	for round := int32(0); len(open) > 0; round++ {
		open = slices.DeleteFunc(open, func(l *edge) bool { return l.held+round >= l.share })
		for _, l := range open {
			takers = append(takers, l.member)
		}
	}
	for n, holder := range holders {
		if holder >= 0 && linkOf[holder] != nil && linkOf[holder].keepsNext() {
			owners[n] = holder
			continue
		}
		if holder == nobody {
			owners[n] = takers[0]
		}
		takers = takers[1:]
	}
	for i := range edges {
		linkOf[edges[i].member] = nil
	}
}

// keepsNext is asked once for each held partition. It says yes share times, at even intervals.
func (l *edge) keepsNext() bool {
	if l.credit += min(l.share, l.held); l.credit < l.held {
		return false
	}
	l.credit -= l.held
	return true
}
