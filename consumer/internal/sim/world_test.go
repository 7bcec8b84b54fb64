package sim

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/server/coordinator"
	"github.com/kcodec/kcodec/wire"
)

const groupID = "billing"

// A world is a cluster, one group, and the applications that read from it. All that happens in it
// follows from its seed.
type world struct {
	rand    *rand.Rand
	clock   *model.Clock
	cluster *model.Cluster
	hosts   map[string]*model.Broker // by the address that reaches them
	stolen  map[string]bool          // the addresses that lead to another cluster
	other   *model.Broker            // of that cluster; nil until it is needed
	latency time.Duration            // of the network, each way
	apps    []*app
	written int // how many records

	leeway

	// note is told what happens, unless it is nil. The kind is a request's name, "log", or "" for an event.
	note func(kind, line string)
	err  error // the first promise that was broken

	quirks
	books
}

// leeway is what the laws need to know of a world.
type leeway struct {
	asksQuestions bool
	mayErr        bool // the test causes errors that need a person, or lies that cannot be told from the truth
	isLying       bool
	hasDamaged    bool // records, at some time
	hasCutOff     bool // a broker, at some time
	largestBatch  int
}

var dawn = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// newWorld makes a cluster of the brokers b0, b1 and b2. A broker's name is also its rack.
func newWorld(seed uint64, note func(kind, line string)) *world {
	w := &world{
		rand:    rand.New(rand.NewPCG(seed, 1)),
		clock:   model.NewClock(dawn),
		hosts:   map[string]*model.Broker{},
		stolen:  map[string]bool{},
		latency: time.Millisecond,
		leeway:  leeway{asksQuestions: true, largestBatch: 200},
		note:    note,
	}
	w.cluster = must(model.New(w.clock, seed, coordinator.Config{
		InitialRebalanceDelay:      coordinator.None,
		ConsumerAssignmentInterval: coordinator.None,
		ConsumerSessionTimeout:     sessionTimeout,
		ConsumerHeartbeatInterval:  time.Second,
	}))
	for range 3 {
		w.addBroker()
	}
	w.loseNext = map[wire.APIKey]bool{}
	w.cluster.OnRequest = w.onRequest
	w.cluster.OnAnswer = w.onAnswer
	w.cluster.OnError = func(c *model.Conn, err error) { w.violate("%s hangs up: %v", c.Broker.Host, err) }
	w.openBooks()
	return w
}

func (w *world) addBroker() *model.Broker {
	b := w.cluster.AddBroker(fmt.Sprint("b", len(w.cluster.Brokers())), 9092)
	b.Rack = b.Host
	w.hosts[b.Host+":9092"] = b
	return b
}

// stranger returns a broker of another cluster, which has topics of the same names.
func (w *world) stranger() *model.Broker {
	if w.other == nil {
		other := must(model.New(w.clock, 0, coordinator.Config{}))
		other.ID = "another"
		other.Versions = w.cluster.Versions
		other.OnRequest = w.meetStranger
		w.other = other.AddBroker("stranger", 9092)
		w.hosts["stranger:9092"] = w.other
		must(other.CreateTopic("orders", 3))
	}
	return w.other
}

func (w *world) now() time.Time { return w.clock.Now() }

func (w *world) age() time.Duration { return w.now().Sub(dawn) }

func (w *world) after(d time.Duration, do func()) { w.clock.After(d, do) }

// run lets time pass. Once a promise is broken, nothing more happens.
func (w *world) run(d time.Duration) {
	end := w.now().Add(d)
	last, atOnce := w.now(), 0
	for w.err == nil && w.clock.Step(end) {
		atOnce++
		if w.now().After(last) {
			last, atOnce = w.now(), 0
		}
		if atOnce > 100_000 {
			w.violate("time stands still")
		}
	}
}

func (w *world) violate(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf("at %v: %s", w.age(), fmt.Sprintf(format, args...))
	}
}

func (w *world) notef(kind, format string, args ...any) {
	if w.note != nil {
		w.note(kind, fmt.Sprintf(format, args...))
	}
}

// create makes a topic, in the place of any that has the name.
func (w *world) create(name string, partitions int) *model.Topic {
	if t := w.cluster.Topic(name); t != nil {
		return must(t.Recreate(partitions))
	}
	t := must(w.cluster.CreateTopic(name, partitions))
	w.firstIDs[name] = t.ID
	return t
}

// log returns the partition that has the name now, or nil.
func (w *world) log(name consumer.Partition) *model.Partition {
	return w.cluster.Topic(name.Topic).Partition(name.Index)
}

func nameOf(p *model.Partition) consumer.Partition {
	return consumer.Partition{Topic: p.Topic.Name, Index: p.Index}
}

// nextRecord returns a record whose value no other has.
func (w *world) nextRecord(string) record.Record {
	w.written++
	return record.Record{Value: strconv.AppendInt(nil, int64(w.written), 10)}
}

// write appends one batch.
func (w *world) write(p *model.Partition, count int) {
	records := make([]record.Record, count)
	for i := range records {
		records[i] = w.nextRecord(p.Topic.Name)
	}
	check(p.Write(records...))
}

// abort appends a transaction of one record, and aborts it.
func (w *world) abort(p *model.Partition) {
	txn := p.Begin()
	check(txn.Write(w.nextRecord(p.Topic.Name)))
	check(txn.Abort())
}

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rand.Int64N(int64(d))) }

func pick[T any](w *world, list ...T) T { return list[w.rand.IntN(len(list))] }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
