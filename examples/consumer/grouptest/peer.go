package grouptest

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"
)

// A Peer is another client's consumer of a Fixture's topic, in its group. It has the client id
// "peer", uses the range assignor unless it is told otherwise, starts at the earliest offset, and commits what it has read
// whenever it gives up partitions.
type Peer interface {
	Reader
	// Stop commits, and leaves the group.
	Stop()
}

// RunWithPeer shares a group with another client, with each of the two as the leader. Across a
// rebalance and a close of each, no record may be lost or read twice.
func RunWithPeer(t *testing.T, b Brokers, start func(*testing.T, *Fixture) Peer) {
	for name, weLead := range map[string]bool{"we lead": true, "the peer leads": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := NewFixture(t, b)
			f.WriteAll(5)
			m := f.NewMember("a")
			var peer Peer
			if weLead {
				f.AwaitReadOnce(m.Start())
				peer = start(t, f)
			} else {
				peer = start(t, f)
				f.AwaitReadOnce(peer)
				m.Start()
			}
			m.AwaitAssignment(f.All()[:2]...)
			if m.IsLeader() != weLead {
				t.Fatalf("our member leads: %t, want %t", m.IsLeader(), weLead)
			}
			ours := len(m.Values())
			f.WriteAll(5)
			f.AwaitReadOnce(m, peer)
			if n := len(m.Values()) - ours; n != 10 {
				t.Errorf("our member read %d of the 20 shared records, want 10", n)
			}

			f.WriteAll(5)
			m.Stop()
			f.WriteAll(5)
			f.AwaitReadOnce(m, peer)

			peer.Stop()
			f.WriteAll(5)
			f.AwaitReadOnce(m, peer, f.NewMember("successor").Start())
		})
	}
}

// RunChurnWithPeer shares a group with another client while members come and go, and records are
// written during every rebalance. None may be lost. Each side joins first once, and so leads a
// classic group.
func RunChurnWithPeer(t *testing.T, b Brokers, protocol Protocol, start func(*testing.T, *Fixture) Peer) {
	for _, weAreFirst := range []bool{true, false} {
		t.Run(fmt.Sprintf("%s, we are first: %t", cmp.Or(protocol, "default"), weAreFirst), func(t *testing.T) {
			t.Parallel()
			f := NewFixture(t, b)
			f.WriteAll(3)
			a, second := f.NewMember("a", With(protocol)), f.NewMember("b", With(protocol))
			var peer Peer
			if weAreFirst {
				f.AwaitRead(a.Start())
				peer = start(t, f)
			} else {
				peer = start(t, f)
				f.AwaitRead(peer)
				a.Start()
			}
			// settle writes until our members have their share, and checks that each then reads.
			settle := func(least, most int, ours ...*Member) {
				t.Helper()
				Eventually(t, "the partitions are shared out", func() bool {
					f.Write(int32(len(f.Written)%Partitions), 1)
					time.Sleep(20 * time.Millisecond)
					return !slices.ContainsFunc(ours, func(m *Member) bool { n := len(m.Assignment()); return n < least || n > most })
				})
				before := len(f.Written)
				f.WriteAll(1)
				f.AwaitRead(a, second, peer)
				for _, m := range ours {
					if values := m.Values(); !slices.ContainsFunc(f.Written[before:], func(v string) bool { return slices.Contains(values, v) }) {
						t.Errorf("%s has %v, and read nothing from there", m.MemberID(), m.Assignment())
					}
				}
			}
			settle(2, 2, a)
			if leads := a.IsLeader(); leads != (weAreFirst && protocol != ProtocolConsumer) {
				t.Errorf("our member leads: %t", leads)
			}
			settle(1, 2, a, second.Start())
			a.Stop()
			settle(2, 2, second)
			peer.Stop()
			settle(Partitions, Partitions, second)
		})
	}
}
