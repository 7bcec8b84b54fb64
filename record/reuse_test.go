package record_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

func TestSkipBeforeResetFails(t *testing.T) {
	other := run(0, 3, -1, 0)
	for earlier, prepare := range map[string]func(*record.Scanner){
		"nothing":             func(*record.Scanner) {},
		"Reset(nil)":          func(s *record.Scanner) { s.Reset(nil) },
		"Reset to this set":   func(s *record.Scanner) { s.Reset(transactions) },
		"a whole scan":        func(s *record.Scanner) { s.Reset(other); offsets(s) },
		"a part of a scan":    func(s *record.Scanner) { s.Reset(other); s.Next() },
		"a scan that failed":  func(s *record.Scanner) { s.Reset(flip(other, -1)); s.Next() },
		"a scan of a cut set": func(s *record.Scanner) { s.Reset(other[:20]); s.Next() },
	} {
		for name, skip := range map[string]func(*record.Scanner){
			"SkipAborted": func(s *record.Scanner) { s.SkipAborted(1, 0) },
			"SkipBelow":   func(s *record.Scanner) { s.SkipBelow(2) },
		} {
			var s record.Scanner
			prepare(&s)
			skip(&s)
			s.Reset(transactions)
			if got := offsets(&s); got != "" || s.Err() == nil || !strings.HasPrefix(s.Err().Error(), "call SkipBelow and SkipAborted") {
				t.Errorf("%s, then %s, then Reset: got %q, error %v", earlier, name, got, s.Err())
			}

			skip(&s)
			s.Reset(transactions)
			skip(&s)
			if got := offsets(&s); !strings.HasPrefix(got, "2 3") || s.Err() != nil {
				t.Errorf("%s before and after Reset: got %q, error %v", name, got, s.Err())
			}
		}
	}
}

func TestSkipsOfAnEarlierSetAreForgotten(t *testing.T) {
	for reads := range 3 {
		s := newScanner(append(run(0, 6, -1, 0), padding...))
		s.SkipAborted(1, 0)
		s.SkipBelow(1)
		for range reads {
			s.SkipAborted(1, 100)
			s.Next()
		}
		s.Reset(transactions)
		if offsets(s) != "0 1 2 3 5 8 10 11 -> 12" {
			t.Errorf("after %d records of another set: error %v", reads, s.Err())
		}
	}
}

func TestSkipAbortedTooLateFails(t *testing.T) {
	s := newScanner(append(bytes.Clone(transactions), padding...))
	s.NextBatch()
	s.SkipAborted(1, 0)
	if s.Next() || s.Err() == nil {
		t.Errorf("got the record at offset %d, error %v", s.Record().Offset, s.Err())
	}
	if next, ok := s.NextOffset(); ok {
		t.Errorf("NextOffset = %d, but nothing was read", next)
	}
}

func TestProducerZero(t *testing.T) {
	var b record.Builder
	for _, h := range []record.Batch{{}, {Magic: 2}, {BaseOffset: 7, BaseTimestamp: 5}, {Transactional: true}} {
		b.Reset(h)
		b.Add(5, nil, v)
		if _, err := b.AppendTo(nil); !errors.Is(err, wire.ErrMalformed) || !strings.Contains(err.Error(), "NewBatch") {
			t.Errorf("%+v: error %v", h, err)
		}
	}

	h := record.NewBatch()
	h.ProducerID, h.ProducerEpoch, h.BaseSequence, h.PartitionLeaderEpoch = 0, 0, 0, 0
	b.Reset(h)
	b.Add(0, nil, v)
	set, err := b.AppendTo(nil)
	if s := newScanner(set); err != nil || !s.Next() || s.Batch().ProducerID != 0 {
		t.Fatalf("producer 0 from NewBatch: header %+v, error %v", s.Batch(), err)
	}
	if got, err := copyBatches(nil, newScanner(set)); !bytes.Equal(got, set) {
		t.Errorf("producer 0 from a Scanner: got %x, error %v; want %x", got, err, set)
	}
}

// TestSetFollowsChangesOfRecords fills a small Set many times over, and never calls Reset.
func TestSetFollowsChangesOfRecords(t *testing.T) {
	sets := [][]byte{batches(t, record.LZ4, 4), batches(t, record.Snappy, 6)[len(batches(t, record.Snappy, 3)):]}
	cache := make([]record.Record, 50)
	for _, tt := range []struct {
		name   string
		change func([]record.Record) []record.Record
		keeps  bool // the records from before the change stay valid
	}{
		{"[:0]", func(r []record.Record) []record.Record { return r[:0] }, false},
		{"[:1]", func(r []record.Record) []record.Record { return r[:1] }, true},
		{"nil", func([]record.Record) []record.Record { return nil }, true},
		{"all taken", func(r []record.Record) []record.Record { return r[len(r):] }, true},
		{"all but one taken", func(r []record.Record) []record.Record { return r[len(r)-1:] }, true},
		{"another slice", func([]record.Record) []record.Record { return cache[:1] }, true},
	} {
		s, set := newScanner(nil), record.Set{MaxSize: 9000}
		for round := range 50 {
			before := record.Set{Records: slices.Clone(set.Records)}
			wantBefore := describeAll(&before)
			if round > 0 {
				set.Records = tt.change(set.Records)
			}
			want := append(describeAll(&set), rest(newScanner(sets[round%2]))...)
			s.Reset(sets[round%2])
			if err := s.AppendAll(&set); err != nil || !slices.Equal(describeAll(&set), want) {
				t.Fatalf("%s, round %d: %d records, error %v; want %d", tt.name, round, len(set.Records), err, len(want))
			}
			if tt.keeps && !slices.Equal(describeAll(&before), wantBefore) || cache[1].Offset != 0 {
				t.Fatalf("%s, round %d: the caller's records have changed", tt.name, round)
			}
		}
	}

	s, set := newScanner(nil), record.Set{Records: []record.Record{{Offset: 7}}}
	mine := set.Records
	set.Reset()
	if mine[0].Offset != 7 {
		t.Error("Reset has cleared the caller's slice")
	}
	if n := testing.AllocsPerRun(3, func() {
		set.Records = set.Records[:0]
		s.Reset(sets[0])
		_ = s.AppendAll(&set) // checked above
	}); n != 0 {
		t.Errorf("[:0] in place of Reset: %v allocations", n)
	}
}

func TestCopiesWorkAlone(t *testing.T) {
	one, two := batches(t, record.LZ4, 9), batches(t, record.LZ4, 9)[len(batches(t, record.LZ4, 5)):]

	t.Run("Scanner", func(t *testing.T) {
		a := newScanner(one)
		rest(a)
		b := *a
		a.Reset(one)
		a.Next()
		want := describe(a.Record())
		b.Reset(two)
		rest(&b)
		if describe(a.Record()) != want {
			t.Errorf("got %s, want %s", describe(a.Record()), want)
		}

		a.Reset(transactions)
		a.SkipAborted(1, 0)
		b = *a
		if x, y := offsets(&b), offsets(a); x != "2 3 8 10 11 -> 12" || y != x {
			t.Errorf("copied after SkipAborted: got %q and %q", x, y)
		}
	})
	t.Run("Builder", func(t *testing.T) {
		var a record.Builder
		a.Add(0, nil, padding)
		a.Reset(record.NewBatch())
		b, c := a, a
		a.Add(0, nil, []byte("a"))
		b.Add(0, nil, []byte("b"))
		c.Reset(record.NewBatch())
		c.Add(0, nil, []byte("c"))
		for want, builder := range map[string]*record.Builder{"a": &a, "b": &b, "c": &c} {
			set, err := builder.AppendTo(nil)
			if s := newScanner(set); !s.Next() || string(s.Record().Value) != want {
				t.Errorf("got %q, error %v; want %q", s.Record().Value, err, want)
			}
		}
	})
	t.Run("Set", func(t *testing.T) {
		var a record.Set
		err := newScanner(one).AppendAll(&a)
		b, want := a, describeAll(&a)
		b.Reset()
		if err = errors.Join(err, newScanner(two).AppendAll(&b)); err != nil || !slices.Equal(describeAll(&a), want) {
			t.Errorf("the original has changed; error %v", err)
		}
	})
	t.Run("Rewriter", func(t *testing.T) {
		codecs := new(compress.Codecs)
		a := record.Rewriter{Decompressor: codecs, Compressor: codecs}
		want, _ := a.Append(nil, one, mask)
		b := a
		got, err := a.Append(nil, one, func(h *record.Batch, r *record.Record) (bool, error) {
			if _, err := b.Append(nil, two, mask); err != nil {
				return false, err
			}
			return mask(h, r)
		})
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("the copy has changed the original's output; error %v", err)
		}
	})
}
