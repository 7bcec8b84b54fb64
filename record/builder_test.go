package record_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

func TestBuilderBytes(t *testing.T) {
	for _, tt := range []struct {
		name  string
		build func(*record.Builder, record.Batch)
		want  []byte
	}{
		{"in a row", func(b *record.Builder, h record.Batch) {
			b.Reset(h)
			b.Add(1000, nil, v)
			b.Add(2000, []byte{}, nil, record.Header{Key: v}, record.Header{Value: []byte{}})
			b.Add(999, v, v)
		}, rawBatch{base: 10, producer: 9, lastDelta: 2, count: 3, records: at(0) +
			sized("\x00\xd0\x0f\x02\x00\x01\x04\x02v\x01\x00\x00") + sized("\x00\x01\x04\x02v\x02v\x00")}.bytes()},
		{"compacted, with the broker's time", func(b *record.Builder, h record.Batch) {
			h.LastOffset, h.MaxTimestamp, h.LogAppendTime, h.DeleteHorizon, h.BaseTimestamp = 17, 2000, true, true, 1000
			b.Reset(h)
			b.AddRecord(&record.Record{Offset: 13, Timestamp: 1000, Value: v})
		}, rawBatch{base: 10, producer: 9, lastDelta: 7, count: 1, attributes: 0x48, records: at(3)}.bytes()},
		{"empty, so not compressed", func(b *record.Builder, h record.Batch) {
			h.BaseTimestamp, h.MaxTimestamp, h.Compression = 1000, 2000, record.Gzip
			b.Reset(h)
		}, rawBatch{base: 10, producer: 9}.bytes()},
		{"marker", func(b *record.Builder, h record.Batch) {
			h.MaxTimestamp, h.Transactional, h.Control = 2000, true, true
			b.Reset(h)
			b.AddMarker(1000, record.ControlCommit, 7)
		}, marker(10, 9, record.ControlCommit)},
	} {
		h := record.NewBatch()
		h.BaseOffset, h.PartitionLeaderEpoch, h.ProducerID, h.ProducerEpoch, h.BaseSequence = 10, 5, 9, 3, 4
		var b record.Builder
		tt.build(&b, h)
		got, err := b.AppendTo([]byte("kept"))
		if want := append([]byte("kept"), tt.want...); !bytes.Equal(got, want) || b.Size() != len(tt.want) {
			t.Errorf("%s: Size %d, error %v\n got %x\nwant %x", tt.name, b.Size(), err, got, want)
		}
	}
}

func TestZeroBuilderHasNoProducer(t *testing.T) {
	var b record.Builder
	b.Add(5, nil, v)
	set, err := b.AppendTo(nil)
	s := newScanner(set)
	if h := s.Batch(); !s.Next() || b.Count() != 1 || h.ProducerID != -1 || h.BaseSequence != -1 || h.BaseTimestamp != 5 || h.MaxTimestamp != 5 {
		t.Errorf("header %+v, errors %v, %v", h, err, s.Err())
	}
}

func TestBuilderRefuses(t *testing.T) {
	add := func(offsets ...int64) func(*record.Builder) {
		return func(b *record.Builder) {
			for _, offset := range offsets {
				b.AddRecord(&record.Record{Offset: offset})
			}
		}
	}
	var b record.Builder
	for _, tt := range []struct {
		name  string
		h     record.Batch
		build func(*record.Builder)
		cause error
	}{
		{"offset below the base", record.Batch{BaseOffset: 5, ProducerID: -1}, add(4, 5), wire.ErrMalformed},
		{"offset repeated", record.NewBatch(), add(1, 1), wire.ErrMalformed},
		{"offset too far", record.NewBatch(), add(1 << 31), wire.ErrTooLarge},
		{"offsets whose difference overflows", record.Batch{BaseOffset: -2, ProducerID: -1}, add(math.MaxInt64), wire.ErrTooLarge},
		{"offset overflows", record.Batch{BaseOffset: math.MaxInt64, ProducerID: -1}, func(b *record.Builder) {
			b.Add(0, nil, padding)
			b.Reset(record.Batch{BaseOffset: math.MaxInt64, ProducerID: -1}) // with room for the fast path
			b.Add(0, nil, nil)
			b.Add(0, nil, nil)
		}, wire.ErrMalformed},
		{"unknown codec", record.Batch{Compression: 5, ProducerID: -1}, add(), wire.ErrMalformed},
		{"no compressor", record.Batch{Compression: record.LZ4, ProducerID: -1}, add(0), record.ErrNoCompressor},
		{"transaction of nobody", record.Batch{Transactional: true, ProducerID: -1}, add(0), wire.ErrMalformed},
		{"data in a control batch", record.Batch{Control: true, ProducerID: -1}, add(0), wire.ErrMalformed},
		{"marker in a data batch", record.NewBatch(), func(b *record.Builder) { b.AddMarker(0, record.ControlAbort, 0) }, wire.ErrMalformed},
		{"2 GiB", record.NewBatch(), func(b *record.Builder) {
			headers, value := make([]record.Header, 2048), make([]byte, 1<<20)
			for k := range headers {
				headers[k].Value = value
			}
			b.Add(0, nil, nil, headers...)
		}, wire.ErrTooLarge},
	} {
		b.Reset(tt.h)
		tt.build(&b)
		if got, err := b.AppendTo([]byte("kept")); string(got) != "kept" || !errors.Is(err, tt.cause) || !errors.As(err, new(*record.Error)) {
			t.Errorf("%s: got %q, error %v; want %v", tt.name, got, err, tt.cause)
		}
	}
}

// copyBatches is the loop in which a user copies a set with a Scanner and a Builder.
func copyBatches(dst []byte, s *record.Scanner, extra ...record.Header) (_ []byte, err error) {
	var b record.Builder
	for err == nil && s.NextBatch() {
		for b.Reset(*s.Batch()); s.NextInBatch(); {
			r := *s.Record()
			r.Headers = extra
			b.AddRecord(&r)
		}
		dst, err = b.AppendTo(dst)
	}
	return dst, errors.Join(err, s.Err())
}

func TestCopyLoopLosesNoMarker(t *testing.T) {
	s := newScanner(transactions)
	if _, err := copyBatches(nil, s); !errors.Is(err, wire.ErrMalformed) || !strings.Contains(err.Error(), "Scanner.ControlRecords") {
		t.Errorf("without ControlRecords: error %v", err)
	}
	s.ControlRecords = true
	s.Reset(transactions)
	if got, err := copyBatches(nil, s); !bytes.Equal(got, transactions) {
		t.Errorf("with ControlRecords: error %v\n got %x\nwant %x", err, got, transactions)
	}
}

// A Record of a LogAppendTime batch has only the broker's time, so the copy stores that one.
func TestCopyLoopWithLogAppendTime(t *testing.T) {
	want := rawBatch{count: 1, attributes: logAppendTime, records: sized("\x00\xd0\x0f\x00\x01\x02v\x00")}.bytes()
	if got, err := copyBatches(nil, newScanner(run(0, 1, 0, logAppendTime))); !bytes.Equal(got, want) {
		t.Errorf("error %v\n got %x\nwant %x", err, got, want)
	}
}

func TestCopyLoopOntoItsInput(t *testing.T) {
	set, extra := slices.Grow(join(run(0, 2, -1, 0), run(2, 2, -1, 0)), 1<<16), record.Header{Key: padding}
	want, _ := copyBatches(nil, newScanner(set), extra)
	if got, err := copyBatches(set[:0], newScanner(set), extra); !bytes.Equal(got, want) {
		t.Errorf("got %d bytes, error %v; want %d", len(got), err, len(want))
	}
}

func TestBuilderOntoItsRecords(t *testing.T) {
	for codec := record.Uncompressed; codec <= record.Zstd; codec++ {
		b, h, value := record.Builder{Compressor: new(compress.Codecs)}, record.NewBatch(), slices.Grow([]byte("value"), 1000)
		h.Compression = codec
		b.Reset(h)
		b.Add(1, nil, value)
		set, err := b.AppendTo(value[:0])
		if got := rest(newScanner(set)); !slices.Equal(got, []string{`0@1 null="value"`}) {
			t.Errorf("%v: got %v, error %v", codec, got, err)
		}
	}
}

// TestBuilderAgainstTheFormat crosses every size at which a varint grows or the fast path gives up.
func TestBuilderAgainstTheFormat(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	field := func(sizes ...int) ([]byte, string) { return randomField(random, sizes...) }
	var b record.Builder
	for _, count := range []int32{1, 3, 100, 8300, 100} {
		h := record.NewBatch()
		h.BaseOffset, h.PartitionLeaderEpoch, h.ProducerID, h.ProducerEpoch, h.BaseSequence = 10, 5, 9, 3, 4
		h.BaseTimestamp, h.MaxTimestamp = 1000, 2000
		b.Reset(h)
		var want strings.Builder
		for offset := range int64(count) {
			delta := []int64{0, 1, 63, 64, 1000, -1, -64, -65, -8192, -8193, -1 << 40}[random.IntN(11)]
			key, keyBytes := field(-1, 0, 1, 20, 63, 64)
			value, valueBytes := field(-1, 0, 63, 64, random.IntN(64), random.IntN(64), random.IntN(200), 8100+random.IntN(100))
			headers := make([]record.Header, []int{0, 0, 0, 0, 0, 1, 1, 2, 63, 64}[random.IntN(10)])
			fields := binary.AppendVarint(binary.AppendVarint([]byte{0}, delta), offset)
			fields = binary.AppendVarint(append(fields, keyBytes+valueBytes...), int64(len(headers)))
			for i := range headers {
				headers[i].Key, keyBytes = field(0, 5, 63)
				if len(headers) == 2 && random.IntN(2) == 0 {
					headers[i].Key, keyBytes = field(64)
				}
				headers[i].Value, valueBytes = field(-1, 0, 8, 63, 64)
				fields = append(fields, keyBytes+valueBytes...)
			}
			b.Add(1000+delta, key, value, headers...)
			want.WriteString(sized(string(fields)))
		}
		batch := rawBatch{base: 10, producer: 9, lastDelta: count - 1, count: count, records: want.String()}.bytes()
		if got, err := b.AppendTo(guard.Copy(t, make([]byte, len(batch)))[:0]); !bytes.Equal(got, batch) {
			t.Errorf("%d records: got %d bytes, error %v; they differ from the %d wanted", count, len(got), err, len(batch))
		}
	}
}
