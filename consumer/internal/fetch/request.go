package fetch

import (
	"time"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/consumer/internal/session"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const (
	// MaxResponseBytes limits a response, well below the 100 MiB that a kcodec.Reader accepts.
	MaxResponseBytes = 50 << 20
	maxReserved      = MaxResponseBytes / stepsPerDoubling * (stepsPerDoubling + 1)

	// The first versions of Fetch with these fields.
	maxBytesSince         = 3
	lastFetchedEpochSince = 12

	minRationedWait = 20 * time.Millisecond
)

// A lane is a connection to a broker, and the Fetch that is in flight on it.
type lane struct {
	fetcher *fetcher
	link    *conn.Link
	session session.Session[asked]
	done    func(error) // answered, bound once

	req      kmsg.FetchRequest
	resp     kmsg.FetchResponse
	version  int16
	reserved int // 0 unless a request is in flight
	sentAt   pace.Time
	wait     time.Duration
}

// asked is what a request has said of a partition. The answer counts only while that still holds.
type asked struct {
	feed        *feed
	serial      uint64
	topicID     wire.UUID
	from        position.Place
	leaderEpoch int32
	maxBytes    int32
}

func (f *feed) toAsk() asked {
	c := f.cursor
	return asked{f, c.Serial(), c.Incarnation().ID, c.Fetched(), c.Leader().Epoch, f.maxBytes}
}

func (l *lane) init(f *fetcher) {
	l.fetcher = f
	l.link = f.supply.pool.NewLink(conn.Watcher{Changed: f.wake, Failed: f.suspect, Overdue: f.suspect})
	l.done = l.answered
}

func (f *fetcher) sendMain() {
	l := &f.main
	if !l.negotiate() {
		return
	}
	f.clearHurried()
	for _, sl := range f.changed {
		if sl.isWanted && l.needsCheck(sl.feed) {
			f.supply.positions.Check(sl.feed.cursor)
		}
		if sl.isWanted && sl.isInSession && sl.inSessionAs != sl.topic() {
			l.session.Restart() // a broker does not let a session's topic change its id
		}
	}
	f.supply.Sync()
	if f.wanted == 0 {
		return
	}
	wait := f.supply.cfg.MaxWait
	if f.held > 0 { // they would have to sit out a long wait for the others
		wait = min(wait, time.Millisecond+f.supply.clock.Now().Sub(f.lastNews)/2)
	}
	room := f.share()
	ration := f.ration(room)
	f.isRationed = ration < f.wanted
	if f.isRationed {
		l.session.Restart()
		wait = max(wait/time.Duration(f.wanted)*time.Duration(ration), min(wait, minRationedWait))
	}
	l.begin(room, wait)
	f.first = nil
	isFull := l.session.Begin(&l.req, l.version)
	for _, sl := range f.changed {
		f.tell(sl, isFull)
	}
	clear(f.changed)
	f.changed = f.changed[:0]
	if isFull {
		f.listInTurn(ration)
	}
	l.send()
}

// tell brings the session up to date with a slot that has changed. A full request lists it later.
func (f *fetcher) tell(sl *slot, isFull bool) {
	sl.isChanged = false
	switch {
	case sl.isWanted && !isFull:
		f.list(sl)
	case !sl.isWanted:
		if sl.isInSession {
			f.main.session.Forget(&f.main.req, sl.inSessionAs, sl.name.Index)
		}
		sl.isInSession = false
		sl.lastAsked = asked{}
	}
	if sl.feed == nil {
		delete(f.slots, sl.name)
	}
}

// ration returns how many partitions a request may name. A broker that knows no limit for a whole
// response could fill the room with so many, and the others have their turn in the next requests.
func (f *fetcher) ration(room int) int {
	if f.main.version >= maxBytesSince && !f.ignoresMaxBytes {
		return f.wanted
	}
	return min(max(fitsInto(room)/int(f.supply.cfg.MaxBytes), 1), f.wanted)
}

// listInTurn fills a full request.
func (f *fetcher) listInTurn(ration int) {
	listed := 0
	for _, sl := range f.sortedSlots() {
		if !sl.isWanted || listed == ration {
			sl.isInSession = false
			sl.lastAsked = asked{}
			continue
		}
		if listed == 0 {
			f.first = sl.feed
		}
		f.list(sl)
		listed++
	}
}

func (f *fetcher) list(sl *slot) {
	if !sl.isInSession {
		sl.doubtedAt = f.supply.clock.Now()
	}
	sl.isInSession = true
	sl.inSessionAs = sl.topic()
	sl.lastAsked = sl.feed.toAsk()
	f.main.want(sl)
}

// expressWait is how long the express lane lets a broker wait: briefly, so that it is soon free again.
func (f *fetcher) expressWait() time.Duration {
	rest := f.main.sentAt.Add(f.main.wait).Sub(f.supply.clock.Now())
	return min(rest, max(f.main.wait/10, 100*time.Millisecond))
}

// sendExpress asks for the hurried slots alone. It reports that it has done something.
func (f *fetcher) sendExpress() bool {
	l := &f.express
	if !l.negotiate() {
		f.clearHurried()
		return true
	}
	l.begin(max(f.share()/2, 1), f.expressWait())
	clear(f.rushed)
	f.rushed = f.rushed[:0]
	l.session.BeginAlone(&l.req, l.version)
	for _, sl := range f.hurried {
		switch {
		case !sl.needsHurry():
		case l.needsCheck(sl.feed):
			f.supply.positions.Check(sl.feed.cursor)
		default:
			l.want(sl)
			f.rushed = append(f.rushed, sl)
		}
	}
	f.clearHurried()
	if len(l.req.Topics) == 0 {
		l.release()
		return true
	}
	l.send()
	return true
}

func (f *fetcher) clearHurried() {
	for _, sl := range f.hurried {
		sl.isHurried = false
	}
	clear(f.hurried)
	f.hurried = f.hurried[:0]
}

func (sl *slot) topic() session.Topic {
	return session.Topic{Name: sl.name.Topic, ID: sl.feed.cursor.Incarnation().ID}
}

// negotiate picks the version of the next request, and reports whether there is one.
func (l *lane) negotiate() bool {
	version, err := l.link.Version(kmsg.KeyFetch, !l.fetcher.supply.cluster.LacksIDs())
	if err != nil {
		l.fail(err)
		l.fetcher.wake()
		return false
	}
	l.version = version
	return true
}

// checksEpoch reports whether the request has the leader check that its log has the position.
func (l *lane) checksEpoch(leader cluster.Leader) bool {
	return l.version >= lastFetchedEpochSince && leader.Epoch != position.NoEpoch
}

func (l *lane) needsCheck(f *feed) bool {
	return l.version < lastFetchedEpochSince && f.cursor.NeedsCheck()
}

// begin reserves room, and starts a request that stays within it.
func (l *lane) begin(room int, wait time.Duration) {
	s := l.fetcher.supply
	l.reserved = room
	s.memory.reserved += room
	l.wait = wait
	l.req.Reset()
	l.req.MaxWaitMs = pace.Millis(wait)
	l.req.MaxBytes = int32(max(fitsInto(room), 1))
	// A broker that cannot reach the least size waits, even with a backlog.
	l.req.MinBytes = int32(min(int64(s.cfg.MinBytes), int64(l.req.MaxBytes), int64(l.fetcher.wanted)*int64(s.cfg.MaxBytes)))
	l.req.IsolationLevel = s.cfg.IsolationLevel
	if s.clock.Reached(l.fetcher.noRackUntil) {
		l.req.RackID = s.cfg.RackID
	}
}

// release gives the reserved room back.
func (l *lane) release() {
	l.fetcher.supply.memory.reserved -= l.reserved
	l.reserved = 0
}

func (l *lane) want(sl *slot) {
	a := sl.feed.toAsk()
	var p kmsg.FetchRequestPartition
	p.Reset()
	p.Partition = sl.name.Index
	p.FetchOffset = a.from.Offset
	p.PartitionMaxBytes = a.maxBytes
	p.CurrentLeaderEpoch = a.leaderEpoch
	if l.checksEpoch(sl.feed.leader) {
		p.LastFetchedEpoch = a.from.Epoch
	}
	l.session.Want(&l.req, sl.topic(), &p, a)
}

func (l *lane) send() {
	s := l.fetcher.supply
	l.sentAt = s.clock.Now()
	l.link.Send(conn.Call{
		Request: &l.req, Response: &l.resp, HasIDs: l.version >= conn.FetchByIDSince,
		Wait: l.wait, Timeout: s.cfg.RequestTimeout, Done: l.done,
	})
}

func (l *lane) freeSession() {
	version := l.session.Close(&l.req)
	l.link.Send(conn.Call{Request: &l.req, Response: kmsg.NewFetchResponse(), HasIDs: version >= conn.FetchByIDSince, Done: func(error) {}})
}
