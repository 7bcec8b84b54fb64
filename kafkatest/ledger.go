package kafkatest

import (
	"fmt"
	"slices"
	"time"

	"github.com/kcodec/kcodec/internal/model"
)

// A Ledger compares what one group has processed with what is in the logs, and with what it commits.
//
// The group is to process every record that a read_committed consumer can see, from the start of each
// log. It need not process what the cluster has lost by truncation, retention or deletion.
type Ledger struct {
	cluster *Cluster // whose lock guards the rest
	group   string
	books   *model.Ledger // nil if the cluster never worked

	processed                            int
	repeated, committedEarly, unexpected spans
}

// NewLedger starts a ledger for a group that reads the topics named, or with none every topic. It covers
// the records that are in the logs now, and all later ones. Start it before the group's consumers.
func (c *Cluster) NewLedger(group string, topics ...string) *Ledger {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := &Ledger{cluster: c, group: group}
	if c.model != nil {
		l.books = c.model.NewLedger(group, topics...)
		l.books.ChecksLogEnd = true
		l.books.OnFinding = l.note
	}
	return l
}

func (l *Ledger) note(f model.Finding) {
	switch f.Kind {
	case model.Repeated:
		l.repeated.add(f.Place, f.Detail)
	case model.CommittedEarly:
		l.committedEarly.add(f.Place, fmt.Sprintf("%s at %v", f.Detail, l.cluster.age()))
	case model.Unexpected:
		l.unexpected.add(f.Place, f.Detail)
	}
}

// Processed reports that the handler is done with a record. Call it as the last step of the work,
// before the record is marked or committed. The value tells the record from others that have had
// its offset, before a truncation or in an earlier topic of that name.
func (l *Ledger) Processed(topic string, partition int32, offset int64, value []byte) {
	c := l.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.books == nil {
		return
	}
	l.processed++
	l.books.Process(model.Place{Topic: topic, Partition: partition, Offset: offset}, value)
	c.announceChange()
}

// Wait gives the group up to timeout to process all records, and then reports. With a timeout of 0,
// or once the cluster is closed, it reports at once.
func (l *Ledger) Wait(timeout time.Duration) *Report {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for change := l.awaited(); change != nil; change = l.awaited() {
		select {
		case <-change:
		case <-timer.C:
			return l.report()
		}
	}
	return l.report()
}

// awaited returns a channel that is closed at the next change, or nil if there is nothing to wait for.
func (l *Ledger) awaited() <-chan struct{} {
	c := l.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return nil
	}
	for range l.books.Owed {
		return c.nextChange()
	}
	return nil
}

func (l *Ledger) report() *Report {
	c := l.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.books == nil {
		return &Report{misuse: c.err}
	}
	var skipped spans
	for e := range l.books.Owed {
		skipped.add(e.Place, l.whySkipped(e.Place))
	}
	return &Report{
		Seeds:          slices.Clone(c.seeds),
		Processed:      l.processed,
		Skipped:        skipped.list,
		CommittedEarly: slices.Clone(l.committedEarly.list),
		Unexpected:     slices.Clone(l.unexpected.list),
		Repeated:       slices.Clone(l.repeated.list),
		misuse:         l.misuse(),
	}
}

func (l *Ledger) whySkipped(at model.Place) string {
	o, ok := l.cluster.model.Committed(l.group, at.Topic, at.Partition)
	if ok && o.Offset > at.Offset {
		return fmt.Sprintf("lost, as the group's offset is %d", o.Offset)
	}
	return "not committed either"
}

// misuse finds the mistakes in a test that would let it pass whatever the consumer does.
func (l *Ledger) misuse() error {
	groups := l.cluster.model.Groups()
	missing := l.books.Missing()
	switch {
	case l.books.Len() == 0:
		return fmt.Errorf("the ledger of group %q has checked nothing: its topics have had no record", l.group)
	case len(missing) > 0:
		return fmt.Errorf("the ledger of group %q names topics that the cluster does not have: %q", l.group, missing)
	case len(groups) > 0 && !slices.Contains(groups, l.group):
		return fmt.Errorf("the ledger is for group %q, but the cluster's groups are %q", l.group, groups)
	}
	return nil
}
