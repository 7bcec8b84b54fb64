package client

import (
	"errors"
	"slices"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// shareMemory is what the workers of a share consumer may use for inflated records.
//
// A Consumer's worker gives its records back when they need more memory than it has. A share consumer's cannot,
// as that would use up one of their deliveries. So each keeps its part, and waits for its turn to go beyond it.
type shareMemory struct {
	part    int           // for each worker: half for the record batch that it is reading, and half for copies
	maxSize int           // of an inflated record batch
	beyond  chan struct{} // has an item while a worker is beyond its part
	codecs  chan *compress.Codecs
}

// divideShareMemory takes half of a memory limit, and returns the other half.
func divideShareMemory(limit, workers int) (m *shareMemory, rest int) {
	var pool bufferPool
	rest = pool.divide(limit, workers)
	part := min(max(pool.share, 2*minBufferSize), pool.maxSize)
	return &shareMemory{part: part, maxSize: pool.maxSize, beyond: make(chan struct{}, 1), codecs: pool.codecs}, rest
}

// A shareReader cuts the records that the core lends into the handler's batches. Uncompressed records point
// into the core's buffer. The others are copied, since only some of a record batch may have been acquired.
type shareReader struct {
	memory   *shareMemory
	scanner  record.Scanner
	acquired consumer.ShareScanner

	isExhausted bool // acquired has come to its end
	isBeyond    bool // the item in memory.beyond is this reader's

	// The memory of what read returns.
	list       []record.Record
	deliveries []int16
	headers    []record.Header
	copies     []byte
}

func (r *shareReader) start(records consumer.ShareRecords) {
	r.scanner.Decompressor = r
	r.acquired = records.Scan(&r.scanner)
	r.isExhausted = false
}

// read returns up to limit records, which are valid until the next call. It returns none only at the end.
func (r *shareReader) read(limit int) ([]record.Record, []int16) {
	r.list = r.list[:0]
	r.deliveries = r.deliveries[:0]
	r.headers = r.headers[:0]
	r.copies = r.copies[:0]
	for len(r.list) < limit && len(r.headers) < maxHeaders && len(r.copies) < r.memory.part/4 {
		if !r.acquired.Next() {
			r.isExhausted = true
			break
		}
		r.keep(r.scanner.Record())
	}
	return slices.Clip(r.list), slices.Clip(r.deliveries)
}

func (r *shareReader) keep(current *record.Record) {
	kept := record.Record{Offset: current.Offset, Timestamp: current.Timestamp, Key: r.hold(current.Key), Value: r.hold(current.Value)}
	if len(current.Headers) > 0 {
		first := len(r.headers)
		for _, h := range current.Headers {
			r.headers = append(r.headers, record.Header{Key: r.hold(h.Key), Value: r.hold(h.Value)})
		}
		kept.Headers = slices.Clip(r.headers[first:])
	}
	r.list = append(r.list, kept)
	r.deliveries = append(r.deliveries, r.acquired.DeliveryCount())
}

// hold returns bytes of the current record that stay valid when the Scanner moves on. Nil stays nil.
func (r *shareReader) hold(b []byte) []byte {
	if len(b) == 0 || r.scanner.Batch().Compression == record.Uncompressed {
		return slices.Clip(b)
	}
	first := len(r.copies)
	r.copies = append(r.copies, b...)
	return slices.Clip(r.copies[first:])
}

// Decompress implements [record.Decompressor].
func (r *shareReader) Decompress(dst, src []byte, codec record.Compression, magic int8) ([]byte, error) {
	if !r.isBeyond {
		out, err := r.inflate(dst, src, codec, magic, r.memory.part/2)
		if !errors.Is(err, wire.ErrTooLarge) {
			return out, err
		}
		r.memory.beyond <- struct{}{}
		r.isBeyond = true
	}
	return r.inflate(dst, src, codec, magic, r.memory.maxSize)
}

func (r *shareReader) inflate(dst, src []byte, codec record.Compression, magic int8, limit int) ([]byte, error) {
	codecs := <-r.memory.codecs
	defer func() { r.memory.codecs <- codecs }()
	codecs.MaxDecompressedSize = limit
	return codecs.Decompress(dst, src, codec, magic)
}

// stop ends a loan, and gives up any memory beyond the worker's part.
func (r *shareReader) stop() {
	r.acquired = consumer.ShareScanner{}
	if !r.isBeyond {
		return
	}
	r.forget()
	r.scanner = record.Scanner{}
	r.copies = nil
	r.isBeyond = false
	<-r.memory.beyond
}

// forget drops the views of buffers, which an idle worker would keep alive.
func (r *shareReader) forget() {
	clear(r.list[:cap(r.list)])
	clear(r.headers[:cap(r.headers)])
	r.scanner.Reset(nil)
}
