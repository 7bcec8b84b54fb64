package sim

import (
	"errors"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
)

// These are the faults that a storm adds to the model's: wrong brokers, and what applications do.

// cutOffBroker is the one fault that may last for ever.
func (s *storm) cutOffBroker() {
	s.hasCutOff = true
	s.weather.CutOff(pick(s.world, 20*time.Second, 24*time.Hour))
}

func (s *storm) truncate() { s.truncated[s.weather.Truncate()] = true }

// burst gives every partition a backlog.
func (s *storm) burst() {
	if !s.chance(0.3) {
		return
	}
	s.notef("", "every partition gets a backlog")
	for _, t := range s.cluster.Topics() {
		for _, p := range t.Partitions {
			for range 12 {
				s.write(p, 2)
			}
		}
	}
}

func (s *storm) lie() {
	if s.isLying {
		return
	}
	l, liar := pick(s.world, lies...), pick(s.world, s.cluster.Brokers()...)
	if s.chance(0.5) {
		liar = nil
		s.notef("", "every broker %s", l.name)
	} else {
		s.notef("", "%s %s", liar.Host, l.name)
	}
	s.tell(l, liar)
	s.after(s.upTo(pick(s.world, 3*time.Second, 25*time.Second)), func() {
		s.notef("", "the brokers tell the truth")
		s.tellTheTruth()
	})
}

func (s *storm) stealAddress() {
	b := pick(s.world, s.cluster.Brokers()...)
	addr := b.Host + ":9092"
	s.notef("", "%s leads to another cluster", addr)
	s.stolen[addr] = true
	b.Disconnect()
	s.after(s.upTo(10*time.Second), func() { delete(s.stolen, addr) })
}

// anyMember returns one that is running, or nil.
func (s *storm) anyMember() *app {
	if a := pick(s.world, s.members...); !a.gone {
		return a
	}
	return nil
}

// anyTenure returns a member and one of its partitions, or nils.
func (s *storm) anyTenure() (*app, *tenure) {
	a := s.anyMember()
	if a == nil || len(a.core.Assignment()) == 0 {
		return nil, nil
	}
	return a, a.tenures[pick(s.world, a.core.Assignment()...)]
}

func (s *storm) closeMember() {
	if a := s.anyMember(); a != nil && !a.isClosing() {
		s.notef("", "close %s", a.name)
		a.close(pick(s.world, 2*time.Second, 30*time.Second))
	}
}

func (s *storm) crashMember() {
	if a := s.anyMember(); a != nil {
		s.notef("", "%s crashes", a.name)
		a.crash()
	}
}

func (s *storm) slowDown() {
	if a := s.anyMember(); a != nil {
		a.slowness = pick(s.world, 0, 0.02, 0.2)
	}
}

func (s *storm) setClockBack() {
	if a := s.anyMember(); a != nil {
		s.notef("", "%s's clock is set back", a.name)
		a.setClockBack(time.Second + s.upTo(time.Minute))
	}
}

// pause also tries partitions that the member does not have.
func (s *storm) pause() {
	a, p := s.anyMember(), nameOf(s.weather.AnyPartition())
	if a == nil {
		return
	}
	if err := a.setPaused(p, true); err != nil {
		if !errors.Is(err, consumer.ErrNotAssigned) {
			s.violate("Pause: %v", err)
		}
		return
	}
	s.notef("", "%s pauses %v", a.name, p)
	a.pump()
	s.after(s.upTo(10*time.Second), func() {
		_ = a.setPaused(p, false) // it may have been revoked
		a.pump()
	})
}

func (s *storm) seekBack() {
	a, t := s.anyTenure()
	if a == nil || s.latest { // that start means to skip what a seek may find
		return
	}
	p, bookmark := t.Partition, t.bookmark
	how, call := "the committed offset", func() error { return a.core.SeekCommitted(p) }
	switch {
	case bookmark != nil && s.chance(0.6):
		how, call = "an earlier position", func() error { return a.core.Seek(p, *bookmark) }
	case s.chance(0.3):
		how, call = "the start", func() error { return a.core.SeekStart(p, consumer.StartEarliest) }
	}
	if a.seek(p, call) == nil { // the position may be in an earlier topic
		s.notef("", "%s seeks %v to %s", a.name, p, how)
	}
	a.pump()
}

// commitByHand commits outside the application's routine, or fills a transaction's commit.
func (s *storm) commitByHand() {
	a := s.anyMember()
	if a == nil {
		return
	}
	if s.chance(0.7) {
		a.commit()
		a.pump()
		return
	}
	req := kmsg.NewTxnOffsetCommitRequest()
	if err := a.core.FillTxnCommit(req, nil); err == nil && !s.manual {
		s.violate("%s fills a transaction's commit beside automatic commits", a.name)
	}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			if at, ok := a.core.Position(consumer.Partition{Topic: t.Name, Index: p.PartitionIndex}); ok && at.Offset != p.CommittedOffset {
				s.violate("%s fills in offset %d, and its position is %d", a.name, p.CommittedOffset, at.Offset)
			}
		}
	}
}

// changeTopics has a member leave one topic alone for a while.
func (s *storm) changeTopics() {
	a := s.anyMember()
	if a == nil {
		return
	}
	s.notef("", "%s reads only orders", a.name)
	s.read(a, "orders")
	s.after(s.upTo(10*time.Second), func() {
		if !a.gone {
			s.read(a, "orders", "refunds")
		}
	})
}

// read subscribes a member to topics, or assigns all their partitions to a consumer that is none.
func (s *storm) read(a *app, topics ...string) {
	if a.isMember() {
		a.noteProgress()
		check(a.core.Subscribe(topics, ""))
		a.pump()
		return
	}
	var partitions []consumer.Partition
	for _, name := range topics {
		for _, p := range s.cluster.Topic(name).Partitions {
			partitions = append(partitions, nameOf(p))
		}
	}
	check(a.core.Assign(partitions...))
	a.pump()
}
