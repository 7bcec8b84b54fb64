package record_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// padding is a cut-off batch, long enough to let the fast path read the records before it.
var padding = append([]byte{8: 1, 16: 2}, make([]byte, 1000)...)

var v = []byte("v")

func TestFields(t *testing.T) {
	for _, tt := range []struct {
		name, fields, want string
		attributes         int16
	}{
		{"null", "\x00\x00\x02\x01\x01\x00", `11@1000 null=null`, 0},
		{"empty", "\x00\x00\x02\x00\x00\x00", `11@1000 ""=""`, 0},
		{"any negative length is null", "\x00\x00\x02\x03\x81\x01\x02\x00\x05", `11@1000 null=null "":null`, 0},
		{"headers", "\x00\x00\x02\x02k\x02v\x06\x02a\x01\x02a\x00\x00\x02b", `11@1000 "k"="v" "a":null "a":"" "":"b"`, 0},
		{"earlier timestamp", "\x00\xd1\x0f\x02\x01\x01\x00", `11@-1 null=null`, 0},
		{"64-bit timestamp delta", "\x00\x80\x80\x80\x80\x80\x02\x02\x01\x01\x00", `11@34359739368 null=null`, 0},
		{"padded varints", "\x00\x82\x00\x82\x80\x00\x82\x00k\x82\x80\x80\x00v\x80\x00", `11@1001 "k"="v"`, 0},
		{"log append time", "\x00\x08\x02\x01\x01\x00", `11@2000 null=null`, logAppendTime},
	} {
		batch := rawBatch{base: 10, lastDelta: 1, count: 4, attributes: tt.attributes, records: strings.Repeat(sized(tt.fields), 4)}
		s, n := newScanner(append(batch.bytes(), padding...)), 0
		for ; s.Next(); n++ {
			r := s.Record()
			if got := describe(r); got != tt.want || cap(r.Key) != len(r.Key) || cap(r.Value) != len(r.Value) {
				t.Errorf("%s: record %d is %s, want %s with no spare capacity", tt.name, n, got, tt.want)
			}
		}
		if n != 4 || s.Err() != nil {
			t.Errorf("%s: %d records, error %v", tt.name, n, s.Err())
		}
	}
}

func TestOffsets(t *testing.T) {
	for _, tt := range []struct {
		name string
		set  []byte
		want string
	}{
		{"no bytes", nil, ""},
		{"two batches", join(run(4, 2, -1, 0), run(6, 1, -1, 0)), "4 5 6 -> 7"},
		{"empty batch", rawBatch{base: 40, lastDelta: 4}.bytes(), "-> 45"},
		{"empty batch that names a codec", rawBatch{base: 40, attributes: gzipped}.bytes(), "-> 41"},
		{"compacted", rawBatch{base: 50, lastDelta: 7, count: 2, records: at(1) + at(3)}.bytes(), "51 53 -> 58"},
		{"markers", join(run(6, 1, 9, transactional), marker(7, 9, record.ControlAbort)), "6 -> 8"},
		{"the last offset there is", run(math.MaxInt64, 1, -1, 0), "9223372036854775807 -> 9223372036854775807"},
		{"all formats", join(message(1, 0, 0, v), message(2, 1, 0, v), run(3, 1, -1, 0)), "1 2 3 -> 4"},
		{"magic 0 wraps absolute offsets", message(23, 0, gzipped, deflate(message(20, 0, 0, v), message(23, 0, 0, v))), "20 23 -> 24"},
		{"magic 1 wraps relative offsets", message(23, 1, gzipped, deflate(message(1, 1, 0, v), message(4, 1, 0, v))), "20 23 -> 24"},
		{"a producer's wrapper at 0", message(0, 1, gzipped, deflate(message(0, 1, 0, v), message(1, 1, 0, v))), "0 1 -> 2"},
		{"cut off inside a wrapper", message(9, 1, gzipped, deflate(message(0, 1, 0, v), message(1, 1, 0, v)[:20])), "9 -> 10"},
	} {
		if s := newScanner(tt.set); offsets(s) != tt.want || s.Err() != nil {
			t.Errorf("%s: got %q, error %v; want %q", tt.name, offsets(newScanner(tt.set)), s.Err(), tt.want)
		}
	}
}

func TestLegacyTimestamps(t *testing.T) {
	inner := deflate(message(0, 1, 0, nil))
	s := newScanner(join(message(1, 0, logAppendTime, v), message(2, 1, gzipped, inner), message(3, 1, gzipped|logAppendTime, inner)))
	for _, want := range []string{`1@-1 null="v"`, `2@100 null=null`, `3@103 null=null`} {
		if !s.Next() || describe(s.Record()) != want {
			t.Errorf("got %s, error %v; want %s", describe(s.Record()), s.Err(), want)
		}
	}
}

func TestEveryCutIsQuiet(t *testing.T) {
	for _, last := range [][]byte{run(2, 2, -1, 0), message(2, 0, 0, v), message(2, 1, gzipped, deflate(message(0, 1, 0, v)))} {
		for n := 1; n < len(last); n++ {
			for first, want := range map[string]string{"": "cut", string(run(0, 2, -1, 0)): "0 1 -> 2 cut"} {
				s := newScanner(guard.Copy(t, append([]byte(first), last[:n]...)))
				if got := offsets(s); got != want || s.Err() != nil || s.Next() {
					t.Fatalf("cut after %d bytes: got %q, error %v; want %q", n, got, s.Err(), want)
				}
			}
		}
	}
}

func TestDamage(t *testing.T) {
	batch := func(count int32, records string) []byte {
		return rawBatch{base: 10, lastDelta: 9, count: count, records: records}.bytes()
	}
	// second puts a bad record where the fast path meets it first.
	second := func(fields string) []byte { return batch(3, at(0)+sized(fields)+at(2)) }
	const atSecond = 61 + 8
	inner := message(0, 1, 0, v)
	for _, tt := range []struct {
		name     string
		set      []byte
		cause    error
		position int
		text     string
	}{
		{"flipped bit", flip(run(10, 2, -1, 0), -1), record.ErrChecksum, 0, "stored"},
		{"flipped bit in a marker", flip(marker(10, 1, record.ControlCommit), -2), record.ErrChecksum, 0, ""},
		{"unknown magic", flip(run(10, 2, -1, 0), 16), wire.ErrMalformed, 0, "magic 66"},
		{"negative length", join(int64(10), int32(-1)), wire.ErrMalformed, 0, "length -1"},
		{"short header", join(int64(10), int32(14), int32(0), int8(2), [9]byte{}), wire.ErrMalformed, 0, "header"},
		{"unknown codec", rawBatch{base: 10, attributes: 5}.bytes(), wire.ErrMalformed, 0, "codec 5"},
		{"bad gzip", rawBatch{base: 10, count: 1, attributes: gzipped, records: at(0)}.bytes(), wire.ErrMalformed, 0, "gzip"},
		{"bad record in gzip", rawBatch{base: 10, count: 2, attributes: gzipped, records: string(deflate([]byte(at(0))))}.bytes(), wire.ErrTruncated, 0, "record 2 of 2"},
		{"negative count", batch(-1, ""), wire.ErrMalformed, 0, "count"},
		{"count of 2^31-1", batch(math.MaxInt32, at(9)), wire.ErrTruncated, atSecond, "record 2 of 2147483647"},
		{"more records than counted", batch(2, at(0)+at(1)+at(2)), wire.ErrMalformed, atSecond, "8 bytes follow"},
		{"record past the batch", batch(3, at(0)+"\x0e\x00\x00\x02\x01\x02"), wire.ErrTruncated, atSecond, "length"},
		{"negative record length", batch(3, at(0)+"\x0f"+at(1)[1:]), wire.ErrMalformed, atSecond, "negative"},
		{"record too long", second("\x00\x00\x02\x01\x01\x00\x00"), wire.ErrMalformed, atSecond, "more than its fields"},
		{"key past the record", second("\x00\x00\x02\x0a\x01\x00"), wire.ErrTruncated, atSecond, "key: truncated: needs 5 bytes, 2 are left"},
		{"value of 2 GiB", second("\x00\x00\x02\x01\xfe\xff\xff\xff\x0f\x00"), wire.ErrTruncated, atSecond, "value"},
		{"long varint", second("\x00\x00\x80\x80\x80\x80\x80\x00\x01\x01\x00"), wire.ErrMalformed, atSecond, "offset delta"},
		{"negative header count", second("\x00\x00\x02\x01\x01\x01"), wire.ErrMalformed, atSecond, "header count"},
		{"2^31-1 headers", second("\x00\x00\x02\x01\x01\xfe\xff\xff\xff\x0f"), wire.ErrTruncated, atSecond, "header count"},
		{"headers past the limit", second("\x00\x00\x02\x01\x01\x82\x80\x80\x01" + strings.Repeat("\x00", 2<<20+2)), wire.ErrTooLarge, atSecond, "1048576"},
		{"null header key", second("\x00\x00\x02\x01\x01\x02\x01\x01"), wire.ErrMalformed, atSecond, "header key"},
		{"legacy: flipped bit", flip(message(10, 0, 0, v), -1), record.ErrChecksum, 0, ""},
		{"legacy: key past the end", seal(10, join(int16(0), int32(9), int32(0))), wire.ErrTruncated, 0, "key"},
		{"legacy: magic 1 with the size of magic 0", seal(10, join(int16(0x100), int64(0))), wire.ErrTruncated, 0, "key"},
		{"legacy: zstd", message(10, 1, 4, v), wire.ErrMalformed, 0, "codec 4"},
		{"wrapper of null", message(10, 1, gzipped, nil), wire.ErrMalformed, 0, "null"},
		{"wrapper of nothing", message(10, 1, gzipped, deflate()), wire.ErrMalformed, 0, "no messages"},
		{"wrapper of damage", message(10, 1, gzipped, deflate(inner, flip(inner, -1))), record.ErrChecksum, 0, "inner message 2"},
		{"wrapper of a wrapper", message(10, 1, gzipped, deflate(message(0, 1, gzipped, deflate(inner)))), wire.ErrMalformed, 0, "inside a compressed"},
		{"wrapper of a batch", message(10, 1, gzipped, deflate(run(0, 1, -1, 0))), wire.ErrMalformed, 0, "magic 2"},
		{"wrapper below its contents", message(10, 1, gzipped, deflate(message(11, 1, 0, v))), wire.ErrMalformed, 0, "inner offset"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			good := run(8, 2, -1, 0)
			alone := newScanner(guard.Copy(t, tt.set))
			offsets(alone)
			if !errors.Is(alone.Err(), tt.cause) {
				t.Errorf("at the end of a set: error %v, want %v", alone.Err(), tt.cause)
			}
			s := newScanner(join(good, tt.set, run(20, 1, -1, 0), padding))
			got := offsets(s)
			if !strings.HasPrefix(got, "8 9 ") || !strings.HasSuffix(got, "-> 10") || s.Next() || s.NextBatch() {
				t.Errorf("got %q, want the first batch, and a scan that stays at offset 10", got)
			}
			if errors.Is(tt.cause, record.ErrChecksum) && got != "8 9 -> 10" {
				t.Errorf("got %q, want no record of the damaged batch", got)
			}
			var e *record.Error
			if !errors.As(s.Err(), &e) || !errors.Is(e, tt.cause) || e.BatchOffset != 10 ||
				e.Position != len(good)+tt.position || !strings.Contains(e.Error(), tt.text) {
				t.Errorf("error = %v; want %v at byte %d, with %q", s.Err(), tt.cause, len(good)+tt.position, tt.text)
			}
			s.Reset(good)
			if offsets(s) != "8 9 -> 10" || s.Err() != nil {
				t.Errorf("after Reset: error %v", s.Err())
			}
		})
	}
	if s := newScanner(run(math.MaxInt64, 2, -1, 0)); s.Next() || !errors.Is(s.Err(), wire.ErrMalformed) {
		t.Errorf("offsets that overflow: error %v", s.Err())
	}
}

func TestNoDecompressorNamesTheImport(t *testing.T) {
	for _, set := range [][]byte{run(0, 1, -1, gzipped), message(0, 1, gzipped, v)} {
		var s record.Scanner
		s.Reset(set)
		if offsets(&s) != "" || !errors.Is(s.Err(), record.ErrNoDecompressor) || !strings.Contains(s.Err().Error(), "kcodec/record/compress") {
			t.Errorf("error = %v", s.Err())
		}
	}
}

func TestSkipBelow(t *testing.T) {
	// The first batch could not be inflated, and need not be.
	set := join(run(0, 2, -1, gzipped), run(2, 4, -1, 0), message(7, 1, gzipped, deflate(message(0, 1, 0, v), message(1, 1, 0, v))))
	for from, want := range map[int64]string{2: "2 3 4 5 6 7 -> 8", 4: "4 5 6 7 -> 8", 7: "7 -> 8", 8: "-> 8", 30: "-> 30"} {
		s := newScanner(append(set, padding...))
		s.SkipBelow(from)
		if got := offsets(s); got != want+" cut" || s.Err() != nil {
			t.Errorf("from %d: got %q, error %v; want %q", from, got, s.Err(), want)
		}
	}
}

func TestSkipBelowInMidBatch(t *testing.T) {
	s := newScanner(append(run(0, 6, -1, 0), padding...))
	s.Next()
	s.SkipBelow(4)
	if offsets(s) != "4 5 -> 6 cut" {
		t.Error("records below the offset were given out")
	}
}

// TestStopAnywhere resumes from NextOffset after each number of records, as a consumer would.
func TestStopAnywhere(t *testing.T) {
	set := join(run(0, 3, 1, transactional), marker(3, 1, record.ControlCommit),
		rawBatch{base: 4, lastDelta: 5, count: 2, records: at(1) + at(3)}.bytes(),
		message(11, 1, gzipped, deflate(message(0, 1, 0, v), message(1, 1, 0, v))), padding)
	for stop := range 8 {
		s, got := newScanner(set), ""
		for k := 0; k < stop && s.Next(); k++ {
			got += fmt.Sprint(s.Record().Offset, " ")
		}
		next, ok := s.NextOffset()
		s.Reset(set)
		s.SkipBelow(next)
		if got += offsets(s); got != "0 1 2 5 7 10 11 -> 12 cut" || ok != (stop > 0) {
			t.Errorf("stopping after %d records at offset %d, %t: got %q", stop, next, ok, got)
		}
	}
}

var transactions = join(
	run(0, 2, 1, transactional), run(2, 1, 2, transactional), run(3, 1, -1, 0),
	rawBatch{base: 4, producer: 1, attributes: transactional | control}.bytes(), // a marker that compaction removed
	run(5, 1, 1, transactional), marker(6, 1, record.ControlAbort), marker(7, 2, record.ControlCommit),
	run(8, 1, 1, transactional), marker(9, 1, record.ControlCommit),
	run(10, 1, 2, transactional), run(11, 1, 1, transactional),
)

func TestSkipAborted(t *testing.T) {
	s := newScanner(nil)
	for _, tt := range []struct {
		name    string
		aborted [][2]int64
		from    int64
		control bool
		want    string
	}{
		{"ends at its marker", [][2]int64{{1, 0}}, 0, false, "2 3 8 10 11 -> 12"},
		{"several, in any order, two still open", [][2]int64{{1, 11}, {1, 0}, {2, 10}}, 0, false, "2 3 8 -> 12"},
		{"Reset forgets", nil, 0, false, "0 1 2 3 5 8 10 11 -> 12"},
		{"began before the set", [][2]int64{{1, -50}}, 0, false, "2 3 8 10 11 -> 12"},
		{"its marker lies below the asked offset", [][2]int64{{1, 0}}, 8, false, "8 10 11 -> 12"},
		{"with control records", [][2]int64{{1, 0}}, 0, true, "2 3 6 7 8 9 10 11 -> 12"},
	} {
		s.ControlRecords = tt.control
		s.Reset(transactions)
		s.SkipBelow(tt.from)
		for _, a := range tt.aborted {
			s.SkipAborted(a[0], a[1])
		}
		if got := offsets(s); got != tt.want || s.Err() != nil {
			t.Errorf("%s: got %q, error %v; want %q", tt.name, got, s.Err(), tt.want)
		}
	}

	s.Reset(run(0, 1, 1, transactional|control))
	s.SkipAborted(1, 0)
	if got := offsets(s); got != "" || !errors.Is(s.Err(), wire.ErrMalformed) {
		t.Errorf("a marker with no key: got %q, error %v", got, s.Err())
	}
}

func TestBatches(t *testing.T) {
	raw := rawBatch{base: 7, lastDelta: 2, count: 1, producer: 9, attributes: 0x58 | gzipped, records: "not gzip"}.bytes()
	wrapper := message(12, 1, gzipped, deflate(message(0, 1, 0, v), message(1, 1, 0, v)))
	legacy := record.NewBatch()
	legacy.BaseOffset, legacy.LastOffset, legacy.BaseTimestamp, legacy.MaxTimestamp = 11, 12, 100, 112
	legacy.Compression, legacy.Magic, legacy.Count, legacy.Raw = record.Gzip, 1, 2, wrapper
	s := newScanner(join(raw, wrapper, run(13, 1, -1, 0)))
	for _, want := range []record.Batch{{
		BaseOffset: 7, LastOffset: 9, BaseTimestamp: 1000, MaxTimestamp: 2000, PartitionLeaderEpoch: 5,
		ProducerID: 9, ProducerEpoch: 3, BaseSequence: 4, Compression: record.Gzip,
		LogAppendTime: true, Transactional: true, DeleteHorizon: true, Magic: 2, Count: 1, Raw: raw,
	}, legacy} {
		if !s.NextBatch() {
			t.Fatal(s.Err())
		}
		if diff := cmp.Diff(want, *s.Batch()); diff != "" {
			t.Errorf("batch (-want +got):\n%s", diff)
		}
	}
	if next, _ := s.NextOffset(); next != 10 {
		t.Errorf("before the second batch is read, the next offset is %d", next)
	}
	if got := []bool{s.NextInBatch(), s.NextInBatch(), s.NextInBatch(), s.Next()}; !slices.Equal(got, []bool{true, true, false, true}) {
		t.Errorf("NextInBatch three times, then Next: %v", got)
	}
}

// TestRandomRecords crosses every size at which a varint grows or the fast path gives up.
func TestRandomRecords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	field := func(sizes ...int) ([]byte, string) { return randomField(random, sizes...) }
	var want []string
	var records strings.Builder
	for offset := int64(0); len(want) < 3000; offset += 1 + random.Int64N(800) {
		delta := (random.Int64() - 1<<62) >> (30 + random.IntN(34))
		r := record.Record{Offset: offset, Timestamp: 1000 + delta}
		var key, value string
		r.Key, key = field(-1, 0, 1, 63, 64, 127, 128)
		r.Value, value = field(-1, 0, 1, 63, 64, 100, 100, 100, 8100, 8192)
		count := []int{0, 0, 1, 1, 2, 3, 4, 64}[random.IntN(8)]
		fields := string(binary.AppendVarint(binary.AppendVarint([]byte{0}, delta), offset)) + key + value + string(binary.AppendVarint(nil, int64(count)))
		for range count {
			var h record.Header
			h.Key, key = field(0, 5, 5, 63, 64)
			h.Value, value = field(-1, 0, 8, 55, 63, 64, 127, 128)
			r.Headers, fields = append(r.Headers, h), fields+key+value
		}
		want = append(want, describe(&r))
		records.WriteString(sized(fields))
	}
	s := newScanner(rawBatch{lastDelta: math.MaxInt32, count: int32(len(want)), records: records.String()}.bytes())
	for k := range want {
		if !s.Next() || describe(s.Record()) != want[k] {
			t.Fatalf("record %d is %s, error %v; want %s", k, describe(s.Record()), s.Err(), want[k])
		}
	}
}

func TestRecordsAroundOneMiB(t *testing.T) {
	var b record.Builder
	for n := 1<<20 - 12; n <= 1<<20; n++ {
		b.Add(0, v, make([]byte, n))
	}
	set, _ := b.AppendTo(nil)
	s := newScanner(guard.Copy(t, set))
	for n := 1<<20 - 12; n <= 1<<20; n++ {
		if r := s.Record(); !s.Next() || len(r.Value) != n || string(r.Key) != "v" {
			t.Fatalf("a value of %d bytes, error %v; want %d", len(r.Value), s.Err(), n)
		}
	}
}

// countsAllocations is false for the codecs whose library uses a sync.Pool, if the race detector
// is on: it empties pools at random.
func countsAllocations(codec record.Compression) bool {
	info, ok := debug.ReadBuildInfo()
	race := ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	return !race || codec != record.Snappy && codec != record.Zstd
}

func TestAllocations(t *testing.T) {
	codecs := new(compress.Codecs)
	b, s := record.Builder{Compressor: codecs}, record.Scanner{Decompressor: codecs}
	legacy := join(message(1, 0, 0, v), message(2, 1, gzipped, deflate(message(0, 1, 0, v))))
	var set []byte
	for codec := record.Uncompressed; codec <= record.Zstd; codec++ {
		if !countsAllocations(codec) {
			continue
		}
		h := record.NewBatch()
		h.BaseOffset, h.Compression = 12, codec
		if n := testing.AllocsPerRun(5, func() {
			b.Reset(h)
			for k := range int64(2000) {
				b.Add(k, v, transactions[:k%200], record.Header{Key: v, Value: v})
			}
			var err error
			if set, err = b.AppendTo(append(append(set[:0], legacy...), transactions...)); err != nil {
				t.Fatal(err)
			}
		}); n != 0 {
			t.Errorf("%v: building makes %v allocations", codec, n)
		}
		if n := testing.AllocsPerRun(5, func() {
			s.Reset(set)
			s.SkipAborted(2, 10)
			s.SkipAborted(1, 0)
			count := 0
			for s.Next() {
				count++
			}
			if count != 2006 || s.Err() != nil {
				t.Fatalf("%d records, error %v", count, s.Err())
			}
		}); n != 0 {
			t.Errorf("%v: scanning makes %v allocations", codec, n)
		}
	}
}
