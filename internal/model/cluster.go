package model

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/server/coordinator"
	"github.com/kcodec/kcodec/wire"
)

// A Cluster is some brokers, their topics and their groups. Its exported fields may be set between calls.
type Cluster struct {
	// ID is the cluster's id in Metadata responses.
	ID string
	// Versions has the newest version of each API that the brokers serve. See [Release].
	Versions Versions
	// AutoCreatePartitions is the size of a topic that a Metadata request creates; 0 means that none does.
	AutoCreatePartitions int
	// MaxFetchSessions is how many fetch sessions a broker keeps. Further clients get none.
	MaxFetchSessions int
	// Mishaps is the share of responses that are lost, late or cut off.
	Mishaps float64

	// OnRequest sees each request when its turn comes, and may change it. If it returns true, it has
	// taken the call: it may then Serve, Answer or Refuse it, now or later, or hang up, or do nothing.
	OnRequest func(*Call) (taken bool)
	// OnAnswer sees each call just before its response is fitted to the version and encoded, and may
	// change Response, Fate and Delay.
	OnAnswer func(*Call)
	// OnError is told why a broker hangs up on a request that it cannot read, serve or answer.
	OnError func(*Conn, error)

	clock   *Clock
	rand    *rand.Rand // for ids
	luck    *rand.Rand // for mishaps
	brokers []*Broker  // by id
	view    *View      // what the controller knows, which is the truth

	groups      *coordinator.Coordinator
	groupsTimer *Timer // runs no later than the groups' deadline, while their broker is up
	ledgers     []*Ledger

	lastProducerID  int64
	readUncommitted bool // some Fetch has asked for that

	decoder wire.Decoder
	scanner record.Scanner
	builder record.Builder
}

// New returns a cluster of the newest release, with no brokers. It sets the Seed and Store of groups itself.
func New(clock *Clock, seed uint64, groups coordinator.Config) (*Cluster, error) {
	c := &Cluster{
		Versions:         newestVersions(),
		MaxFetchSessions: 1000,
		clock:            clock,
		rand:             rand.New(rand.NewPCG(seed, 2)),
		luck:             rand.New(rand.NewPCG(seed, 3)),
		view:             newView(),
	}
	c.ID = c.newUUID().String()
	c.scanner.Decompressor = new(compress.Codecs)
	groups.Seed = c.rand.Uint64()
	groups.Store = c.store
	var err error
	c.groups, err = coordinator.New(groups)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// AddBroker starts a broker with the next id, counted from 0.
func (c *Cluster) AddBroker(host string, port int32) *Broker {
	b := &Broker{ID: int32(len(c.brokers)), Host: host, Port: port, cluster: c, sessions: map[int32]*session{}}
	c.brokers = append(c.brokers, b)
	b.Restore()
	return b
}

// Brokers returns all brokers by id, whatever their state. Do not change the slice.
func (c *Cluster) Brokers() []*Broker { return c.brokers }

// Healthy returns the brokers that are up and not fenced.
func (c *Cluster) Healthy() []*Broker {
	var healthy []*Broker
	for _, b := range c.brokers {
		if b.IsHealthy() {
			healthy = append(healthy, b)
		}
	}
	return healthy
}

func (c *Cluster) newUUID() (id wire.UUID) {
	binary.BigEndian.PutUint64(id[:8], c.rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], c.rand.Uint64())
	return id
}

// wakeFetches answers the long polls that a change of a log, a leader or a topic has completed.
func (c *Cluster) wakeFetches() {
	for _, b := range c.brokers {
		b.wakeFetches()
	}
}
