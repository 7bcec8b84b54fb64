package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

// A recordRow is one record set, read and written. Only kgo takes part if it is compressed.
type recordRow struct {
	name             string
	kgo, loop, write match
}

// recordSets is the part that reads and writes record sets.
func recordSets(s *suite) (report, error) {
	var errs []error
	add := func(rows *[]recordRow, name string, batches func(seed uint64) [][]record.Record, codec record.Compression) {
		if !s.wants(name) {
			return
		}
		row, err := newRecordRow(s, name, batches(s.seed), codec)
		*rows = append(*rows, row)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	var varied, others []recordRow
	for _, shape := range recordShapes {
		add(&varied, shape.name, shape.batches, record.Uncompressed)
	}
	for codec := record.Gzip; codec <= record.Zstd; codec++ {
		for _, shape := range commonShapes {
			add(&others, shape.name+"-"+codec.String(), shape.batches, codec)
		}
	}
	add(&others, "uniform", uniformBatch, record.Uncompressed)
	for codec := record.Gzip; codec <= record.Zstd; codec++ {
		add(&others, "uniform-"+codec.String(), uniformBatch, codec)
	}
	return func() (tables []*table) {
		if len(varied) > 0 {
			t, columns := recordTable("Record sets, against franz-go", varied)
			t.summarize(0, columns...)
			s.results["read"], s.results["write"] = columns[0], columns[2]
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
	t := newTable(title, "Workload", "Read: kgo", "Read: kmsg loop", "Write", "ns a record: read", "write", "Allocs a record: read")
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
	want, row := expect(batches), recordRow{name: name}
	n := len(want.records)
	if s.wantsColumn("read") {
		row.kgo = s.match(want.checked(newScannerReader(set)), want.checked(newKgoReader(set, n))).per(n)
		if codec == record.Uncompressed && !s.alone {
			row.loop = match{row.kgo.ours, s.add(want.checked(&kmsgReader{set: set}))}.per(n)
		}
	}
	if s.wantsColumn("write") && codec == record.Uncompressed {
		peer := newKmsgWriter(batches)
		if !bytes.Equal(peer.write(), set) {
			return row, errors.New("kmsg writes other bytes")
		}
		row.write = s.match(func() { writer.write() }, func() { peer.write() }).per(n)
	}
	return row, want.err
}

// An expectation is what every reader must find in a set.
type expectation struct {
	records []string
	sum     int
	err     error // set once a reader has found something else
}

func expect(batches [][]record.Record) *expectation {
	e := new(expectation)
	for _, r := range slices.Concat(batches...) {
		e.records = append(e.records, describeRecord(&r))
		e.sum += int(r.Offset) + len(r.Key) + len(r.Value) + len(r.Headers)
	}
	return e
}

// checked tries a reader, and returns the function to time.
func (e *expectation) checked(r recordReader) func() {
	got, describeErr := r.describe()
	sum, readErr := r.read()
	if describeErr != nil || readErr != nil || sum != e.sum || !slices.Equal(got, e.records) {
		e.err = fmt.Errorf("%T does not read the records that were written (error: %w)", r, errors.Join(describeErr, readErr))
	}
	return func() { _, _ = r.read() }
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
	aborted []franz.FetchResponseTopicPartitionAbortedTransaction
	scanner record.Scanner
}

func newScannerReader(set []byte) *scannerReader {
	return &scannerReader{set: set, scanner: record.Scanner{Decompressor: new(compress.Codecs)}}
}

func (r *scannerReader) start() *record.Scanner {
	r.scanner.Reset(r.set)
	for _, t := range r.aborted {
		r.scanner.SkipAborted(t.ProducerID, t.FirstOffset)
	}
	return &r.scanner
}

func (r *scannerReader) read() (sum int, err error) {
	s := r.start()
	for s.Next() {
		rec := s.Record()
		sum += int(rec.Offset) + len(rec.Key) + len(rec.Value) + len(rec.Headers)
	}
	return sum, s.Err()
}

func (r *scannerReader) describe() (records []string, err error) {
	s := r.start()
	for s.Next() {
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
