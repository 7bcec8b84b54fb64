package sim

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A world is a cluster, one group, and the applications that read from it. All that happens in it
// follows from its seed.
type world struct {
	rand   *rand.Rand
	now    time.Time
	agenda []appointment // latest first
	note   func(kind, line string)

	quirks
	brokers     []*broker
	topics      topics // as the controller knows them
	coordinator *broker
	group       group
	offsets     map[*partition]committed
	apps        []*app
	ledger
	serial int
}

// quirks is how the brokers and the network behave.
type quirks struct {
	newest       map[wire.APIKey]int16 // where that is below Kafka 4.4's
	mishaps      float64               // the share of answers that are lost, late or cut off
	loseNext     map[wire.APIKey]bool
	eventHubs    bool
	saslLifetime time.Duration // 0 for no SASL
	throttle     time.Duration // of the next Fetch that has records
}

// releases has the newest versions of the requests whose use depends on them.
var releases = map[string]map[wire.APIKey]int16{
	"4.4": nil,
	"3.9": {kmsg.KeyOffsetCommit: 9, kmsg.KeyOffsetFetch: 9, kmsg.KeyFetch: 17, kmsg.KeyMetadata: 12},
	"2.4": {
		kmsg.KeyOffsetCommit: 8, kmsg.KeyOffsetFetch: 6, kmsg.KeyFetch: 11, kmsg.KeyMetadata: 9, kmsg.KeyJoinGroup: 6, kmsg.KeySyncGroup: 4,
		kmsg.KeyFindCoordinator: 3, kmsg.KeyListOffsets: 5, kmsg.KeyOffsetForLeaderEpoch: 3, kmsg.KeyAPIVersions: 3, kmsg.KeyLeaveGroup: 4,
	},
}

type appointment struct {
	at time.Time
	do func()
}

var dawn = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func newWorld(seed uint64, note func(kind, line string)) *world {
	w := &world{rand: rand.New(rand.NewPCG(seed, 1)), now: dawn, note: note, topics: topics{}, offsets: map[*partition]committed{}}
	w.loseNext = map[wire.APIKey]bool{}
	for id := range int32(3) {
		w.brokers = append(w.brokers, &broker{world: w, id: id, name: fmt.Sprint("b", id), sessions: map[int32]*session{}})
	}
	w.coordinator, w.group = w.brokers[0], &classicGroup{world: w}
	w.tick()
	return w
}

func (w *world) tick() {
	w.group.expire()
	w.after(100*time.Millisecond, w.tick)
}

func (w *world) after(d time.Duration, do func()) {
	at := w.now.Add(max(d, 0))
	w.agenda = slices.Insert(w.agenda, sort.Search(len(w.agenda), func(i int) bool { return !w.agenda[i].at.After(at) }), appointment{at, do})
}

func (w *world) run(d time.Duration) {
	end, atOnce := w.now.Add(d), 0
	for n := len(w.agenda) - 1; !w.agenda[n].at.After(end) && w.err == nil; n = len(w.agenda) - 1 {
		next := w.agenda[n]
		if atOnce++; next.at.After(w.now) {
			atOnce = 0
		} else if atOnce > 100_000 {
			w.violate("time stands still")
		}
		w.agenda, w.now = w.agenda[:n], next.at
		next.do()
	}
	w.now = end
}

func (w *world) notef(kind, format string, args ...any) { w.note(kind, fmt.Sprintf(format, args...)) }

func (w *world) next() int {
	w.serial++
	return w.serial
}

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rand.Int64N(int64(d))) }

func pick[T any](w *world, list ...T) T { return list[w.rand.IntN(len(list))] }

func (ts topics) sorted() (list []*topic) {
	for _, name := range slices.Sorted(maps.Keys(ts)) {
		list = append(list, ts[name])
	}
	return list
}

func milliseconds(n int32) time.Duration { return time.Duration(n) * time.Millisecond }
