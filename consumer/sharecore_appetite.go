package consumer

import "time"

// A fetch that ends within a batch makes the broker keep a state for each of its records, and send it again,
// which drains a backlog at a third of the speed. So an application that takes records in bulk, and at this
// pace, gets whole batches, and more of them for each round trip.
const (
	shareBulk          = 100 // the least MaxPollRecords
	shareBulkPerRecord = 200 * time.Microsecond
	shareBulkRecords   = 2000 // for all loans that may be out at once: the locks that a partition has by default
)

// A shareAppetite is how many records to ask for. That is MaxPollRecords while locks can be renewed. Where they
// cannot, it is what the application gets through well within a lock: the rest would come back again and
// again, until the group dropped them at its delivery limit.
type shareAppetite struct {
	most, records int // 1 <= records <= most
	mostInBulk    int
	cautious      bool // brokers are asked one at a time, as that many from each would take too long
	inBulk        bool // the last loan was handled at shareBulkPerRecord
}

// A sharePace is how the application has got on with a loan.
type sharePace struct {
	records    int64 // accepted or rejected; at least 1
	took, lock time.Duration
	isRefused  bool // the broker does not renew locks
}

func newShareAppetite(cfg ShareConfig) shareAppetite {
	most := cfg.MaxPollRecords
	return shareAppetite{most: most, records: most, mostInBulk: max(most, shareBulkRecords/cfg.Concurrency)}
}

// noteRenewal is told that a broker has renewed locks.
func (a *shareAppetite) noteRenewal() {
	a.records = a.most
	a.cautious = false
}

// noteOutOfTime is told that locks which could not be renewed were too short for the application.
func (a *shareAppetite) noteOutOfTime() {
	a.records = 1
	a.cautious = true
	a.inBulk = false
}

// notePace aims at a third of a lock for each fetch, and at half of one for those of all brokers together.
func (a *shareAppetite) notePace(p sharePace, brokers int) {
	if p.took/time.Duration(p.records) >= shareBulkPerRecord {
		a.inBulk = false
	} else if p.records >= shareBulk/4 { // a few quick records prove little
		a.inBulk = a.most >= shareBulk
	}
	isLimited := a.records < a.most || a.cautious
	if !p.isRefused && !isLimited {
		return
	}
	perLock := float64(p.records) * float64(p.lock) / float64(max(p.took, 1))
	proven := max(float64(a.records), 4*float64(p.records))
	a.records = int(max(min(perLock/3, proven, float64(a.most)), 1))
	largest := max(float64(a.records), float64(p.records)) // a broker may round a fetch up to whole batches
	a.cautious = largest*float64(brokers) > perLock/2
}

func (a *shareAppetite) maxRecords() int32 {
	if a.inBulk {
		return int32(a.mostInBulk)
	}
	return int32(a.records)
}

func (a *shareAppetite) isCautious() bool        { return a.cautious }
func (a *shareAppetite) takesWholeBatches() bool { return a.inBulk }
