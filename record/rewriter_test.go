package record_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

type editFunc = func(*record.Batch, *record.Record) (bool, error)

func newRewriter() *record.Rewriter {
	codecs := new(compress.Codecs)
	return &record.Rewriter{Decompressor: codecs, Compressor: codecs}
}

// change keeps every record, after f has seen it.
func change(f func(*record.Record)) editFunc {
	return func(_ *record.Batch, r *record.Record) (bool, error) { f(r); return true, nil }
}

func drop(offsets ...int64) editFunc {
	return func(_ *record.Batch, r *record.Record) (bool, error) { return !slices.Contains(offsets, r.Offset), nil }
}

var (
	x    = []byte("x")
	mask = change(func(r *record.Record) { r.Value = x })
)

func TestRewriterCopiesWhatIsUnchanged(t *testing.T) {
	padded := rawBatch{base: 20, count: 1, records: sized("\x07\x82\x00\x80\x00\x03\x82\x00v\x00")}.bytes()
	empty := rawBatch{base: 21, lastDelta: 4, attributes: gzipped}.bytes()
	set := join(transactions, wrapped, message(14, 0, 0, v), padded, empty, batches(t, record.Zstd, 4))
	w := record.Rewriter{Decompressor: new(compress.Codecs)} // it needs no Compressor
	var seen []string
	got, err := w.Append([]byte("kept"), guard.Copy(t, set), change(func(r *record.Record) {
		seen = append(seen, describe(r))
		r.Value, r.Headers = bytes.Clone(r.Value), slices.Clone(r.Headers)
	}))
	if !bytes.Equal(got, append([]byte("kept"), set...)) || w.Truncated() {
		t.Errorf("error %v\n got %x\nwant %x", err, got, set)
	}
	if want := rest(newScanner(set)); !slices.Equal(seen, want) {
		t.Errorf("edit saw %v, want %v", seen, want)
	}
}

func TestRewriterBytes(t *testing.T) {
	const flags = 0x1100 | 0x40 | logAppendTime | transactional // with bits that Kafka does not use
	batch := func(attributes int16, count int32, records string) []byte {
		return rawBatch{base: 10, producer: 9, lastDelta: 7, count: count, attributes: attributes, records: records}.bytes()
	}
	late := func(rest string) string { return sized("\x00\x0a\x06" + rest) } // at 13, with a timestamp delta of 5
	one, commit := batch(flags, 1, late("\x01\x02v\x00")), marker(18, 9, record.ControlCommit)
	for _, tt := range []struct {
		name      string
		set, want []byte
		edit      editFunc
	}{
		{"assigned value", join(one, commit), join(batch(flags, 1, late("\x01\x02x\x00")), commit), mask},
		{"value written in place", one, batch(flags, 1, late("\x01\x02x\x00")), change(func(r *record.Record) { r.Value[0] = 'x' })},
		{"null key made empty", one, batch(flags, 1, late("\x00\x02v\x00")), change(func(r *record.Record) { r.Key = []byte{} })},
		{"appended header", one, batch(flags, 1, late("\x01\x02v\x02\x02x\x01")), change(func(r *record.Record) {
			r.Headers = append(r.Headers, record.Header{Key: x})
		})},
		{"header assigned in place", batch(0, 1, late("\x01\x01\x02\x02h\x00")), batch(0, 1, late("\x01\x01\x02\x02h\x01")),
			change(func(r *record.Record) { r.Headers[0].Value = nil })},
		{"dropped at both ends", batch(flags, 3, at(0)+at(1)+at(7)), batch(flags, 1, at(1)), drop(10, 17)},
		{"all dropped", join(batch(flags|gzipped, 1, string(deflate([]byte(at(0))))), commit), join(batch(flags, 0, ""), commit), drop(10, 18)},
		{"legacy", join(message(1, 0, 0, v), message(2, 1, logAppendTime, nil)), join(message(1, 0, 0, x), message(2, 1, logAppendTime, x)), mask},
		{"legacy value made null", message(2, 1, 0, v), message(2, 1, 0, nil), change(func(r *record.Record) { r.Value = nil })},
	} {
		set := guard.Copy(t, tt.set)
		if got, err := newRewriter().Append(nil, set, tt.edit); !bytes.Equal(got, tt.want) || !bytes.Equal(set, tt.set) {
			t.Errorf("%s: error %v\n got %x\nwant %x\n set %x", tt.name, err, got, tt.want, set)
		}
	}
}

// Each record is left alone, dropped, assigned to or written to, in every order of those.
func TestRewriterMixesEditsInOneBatch(t *testing.T) {
	const count = 4
	edit := func(kind int, r *record.Record) (keep bool) {
		switch kind {
		case 1:
			r.Value = x
		case 2:
			r.Value[len(r.Value)-1] = '!'
		case 3:
			r.Headers[0].Key[0] = '!'
		}
		return kind != 4
	}
	newRecord := func(i int) *record.Record {
		value := bytes.Repeat([]byte{byte('a' + i)}, 300) // long enough for the fast path
		return &record.Record{Offset: int64(i), Timestamp: 5, Value: value, Headers: []record.Header{{Key: []byte("h"), Value: v}}}
	}
	for _, codec := range []record.Compression{record.Uncompressed, record.LZ4} {
		b, h := record.Builder{Compressor: new(compress.Codecs)}, record.NewBatch()
		h.Compression = codec
		b.Reset(h)
		for i := range count {
			b.AddRecord(newRecord(i))
		}
		set, err := b.AppendTo(nil)
		if err != nil {
			t.Fatal(err)
		}
		w, before := newRewriter(), bytes.Clone(set)
		for n := range 5 * 5 * 5 * 5 {
			kinds := [count]int{n % 5, n / 5 % 5, n / 25 % 5, n / 125}
			var want []string
			for i, kind := range kinds {
				if r := newRecord(i); edit(kind, r) {
					want = append(want, describe(r))
				}
			}
			got, err := w.Append(nil, set, func(_ *record.Batch, r *record.Record) (bool, error) { return edit(kinds[r.Offset], r), nil })
			if err != nil || !slices.Equal(rest(newScanner(got)), want) || !bytes.Equal(set, before) {
				t.Fatalf("%v, edits %v: error %v\n got %v\nwant %v", codec, kinds, err, rest(newScanner(got)), want)
			}
		}
	}
}

func TestRewriterKeepsTheCodec(t *testing.T) {
	w := newRewriter()
	for codec := record.Uncompressed; codec <= record.Zstd; codec++ {
		set := join(wrapped, message(15, 0, gzipped, deflate(message(15, 0, 0, v))), batches(t, codec, 5))
		got, err := w.Append(nil, set, change(func(r *record.Record) { r.Key = r.Value }))
		if err != nil {
			t.Fatal(err)
		}
		before, after := newScanner(set), newScanner(got)
		for before.Next() {
			want := *before.Record()
			want.Key = want.Value
			if !after.Next() || describe(after.Record()) != describe(&want) {
				t.Fatalf("%v: got %s, error %v; want %s", codec, describe(after.Record()), after.Err(), describe(&want))
			}
			if a, b := after.Batch(), before.Batch(); a.Magic != b.Magic || a.Compression != b.Compression || a.MaxTimestamp != b.MaxTimestamp {
				t.Errorf("%v: header %+v, want %+v", codec, a, b)
			}
		}
	}
}

func TestRewriterForProduce(t *testing.T) {
	build := func(timestamps ...int64) []byte {
		b, h := new(record.Builder), record.NewBatch()
		h.BaseTimestamp = 5
		b.Reset(h)
		for _, timestamp := range timestamps {
			b.Add(timestamp, nil, v)
		}
		set, _ := b.AppendTo(nil)
		return set
	}
	w := newRewriter()
	if got, err := w.AppendProduce(nil, build(5, 6, 7, 8, 9), drop(0, 2, 4)); !bytes.Equal(got, build(6, 8)) {
		t.Errorf("got %x, error %v; want %x", got, err, build(6, 8))
	}
	if got, err := w.AppendProduce(nil, build(5), drop(0)); got == nil || len(got) > 0 || err != nil {
		t.Errorf("all dropped: got %x, error %v", got, err)
	}
	if _, err := w.AppendProduce(nil, run(0, 2, 0, 0), mask); err != nil {
		t.Errorf("a change to an idempotent producer's record: error %v", err)
	}
	if got, err := w.AppendProduce(nil, run(0, 2, 0, 0), drop(1)); got != nil || !errors.Is(err, record.ErrSequence) {
		t.Errorf("a drop of an idempotent producer's record: got %x, error %v", got, err)
	}
}

func TestRewriterLeavesOutACutOffBatch(t *testing.T) {
	w, first, last := newRewriter(), run(0, 1, -1, 0), run(1, 2, -1, 0)
	for n := 1; n < len(last); n++ {
		for set := range guard.Sides(join(first, last[:n])) {
			if got, err := w.Append(nil, set, drop()); !bytes.Equal(got, first) || err != nil || !w.Truncated() {
				t.Fatalf("cut after %d bytes: got %x, error %v", n, got, err)
			}
			if got, err := w.AppendProduce(nil, set, drop()); got != nil || !errors.Is(err, wire.ErrTruncated) {
				t.Fatalf("Produce, cut after %d bytes: got %x, error %v", n, got, err)
			}
		}
	}
	if _, err := w.Append(nil, first, drop()); err != nil || w.Truncated() {
		t.Errorf("a whole set: truncated %t, error %v", w.Truncated(), err)
	}
}

func TestRewriterRefuses(t *testing.T) {
	mine, plain := errors.New("mine"), run(10, 2, -1, 0)
	lz4, _ := new(compress.Codecs).Compress(nil, message(10, 0, 0, v), record.LZ4)
	for _, tt := range []struct {
		name  string
		w     *record.Rewriter
		set   []byte
		edit  editFunc
		cause error
		text  string
	}{
		{"edit fails", newRewriter(), plain, func(*record.Batch, *record.Record) (bool, error) { return true, mine }, mine, "record at offset 10"},
		{"offset changed", newRewriter(), plain, change(func(r *record.Record) { r.Offset++ }), errors.ErrUnsupported, "Offset"},
		{"timestamp changed", newRewriter(), plain, change(func(r *record.Record) { r.Timestamp++ }), errors.ErrUnsupported, "Timestamp"},
		{"batch changed", newRewriter(), plain, func(b *record.Batch, _ *record.Record) (bool, error) {
			b.Compression = record.Zstd
			return true, nil
		}, errors.ErrUnsupported, "the batch"},
		{"wrong checksum", newRewriter(), flip(plain, -1), mask, record.ErrChecksum, ""},
		{"bad record", newRewriter(), rawBatch{base: 10, count: 2, records: at(0)}.bytes(), mask, wire.ErrTruncated, "record 2 of 2"},
		{"legacy dropped", newRewriter(), message(10, 1, 0, v), drop(10), errors.ErrUnsupported, "dropped"},
		{"legacy with headers", newRewriter(), message(10, 1, 0, v), change(func(r *record.Record) { r.Headers = make([]record.Header, 1) }), errors.ErrUnsupported, "headers"},
		{"lz4 in magic 0", newRewriter(), message(10, 0, int8(record.LZ4), lz4), mask, errors.ErrUnsupported, "lz4"},
		{"no decompressor", new(record.Rewriter), wrapped, mask, record.ErrNoDecompressor, "Rewriter.Decompressor"},
		{"no compressor", &record.Rewriter{Decompressor: new(compress.Codecs)}, wrapped, mask, record.ErrNoCompressor, "Rewriter.Compressor"},
	} {
		got, err := tt.w.Append([]byte("kept"), guard.Copy(t, join(marker(0, 1, record.ControlAbort), tt.set)), tt.edit)
		if string(got) != "kept" || !errors.Is(err, tt.cause) || !errors.As(err, new(*record.Error)) || !strings.Contains(err.Error(), tt.text) {
			t.Errorf("%s: got %q, error %v; want %v, with %q", tt.name, got, err, tt.cause, tt.text)
		}
	}
}

func TestRewriterOntoItsInput(t *testing.T) {
	grow := change(func(r *record.Record) { r.Value = padding })
	set := slices.Grow(bytes.Clone(transactions), 1<<16)
	want, _ := newRewriter().Append(nil, set, grow)
	if got, err := newRewriter().Append(set[:0], set, grow); !bytes.Equal(got, want) || !bytes.Equal(set, transactions) {
		t.Errorf("got %d bytes, error %v; want %d", len(got), err, len(want))
	}
}

func TestRewriterAllocations(t *testing.T) {
	edit := func(b *record.Batch, r *record.Record) (bool, error) {
		r.Value = x
		if b.Magic == 2 {
			r.Headers = append(r.Headers, record.Header{Key: x})
		}
		return b.Magic < 2 || r.Offset%3 > 0, nil
	}
	for codec := record.Uncompressed; codec <= record.Zstd; codec++ {
		w, set := newRewriter(), join(transactions, wrapped, batches(t, codec, 20))
		var out []byte
		if n := testing.AllocsPerRun(5, func() {
			var err error
			if out, err = w.Append(out[:0], set, edit); err != nil {
				t.Fatal(err)
			}
		}); n != 0 && countsAllocations(codec) {
			t.Errorf("%v: %v allocations", codec, n)
		}
	}
}
