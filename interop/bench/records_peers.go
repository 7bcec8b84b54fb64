package main

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/record"
)

// kgoPool gives kgo the same memory for every batch. That is faster than its default, which
// allocates, and than Record.Recycle, which counts references and clears the memory.
type kgoPool struct {
	records  []kgo.Record
	inflated []byte
}

func (p *kgoPool) GetRecords(int) []kgo.Record                                { return p.records }
func (p *kgoPool) PutRecords([]kgo.Record)                                    {}
func (p *kgoPool) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return p.inflated }
func (p *kgoPool) PutDecompressBytes([]byte)                                  {}

// kgoReader reads with kgo.ProcessFetchPartition.
type kgoReader struct {
	options      kgo.ProcessFetchPartitionOpts
	partition    kmsg.FetchResponseTopicPartition
	decompressor kgo.Decompressor
}

func newKgoReader(set []byte, count, inflatedSize int) *kgoReader {
	pool := &kgoPool{records: make([]kgo.Record, count), inflated: make([]byte, 0, 2*inflatedSize)}
	return &kgoReader{
		options:      kgo.ProcessFetchPartitionOpts{Topic: "orders", Pools: []kgo.Pool{pool}},
		partition:    kmsg.FetchResponseTopicPartition{RecordBatches: set},
		decompressor: kgo.DefaultDecompressor(pool),
	}
}

func (r *kgoReader) read() (sum int, err error) {
	p, _ := kgo.ProcessFetchPartition(r.options, &r.partition, r.decompressor, nil)
	for _, rec := range p.Records {
		sum += int(rec.Offset) + len(rec.Key) + len(rec.Value) + len(rec.Headers)
	}
	return sum, p.Err
}

func (r *kgoReader) describe() (records []string, err error) {
	p, _ := kgo.ProcessFetchPartition(r.options, &r.partition, r.decompressor, nil)
	for _, rec := range p.Records {
		ours := record.Record{Offset: rec.Offset, Timestamp: rec.Timestamp.UnixMilli(), Key: rec.Key, Value: rec.Value}
		for _, h := range rec.Headers {
			ours.Headers = append(ours.Headers, record.Header{Key: []byte(h.Key), Value: h.Value})
		}
		records = append(records, describeRecord(&ours))
	}
	return records, p.Err
}

// kmsgReader is the least that a user of kmsg must do for one uncompressed batch:
// verify it, then call UnsafeReadFrom on one reused Record.
type kmsgReader struct {
	set    []byte
	batch  kmsg.RecordBatch
	record kmsg.Record
}

var kmsgCRCTable = crc32.MakeTable(crc32.Castagnoli)

func (r *kmsgReader) open() ([]byte, error) {
	if err := r.batch.UnsafeReadFrom(r.set); err != nil {
		return nil, err
	}
	if uint32(r.batch.CRC) != crc32.Checksum(r.set[checksummedFrom:], kmsgCRCTable) {
		return nil, errors.New("checksum mismatch")
	}
	return r.batch.Records, nil
}

func (r *kmsgReader) next(data []byte) (rest []byte, err error) {
	length, n := binary.Varint(data)
	if n <= 0 || length < 0 || length > int64(len(data)-n) {
		return nil, errors.New("bad record length")
	}
	return data[n+int(length):], r.record.UnsafeReadFrom(data[:n+int(length)])
}

func (r *kmsgReader) read() (sum int, err error) {
	data, err := r.open()
	for rec := &r.record; len(data) > 0 && err == nil; {
		data, err = r.next(data)
		sum += int(r.batch.FirstOffset) + int(rec.OffsetDelta) + len(rec.Key) + len(rec.Value) + len(rec.Headers)
	}
	return sum, err
}

func (r *kmsgReader) describe() (records []string, err error) {
	data, err := r.open()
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
	return records, err
}
