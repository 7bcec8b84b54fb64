package consumer

import (
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
)

// shareQuick is how soon the application must finish a loan for the next to be fetched ahead of need.
const shareQuick = time.Second

// A shareDesk keeps the loans and their memory, lends them to the application, and says when it has
// room for more.
//
// Each acquisition counts towards the group's delivery limit, after which a record is dropped, processed or
// not. So nothing is acquired that is likely to be given back.
type shareDesk struct {
	cfg   ShareConfig
	clock *pace.Clock

	offers  fifo.Queue[ShareRecords] // oldest first. Those that are no longer out are passed over
	offered int                      // how many of them are out
	lent    []*shareLoan             // at most Concurrency

	stuck         int       // of lent
	stuckAt       pace.Time // no other is stuck before then
	blockedAt     pace.Time // when the last of Concurrency loans got stuck
	unheededSince pace.Time // when Poll began to have a loan to give; 0 if it has been called since

	isQuick bool // the last loan was finished within shareQuick

	free        []*shareLoan
	used, spare int // the capacity of the batches of loans that are out, and of those in free
	unfilled    int // of used
}

// shareLending is the desk's part of a loan.
type shareLending struct {
	isLent     bool
	isStuck    bool // there has been no progress for MaxProcessingTime
	place      int  // in lent
	lentAt     pace.Time
	progressAt pace.Time
}

func newShareDesk(cfg ShareConfig, clock *pace.Clock) *shareDesk {
	return &shareDesk{cfg: cfg, clock: clock, stuckAt: pace.Never}
}

// offer copies what has been acquired of a partition, for the application to poll.
func (d *shareDesk) offer(id PartitionID, name Partition, answer *kmsg.ShareFetchResponsePartition) *shareLoan {
	l := d.newLoan(len(answer.Records))
	l.id = id
	l.name = name
	l.batches = append(l.batches, answer.Records...)
	for i := range answer.AcquiredRecords {
		r := &answer.AcquiredRecords[i] // its unknown tags would be views of the frame
		l.acquired = append(l.acquired, kmsg.ShareFetchResponseAcquiredRecords{FirstOffset: r.FirstOffset, LastOffset: r.LastOffset, DeliveryCount: r.DeliveryCount})
	}
	d.offers.Push(ShareRecords{Partition: name, loan: l, serial: l.serial.Load()})
	d.offered++
	d.noteOffer()
	return l
}

// newLoan returns an empty loan with room for so many bytes.
func (d *shareDesk) newLoan(size int) *shareLoan {
	var l *shareLoan
	if last := len(d.free) - 1; last >= 0 {
		l = d.free[last]
		d.free = slices.Delete(d.free, last, last+1)
		d.spare -= cap(l.batches)
	} else {
		l = new(shareLoan)
	}
	roomy := size + size/8 // the next is likely to be a little larger or smaller
	isWasteful := cap(l.batches) > roomy && d.unfilled+cap(l.batches)-size > d.cfg.MaxBufferedBytes/8
	if cap(l.batches) < size || isWasteful {
		l.batches = make([]byte, 0, roomy)
	}
	d.used += cap(l.batches)
	d.unfilled += cap(l.batches) - size
	if d.used+d.spare > d.cfg.MaxBufferedBytes {
		d.free = nil
		d.spare = 0
	}
	return l
}

func (d *shareDesk) canLend() bool { return d.offered > 0 && len(d.lent) < d.cfg.Concurrency }

func (d *shareDesk) noteOffer() {
	if d.unheededSince == 0 && d.canLend() {
		d.unheededSince = d.clock.Now()
	}
}

func (d *shareDesk) notePoll() {
	d.unheededSince = 0
	d.noteOffer()
}

// lend returns the oldest loan, if the application has room for it.
func (d *shareDesk) lend() (ShareRecords, bool) {
	if !d.canLend() {
		return ShareRecords{}, false
	}
	r, _ := d.offers.Pop()
	for !r.isOut() {
		r, _ = d.offers.Pop()
	}
	now := d.clock.Now()
	r.loan.desk = shareLending{isLent: true, place: len(d.lent), lentAt: now, progressAt: now}
	d.offered--
	d.lent = append(d.lent, r.loan)
	d.stuckAt = min(d.stuckAt, now.Add(d.cfg.MaxProcessingTime))
	d.notePoll()
	return r, true
}

func (d *shareDesk) noteProgress(l *shareLoan) { l.desk.progressAt = d.clock.Now() }

// end takes a loan back, whether it has been lent or not.
func (d *shareDesk) end(l *shareLoan) {
	if l.desk.isLent {
		d.takeBack(l)
	} else {
		d.offered--
	}
	for d.offered == 0 && d.offers.Len() > 0 {
		d.offers.Pop()
	}
	d.noteOffer()

	l.serial.Add(1)
	d.unfilled -= cap(l.batches) - len(l.batches)
	l.batches = l.batches[:0]
	l.acquired = l.acquired[:0]
	l.notes = l.notes[:0]
	l.damage = nil
	l.desk = shareLending{}
	d.used -= cap(l.batches)
	if d.used+d.spare+cap(l.batches) <= d.cfg.MaxBufferedBytes {
		d.free = append(d.free, l)
		d.spare += cap(l.batches)
	}
}

func (d *shareDesk) takeBack(l *shareLoan) {
	last := len(d.lent) - 1
	d.lent[l.desk.place] = d.lent[last]
	d.lent[last].desk.place = l.desk.place
	d.lent = slices.Delete(d.lent, last, last+1)
	if l.desk.isStuck {
		d.stuck--
	}
	d.isQuick = !d.clock.Reached(l.desk.lentAt.Add(shareQuick))
}

// takeStuck returns the loans that have just reached MaxProcessingTime.
func (d *shareDesk) takeStuck() (stuck []*shareLoan) {
	if !d.clock.Reached(d.stuckAt) {
		return nil
	}
	d.stuckAt = pace.Never
	for _, l := range d.lent {
		limit := l.desk.progressAt.Add(d.cfg.MaxProcessingTime)
		switch {
		case l.desk.isStuck:
		case d.clock.Reached(limit):
			l.desk.isStuck = true
			d.stuck++
			d.blockedAt = d.clock.Now()
			stuck = append(stuck, l)
		default:
			d.stuckAt = min(d.stuckAt, limit)
		}
	}
	return stuck
}

// The questions below change nothing.

func (d *shareDesk) hasLent() bool   { return len(d.lent) > 0 }
func (d *shareDesk) hasOffers() bool { return d.offered > 0 }
func (d *shareDesk) buffered() int   { return d.used }

// fetchLimit returns how many bytes of batches are sure to fit into MaxBufferedBytes, with their unfilled room.
func (d *shareDesk) fetchLimit() int { return d.cfg.MaxBufferedBytes / 4 * 3 }

func (d *shareDesk) isLent(r ShareRecords) bool {
	if !r.isOut() {
		return false
	}
	place := r.loan.desk.place
	return place < len(d.lent) && d.lent[place] == r.loan
}

// awaitsPoll stays true if the loans that the application has not come for are released. Until it does come,
// they are not acquired again.
func (d *shareDesk) awaitsPoll() bool { return d.unheededSince != 0 }

// wantsMore reports whether brokers may be asked for records.
func (d *shareDesk) wantsMore() bool {
	if d.awaitsPoll() && d.offered == 0 || d.isAway() {
		return false
	}
	room := d.cfg.Concurrency
	if d.isQuick {
		room *= 2
	}
	return len(d.lent)+d.offered < room
}

// isAway reports whether the application has stopped taking records, so that its partitions are better
// left to other members.
func (d *shareDesk) isAway() bool {
	return d.blockedSince() != pace.Never || d.clock.Reached(d.awayAt())
}

// blockedSince returns since when the application has had only stuck loans and no room for more, or Never.
func (d *shareDesk) blockedSince() pace.Time {
	if d.stuck < d.cfg.Concurrency {
		return pace.Never
	}
	return d.blockedAt
}

func (d *shareDesk) awayAt() pace.Time {
	if !d.awaitsPoll() {
		return pace.Never
	}
	return d.unheededSince.Add(d.cfg.MaxProcessingTime)
}

func (d *shareDesk) deadline() pace.Time { return d.clock.Next(d.stuckAt, d.awayAt()) }
