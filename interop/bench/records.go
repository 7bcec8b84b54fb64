package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/klauspost/crc32"

	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

// A recordRow is one record set, and each side's way to read it. A side that does not apply is nil.
type recordRow struct {
	name                       string
	size                       int // of the set, in bytes
	ours, kgo, kmsgLoop, floor func()
}

// recordSink keeps the compiler from dropping the work that is timed.
var recordSink int //nolint:unused // being written is its use

// recordRows returns the record workloads, once every side has been seen to read what was written.
func recordRows() ([]recordRow, error) {
	var rows []recordRow
	for _, w := range []struct {
		name  string
		count int
		codec record.Compression
	}{
		{"records", 1000, record.Uncompressed},
		{"records x10", 10000, record.Uncompressed},
		{"records gzip", 1000, record.Gzip},
		{"records snappy", 1000, record.Snappy},
		{"records lz4", 1000, record.LZ4},
		{"records zstd", 1000, record.Zstd},
	} {
		row, err := newRecordRow(w.name, sampleRecords(w.count), w.codec)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// sampleRecords have a key of 16 bytes, a value of 100 and one header, and are a millisecond apart.
// The values are JSON with random numbers, so that they compress about as well as real events.
func sampleRecords(count int) []record.Record {
	random := rand.New(rand.NewPCG(1, 2))
	states := []string{"created", "paid", "packed", "shipped", "returned"}
	records := make([]record.Record, count)
	for i := range records {
		value := fmt.Appendf(nil, `{"order":%d,"customer":%d,"cents":%d,"state":%q,"currency":"EUR","note":"left at the front door"}`,
			7_000_000+i, random.IntN(1_000_000), random.IntN(100_000), states[random.IntN(len(states))])
		records[i] = record.Record{
			Offset:    int64(i),
			Timestamp: 1_700_000_000_000 + int64(i),
			Key:       fmt.Appendf(nil, "customer%08d", random.IntN(1_000_000)),
			Value:     append(value[:98], `"}`...),
			Headers:   []record.Header{{Key: []byte("trace"), Value: fmt.Appendf(nil, "%08x", random.Uint32())}},
		}
	}
	return records
}

// A recordReader reads one set. Both methods go through every record.
type recordReader interface {
	// read is what is timed: it only adds up the offsets and lengths.
	read() (int, error)
	// describe returns each record as describeRecord gives it.
	describe() ([]string, error)
}

func describeRecord(r *record.Record) string {
	return fmt.Sprintf("%d %d %q %q %q", r.Offset, r.Timestamp, r.Key, r.Value, r.Headers)
}

func newRecordRow(name string, records []record.Record, codec record.Compression) (recordRow, error) {
	h := record.NewBatch()
	h.Compression = codec
	b := record.Builder{Compressor: new(compress.Codecs)}
	b.Reset(h)
	var want []string
	wantSum := 0
	for _, r := range records {
		b.AddRecord(&r)
		want = append(want, describeRecord(&r))
		wantSum += int(r.Offset) + len(r.Key) + len(r.Value) + len(r.Headers)
	}
	set, err := b.AppendTo(nil)
	if err != nil {
		return recordRow{}, err
	}

	checked := func(r recordReader) func() {
		got, describeErr := r.describe()
		sum, readErr := r.read()
		if describeErr != nil || readErr != nil || sum != wantSum || !slices.Equal(got, want) {
			err = fmt.Errorf("%T does not read the records that were written (error: %w)", r, errors.Join(describeErr, readErr))
		}
		return func() { recordSink, _ = r.read() }
	}
	row := recordRow{name: name, size: len(set)}
	row.ours = checked(&scannerReader{set: set, scanner: record.Scanner{Decompressor: new(compress.Codecs)}})
	row.kgo = checked(newKgoReader(set, len(records), b.Size()))
	if codec == record.Uncompressed {
		row.kmsgLoop = checked(&kmsgReader{set: set})
		table := crc32.MakeTable(crc32.Castagnoli)
		row.floor = func() { recordSink = int(crc32.Checksum(set[checksummedFrom:], table)) }
	}
	return row, err
}

// checksummedFrom is where in a batch the bytes start that its CRC covers.
const checksummedFrom = 21

type scannerReader struct {
	set     []byte
	scanner record.Scanner
}

func (r *scannerReader) read() (sum int, err error) {
	s := &r.scanner
	for s.Reset(r.set); s.Next(); {
		rec := s.Record()
		sum += int(rec.Offset) + len(rec.Key) + len(rec.Value) + len(rec.Headers)
	}
	return sum, s.Err()
}

func (r *scannerReader) describe() (records []string, err error) {
	s := &r.scanner
	for s.Reset(r.set); s.Next(); {
		records = append(records, describeRecord(s.Record()))
	}
	return records, s.Err()
}

func recordSets(s *suite) (report, error) {
	rows, err := recordRows()
	var ops [][4]*op
	for _, r := range rows {
		ops = append(ops, [4]*op{s.add(r.ours), s.add(r.kgo), s.add(r.kmsgLoop), s.add(r.floor)})
	}
	return func() []*table {
		t := newTable("Records, against franz-go", "Workload", "Bytes", "kgo", "kmsg loop", "kcodec ns", "Checksum ns", "Allocs (kcodec / kgo)")
		for k, r := range rows {
			ours, kgo, loop, floor := ops[k][0], ops[k][1], ops[k][2], ops[k][3]
			t.add(r.name, strconv.Itoa(r.size), ratioCell(match{ours, kgo}), ratioCell(match{ours, loop}), nanos(ours), nanos(floor), allocsCell(match{ours, kgo}))
		}
		return []*table{t}
	}, err
}
