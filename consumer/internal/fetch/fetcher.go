package fetch

import (
	"cmp"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/consumer/internal/session"
)

// A fetcher reads from one broker.
//
// Its main lane keeps a fetch session up to date from the partitions that have changed. While the broker
// holds that request for lack of records, a partition may be sought, resumed or added. The express lane,
// which has a connection of its own, then asks for it until the main lane is back.
type fetcher struct {
	supply *Supply
	node   int32

	main, express lane

	slots    map[cluster.Partition]*slot
	attached int // slots that have a feed
	wanted   int // those that are to be fetched
	held     int // those that will be once the application has finished some records
	changed  []*slot
	hurried  []*slot // for the express lane
	rushed   []*slot // in its last request
	first    *feed   // in the main lane's last request, if that was a full one
	inTurn   []*slot // the memory of sortedSlots

	isDue, isStarved bool // it is in the Supply's queue of that name
	isHungry         bool // the last response has used most of its room
	ignoresMaxBytes  bool // of a whole response
	isRationed       bool // the last request has left out partitions that are wanted
	fruitless        int  // responses in a row that came early, and brought nothing
	failures         pace.Backoff
	failure          error // of the last response as a whole

	lastNews     pace.Time // when records or a partition last came
	answeredAt   pace.Time // when the broker last answered for the whole session
	harvests     int       // responses that have used most of their room
	fruitfulAt   pace.Time // when the last of the harvests came
	starvedUntil pace.Time // when it last got room that it had waited for
	idleSince    pace.Time // while it has no partitions
	noRackUntil  pace.Time
}

// A slot is a partition's place at a fetcher. It outlives its feed until the session has been told.
type slot struct {
	fetcher *fetcher
	name    cluster.Partition
	feed    *feed // nil once it has gone elsewhere

	isWanted, isHeld     bool
	isChanged, isHurried bool // it is in the fetcher's list of that name
	isInSession          bool
	harvests             int // the fetcher's, when the slot last had its turn or no need of one
	inSessionAs          session.Topic
	lastAsked            asked // on the main lane; zero unless it is in the session

	// When it last entered the session, or got an answer other than that it has caught up; or 0. Only the
	// silence of a later answer says that it has no news.
	doubtedAt pace.Time
}

func (s *Supply) fetcherOf(node int32) *fetcher {
	if f := s.byNode[node]; f != nil {
		return f
	}
	f := &fetcher{supply: s, node: node, slots: map[cluster.Partition]*slot{}}
	f.main.init(f)
	f.express.init(f)
	s.byNode[node] = f
	s.fetchers = append(s.fetchers, f)
	return f
}

// retire forgets a fetcher that has no partitions.
func (s *Supply) retire(f *fetcher) {
	f.main.link.HangUp()
	f.express.link.HangUp()
	delete(s.byNode, f.node)
	s.fetchers = slices.DeleteFunc(s.fetchers, func(other *fetcher) bool { return other == f })
}

func (f *fetcher) wake() {
	if !f.isDue {
		f.isDue = true
		f.supply.due.Push(f)
	}
}

func (f *fetcher) attach(fd *feed) {
	name := fd.cursor.Name()
	sl := f.slots[name]
	if sl == nil {
		sl = &slot{fetcher: f, name: name}
		f.slots[name] = sl
	}
	if sl.feed != nil { // an earlier assignment of the partition, which has yet to be synced
		sl.detach()
	}
	sl.feed = fd
	fd.slot = sl
	f.lastNews = f.supply.clock.Now()
	f.attached++
	if f.attached == 1 {
		f.supply.inUse++
	}
}

func (sl *slot) detach() {
	f := sl.fetcher
	sl.set(false)
	count(&f.held, &sl.isHeld, false)
	sl.feed.slot = nil
	sl.feed = nil
	f.attached--
	if f.attached == 0 {
		f.supply.inUse--
		f.idleSince = f.supply.clock.Now()
	}
}

// hurryAbove is the rest of a broker's wait that is worth a request on the express lane.
const hurryAbove = 25 * time.Millisecond

// set says whether the slot's feed is to be fetched, from wherever its cursor is now.
func (sl *slot) set(isWanted bool) {
	f, fd := sl.fetcher, sl.feed
	if sl.isWanted && !isWanted {
		fd.ableAt = f.supply.lastAble(fd)
	}
	if !sl.isWanted {
		sl.harvests = f.harvests
	}
	count(&f.wanted, &sl.isWanted, isWanted)
	count(&f.held, &sl.isHeld, !isWanted && !fd.isPaused && fd.cursor.IsReadable())
	if !sl.isChanged {
		sl.isChanged = true
		f.changed = append(f.changed, sl)
	}
	if !f.main.link.InFlight() {
		f.wake()
		return
	}
	sl.hurry()
}

// hurry puts the slot on the express lane, if it needs that.
func (sl *slot) hurry() {
	if f := sl.fetcher; !sl.isHurried && sl.needsHurry() {
		sl.isHurried = true
		f.hurried = append(f.hurried, sl)
		f.wake()
	}
}

// needsHurry reports whether the application would have to sit out the main lane's wait for the slot.
func (sl *slot) needsHurry() bool {
	if !sl.isWanted || len(sl.feed.chunks) > 0 || sl.lastAsked == sl.feed.toAsk() {
		return false
	}
	main := &sl.fetcher.main
	return main.sentAt.Add(main.wait) > sl.fetcher.supply.clock.After(hurryAbove)
}

// step sends the request that is due, if it can, and reports whether it has. Unless it has the turn, it
// queues for room behind the fetchers that are waiting.
func (f *fetcher) step(hasTurn bool) bool {
	s := f.supply
	if f.wanted == 0 {
		return false
	}
	addr := s.cluster.Addr(f.node)
	hasRoom := hasTurn && s.memory.isWorthFetching()
	if f.main.link.InFlight() && f.main.link.Addr() == addr {
		return len(f.hurried) > 0 && hasRoom && f.express.link.Acquire(addr) && f.sendExpress()
	}
	// The express lane is soon back, and both would bring the same records.
	if f.express.link.InFlight() && !f.express.link.Overdue() || !f.main.link.Acquire(addr) {
		return false
	}
	if !hasRoom {
		if !f.isStarved {
			f.isStarved = true
			s.starved.Push(f)
		}
		return false
	}
	f.sendMain()
	return true
}

// share returns the room to reserve for a request. The brokers that wait for records hold at most half of
// the memory between them, and one that has many gets more.
func (f *fetcher) share() int {
	m := &f.supply.memory
	share := m.limit / 2 / f.supply.inUse
	if f.isHungry {
		share = max(share, m.room()/2)
	}
	return max(min(share, m.room(), maxReserved), 1)
}

// sortedSlots returns the slots that have feeds, the one that has waited longest for its turn first. A
// broker fills its response in the order of the request. The slice is valid until the next call.
func (f *fetcher) sortedSlots() []*slot {
	clear(f.inTurn)
	f.inTurn = f.inTurn[:0]
	for _, sl := range f.slots {
		if sl.feed != nil {
			f.inTurn = append(f.inTurn, sl)
		}
	}
	slices.SortFunc(f.inTurn, func(a, b *slot) int {
		if byTurn := cmp.Compare(a.feed.lastTurn, b.feed.lastTurn); byTurn != 0 {
			return byTurn
		}
		return a.name.Compare(b.name)
	})
	return f.inTurn
}

func (f *fetcher) mayFreeSession() bool {
	return f.main.session.IsOpen() && !f.main.link.Failing() && f.supply.cluster.Addr(f.node) != ""
}

// suspect deals with a broker that is late or unreachable. Its partitions may have other leaders by now,
// and those that it only follows go back to theirs.
func (f *fetcher) suspect() {
	if f.attached == 0 {
		return
	}
	f.supply.cluster.Suspect(f.supply.cluster.Addr(f.node))
	var followed []*feed
	for _, sl := range f.sortedSlots() {
		if sl.feed.replica == f.node {
			followed = append(followed, sl.feed)
		}
	}
	for _, fd := range followed {
		f.supply.leaveFollower(fd)
	}
}

// leaveFollower sends a partition back to its leader, which is kept from naming the same follower again
// at once.
func (s *Supply) leaveFollower(fd *feed) {
	fd.replica = noReplica
	s.cluster.RefreshSoon()
	s.route(fd)
	if fd.slot != nil {
		fd.slot.fetcher.noRackUntil = s.clock.After(s.cfg.RequestTimeout)
	}
}
