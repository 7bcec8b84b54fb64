package oracle_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/kcodec/kcodec/interop/oracle"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

var (
	compressions = []record.Compression{record.Uncompressed, record.Gzip, record.Snappy, record.LZ4, record.Zstd}
	codecs       compress.Codecs
)

// eachFormat runs check on random batches of every compression that the magic allows.
func eachFormat(t *testing.T, magic int8, check func(*testing.T, *oracle.Oracle, oracle.Batch, record.Compression)) {
	for _, release := range releases {
		for _, c := range compressions {
			if c == record.Zstd && magic < 2 {
				continue
			}
			t.Run(fmt.Sprintf("%s/magic%d/%v", release, magic, c), func(t *testing.T) {
				for seed := range uint64(*rounds) {
					check(t, oracleOf(t, release), randomBatch(seed, magic, c), c)
					if t.Failed() {
						t.Fatalf("seed %d", seed)
					}
				}
			})
		}
	}
}

func TestScannerReadsJavasBatches(t *testing.T) {
	for magic := range int8(3) {
		eachFormat(t, magic, func(t *testing.T, o *oracle.Oracle, want oracle.Batch, _ record.Compression) {
			set, err := o.WriteBatch(&want)
			if err != nil {
				t.Fatal(err)
			}
			batches := scan(t, set)
			var records []oracle.Record
			for _, b := range batches {
				records = append(records, b.Records...)
			}
			if !reflect.DeepEqual(records, want.Records) {
				t.Errorf("the Scanner reads %.600v,\nJava wrote %.600v", fmt.Sprint(records), fmt.Sprint(want.Records))
			}
			java, err := o.ReadBatches(set)
			if err != nil {
				t.Fatal(err)
			}
			checkSameBatches(t, batches, java)
		})
	}
}

func TestJavaReadsBuildersBatches(t *testing.T) {
	eachFormat(t, 2, func(t *testing.T, o *oracle.Oracle, want oracle.Batch, c record.Compression) {
		set := build(t, want, c)
		got, err := o.ReadBatches(set)
		if err != nil {
			t.Fatal(err)
		}
		checkSameBatches(t, []oracle.Batch{want}, got)

		// Two compressors need not choose the same bytes.
		if c == record.Uncompressed {
			if java, err := o.WriteBatch(&want); err != nil || !bytes.Equal(set, java) {
				t.Errorf("the Builder writes %.200x,\nJava %.200x (error: %v)", set, java, err)
			}
		}
	})
}

// TestJavaReadsRewrittenBatches changes the values of Java's batches, and in magic 2 also drops
// some of their records, or all.
func TestJavaReadsRewrittenBatches(t *testing.T) {
	w := record.Rewriter{Decompressor: &codecs, Compressor: &codecs}
	for magic := range int8(3) {
		eachFormat(t, magic, func(t *testing.T, o *oracle.Oracle, b oracle.Batch, c record.Compression) {
			set, err := o.WriteBatch(&b)
			if err != nil {
				t.Fatal(err)
			}
			dropped := func(offset int64) bool { return magic == 2 && offset%3 <= b.BaseOffset%3 }
			want := scan(t, set)
			for i := range want {
				var kept []oracle.Record
				for _, r := range want[i].Records {
					r.Value = []byte("masked")
					if !dropped(r.Offset) {
						kept = append(kept, r)
					}
				}
				want[i].Records = kept
				if kept == nil {
					want[i].Compression = record.Uncompressed.String()
				}
			}
			set, err = w.Append(nil, set, func(_ *record.Batch, r *record.Record) (bool, error) {
				r.Value = []byte("masked")
				return !dropped(r.Offset), nil
			})
			if magic == 0 && c == record.LZ4 && errors.Is(err, errors.ErrUnsupported) {
				return
			}
			got, javaErr := o.ReadBatches(set)
			if err != nil || javaErr != nil {
				t.Fatal(err, javaErr)
			}
			for i := range got {
				if len(got[i].Records) == 0 {
					got[i].Records = nil
				}
			}
			checkSameBatches(t, want, got)
		})
	}
}

func checkSameBatches(t *testing.T, ours, java []oracle.Batch) {
	t.Helper()
	if !reflect.DeepEqual(ours, java) {
		t.Errorf("kcodec has %.600s,\nJava reads %.600s", fmt.Sprintf("%+v", ours), fmt.Sprintf("%+v", java))
	}
}

func scan(t *testing.T, set []byte) []oracle.Batch {
	t.Helper()
	var batches []oracle.Batch
	s := record.Scanner{Decompressor: &codecs}
	s.Reset(set)
	for s.NextBatch() {
		h := s.Batch()
		b := oracle.Batch{
			Magic: h.Magic, Compression: h.Compression.String(), BaseOffset: h.BaseOffset, LeaderEpoch: h.PartitionLeaderEpoch,
			ProducerID: h.ProducerID, ProducerEpoch: h.ProducerEpoch, BaseSequence: h.BaseSequence,
			Transactional: h.Transactional, LogAppendTime: h.LogAppendTime, LastOffset: h.LastOffset, MaxTimestamp: h.MaxTimestamp,
		}
		for s.NextInBatch() {
			r := s.Record()
			kept := oracle.Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
			for _, h := range r.Headers {
				kept.Headers = append(kept.Headers, oracle.Header{Key: string(h.Key), Value: bytes.Clone(h.Value)})
			}
			b.Records = append(b.Records, kept)
		}
		batches = append(batches, b)
	}
	if s.Err() != nil || s.Truncated() {
		t.Errorf("the scan ended with error %v, truncated %t", s.Err(), s.Truncated())
	}
	return batches
}

func build(t *testing.T, from oracle.Batch, c record.Compression) []byte {
	t.Helper()
	h := record.NewBatch()
	h.Compression, h.BaseOffset, h.PartitionLeaderEpoch = c, from.BaseOffset, from.LeaderEpoch
	h.ProducerID, h.ProducerEpoch, h.BaseSequence = from.ProducerID, from.ProducerEpoch, from.BaseSequence
	h.Transactional = from.Transactional
	if from.LogAppendTime {
		h.LogAppendTime, h.MaxTimestamp = true, from.MaxTimestamp
	}
	b := record.Builder{Compressor: &codecs}
	b.Reset(h)
	for _, r := range from.Records {
		var headers []record.Header
		for _, h := range r.Headers {
			headers = append(headers, record.Header{Key: []byte(h.Key), Value: h.Value})
		}
		b.AddRecord(&record.Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value, Headers: headers})
	}
	set, err := b.AppendTo(nil)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// randomBatch has gaps between offsets, timestamps out of order and far apart, and null and empty
// keys and values. Every tenth is large enough to span several blocks of each codec.
func randomBatch(seed uint64, magic int8, c record.Compression) oracle.Batch {
	r := rand.New(rand.NewPCG(seed, uint64(magic)<<8|uint64(c)))
	b := oracle.Batch{
		Magic: magic, Compression: c.String(), BaseOffset: r.Int64N(1 << 40), MaxTimestamp: -1,
		LeaderEpoch: -1, ProducerID: -1, ProducerEpoch: -1, BaseSequence: -1,
		LogAppendTime: magic > 0 && seed%4 == 3,
	}
	if magic == 2 && r.IntN(2) == 0 {
		b.ProducerID, b.ProducerEpoch, b.BaseSequence = r.Int64(), int16(r.IntN(1<<15)), r.Int32()
		b.LeaderEpoch, b.Transactional = r.Int32(), r.IntN(2) == 0
	}
	count, size := 1+r.IntN(12), 200
	if seed%10 == 9 {
		count, size = 100, 8000
	}
	offset, now := b.BaseOffset, 1<<41+r.Int64N(1<<30)
	for range count {
		rec := oracle.Record{Offset: offset + r.Int64N(3), Timestamp: now, Key: randomBytes(r, 20), Value: randomBytes(r, size)}
		switch {
		case magic == 0:
			rec.Timestamp = -1
		case !b.LogAppendTime:
			rec.Timestamp += (r.Int64N(1<<42) - 1<<41) >> r.IntN(42)
		}
		for i := r.IntN(4); i > 0 && magic == 2; i-- {
			rec.Headers = append(rec.Headers, oracle.Header{Key: []string{"", "trace", "語"}[r.IntN(3)], Value: randomBytes(r, 80)})
		}
		b.Records = append(b.Records, rec)
		b.LastOffset, b.MaxTimestamp = rec.Offset, max(b.MaxTimestamp, rec.Timestamp)
		offset = rec.Offset + 1
	}
	return b
}

func randomBytes(r *rand.Rand, most int) []byte {
	switch r.IntN(6) {
	case 0:
		return nil
	case 1:
		return []byte{}
	}
	b := make([]byte, r.IntN(most))
	letters := 1 << r.IntN(9) // from a run of zeros to noise
	for i := range b {
		b[i] = byte(r.IntN(letters))
	}
	return b
}
