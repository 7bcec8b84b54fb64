package record_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// batches builds a set of n batches from offset 100 on, in which no two records are alike.
func batches(t testing.TB, codec record.Compression, n int) (set []byte) {
	b, h := record.Builder{Compressor: new(compress.Codecs)}, record.NewBatch()
	h.BaseOffset, h.Compression = 100, codec
	for k := range n {
		b.Reset(h)
		for range 1 + k%7 {
			id := fmt.Append(nil, h.BaseOffset)
			headers := []record.Header{{Key: id, Value: v}, {Key: v}}
			b.Add(h.BaseOffset, id, bytes.Repeat(id, 10*k), headers[:h.BaseOffset%3]...)
			h.BaseOffset++
		}
		var err error
		if set, err = b.AppendTo(set); err != nil {
			t.Fatal(err)
		}
	}
	return set
}

// rest describes the records that are left in s.
func rest(s *record.Scanner) (records []string) {
	for s.Next() {
		records = append(records, describe(s.Record()))
	}
	return records
}

func describeAll(set *record.Set) (records []string) {
	for i := range set.Records {
		records = append(records, describe(&set.Records[i]))
	}
	return records
}

var wrapped = message(13, 1, gzipped, deflate(message(0, 1, 0, []byte("a")), message(1, 1, 0, []byte("b"))))

func TestSetOutlivesTheScan(t *testing.T) {
	for codec := record.Uncompressed; codec <= record.Zstd; codec++ {
		data := join(transactions, wrapped, batches(t, codec, 12), padding)
		s := newScanner(nil)
		start := func(skip int) *record.Scanner {
			s.Reset(data)
			s.SkipBelow(3)
			s.SkipAborted(1, 0)
			for range skip {
				s.Next()
			}
			return s
		}
		var set record.Set
		var want []string
		for skip := range 16 { // most of these start in the middle of a batch
			s.ControlRecords = skip%2 == 1
			want = append(want, rest(start(skip))...)
			wantNext, _ := s.NextOffset()
			err := start(skip).AppendAll(&set)
			if next, _ := s.NextOffset(); err != nil || next != wantNext || !s.Truncated() {
				t.Fatalf("%v: next offset %d, error %v; want %d", codec, next, err, wantNext)
			}
		}
		for _, r := range set.Records {
			_, _ = append(r.Headers, record.Header{}), append(r.Value, "overwritten"...)
		}
		if got := describeAll(&set); !slices.Equal(got, want) {
			t.Errorf("%v:\n got %v\nwant %v", codec, got, want)
		}
	}
}

func TestReusedSetAllocatesNothing(t *testing.T) {
	for codec := record.Uncompressed; codec <= record.Zstd; codec++ {
		data := join(wrapped, batches(t, codec, 70))
		s := newScanner(nil)
		var set record.Set
		read := func() {
			set.Reset()
			s.Reset(data)
			if s.AppendAll(&set) != nil || len(set.Records) != 282 {
				t.Fatalf("%v: %d records, error %v", codec, len(set.Records), s.Err())
			}
		}
		// A Scanner on a stack that grows has moved, and makes its buffers once more.
		if n := testing.AllocsPerRun(50, read); n != 0 && countsAllocations(codec) {
			t.Errorf("%v: %v allocations", codec, n)
		}
	}
}

func TestSetKeepsWhatCameBeforeAnError(t *testing.T) {
	var set record.Set
	err := newScanner(join(run(0, 2, -1, 0), flip(run(2, 2, -1, 0), -1))).AppendAll(&set)
	if len(set.Records) != 2 || !errors.Is(err, record.ErrChecksum) {
		t.Errorf("%d records, error %v", len(set.Records), err)
	}
}

// TestSetLimit reads a set in pieces, as a consumer would after each ErrTooLarge.
func TestSetLimit(t *testing.T) {
	for _, codec := range []record.Compression{record.Uncompressed, record.LZ4} {
		data := batches(t, codec, 30)
		s, set := newScanner(data), record.Set{MaxSize: 9000}
		want := rest(s)
		var got []string
		pieces := 0
		for next := int64(0); len(got) < len(want); pieces++ {
			set.Reset()
			s.Reset(data)
			s.SkipBelow(next)
			if err := s.AppendAll(&set); len(set.Records) == 0 || err != nil && !errors.Is(err, wire.ErrTooLarge) {
				t.Fatalf("%v: %d records, error %v", codec, len(set.Records), err)
			}
			got = append(got, describeAll(&set)...)
			next, _ = s.NextOffset()
		}
		if pieces < 2 || !slices.Equal(got, want) {
			t.Errorf("%v: %d records in %d pieces, want %d in several", codec, len(got), pieces, len(want))
		}
	}
}

func TestBatchThatDoesNotFitLeavesNoTrace(t *testing.T) {
	for _, codec := range []record.Compression{record.Uncompressed, record.LZ4} {
		batch := func(records int) []byte {
			b, h := record.Builder{Compressor: new(compress.Codecs)}, record.NewBatch()
			h.Compression = codec
			b.Reset(h)
			for range records {
				b.Add(0, nil, nil, make([]record.Header, 10)...)
			}
			data, err := b.AppendTo(nil)
			if err != nil {
				t.Fatal(err)
			}
			return data
		}
		s, set := newScanner(batch(100)), record.Set{MaxSize: 9000}
		s.Next()
		s.Next()
		if err := s.AppendAll(&set); !errors.Is(err, wire.ErrTooLarge) || !strings.Contains(err.Error(), "this batch alone") {
			t.Errorf("%v: error %v, want ErrTooLarge for this batch alone", codec, err)
		}
		if next, ok := s.NextOffset(); next != 2 || !ok {
			t.Errorf("%v: NextOffset = %d, %t; want 2, past the records that Next gave", codec, next, ok)
		}
		s.Reset(batch(14))
		if err := s.AppendAll(&set); err != nil || len(set.Records) != 14 {
			t.Errorf("%v: the next batch gives %d records and error %v, want 14", codec, len(set.Records), err)
		}
	}
}
