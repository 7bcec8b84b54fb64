package kafkatest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kcodec/kcodec/internal/model"
)

// A Report is what a [Ledger] has found.
type Report struct {
	Seeds     []uint64 // of the cluster's calls of RunFaults
	Processed int      // how often Ledger.Processed was called

	// Skipped are in a log, and have not been processed.
	Skipped []Span
	// CommittedEarly were passed by a commit before they were processed. A crash at that moment would have lost them.
	CommittedEarly []Span
	// Unexpected were processed, but no log has had them, or their transaction was not committed
	// although every Fetch was read_committed.
	Unexpected []Span
	// Repeated were processed again, and are listed once for each time. After a fault, a consumer
	// that processes at least once cannot avoid that.
	Repeated []Span

	misuse error
}

// A Span is records of one partition with consecutive offsets.
type Span struct {
	Topic       string
	Partition   int32
	First, Last int64
	Detail      string // may be empty
}

// String returns text such as "orders-0 offsets 5 to 9", and the detail.
func (s Span) String() string {
	text := fmt.Sprintf("%s-%d offsets %d to %d", s.Topic, s.Partition, s.First, s.Last)
	if s.First == s.Last {
		text = fmt.Sprintf("%s-%d offset %d", s.Topic, s.Partition, s.First)
	}
	if s.Detail != "" {
		text += ": " + s.Detail
	}
	return text
}

// Err returns nil if the group has kept the promise of at-least-once processing: nothing is skipped,
// committed early or unexpected. To demand more, also test Repeated. It is an error too if the ledger
// has had no record to check, if it names a topic that the cluster lacks, or if the cluster has groups and the ledger's is none of them.
func (r *Report) Err() error {
	switch {
	case r.misuse != nil:
		return fmt.Errorf("kafkatest: %w", r.misuse)
	case len(r.Skipped)+len(r.CommittedEarly)+len(r.Unexpected) > 0:
		return errors.New("kafkatest: " + r.String())
	}
	return nil
}

// String gives the seeds, and the first spans of each kind.
func (r *Report) String() string {
	var b strings.Builder
	for _, seed := range r.Seeds {
		fmt.Fprintf(&b, "seed %d: ", seed)
	}
	fmt.Fprintf(&b, "%d processed", r.Processed)
	writeSpans(&b, "skipped", r.Skipped)
	writeSpans(&b, "committed too early", r.CommittedEarly)
	writeSpans(&b, "unexpected", r.Unexpected)
	writeSpans(&b, "repeated", r.Repeated)
	return b.String()
}

func writeSpans(b *strings.Builder, kind string, list []Span) {
	const shown = 5
	if len(list) == 0 {
		return
	}
	var records int64
	for _, s := range list {
		records += s.Last - s.First + 1
	}
	fmt.Fprintf(b, "\n%d %s:", records, kind)
	for _, s := range list[:min(len(list), shown)] {
		fmt.Fprintf(b, "\n\t%v", s)
	}
	if len(list) > shown {
		fmt.Fprintf(b, "\n\tand %d more spans", len(list)-shown)
	}
}

// spans joins records into spans as they come.
type spans struct {
	list   []Span
	endsAt map[model.Place]int // the index of a span whose Last is that place
}

func (s *spans) add(at model.Place, detail string) {
	if s.endsAt == nil {
		s.endsAt = map[model.Place]int{}
	}
	previous := at
	previous.Offset--
	i, follows := s.endsAt[previous]
	if follows && s.list[i].Detail == detail {
		delete(s.endsAt, previous)
		s.list[i].Last = at.Offset
	} else {
		i = len(s.list)
		s.list = append(s.list, Span{Topic: at.Topic, Partition: at.Partition, First: at.Offset, Last: at.Offset, Detail: detail})
	}
	s.endsAt[at] = i
}
