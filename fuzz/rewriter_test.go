package fuzz_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/record"
)

// editRecord makes the change that action names, and reports whether the record is kept.
func editRecord(r *record.Record, action byte) bool {
	switch action % 8 {
	case 1:
		return false
	case 2:
		r.Key, r.Value = r.Value, r.Key
	case 3:
		clear(r.Value)
	case 4:
		r.Value = bytes.Repeat([]byte{action}, int(action))
	case 5:
		r.Headers = append(r.Headers, record.Header{Key: []byte("h")})
	case 6:
		r.Headers = nil
	}
	return true
}

// A scannedBatch is a batch's header and copies of its records.
type scannedBatch struct {
	header  record.Batch
	records []record.Record
}

func scanBatches(set []byte) (batches []scannedBatch, s *record.Scanner) {
	s = &record.Scanner{Decompressor: storedCodec{}}
	for s.Reset(set); s.NextBatch(); {
		b := scannedBatch{header: *s.Batch()}
		for !b.header.Control && s.NextInBatch() {
			b.records = append(b.records, cloneRecord(*s.Record()))
		}
		batches = append(batches, b)
	}
	return batches, s
}

// edited is what a Rewriter must make of b. Raw is nil if the batch has changed.
func (b scannedBatch) edited(nextAction func() byte, produce bool) scannedBatch {
	out := scannedBatch{header: b.header}
	h, latest := &out.header, int64(-1)
	for i, r := range b.records {
		if r = cloneRecord(r); editRecord(&r, nextAction()) {
			if produce && len(out.records) < i {
				r.Offset = h.BaseOffset + int64(len(out.records))
			}
			out.records, latest = append(out.records, r), max(latest, r.Timestamp)
		}
	}
	if !reflect.DeepEqual(out.records, b.records) {
		h.Raw, h.Count = nil, len(out.records)
		if h.Count == 0 {
			h.Compression = record.Uncompressed
		}
		if produce && h.Count < len(b.records) {
			h.LastOffset, h.MaxTimestamp = h.BaseOffset+int64(h.Count)-1, latest
		}
	}
	return out
}

// FuzzRewriter holds a rewritten set against the same edits made to copies of its records.
func FuzzRewriter(f *testing.F) {
	legacy := append(legacySeed(0, 1, 0, []byte("a")), legacySeed(1, 1, 0, nil)...)
	var b record.Builder
	for i := range int64(3) {
		b.Add(i, nil, []byte("value"), record.Header{Key: []byte("k")})
	}
	plain, err := b.AppendTo(nil)
	if err != nil {
		f.Fatal(err)
	}
	for _, set := range [][]byte{plain, transactionSeed(f, record.Gzip), append(legacy, legacySeed(9, 1, 1, legacy)...)} {
		for _, actions := range []string{"", "\x01", "\x01\x00\x05", "\x02\x03\x04\x06"} {
			f.Add(set, []byte(actions), false)
			f.Add(set, []byte(actions), true)
		}
	}
	w := record.Rewriter{Decompressor: storedCodec{}, Compressor: storedCodec{}}
	f.Fuzz(func(t *testing.T, input, actions []byte, produce bool) {
		set := guard.Copy(t, input)
		mendChecksums(set)
		before, calls := bytes.Clone(set), 0
		nextAction := func() byte {
			if calls++; len(actions) == 0 {
				return 0
			}
			return actions[(calls-1)%len(actions)]
		}
		rewrite := w.Append
		if produce {
			rewrite = w.AppendProduce
		}
		out, err := rewrite(nil, set, func(_ *record.Batch, r *record.Record) (bool, error) { return editRecord(r, nextAction()), nil })
		if !bytes.Equal(set, before) {
			t.Fatal("the set was changed")
		}

		batches, s := scanBatches(set)
		legacy := slices.ContainsFunc(batches, func(b scannedBatch) bool { return b.header.Magic < 2 })
		if legacy && errors.Is(err, errors.ErrUnsupported) || produce && errors.Is(err, record.ErrSequence) {
			return
		}
		if (err != nil) != (s.Err() != nil || produce && s.Truncated()) || w.Truncated() != s.Truncated() {
			t.Fatalf("error %v, truncated %t; a Scanner has %v, %t", err, w.Truncated(), s.Err(), s.Truncated())
		}
		if err != nil {
			return
		}

		got, s := scanBatches(out)
		calls = 0
		for _, b := range batches {
			want := b.edited(nextAction, produce)
			if produce && want.header.Raw == nil && want.header.Count == 0 {
				continue
			}
			if len(got) > 0 && want.header.Raw == nil {
				got[0].header.Raw = nil
			}
			if len(got) == 0 || !reflect.DeepEqual(got[0], want) {
				t.Fatalf("got %+v, error %v; want it to start with %+v", got, s.Err(), want)
			}
			got = got[1:]
		}
		if len(got) > 0 || s.Err() != nil || s.Truncated() {
			t.Fatalf("left over: %+v, error %v, truncated %t", got, s.Err(), s.Truncated())
		}
	})
}
