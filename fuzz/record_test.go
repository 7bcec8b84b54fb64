package fuzz_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// cutOffBatch ends a set without adding to it. The scanner takes its fast path only where
// plenty of bytes follow, so this makes it do so in the small inputs that a fuzzer tries.
var cutOffBatch = append([]byte{8: 0x7f, 16: 2}, make([]byte, 1000)...)

func cloneRecord(r record.Record) record.Record {
	r.Key, r.Value, r.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), slices.Clone(r.Headers)
	for i, h := range r.Headers {
		r.Headers[i] = record.Header{Key: bytes.Clone(h.Key), Value: bytes.Clone(h.Value)}
	}
	return r
}

// scanRecords returns copies of the records that are left in s.
func scanRecords(s *record.Scanner) (records []record.Record) {
	for s.Next() {
		records = append(records, cloneRecord(*s.Record()))
	}
	return records
}

// mendChecksums lets mutated batches get past their CRC.
func mendChecksums(set []byte) {
	for len(set) >= 26 {
		size := 12 + int64(binary.BigEndian.Uint32(set[8:]))
		if size < 26 || size > int64(len(set)) {
			return
		}
		if set[16] == 2 {
			binary.BigEndian.PutUint32(set[17:], crc32.Checksum(set[21:size], crc32.MakeTable(crc32.Castagnoli)))
		} else {
			binary.BigEndian.PutUint32(set[12:], crc32.ChecksumIEEE(set[16:size]))
		}
		set = set[size:]
	}
}

// storedCodec "inflates" to the same bytes, with their checksums mended,
// so that mutations reach what lies inside a compressed batch.
type storedCodec struct{}

func (storedCodec) Decompress(dst, src []byte, _ record.Compression, magic int8) ([]byte, error) {
	out := append(dst, src...)
	if magic < 2 {
		mendChecksums(out[len(dst):])
	}
	return out, nil
}

func (storedCodec) Compress(dst, src []byte, _ record.Compression) ([]byte, error) {
	return append(dst, src...), nil
}

func legacySeed(offset, magic, attributes byte, value []byte) []byte {
	m := append([]byte{7: offset, 16: magic, 17: attributes}, make([]byte, 8*magic)...)
	m = binary.BigEndian.AppendUint32(append(m, 0, 0, 0, 1, 'k'), uint32(len(value)))
	m = append(m, value...)
	binary.BigEndian.PutUint32(m[8:], uint32(len(m)-12))
	return m
}

func transactionSeed(f *testing.F, codec record.Compression) (set []byte) {
	b := record.Builder{Compressor: storedCodec{}}
	h := record.NewBatch()
	h.Compression, h.ProducerID, h.Transactional = codec, 1, true
	b.Reset(h)
	b.Add(1000, []byte("k"), nil, record.Header{Key: []byte("h")})
	b.Add(990, nil, []byte("value"))
	b.Add(90000, nil, []byte{})
	set, err := b.AppendTo(set)
	if err != nil {
		f.Fatal(err)
	}
	h.BaseOffset, h.Control = 3, true
	b.Reset(h)
	b.AddMarker(1001, record.ControlAbort, 0)
	if set, err = b.AppendTo(set); err != nil {
		f.Fatal(err)
	}
	return set
}

// FuzzRecordScanner scans whole sets: no panic, no write to the set, a located error, a next offset
// that stays before the damage, and the same answer from AppendAll and from a used Scanner.
func FuzzRecordScanner(f *testing.F) {
	f.Add(transactionSeed(f, record.Uncompressed), int8(0), true)
	f.Add(transactionSeed(f, record.Gzip), int8(1), false)
	for magic := range byte(2) {
		plain := append(legacySeed(0, magic, 0, []byte("a")), legacySeed(1, magic, 0, nil)...)
		f.Add(append(plain, legacySeed(9, magic, 1, plain)...), int8(0), false)
	}
	used := record.Scanner{Decompressor: storedCodec{}}
	f.Fuzz(func(t *testing.T, input []byte, from int8, abort bool) {
		set := guard.Copy(t, input)
		mendChecksums(set)
		before := bytes.Clone(set)
		start := func(s *record.Scanner, set []byte) *record.Scanner {
			s.Reset(set)
			s.SkipBelow(int64(from))
			if abort {
				s.SkipAborted(1, 0)
			}
			return s
		}
		s := start(&record.Scanner{Decompressor: storedCodec{}}, set)
		records := scanRecords(s)
		next, ok := s.NextOffset()
		if !bytes.Equal(set, before) {
			t.Fatal("the set was changed")
		}
		if slices.ContainsFunc(records, func(r record.Record) bool { return r.Offset < int64(from) }) || ok && next < int64(from) {
			t.Fatalf("went below offset %d: next offset %d, records %v", from, next, records)
		}

		var kept record.Set
		if err := start(&used, set).AppendAll(&kept); !reflect.DeepEqual(kept.Records, records) || !reflect.DeepEqual(err, s.Err()) {
			t.Fatalf("AppendAll gives %v, %v; Next %v, %v", kept.Records, err, records, s.Err())
		}

		if s.Err() == nil && !s.Truncated() {
			set = append(set, cutOffBatch...)
		}
		again := scanRecords(start(&used, set))
		if n, k := used.NextOffset(); !reflect.DeepEqual(again, records) || n != next || k != ok || !reflect.DeepEqual(used.Err(), s.Err()) {
			t.Fatalf("a used Scanner gives %v, %d, %v; a new one %v, %d, %v", again, n, used.Err(), records, next, s.Err())
		}

		if s.Err() == nil {
			return
		}
		var located *record.Error
		if !errors.As(s.Err(), &located) || located.Position < 0 || located.Position > len(set) ||
			!errors.Is(located, wire.ErrMalformed) && !errors.Is(located, wire.ErrTruncated) {
			t.Fatalf("error %v has no place or no known cause", s.Err())
		}
		scanRecords(start(&used, set[:max(located.Position-1, 0)+1]))
		if n, k := used.NextOffset(); used.Err() == nil && (n != next || k != ok) {
			t.Fatalf("next offset %d, but %d without the damaged batch", next, n)
		}
	})
}

// plainRecords is a second parser for the records of a batch, written for clarity alone.
type plainRecords struct {
	rest []byte
	bad  bool
}

func (p *plainRecords) take(n int64) []byte {
	if n < 0 || n > int64(len(p.rest)) {
		p.bad = true
		return nil
	}
	b := p.rest[:n]
	p.rest = p.rest[n:]
	return b
}

func (p *plainRecords) varint(bits int) int64 {
	var u uint64
	for shift := 0; shift < bits && len(p.rest) > 0; shift += 7 {
		c := p.take(1)[0]
		u |= uint64(c&0x7f) << shift
		if c < 0x80 {
			u &= math.MaxUint64 >> (64 - bits)
			return int64(u>>1) ^ -int64(u&1)
		}
	}
	p.bad = true
	return 0
}

func (p *plainRecords) nullable() []byte {
	if n := p.varint(32); n >= 0 {
		return p.take(n)
	}
	return nil
}

func (p *plainRecords) parse(count int) (records []record.Record) {
	for i := range count {
		f := plainRecords{rest: p.take(p.varint(32))}
		f.take(1)
		r := record.Record{Timestamp: f.varint(64), Offset: f.varint(32), Key: f.nullable(), Value: f.nullable()}
		headers := f.varint(32)
		for ; headers > 0 && !f.bad; headers-- {
			r.Headers = append(r.Headers, record.Header{Key: f.take(f.varint(32)), Value: f.nullable()})
		}
		if p.bad = p.bad || f.bad || headers < 0 || len(f.rest) > 0 || i == count-1 && len(p.rest) > 0; p.bad {
			break
		}
		records = append(records, r)
	}
	return records
}

// FuzzRecordFields holds the scanner's fast path and its general one against plainRecords.
func FuzzRecordFields(f *testing.F) {
	for _, n := range []int{0, 1, 63, 64, 127, 128} {
		var b record.Builder
		field := bytes.Repeat([]byte{2}, n)
		for i := range int64(3) {
			b.Add(i*int64(n*n), field, field, record.Header{Key: field[:n/2], Value: field}, record.Header{})
		}
		batch, err := b.AppendTo(nil)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(batch[61:], uint8(3))
	}
	f.Fuzz(func(t *testing.T, data []byte, count uint8) {
		set := append([]byte{16: 2, 60: count}, data...)
		binary.BigEndian.PutUint32(set[8:], uint32(len(set)-12))
		mendChecksums(set)
		plain := plainRecords{rest: data}
		want := plain.parse(int(count))
		var s record.Scanner
		for _, set := range [][]byte{set, append(set, cutOffBatch...)} {
			for set := range guard.Sides(set) {
				s.Reset(set)
				if got := scanRecords(&s); !reflect.DeepEqual(got, want) || (s.Err() != nil) != plain.bad {
					t.Fatalf("got %v, error %v; want %v, an error: %t", got, s.Err(), want, plain.bad)
				}
			}
		}
	})
}

// FuzzRecordBuilder reads back what a Builder wrote, through the real codecs.
func FuzzRecordBuilder(f *testing.F) {
	for codec := range uint8(5) {
		f.Add([]byte("key,value,header,its value;,;only a key;k,"), int64(40), int64(1700000000000), int64(-77), codec)
	}
	codecs := new(compress.Codecs)
	b, s := record.Builder{Compressor: codecs}, record.Scanner{Decompressor: codecs}
	f.Fuzz(func(t *testing.T, text []byte, base, timestamp, step int64, codec uint8) {
		h := record.NewBatch()
		h.BaseOffset, h.Compression = base&math.MaxInt64/2, record.Compression(codec%5)
		b.Reset(h)
		var want []record.Record
		offset := h.BaseOffset
		for line := range bytes.SplitSeq(guard.Copy(t, text), []byte(";")) {
			fields := append(bytes.Split(line, []byte(",")), nil)
			offset += 1 + int64(len(line)%3)
			timestamp += step
			r := record.Record{Offset: offset, Timestamp: timestamp, Key: fields[1], Value: fields[0]}
			for i := 2; i+1 < len(fields); i += 2 {
				r.Headers = append(r.Headers, record.Header{Key: fields[i], Value: fields[i+1]})
			}
			b.AddRecord(&r)
			want = append(want, r)
		}
		set, err := b.AppendTo(nil)
		if err != nil || h.Compression == record.Uncompressed && len(set) != b.Size() {
			t.Fatalf("AppendTo gives %d bytes and error %v; Size is %d", len(set), err, b.Size())
		}
		s.Reset(guard.Copy(t, set))
		got := scanRecords(&s)
		if next, _ := s.NextOffset(); s.Err() != nil || next != offset+1 || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, next offset %d, error %v; want %v", got, next, s.Err(), want)
		}
	})
}
