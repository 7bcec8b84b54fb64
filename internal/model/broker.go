package model

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Broker has a replica of every partition.
//
// A failure has two halves. Kill, Crash and Hang change the broker alone. Fence is the
// controller noticing, which may come later. Restore undoes both.
type Broker struct {
	ID   int32
	Host string // as it is advertised; if empty, each client is told its connection's LocalHost
	Port int32
	Rack string // a consumer that names it reads from this broker; may be empty

	cluster *Cluster
	state   brokerState
	crashes int
	fenced  bool  // it is not listed, and is neither a leader nor the coordinator
	frozen  *View // all that it knows while it is cut off; otherwise nil

	stale        *View // what its next Metadata responses say
	staleAnswers int   // how many of them

	conns    []*Conn // the open ones, oldest first
	sessions map[int32]*session
	waiting  []*fetch // long polls, oldest first
	thaw     []func() // what it will do when it no longer hangs
}

type brokerState uint8

const (
	up brokerState = iota
	dead
	hung
	cutOff
)

// IsHealthy reports whether the broker is up and not fenced.
func (b *Broker) IsHealthy() bool { return b.state == up && !b.fenced }

// Kill ends the broker's process: its connections are closed, and new ones are refused.
func (b *Broker) Kill() {
	b.Disconnect()
	b.Crash()
}

// Crash is Kill without a word. A client learns that its connection is gone only when it next writes to it.
func (b *Broker) Crash() {
	b.state = dead
	b.crashes++
	for _, f := range b.waiting {
		f.timer.Stop()
	}
	b.conns = nil
	b.waiting = nil
	b.thaw = nil
	b.frozen = nil
	clear(b.sessions)
}

// Hang stops the broker's process. Connections stay open, and new ones are accepted, but nothing
// is served or answered until Restore.
func (b *Broker) Hang() {
	if b.state != dead {
		b.state = hung
	}
}

// CutOff parts the broker from the rest of the cluster, but not from clients. It goes on answering from
// the metadata and logs that it has now, and still takes itself for the leader that it was. It is
// fenced at once, since a write to its partitions would otherwise reach the followers and not their leader.
func (b *Broker) CutOff() {
	if b.state == up {
		b.state = cutOff
		b.frozen = b.cluster.Snapshot()
		b.Fence()
	}
}

// Fence takes the broker out of the metadata. The next healthy broker, if there is one, takes over
// the partitions that it led and the groups.
func (b *Broker) Fence() {
	b.fenced = true
	b.cluster.relist()
	b.cluster.handOver(b, b.Heir())
}

// Restore makes the broker healthy. It takes over only what has no other broker.
func (b *Broker) Restore() {
	c := b.cluster
	reloadsGroups := b.state != up && c.view.coordinator == b
	b.state = up
	b.fenced = false
	b.frozen = nil
	c.relist()
	c.handOver(nil, b)
	if reloadsGroups {
		c.MoveCoordinator(b)
	}
	for _, do := range b.thaw {
		c.clock.After(0, do)
	}
	b.thaw = nil
}

// Disconnect closes all of the broker's connections.
func (b *Broker) Disconnect() {
	for _, conn := range slices.Clone(b.conns) {
		conn.HangUp()
	}
}

// Lag makes the broker's next Metadata responses say what was true at the time of a snapshot.
func (b *Broker) Lag(then *View, responses int) {
	b.stale = then
	b.staleAnswers = responses
}

// Heir returns the next healthy broker after b, which is b itself if there is no other. It returns nil
// if none is healthy, or if b is nil.
func (b *Broker) Heir() *Broker {
	if b == nil {
		return nil
	}
	all := b.cluster.brokers
	for i := range all {
		if next := all[(int(b.ID)+1+i)%len(all)]; next.IsHealthy() {
			return next
		}
	}
	return nil
}

func (c *Cluster) relist() {
	c.view.listed = slices.DeleteFunc(slices.Clone(c.brokers), func(b *Broker) bool { return b.fenced })
}

// handOver moves all that one broker is in charge of to another. Either may be nil, for none.
func (c *Cluster) handOver(from, to *Broker) {
	for _, t := range c.view.topics {
		for _, p := range t.Partitions {
			if p.Leader == from {
				p.elect(to)
			}
		}
	}
	if c.view.coordinator == from {
		c.MoveCoordinator(to)
	}
	c.wakeFetches()
}

func (b *Broker) view() *View {
	if b.frozen != nil {
		return b.frozen
	}
	return b.cluster.view
}

// noEpoch stands for a leader epoch that is not known, or is not to be checked.
const noEpoch = -1

// checkEpoch compares the leader epoch that a client takes to be current with the partition's.
func (p *Partition) checkEpoch(current int32) wire.ErrorCode {
	switch {
	case current == noEpoch:
		return kmsg.CodeNone
	case current < p.Epoch:
		return kmsg.CodeFencedLeaderEpoch
	case current > p.Epoch:
		return kmsg.CodeUnknownLeaderEpoch
	}
	return kmsg.CodeNone
}

// led finds a partition for a request that only its leader serves. Unless the partition is unknown,
// it is returned with an error too.
func (b *Broker) led(name string, id wire.UUID, index, currentEpoch int32) (*Partition, wire.ErrorCode) {
	p, code := b.view().partition(name, id, index)
	if p == nil {
		return nil, code
	}
	code = p.checkEpoch(currentEpoch)
	if code == kmsg.CodeNone && p.Leader != b {
		code = kmsg.CodeNotLeaderOrFollower
	}
	return p, code
}
