package grouptest

import "testing"

// A Peer is another client's consumer of a Fixture's topic, in its group. It has the client id
// "peer", uses the range assignor, starts at the earliest offset, and commits what it has read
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
