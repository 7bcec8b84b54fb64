package consumer

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
)

// sharePartitions is the partitions of a share session, and which of them the next request has to mention.
type sharePartitions struct {
	byID map[PartitionID]*sharePartition // those that are wanted, in the session, changed, or hold records
	// changed has, once each, every partition with an acknowledgement that is waiting, or whose isWanted
	// differs from its isInSession.
	changed []*sharePartition
	wanted  int             // how many are
	recent  *sharePartition // of the last note, which spares a scan a look-up for each record; or nil
	round   uint64          // counts the calls of wantOnly
}

type sharePartition struct {
	id          PartitionID
	isInSession bool // the broker fetches it
	isWanted    bool
	isChanged   bool
	round       uint64 // the last in which it was wanted
	held        shareOffsets
}

// find returns nil for a partition that is not there.
func (ps *sharePartitions) find(id PartitionID) *sharePartition {
	if ps.recent != nil && ps.recent.id == id {
		return ps.recent
	}
	return ps.byID[id]
}

func (ps *sharePartitions) findOrAdd(id PartitionID) *sharePartition {
	if p := ps.find(id); p != nil {
		return p
	}
	if ps.byID == nil {
		ps.byID = map[PartitionID]*sharePartition{}
	}
	p := &sharePartition{id: id}
	ps.byID[id] = p
	return p
}

func (ps *sharePartitions) touch(p *sharePartition) {
	if !p.isChanged {
		p.isChanged = true
		ps.changed = append(ps.changed, p)
	}
}

// note records the state of some offsets.
func (ps *sharePartitions) note(id PartitionID, r shareRange) {
	p := ps.findOrAdd(id)
	p.held.set(r)
	ps.recent = p
	ps.touch(p)
}

// retract forgets the state of some offsets.
func (ps *sharePartitions) retract(id PartitionID, r shareRange) {
	if p := ps.find(id); p != nil && p.held.overlaps(r) {
		p.held.remove(r)
	}
}

// want says whether a partition is to be fetched.
func (ps *sharePartitions) want(id PartitionID, isWanted bool) {
	ps.setWanted(ps.findOrAdd(id), isWanted)
}

func (ps *sharePartitions) setWanted(p *sharePartition, isWanted bool) {
	switch {
	case isWanted && p.isWanted:
		return
	case isWanted:
		ps.wanted++
	case p.isWanted:
		ps.wanted--
	}
	p.isWanted = isWanted
	ps.touch(p)
}

// wantOnly makes these the partitions to fetch.
func (ps *sharePartitions) wantOnly(ids []PartitionID) {
	ps.round++
	distinct := 0
	for _, id := range ids {
		p := ps.findOrAdd(id)
		if p.round != ps.round {
			distinct++
		}
		p.round = ps.round
		ps.setWanted(p, true)
	}
	if distinct == ps.wanted {
		return
	}
	for _, p := range ps.byID {
		if p.isWanted && p.round != ps.round {
			ps.setWanted(p, false)
		}
	}
}

func (ps *sharePartitions) wantsAny() bool { return ps.wanted > 0 }

// isInSession reports whether the last fetch was for a partition.
func (ps *sharePartitions) isInSession(id PartitionID) bool {
	p := ps.find(id)
	return p != nil && p.isInSession
}

func (ps *sharePartitions) isRenewing() bool {
	for _, p := range ps.changed {
		if slices.ContainsFunc(p.held, func(r shareRange) bool { return r.state == kmsg.AcknowledgeRenew }) {
			return true
		}
	}
	return false
}

// sortChanged returns the partitions that a request may have to mention, in its order.
func (ps *sharePartitions) sortChanged() []*sharePartition {
	slices.SortFunc(ps.changed, func(p, q *sharePartition) int { return p.id.Compare(q.id) })
	return ps.changed
}

// noteFetch follows a request that has carried all changes and acknowledgements.
func (ps *sharePartitions) noteFetch() {
	for _, p := range ps.changed {
		p.isInSession = p.isWanted
	}
	ps.noteAcknowledge()
}

// noteAcknowledge follows a request that has carried all acknowledgements.
func (ps *sharePartitions) noteAcknowledge() {
	for _, p := range ps.changed {
		p.isChanged = p.isInSession != p.isWanted
		if !p.isInSession && !p.isWanted && len(p.held) == 0 {
			delete(ps.byID, p.id)
		}
	}
	ps.changed = slices.DeleteFunc(ps.changed, func(p *sharePartition) bool { return !p.isChanged })
	ps.recent = nil
}

func (ps *sharePartitions) releaseOutsideSession() {
	for _, p := range ps.byID {
		if !p.isInSession {
			p.held.release()
			ps.touch(p)
		}
	}
}

// restart forgets all but which partitions are wanted.
func (ps *sharePartitions) restart() {
	for _, p := range ps.byID {
		p.isInSession = false
		p.held = p.held[:0]
		ps.touch(p)
	}
	ps.noteAcknowledge()
}
