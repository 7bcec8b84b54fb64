package consumer

import (
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/commit"
	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/pace"
)

// byHand is the membership of a consumer that is in no group.
type byHand struct {
	target, held []Partition // sorted
	isUsed       bool
	isChanged    bool // target has partitions that are still to be added
	changes      fifo.Queue[change]
}

func (m *byHand) assign(partitions []Partition) {
	m.target = slices.Compact(slices.SortedFunc(slices.Values(partitions), Partition.Compare))
	m.isUsed = true
	m.isChanged = true
}

func (m *byHand) hasAssigned() bool { return m.isUsed }

// step revokes, and adds once that is handed over.
func (m *byHand) step(now situation) bool {
	if !m.isChanged {
		return false
	}
	if surplus := missingFrom(m.target, m.held); len(surplus) > 0 {
		m.held = missingFrom(surplus, m.held)
		m.changes.Push(change{kind: revoking, partitions: surplus})
		return true
	}
	if !now.isHandedOver {
		return false
	}
	m.isChanged = false
	m.held = m.target
	m.changes.Push(change{kind: adding, partitions: m.target})
	return true
}

func (m *byHand) takeChange() (change, bool) { return m.changes.Pop() }

func (*byHand) enforceLease(bool)            {}
func (*byHand) refused(action.Action, error) {}
func (*byHand) interrupt()                   {}
func (*byHand) leave() bool                  { return false }
func (*byHand) deadline() pace.Time          { return pace.Never }
func (*byHand) identity() commit.Member      { return commit.Member{Epoch: -1, IsSettled: true} }
func (*byHand) status() memberStatus {
	return memberStatus{state: StateNoGroup, waitingSince: pace.Never}
}
func (*byHand) problem() error   { return nil }
func (*byHand) isInGroup() bool  { return false }
func (*byHand) isEntering() bool { return false }
func (*byHand) hasLeft() bool    { return true }
