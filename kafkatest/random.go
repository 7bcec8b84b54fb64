package kafkatest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/record"
)

// Faults says what [Cluster.RunFaults] does.
type Faults struct {
	// Seed decides which faults come, and when.
	Seed uint64
	// Duration is how long they go on; 0 means a minute.
	Duration time.Duration
	// Kinds are those that may occur; 0 means DefaultFaults. Each seed leaves out some of them.
	Kinds Fault
	// Record returns the next record for a topic. It must not call the cluster. If it is nil, the
	// value is a number in decimal, which rises with each record.
	Record func(topic string) record.Record
}

// A Fault is a set of kinds of fault. Join them with |.
type Fault uint32

// The kinds of fault. One broker at a time is killed, hung or cut off, for up to 15 s, and the
// controller takes up to 9 s to notice.
const (
	FaultKill            Fault = 1 << iota // a broker dies, and closes its connections or falls silent
	FaultHang                              // see Cluster.Hang
	FaultCutOff                            // see Cluster.CutOff
	FaultDisconnect                        // a broker closes its connections
	FaultMoveLeader                        // a clean election
	FaultMoveCoordinator                   // the groups go to another broker
	FaultResponses                         // for seconds, one response in ten is lost, late or cut off
	FaultStaleMetadata                     // a broker gives metadata that is up to 15 s old
	FaultTransaction                       // a transaction stays open for up to 3 s, and may be aborted
	FaultGrowTopic                         // a topic gets another partition
	FaultDeleteRecords                     // retention takes records, whether or not they have been read
	FaultTruncate                          // an unclean election loses records, and others take their offsets
	FaultRecreateTopic                     // a topic is recreated, with one to three partitions

	// AllFaults has every kind.
	AllFaults Fault = 1<<iota - 1
	// DefaultFaults are those in which the cluster loses no record, so no consumer may.
	DefaultFaults = AllFaults &^ (FaultDeleteRecords | FaultTruncate | FaultRecreateTopic)
)

// RunFaults writes some ten records a second to the cluster's topics, and makes a random fault every two
// or three seconds. It returns when the time is up or ctx ends, with its brokers restored and its transactions
// ended. A connection that has lost a response stays silent until the client gives up on it.
//
// With the same seed and topics, the same faults come at the same times. The client's goroutines may still
// run in another order.
func (c *Cluster) RunFaults(ctx context.Context, faults Faults) error {
	var run *faultRun
	err := c.do(func() (err error) {
		run, err = c.startFaults(faults)
		return err
	})
	if err != nil {
		return err
	}
	select {
	case <-run.over:
		return nil
	case <-ctx.Done():
	case <-c.done:
	}
	return c.do(func() error {
		run.end()
		return ctx.Err()
	})
}

// A faultRun is one call of RunFaults. It runs on the model's timers, so a late goroutine changes nothing.
type faultRun struct {
	cluster    *Cluster
	rand       *rand.Rand
	storm      *model.Storm
	faults     []func() // at least one
	next, last *model.Timer
	over       chan struct{}
	ended      bool
}

func (c *Cluster) startFaults(f Faults) (*faultRun, error) {
	switch {
	case c.storming:
		return nil, errors.New("RunFaults is running already")
	case f.Duration < 0:
		return nil, fmt.Errorf("the faults' Duration of %v is negative", f.Duration)
	case f.Kinds&^AllFaults != 0:
		return nil, fmt.Errorf("the faults' Kinds %#x are unknown", uint32(f.Kinds&^AllFaults))
	case len(c.model.Topics()) == 0:
		return nil, errors.New("RunFaults needs a topic to write to")
	}
	c.storming = true
	c.seeds = append(c.seeds, f.Seed)
	c.notef("the faults of seed %d begin", f.Seed)

	r := &faultRun{cluster: c, rand: rand.New(rand.NewPCG(f.Seed, 0)), over: make(chan struct{})}
	r.storm = c.model.NewStorm(r.rand)
	r.storm.Note = func(line string) { c.notef("%s", line) }
	r.storm.Record = f.Record
	if f.Record == nil {
		r.storm.Record = c.numberedRecord
	}
	r.choose(cmp.Or(f.Kinds, DefaultFaults))
	r.last = c.clock.After(cmp.Or(f.Duration, time.Minute), r.end)
	r.next = c.clock.After(0, r.step)
	return r, nil
}

func (c *Cluster) numberedRecord(string) record.Record {
	c.written++
	return record.Record{Value: []byte(strconv.Itoa(c.written))}
}

// choose leaves out a third of the kinds, since one fault often hides what another would show.
func (r *faultRun) choose(kinds Fault) {
	s := r.storm
	all := []func(){ // in the order of the constants
		s.Kill,
		s.Hang,
		func() { s.CutOff(15 * time.Second) },
		s.Disconnect,
		s.MoveLeader,
		s.MoveCoordinator,
		s.SpoilResponses,
		s.Lag,
		s.Transact,
		s.Grow,
		s.DeleteOldRecords,
		func() { s.Truncate() },
		s.Recreate,
	}
	for len(r.faults) == 0 {
		for bit, fault := range all {
			if kinds&(1<<bit) != 0 && r.rand.IntN(3) > 0 {
				r.faults = append(r.faults, fault)
			}
		}
	}
}

// step writes a batch, and perhaps makes a fault. Half of the steps follow within milliseconds, so
// that a fault also meets a client that is still dealing with the last.
func (r *faultRun) step() {
	r.storm.WriteSome()
	if r.rand.IntN(10) == 0 {
		r.faults[r.rand.IntN(len(r.faults))]()
	}
	longest := time.Second
	if r.rand.IntN(2) == 0 {
		longest = 10 * time.Millisecond
	}
	r.next = r.cluster.clock.After(time.Duration(r.rand.Int64N(int64(longest))), r.step)
}

func (r *faultRun) end() {
	if r.ended {
		return
	}
	r.ended = true
	r.next.Stop()
	r.last.Stop()
	r.storm.Calm()
	r.cluster.storming = false
	r.cluster.notef("the faults end")
	close(r.over)
}
