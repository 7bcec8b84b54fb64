package sim

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/record"
)

// habits is how an application deals with its records.
type habits struct {
	hasWorkers     bool          // it polls on while they process
	slowness       float64       // how often it stops in the middle of its records
	cost           time.Duration // of each event's records
	clumsiness     float64       // how often it makes an ordinary mistake
	commitsEach    bool          // after each Finish
	choosesOffsets bool          // for its commits
	skipsDamage    bool

	// onEvent, if set, sees each event first, and returns true if it has dealt with it.
	onEvent func(consumer.Event) bool
}

// A job is the Records of one event, on their way through the application.
type job struct {
	*app
	records consumer.Records
	tenure  *tenure
	scanner *record.Scanner
	number  int // among the tenure's loans
}

func (a *app) take(r consumer.Records) {
	j := &job{app: a, records: r, tenure: a.tenures[r.Partition], scanner: &a.scanner}
	j.tenure.loans++
	j.number = j.tenure.loans
	j.tenure.hasRecordsOut = true
	j.tenure.records = r
	if a.hasWorkers {
		j.scanner = &record.Scanner{Decompressor: a.scanner.Decompressor}
	}
	if a.clumsiness > 0 && a.chance(a.clumsiness) {
		pick(a.world, j.finishUnread, j.finishTwice, j.keepRecords, j.seekAndForget)()
		return
	}
	r.Scan(j.scanner)
	if a.cost == 0 {
		j.process()
		return
	}
	j.pause(a.cost, func() {
		if j.counts() {
			j.process()
		} else {
			j.finish(nil)
		}
	})
}

func (j *job) counts() bool { return j.core.Advance(j.records, 0) }

// pause lets time pass in a worker, or else in the goroutine that polls.
func (j *job) pause(d time.Duration, then func()) {
	if !j.hasWorkers {
		j.stall(d, then)
		return
	}
	j.after(d, func() {
		if !j.gone {
			then()
			j.pump()
		}
	})
}

// process goes on with the scanner's records. A slow application stops in the middle, and comes back later.
func (j *job) process() {
	var offsets []string
	stops := false
	for !stops && j.scanner.Next() {
		j.handleRecord(j.scanner.Record())
		if j.note != nil {
			offsets = append(offsets, strconv.FormatInt(j.scanner.Offset(), 10))
		}
		stops = j.slowness > 0 && j.chance(j.slowness)
	}
	if len(offsets) > 0 {
		j.notef("", "%s reads %v@%s", j.name, j.records.Partition, strings.Join(offsets, ","))
	}
	if !stops {
		j.finish(j.scanner)
		return
	}
	next := j.scanner.Offset() + 1
	j.core.Advance(j.records, next)
	longest := pick(j.world, time.Second, time.Second, 3*time.Second, 30*time.Second)
	j.pause(j.upTo(longest), func() {
		if j.core.Advance(j.records, next) && j.chance(0.7) {
			j.process()
		} else {
			j.finish(nil)
		}
	})
}

func (j *job) handleRecord(r *record.Record) {
	j.processed(j.tenure, r)
	j.read[j.records.Partition]++
	if j.tenure.bookmark == nil {
		at := j.records.Position(r.Offset + 1)
		j.tenure.bookmark = &at
	}
}

func (j *job) finish(s *record.Scanner) {
	err := j.core.Finish(j.records, s)
	j.noteReturned()
	var damage *consumer.DamageError
	switch {
	case errors.As(err, &damage) && j.hasDamaged:
		j.notef("", "%s cannot read %v@%d", j.name, damage.Partition, damage.Offset)
		j.damage = append(j.damage, damage)
		if j.skipsDamage {
			check(j.seek(damage.Partition, func() error { return j.core.Seek(damage.Partition, damage.Next) }))
		}
	case err != nil:
		j.violate("Finish: %v", err)
	case j.commitsEach:
		j.commit()
	}
}

func (j *job) noteReturned() {
	if j.number == j.tenure.loans {
		j.tenure.hasRecordsOut = false
	}
	j.tenure.noteService(j.now())
}

// finishUnread gives the records back with a Scanner that has last read others. None may count.
func (j *job) finishUnread() {
	before, _ := j.core.Position(j.records.Partition)
	_ = j.core.Finish(j.records, &j.app.scanner) // an error, unless the Scanner is unused
	j.noteReturned()
	if after, _ := j.core.Position(j.records.Partition); after != before {
		j.violate("records of %v that were not read have moved it from %d to %d", j.records.Partition, before.Offset, after.Offset)
	}
}

func (j *job) finishTwice() {
	j.finish(nil)
	if j.core.Finish(j.records, nil) == nil || j.core.Advance(j.records, 1<<40) {
		j.violate("records of %v count after they were finished", j.records.Partition)
	}
}

// keepRecords puts the records into a Set, and looks at them again long after Finish.
func (j *job) keepRecords() {
	var set record.Set
	var values []string
	j.records.Scan(j.scanner)
	_ = j.scanner.AppendAll(&set) // Finish has the error
	for i := range set.Records {
		j.handleRecord(&set.Records[i])
		values = append(values, string(set.Records[i].Value))
	}
	j.finish(j.scanner)
	j.after(5*time.Second, func() {
		for i, r := range set.Records {
			if string(r.Value) != values[i] {
				j.violate("%v@%d has changed after Finish", j.records.Partition, r.Offset)
			}
		}
	})
}

// seekAndForget is a handler that has failed: it seeks to have the records again, and never finishes them.
func (j *job) seekAndForget() {
	p := j.records.Partition
	at, _ := j.core.Position(p)
	if j.seek(p, func() error { return j.core.Seek(p, at) }) != nil {
		j.finish(nil)
	}
}
