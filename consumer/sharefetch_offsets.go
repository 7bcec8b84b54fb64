package consumer

import (
	"cmp"
	"iter"
	"slices"

	"github.com/kcodec/kcodec/kmsg"
)

// shareDelivered is the state of a record that the caller has got, and has yet to acknowledge.
const shareDelivered int8 = -1

// A shareRange is a run of offsets, both ends included, that are all in one state: shareDelivered, or
// the type of an acknowledgement that is waiting to be sent.
type shareRange struct {
	first, last int64
	state       int8
}

func (r shareRange) size() int64 { return r.last - r.first + 1 }

// shareOffsets is what a session holds of one partition. The ranges ascend and do not overlap, as a
// broker requires of acknowledgements. Offsets are never negative.
type shareOffsets []shareRange

// find returns the index of the first range that ends at or after offset.
func (o shareOffsets) find(offset int64) int {
	if last := len(o) - 1; last >= 0 && o[last].first <= offset && offset <= o[last].last {
		return last
	}
	i, _ := slices.BinarySearchFunc(o, offset, func(r shareRange, offset int64) int { return cmp.Compare(r.last, offset) })
	return i
}

func (o shareOffsets) hasRecord(offset int64) bool {
	i := o.find(offset)
	return i < len(o) && o[i].first <= offset && o[i].state != kmsg.AcknowledgeGap
}

func (o shareOffsets) waiting() bool {
	return slices.ContainsFunc(o, func(r shareRange) bool { return r.state != shareDelivered })
}

// set puts r in, over whatever it overlaps, and merges it with neighbours in the same state.
func (o *shareOffsets) set(r shareRange) {
	ranges := *o
	last := len(ranges) - 1
	switch {
	case last < 0 || ranges[last].last < r.first: // a scan has delivered a record
		*o = appendShareRange(ranges, r)
	case ranges[last].first == r.first && ranges[last].last == r.last: // and it has been acknowledged
		*o = appendShareRange(ranges[:last], r)
	default:
		o.splice(r)
	}
}

func (o *shareOffsets) splice(r shareRange) {
	ranges := *o
	start := ranges.find(r.first - 1)
	end := start
	for end < len(ranges) && ranges[end].first-1 <= r.last {
		end++
	}
	// ranges[start:end] overlap or touch r. Only the first and the last can reach beyond it.
	pieces := make([]shareRange, 0, 3)
	if start < end && ranges[start].first < r.first {
		pieces = append(pieces, shareRange{first: ranges[start].first, last: r.first - 1, state: ranges[start].state})
	}
	pieces = appendShareRange(pieces, r)
	if start < end && ranges[end-1].last > r.last {
		pieces = appendShareRange(pieces, shareRange{first: r.last + 1, last: ranges[end-1].last, state: ranges[end-1].state})
	}
	*o = slices.Replace(ranges, start, end, pieces...)
}

// overlaps reports whether any offset of r is in o.
func (o shareOffsets) overlaps(r shareRange) bool {
	i := o.find(r.first)
	return i < len(o) && o[i].first <= r.last
}

// within yields the parts of r that are in o.
func (o shareOffsets) within(r shareRange) iter.Seq[shareRange] {
	return func(yield func(shareRange) bool) {
		for i := o.find(r.first); i < len(o) && o[i].first <= r.last; i++ {
			if !yield(shareRange{first: max(o[i].first, r.first), last: min(o[i].last, r.last), state: r.state}) {
				return
			}
		}
	}
}

// remove takes the offsets of r out.
func (o *shareOffsets) remove(r shareRange) {
	const removed = shareDelivered - 1 // no other range has this state, so none merges with it
	r.state = removed
	o.set(r)
	i := o.find(r.first)
	*o = slices.Delete(*o, i, i+1)
}

// decide gives the records that are still shareDelivered a state.
func (o *shareOffsets) decide(state int8) {
	merged := (*o)[:0]
	for _, r := range *o {
		if r.state == shareDelivered {
			r.state = state
		}
		merged = appendShareRange(merged, r)
	}
	*o = merged
}

// release gives back the records that are neither finished nor about to be.
func (o shareOffsets) release() {
	for i := range o {
		if o[i].state == shareDelivered || o[i].state == kmsg.AcknowledgeRenew {
			o[i].state = kmsg.AcknowledgeRelease
		}
	}
}

// shareWindow is far more offsets than a broker lets lie between a partition's oldest unfinished record
// and one that it hands out for the first time: about group.share.partition.max.record.locks, which is
// at most 10,000.
const shareWindow = 100_000

// expire forgets the delivered records that must have lost their locks, as the broker has moved on.
func (o *shareOffsets) expire(acquired []kmsg.ShareFetchResponseAcquiredRecords) {
	if len(acquired) == 0 || acquired[0].DeliveryCount != 1 || len(*o) == 0 || (*o)[0].first >= acquired[0].FirstOffset-shareWindow {
		return
	}
	below := acquired[0].FirstOffset - shareWindow
	*o = slices.DeleteFunc(*o, func(r shareRange) bool { return r.state == shareDelivered && r.last < below })
	if i := o.find(below); i < len(*o) && (*o)[i].state == shareDelivered {
		(*o)[i].first = max((*o)[i].first, below)
	}
}

// send calls add for each waiting acknowledgement, and forgets it. A renewed record stays delivered.
func (o *shareOffsets) send(add func(shareRange)) {
	kept := (*o)[:0]
	for _, r := range *o {
		if r.state != shareDelivered {
			add(r)
		}
		if r.state == shareDelivered || r.state == kmsg.AcknowledgeRenew {
			r.state = shareDelivered
			kept = appendShareRange(kept, r)
		}
	}
	*o = kept
}

func appendShareRange(ranges []shareRange, r shareRange) []shareRange {
	if n := len(ranges); n > 0 && ranges[n-1].state == r.state && ranges[n-1].last == r.first-1 {
		ranges[n-1].last = r.last
		return ranges
	}
	return append(ranges, r)
}
