package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
)

const (
	panelSize = 3
	// avoidance is how long a broker that has failed or is late is asked only if no other can be.
	avoidance = 10 * time.Second
)

// A panel is the connections for lookups. Any one broker may be behind, hung or cut off from the
// controller, so a few take turns. They stay open, so that asking again and again opens no more.
type panel struct {
	clock  *pace.Clock
	pool   *conn.Pool
	failed func(error) // is told when a connection fails

	seeds      []string
	candidates []string // the brokers and then the seeds, in case the whole cluster has moved; never empty
	brokers    int      // how many of them are brokers
	next       int      // the candidate to try first
	avoidUntil map[string]pace.Time

	members []*member // at most panelSize, each of another address; the first is asked
}

type member struct {
	addr     string
	link     *conn.Link
	isVetted bool // it has given metadata of the right cluster
}

func newPanel(clock *pace.Clock, pool *conn.Pool, seeds []string, failed func(error)) panel {
	return panel{clock: clock, pool: pool, failed: failed, seeds: seeds, candidates: seeds, avoidUntil: map[string]pace.Time{}}
}

// acquire works towards a member to which a lookup may be sent, and returns it or nil. One lookup is in
// flight at a time, not counting those that are overdue.
func (p *panel) acquire() *member {
	if slices.ContainsFunc(p.members, (*member).isOnTime) {
		return nil
	}
	m := p.choose()
	if m == nil || !m.link.Acquire(m.addr) {
		return nil
	}
	return m
}

func (m *member) isOnTime() bool { return m.link.Busy() && !m.link.Overdue() }
func (m *member) isIdle() bool   { return !m.link.Busy() }

// choose returns the best member to ask, and recruits one if need be.
func (p *panel) choose() *member {
	isFit := func(m *member) bool { return m.isIdle() && !m.link.Paused() && !p.avoids(m.addr) }
	if i := slices.IndexFunc(p.members, isFit); i >= 0 {
		return p.members[i]
	}
	if m := p.recruit(len(p.candidates), false); m != nil {
		return m
	}
	if i := slices.IndexFunc(p.members, (*member).isIdle); i >= 0 {
		return p.members[i]
	}
	return p.recruit(len(p.candidates), true)
}

// recruit makes the next of the first n candidates the first member. It returns nil if none will do,
// or if the panel is full. Only an idle member that is avoided gives up its seat.
func (p *panel) recruit(n int, evenAvoided bool) *member {
	spare := slices.IndexFunc(p.members, func(m *member) bool { return m.isIdle() && p.avoids(m.addr) })
	isFull := len(p.members) == panelSize
	if isFull && spare < 0 {
		return nil
	}
	for k := range n {
		i := (p.next + k) % n
		addr := p.candidates[i]
		if p.has(addr) || p.avoids(addr) && !evenAvoided {
			continue
		}
		if isFull {
			p.dismiss(p.members[spare])
		}
		p.next = i + 1
		p.members = slices.Insert(p.members, 0, p.newMember(addr))
		return p.members[0]
	}
	return nil
}

func (p *panel) newMember(addr string) *member {
	m := &member{addr: addr}
	m.link = p.pool.NewUngatedLink(conn.Watcher{
		Overdue: func() { p.avoid(addr) },
		Failed: func() {
			p.failed(m.link.Problem())
			p.reject(addr)
		},
	})
	return m
}

func (p *panel) has(addr string) bool {
	return slices.ContainsFunc(p.members, func(m *member) bool { return m.addr == addr })
}

func (p *panel) avoids(addr string) bool { return !p.clock.Reached(p.avoidUntil[addr]) }

func (p *panel) avoid(addr string) {
	if slices.Contains(p.candidates, addr) {
		p.avoidUntil[addr] = p.clock.After(avoidance)
	}
}

// answered notes that a broker has given metadata of the right cluster.
func (p *panel) answered(addr string) {
	delete(p.avoidUntil, addr)
	for _, m := range p.members {
		m.isVetted = m.isVetted || m.addr == addr
	}
}

// reject closes the connection to a broker that is of no use.
func (p *panel) reject(addr string) {
	p.avoid(addr)
	p.dismissAll(func(m *member) bool { return m.addr == addr })
}

func (p *panel) dismiss(m *member) {
	p.members = slices.DeleteFunc(p.members, func(other *member) bool { return other == m })
	m.link.HangUp()
}

func (p *panel) dismissAll(should func(*member) bool) {
	for _, m := range slices.Clone(p.members) {
		if should(m) {
			p.dismiss(m)
		}
	}
}

// turn has another broker asked next. Before any is known, the seeds take turns.
func (p *panel) turn() {
	n := p.brokers
	if n == 0 {
		n = len(p.candidates)
	}
	if len(p.members) < panelSize && p.recruit(n, false) != nil {
		return
	}
	if len(p.members) > 1 {
		last := p.members[len(p.members)-1]
		copy(p.members[1:], p.members)
		p.members[0] = last
	}
}

// renew takes in a new member if there is one, so that in time every candidate is asked. Unless the panel
// is in use, it is the only one to stay: a client that needs no lookups keeps one connection for them.
func (p *panel) renew(isInUse bool) {
	if len(p.members) == 0 {
		return
	}
	last := p.members[len(p.members)-1]
	if len(p.members) == panelSize && len(p.candidates) > panelSize && last.isIdle() {
		p.dismiss(last)
	}
	p.recruit(len(p.candidates), false)
	if !isInUse {
		first := p.members[0]
		p.dismissAll(func(m *member) bool { return m != first && m.isIdle() })
	}
}

// setBrokers replaces the brokers among the candidates. With none, only the seeds are left.
func (p *panel) setBrokers(addrs []string) {
	isCandidate := map[string]bool{}
	p.candidates = nil
	for i, addr := range slices.Concat(addrs, p.seeds) {
		if !isCandidate[addr] {
			isCandidate[addr] = true
			p.candidates = append(p.candidates, addr)
		}
		if i < len(addrs) {
			p.brokers = len(p.candidates)
		}
	}
	if len(addrs) == 0 {
		p.brokers = 0
	}
	maps.DeleteFunc(p.avoidUntil, func(addr string, _ pace.Time) bool { return !isCandidate[addr] })
	p.dismissAll(func(m *member) bool { return !isCandidate[m.addr] })
}

// deadline returns when a broker that cannot be asked now next can.
func (p *panel) deadline() pace.Time {
	next := pace.Never
	for _, m := range p.members {
		next = p.clock.Next(next, m.link.PauseEnd())
	}
	for _, until := range p.avoidUntil {
		next = p.clock.Next(next, until)
	}
	return next
}

// problem returns what the members are waiting for, or nil.
func (p *panel) problem() error {
	for _, m := range p.members {
		if err := m.link.Problem(); err != nil {
			return err
		}
	}
	return nil
}
