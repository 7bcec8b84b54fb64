package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

// A recordRow is one record set, read and written. Only kgo takes part if it is compressed.
type recordRow struct {
	name             string
	kgo, loop, write match
}

// recordSink keeps the compiler from dropping the work that is timed.
var recordSink int //nolint:unused // being written is its use

// recordSets is the part that reads and writes record sets.
func recordSets(s *suite) (report, error) {
	var errs []error
	add := func(rows *[]recordRow, name string, batches func(seed uint64) [][]record.Record, codec record.Compression) {
		if !s.wants(name) {
			return
		}
		row, err := newRecordRow(s, name, batches(s.seed), codec)
		if *rows = append(*rows, row); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	var varied, others []recordRow
	for _, shape := range recordShapes {
		add(&varied, shape.name, shape.batches, record.Uncompressed)
	}
	for codec := record.Gzip; codec <= record.Zstd; codec++ {
		add(&others, "few-"+codec.String(), fewRecords.batches, codec)
	}
	add(&others, "uniform", uniformBatch, record.Uncompressed)
	for codec := record.Gzip; codec <= record.Zstd; codec++ {
		add(&others, "uniform-"+codec.String(), uniformBatch, codec)
	}
	return func() (tables []*table) {
		if len(varied) > 0 {
			t, columns := recordTable("Record sets, against franz-go", varied)
			t.summarize(0, columns...)
			tables = append(tables, t)
		}
		if len(others) > 0 {
			t, _ := recordTable("Compressed and uniform record sets, against franz-go", others)
			tables = append(tables, t)
		}
		return tables
	}, errors.Join(errs...)
}

func recordTable(title string, rows []recordRow) (*table, []column) {
	t := newTable(title, "Workload", "Read: kgo", "Read: kmsg loop", "Write", "Read: ns a record", "Write: ns a record", "Read: allocs a record (kcodec / kgo)")
	var kgo, loop, write column
	for _, r := range rows {
		t.add(r.name, kgo.add(r.kgo), loop.add(r.loop), write.add(r.write), nanos(r.kgo.ours), nanos(r.write.ours), allocsCell(r.kgo))
	}
	return t, []column{kgo, loop, write}
}

// newRecordRow adds a row's ops, once every side has been seen to read and write the same.
func newRecordRow(s *suite, name string, batches [][]record.Record, codec record.Compression) (recordRow, error) {
	writer := &builderWriter{batches: batches, codec: codec, builder: record.Builder{Compressor: new(compress.Codecs)}}
	set := bytes.Clone(writer.write())
	var want []string
	wantSum := 0
	for _, r := range slices.Concat(batches...) {
		want = append(want, describeRecord(&r))
		wantSum += int(r.Offset) + len(r.Key) + len(r.Value) + len(r.Headers)
	}

	var err error
	checked := func(r recordReader) func() {
		got, describeErr := r.describe()
		sum, readErr := r.read()
		if describeErr != nil || readErr != nil || sum != wantSum || !slices.Equal(got, want) {
			err = fmt.Errorf("%T does not read the records that were written (error: %w)", r, errors.Join(describeErr, readErr))
		}
		return func() { recordSink, _ = r.read() }
	}
	row := recordRow{name: name}
	if s.wantsColumn("read") {
		ours := checked(&scannerReader{set: set, scanner: record.Scanner{Decompressor: new(compress.Codecs)}})
		row.kgo = s.match(ours, checked(newKgoReader(set, len(want)))).per(len(want))
		if codec == record.Uncompressed && !s.alone {
			row.loop = match{row.kgo.ours, s.add(checked(&kmsgReader{set: set}))}.per(len(want))
		}
	}
	if s.wantsColumn("write") && codec == record.Uncompressed {
		peer := newKmsgWriter(batches)
		if !bytes.Equal(peer.write(), set) {
			err = errors.New("kmsg writes other bytes")
		}
		row.write = s.match(func() { writer.write() }, func() { peer.write() }).per(len(want))
	}
	return row, err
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

type builderWriter struct {
	batches [][]record.Record
	codec   record.Compression
	builder record.Builder
	set     []byte
}

func (w *builderWriter) write() []byte {
	b, set := &w.builder, w.set[:0]
	h := record.NewBatch()
	for _, batch := range w.batches {
		h.BaseOffset, h.Compression = batch[0].Offset, w.codec
		b.Reset(h)
		for i := range batch {
			r := &batch[i]
			b.Add(r.Timestamp, r.Key, r.Value, r.Headers...)
		}
		var err error
		set, err = b.AppendTo(set)
		must(err)
	}
	w.set = set
	return set
}
