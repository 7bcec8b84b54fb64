package consumer

import "time"

// A shareAppetite is how many records to ask for. That is MaxPollRecords while locks can be renewed. Where they
// cannot, it is what the application gets through well within a lock: the rest would come back again and
// again, until the group dropped them at its delivery limit.
type shareAppetite struct {
	most, records int  // 1 <= records <= most
	cautious      bool // brokers are asked one at a time, as that many from each would take too long
}

// A sharePace is how the application has got on with a loan.
type sharePace struct {
	records    int64
	took, lock time.Duration
	isRefused  bool // the broker does not renew locks
}

func newShareAppetite(most int) shareAppetite { return shareAppetite{most: most, records: most} }

// noteRenewal is told that a broker has renewed locks.
func (a *shareAppetite) noteRenewal() { *a = newShareAppetite(a.most) }

// noteOutOfTime is told that locks which could not be renewed were too short for the application.
func (a *shareAppetite) noteOutOfTime() {
	a.records = 1
	a.cautious = true
}

// notePace aims at a third of a lock for each fetch, and at half of one for those of all brokers together.
func (a *shareAppetite) notePace(p sharePace, brokers int) {
	if !p.isRefused && *a == newShareAppetite(a.most) {
		return
	}
	perLock := float64(p.records) * float64(p.lock) / float64(max(p.took, 1))
	a.records = int(max(min(perLock/3, float64(a.most)), 1))
	largest := max(float64(a.records), float64(p.records)) // a broker may round a fetch up to whole batches
	a.cautious = largest*float64(brokers) > perLock/2
}

func (a *shareAppetite) maxRecords() int32 { return int32(a.records) }
func (a *shareAppetite) isCautious() bool  { return a.cautious }
