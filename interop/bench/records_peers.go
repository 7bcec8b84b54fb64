package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/record"
)

// kgoPool cuts every batch's memory from two slabs, which are reused for the next set. That is
// faster than kgo's default, which allocates, and than Record.Recycle, which counts references
// and clears the memory.
type kgoPool struct {
	records, freeRecords   []kgo.Record
	inflated, freeInflated []byte
}

func (p *kgoPool) reset() { p.freeRecords, p.freeInflated = p.records, p.inflated }

func (p *kgoPool) GetRecords(n int) []kgo.Record {
	records := p.freeRecords[:n:n]
	p.freeRecords = p.freeRecords[n:]
	return records
}

// GetDecompressBytes gives more room than any batch of the workloads needs.
func (p *kgoPool) GetDecompressBytes(src []byte, _ kgo.CompressionCodecType) []byte {
	n := kgoInflation * len(src)
	room := p.freeInflated[:0:n]
	p.freeInflated = p.freeInflated[n:]
	return room
}

const kgoInflation = 12

func (p *kgoPool) PutRecords([]kgo.Record)   {}
func (p *kgoPool) PutDecompressBytes([]byte) {}

// kgoReader reads with kgo.ProcessFetchPartition.
type kgoReader struct {
	options      kgo.ProcessFetchPartitionOpts
	partition    kmsg.FetchResponseTopicPartition
	decompressor kgo.Decompressor
	pool         *kgoPool
}

func newKgoReader(set []byte, count int) *kgoReader {
	pool := &kgoPool{records: make([]kgo.Record, count), inflated: make([]byte, kgoInflation*len(set))}
	return &kgoReader{
		options:      kgo.ProcessFetchPartitionOpts{Topic: "orders", Pools: []kgo.Pool{pool}},
		partition:    kmsg.FetchResponseTopicPartition{RecordBatches: set},
		decompressor: kgo.DefaultDecompressor(pool),
		pool:         pool,
	}
}

func (r *kgoReader) process() kgo.FetchPartition {
	r.pool.reset()
	p, _ := kgo.ProcessFetchPartition(r.options, &r.partition, r.decompressor, nil)
	return p
}

func (r *kgoReader) read() (sum int, err error) {
	p := r.process()
	for _, rec := range p.Records {
		sum += int(rec.Offset) + len(rec.Key) + len(rec.Value) + len(rec.Headers)
	}
	return sum, p.Err
}

func (r *kgoReader) describe() (records []string, err error) {
	p := r.process()
	for _, rec := range p.Records {
		ours := record.Record{Offset: rec.Offset, Timestamp: rec.Timestamp.UnixMilli(), Key: rec.Key, Value: rec.Value}
		for _, h := range rec.Headers {
			ours.Headers = append(ours.Headers, record.Header{Key: []byte(h.Key), Value: h.Value})
		}
		records = append(records, describeRecord(&ours))
	}
	return records, p.Err
}

// kmsgReader is the least that a user of kmsg must do for uncompressed batches:
// verify each, then call UnsafeReadFrom on one reused Record.
type kmsgReader struct {
	set    []byte
	batch  kmsg.RecordBatch
	record kmsg.Record
}

var kmsgCRCTable = crc32.MakeTable(crc32.Castagnoli)

// Where in a batch the bytes start that its length counts, and that its CRC covers.
const countedFrom, checksummedFrom = 12, 21

// open reads the first batch of set, and returns its records and the rest of the set.
func (r *kmsgReader) open(set []byte) (data, rest []byte, err error) {
	if err := r.batch.UnsafeReadFrom(set); err != nil {
		return nil, nil, err
	}
	end := countedFrom + int(r.batch.Length)
	if uint32(r.batch.CRC) != crc32.Checksum(set[checksummedFrom:end], kmsgCRCTable) {
		return nil, nil, errors.New("checksum mismatch")
	}
	return r.batch.Records, set[end:], nil
}

func (r *kmsgReader) next(data []byte) (rest []byte, err error) {
	length, n := binary.Varint(data)
	if n <= 0 || length < 0 || length > int64(len(data)-n) {
		return nil, errors.New("bad record length")
	}
	return data[n+int(length):], r.record.UnsafeReadFrom(data[:n+int(length)])
}

func (r *kmsgReader) read() (sum int, err error) {
	var data []byte
	for set := r.set; len(set) > 0 && err == nil; {
		data, set, err = r.open(set)
		for rec := &r.record; len(data) > 0 && err == nil; {
			data, err = r.next(data)
			sum += int(r.batch.FirstOffset) + int(rec.OffsetDelta) + len(rec.Key) + len(rec.Value) + len(rec.Headers)
		}
	}
	return sum, err
}

func (r *kmsgReader) describe() (records []string, err error) {
	var data []byte
	for set := r.set; len(set) > 0 && err == nil; {
		data, set, err = r.open(set)
		for rec := &r.record; len(data) > 0 && err == nil; {
			data, err = r.next(data)
			ours := record.Record{
				Offset: r.batch.FirstOffset + int64(rec.OffsetDelta), Timestamp: r.batch.FirstTimestamp + rec.TimestampDelta64,
				Key: rec.Key, Value: rec.Value,
			}
			for _, h := range rec.Headers {
				ours.Headers = append(ours.Headers, record.Header{Key: []byte(h.Key), Value: h.Value})
			}
			records = append(records, describeRecord(&ours))
		}
	}
	return records, err
}

// kmsgWriter is what a user of kmsg does to write batches: work out each record's length, append
// the records to a reused buffer, append the RecordBatch that holds them, and put its CRC in place.
// The records are in kmsg's form beforehand, with their deltas.
type kmsgWriter struct {
	headers      []kmsg.RecordBatch
	batches      [][]kmsg.Record
	records, set []byte

	compressor kgo.Compressor // if nil, the batches are not compressed
	compressed *bytes.Buffer
}

func newKmsgWriter(batches [][]record.Record) *kmsgWriter {
	w := new(kmsgWriter)
	for _, batch := range batches {
		first := batch[0]
		records := make([]kmsg.Record, len(batch))
		for i, r := range batch {
			records[i] = kmsg.Record{TimestampDelta64: r.Timestamp - first.Timestamp, OffsetDelta: int32(i), Key: r.Key, Value: r.Value}
			for _, h := range r.Headers {
				records[i].Headers = append(records[i].Headers, kmsg.Header{Key: string(h.Key), Value: h.Value})
			}
		}
		w.batches = append(w.batches, records)
		w.headers = append(w.headers, kmsg.RecordBatch{
			FirstOffset: first.Offset, PartitionLeaderEpoch: -1, Magic: 2, LastOffsetDelta: int32(len(batch) - 1),
			FirstTimestamp: first.Timestamp, MaxTimestamp: batch[len(batch)-1].Timestamp,
			ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: int32(len(batch)),
		})
	}
	return w
}

func (w *kmsgWriter) write() []byte {
	set, data := w.set[:0], w.records
	for k, batch := range w.batches {
		data = data[:0]
		for i := range batch {
			r := &batch[i]
			length := 1 + kbin.VarlongLen(r.TimestampDelta64) + kbin.VarintLen(r.OffsetDelta) +
				sizedLen(len(r.Key)) + sizedLen(len(r.Value)) + kbin.VarintLen(int32(len(r.Headers)))
			for _, h := range r.Headers {
				length += sizedLen(len(h.Key)) + sizedLen(len(h.Value))
			}
			r.Length = int32(length)
			data = r.AppendTo(data)
		}
		h, records := &w.headers[k], data
		if w.compressor != nil {
			var codec kgo.CompressionCodecType
			w.compressed.Reset()
			records, codec = w.compressor.Compress(w.compressed, data)
			h.Attributes = int16(codec)
		}
		set = appendKmsgBatch(set, h, records)
	}
	w.set, w.records = set, data
	return set
}
