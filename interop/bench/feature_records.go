package main

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

// What the part "records" leaves out. Every set has about 256 KiB, and the time is for a record.

func init() {
	const unit = "records a batch"
	register(
		feature{"records/keep", "kgo", 4, 60, unit, keepRecords},
		feature{"records/read-committed", "kgo", 4, 60, unit, readCommitted},
		feature{"records/read-legacy", "kgo", 1, 0, "record a message", readLegacy},
		feature{"records/rewrite", "kmsg", 4, 60, unit, rewriteRecords},
	)
	for codec, peer := range []kgo.CompressionCodec{
		record.Gzip: kgo.GzipCompression(), record.Snappy: kgo.SnappyCompression(), record.LZ4: kgo.Lz4Compression(), record.Zstd: kgo.ZstdCompression(),
	} {
		if codec := record.Compression(codec); codec != record.Uncompressed {
			register(feature{"records/write-" + codec.String(), "kmsg with kgo's compressor", 4, 60, unit, writeCompressed(codec, peer)})
		}
	}
}

// batchesOf returns batches with about so many records each, and the number of all records.
func (w *world) batchesOf(size int) (batches [][]record.Record, records int) {
	shape := recordShape{records: recordRange{size - size/2, size + size/2}, value: recordRange{50, 400}, headers: recordRange{0, 2}}
	batches = shape.batches(w.Uint64())
	for _, batch := range batches {
		records += len(batch)
	}
	return batches, records
}

// reading is the side of a reader.
func reading(r recordReader) side {
	return side{
		run: func() {
			_, err := r.read()
			must(err)
		},
		result: func() []byte { return describeAll(r) },
	}
}

func describeAll(r recordReader) (all []byte) {
	records, err := r.describe()
	must(err)
	for _, text := range records {
		all = append(all, text...)
	}
	return all
}

func keepRecords(w *world, size int) (job, error) {
	batches, n := w.batchesOf(size)
	data := (&builderWriter{batches: batches}).write()
	scanner, set := new(record.Scanner), new(record.Set)
	run := func() {
		set.Reset()
		scanner.Reset(data)
		must(scanner.AppendAll(set))
	}
	result := func() (all []byte) {
		for k := range set.Records {
			all = append(all, describeRecord(&set.Records[k])...)
		}
		return all
	}
	return job{side{run, result}, reading(newKgoReader(data, n)), n}, nil
}

// readCommitted has each batch in a transaction of one of eight producers. One in four is aborted.
func readCommitted(w *world, size int) (job, error) {
	batches, n := w.batchesOf(size)
	var data []byte
	var aborted []franz.FetchResponseTopicPartitionAbortedTransaction
	var b record.Builder
	offset := int64(0)
	seal := func() {
		var err error
		data, err = b.AppendTo(data)
		must(err)
		offset += int64(b.Count())
	}
	for _, batch := range batches {
		h, marker := record.NewBatch(), record.ControlCommit
		h.BaseOffset, h.Transactional, h.ProducerID, h.ProducerEpoch = offset, true, w.Int64N(8), 0
		if w.IntN(4) == 0 {
			marker = record.ControlAbort
			aborted = append(aborted, franz.FetchResponseTopicPartitionAbortedTransaction{ProducerID: h.ProducerID, FirstOffset: offset})
		}
		b.Reset(h)
		for _, r := range batch {
			b.Add(r.Timestamp, r.Key, r.Value, r.Headers...)
		}
		seal()
		h.BaseOffset, h.Control = offset, true
		b.Reset(h)
		b.AddMarker(batch[0].Timestamp, marker, 0)
		seal()
	}
	ours, peer := newScannerReader(data), newKgoReader(data, n+len(batches))
	ours.aborted = aborted
	peer.partition.AbortedTransactions, peer.options.IsolationLevel = aborted, kgo.ReadCommitted()
	return job{reading(ours), reading(peer), n}, nil
}

// readLegacy has uncompressed messages of magic 1.
func readLegacy(w *world, size int) (job, error) {
	const checksumAt, checksumEnd = 12, 16
	batches, n := w.batchesOf(size)
	var data []byte
	for _, batch := range batches {
		r := batch[0]
		m := franz.MessageV1{Offset: r.Offset, Magic: 1, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value}
		m.MessageSize = int32(len(m.AppendTo(nil)) - checksumAt)
		m.CRC = int32(crc32.ChecksumIEEE(m.AppendTo(nil)[checksumEnd:]))
		data = m.AppendTo(data)
	}
	return job{reading(newScannerReader(data)), reading(newKgoReader(data, n)), n}, nil
}

// rewriteRecords masks one value in eight.
func rewriteRecords(w *world, size int) (job, error) {
	batches, n := w.batchesOf(size)
	data, mask := (&builderWriter{batches: batches}).write(), []byte("***")
	isSecret := func(value []byte) bool { return len(value)%8 == 0 }

	var ourSet, peerSet, records []byte
	rewriter := new(record.Rewriter)
	ours := func() {
		var err error
		ourSet, err = rewriter.Append(ourSet[:0], data, func(_ *record.Batch, r *record.Record) (bool, error) {
			if isSecret(r.Value) {
				r.Value = mask
			}
			return true, nil
		})
		must(err)
	}
	reader := new(kmsgReader)
	peer := func() {
		peerSet = peerSet[:0]
		for rest := data; len(rest) > 0; {
			unread, after, err := reader.open(rest)
			must(err)
			rest, records = after, records[:0]
			for r := &reader.record; len(unread) > 0; {
				unread, err = reader.next(unread)
				must(err)
				if isSecret(r.Value) {
					r.Length += int32(sizedLen(len(mask)) - sizedLen(len(r.Value)))
					r.Value = mask
				}
				records = r.AppendTo(records)
			}
			peerSet = appendKmsgBatch(peerSet, &reader.batch, records)
		}
	}
	return job{side{ours, func() []byte { return ourSet }}, side{peer, func() []byte { return peerSet }}, n}, nil
}

// sizedLen is the room that so many bytes take in a record, with their length.
func sizedLen(n int) int { return kbin.VarintLen(int32(n)) + n }

// appendKmsgBatch appends a batch with the given records, and sets its length and checksum.
func appendKmsgBatch(set []byte, h *franz.RecordBatch, records []byte) []byte {
	const headerSize = 61
	covered := len(set) + checksummedFrom
	h.Length, h.Records = int32(headerSize-countedFrom+len(records)), records
	set = h.AppendTo(set)
	binary.BigEndian.PutUint32(set[covered-4:], crc32.Checksum(set[covered:], kmsgCRCTable))
	return set
}

// writeCompressed has as each side's result what the other's reader finds in its set.
func writeCompressed(codec record.Compression, peerCodec kgo.CompressionCodec) func(*world, int) (job, error) {
	return func(w *world, size int) (job, error) {
		batches, n := w.batchesOf(size)
		compressor, err := kgo.DefaultCompressor(peerCodec)
		ours := &builderWriter{batches: batches, codec: codec, builder: record.Builder{Compressor: new(compress.Codecs)}}
		peer := newKmsgWriter(batches)
		peer.compressor, peer.compressed = compressor, new(bytes.Buffer)
		return job{
			ours:  side{func() { ours.write() }, func() []byte { return describeAll(newKgoReader(ours.set, n)) }},
			peer:  side{func() { peer.write() }, func() []byte { return describeAll(newScannerReader(peer.set)) }},
			items: n,
		}, err
	}
}
