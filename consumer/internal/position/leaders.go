package position

import (
	"maps"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/pace"
)

// idleLimit is how long a connection to a leader is kept with no question.
const idleLimit = 30 * time.Second

// leaders is the brokers that cursors have questions for. The questions have connections of their own,
// so that they do not wait behind a Fetch.
type leaders struct {
	byNode map[int32]*leader
	due    fifo.Queue[*leader] // those that may be able to send
	tidyAt pace.Time           // Never if there are none
}

type leader struct {
	node   int32
	link   *conn.Link
	isDue  bool
	usedAt pace.Time

	searches, checks, ends queue
}

func (ls *leaders) wake(l *leader) {
	if !l.isDue {
		l.isDue = true
		ls.due.Push(l)
	}
}

func (l *leader) hasQuestions() bool { return l.searches.live+l.checks.live+l.ends.live > 0 }

func (t *Table) leaderOf(c *Cursor) *leader {
	if l := t.leaders.byNode[c.leader.Node]; l != nil {
		return l
	}
	l := &leader{node: c.leader.Node}
	l.searches.leader = l
	l.checks.leader = l
	l.ends.leader = l
	suspect := func() { t.cluster.Suspect(l.link.Addr()) }
	l.link = t.pool.NewLink(conn.Watcher{Changed: func() { t.leaders.wake(l) }, Failed: suspect, Overdue: suspect})
	t.leaders.byNode[l.node] = l
	t.leaders.tidyAt = min(t.leaders.tidyAt, t.clock.After(idleLimit))
	return l
}

func (t *Table) leaderProblem(c *Cursor) error {
	if l := t.leaders.byNode[c.leader.Node]; l != nil {
		return l.link.Problem()
	}
	return nil
}

// stepLeaders sends the questions that can be sent, and reports whether there were any.
func (t *Table) stepLeaders() (acted bool) {
	if t.clock.Reached(t.leaders.tidyAt) {
		t.tidyLeaders()
	}
	for range t.leaders.due.Len() {
		l, _ := t.leaders.due.Pop()
		l.isDue = false
		addr := t.cluster.Addr(l.node)
		if !l.hasQuestions() || addr == "" || !l.link.Acquire(addr) {
			continue
		}
		l.usedAt = t.clock.Now()
		acted = true
		switch {
		case l.searches.live > 0:
			t.search(l)
		case l.checks.live > 0:
			t.checkEpochs(l)
		default:
			t.askEnds(l)
		}
	}
	return acted
}

// tidyLeaders forgets the brokers that have had no question for a while.
func (t *Table) tidyLeaders() {
	t.leaders.tidyAt = pace.Never
	for _, node := range slices.Sorted(maps.Keys(t.leaders.byNode)) {
		l := t.leaders.byNode[node]
		if l.hasQuestions() || l.link.Busy() || !t.clock.Reached(l.usedAt.Add(idleLimit/2)) {
			t.leaders.tidyAt = t.clock.After(idleLimit)
			continue
		}
		l.link.HangUp()
		delete(t.leaders.byNode, node)
	}
}
