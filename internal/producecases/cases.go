// Package producecases has record sets, each with the code that Kafka answers when it is produced.
// One test holds the list against server.CheckProduce, and another against a real broker.
package producecases

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// A Case is the set of one partition in a Produce request. Kafka 4 serves no version below 3.
type Case struct {
	Name    string
	Version int16
	Set     []byte
	Code    wire.ErrorCode
}

// Where the fields of a batch start.
const (
	atLength          = batchheader.AtLength
	atMagic           = batchheader.AtMagic
	atCRC             = batchheader.AtCRC
	atAttributes      = batchheader.AtAttributes
	atLastOffsetDelta = batchheader.AtLastOffsetDelta
	atProducerID      = batchheader.AtProducerID
	atCount           = batchheader.AtCount
	atRecords         = batchheader.Size

	// Each record of batch has 8 bytes: length, attributes, timestamp, offset, key, value of 2, headers.
	recordSize, atOffsetDelta = 8, 3
)

// All returns the cases.
func All() []Case {
	const invalid, corrupt, unknown = kmsg.CodeInvalidRecord, kmsg.CodeCorruptMessage, kmsg.CodeUnknownServerError
	plain, gzipped, zstd := batch(record.Uncompressed, 0, 1, 2), batch(record.Gzip, 0, 1, 2), batch(record.Zstd, 0, 1, 2)
	repeated := patch(plain, atRecords+recordSize+atOffsetDelta, 0)
	old := message(1, record.Uncompressed, []byte("v"))
	wrapped := message(1, record.Gzip, must(new(compress.Codecs).Compress(nil, old, record.Gzip)))
	return []Case{
		{"plain", 9, plain, 0},
		{"plain at v3", 3, plain, 0},
		{"gzip", 9, gzipped, 0},
		{"snappy", 9, batch(record.Snappy, 0, 1, 2), 0},
		{"lz4", 9, batch(record.LZ4, 0, 1, 2), 0},
		{"zstd at v7", 7, zstd, 0},
		{"zstd at v6", 6, zstd, kmsg.CodeUnsupportedCompressionType},
		{"LogAppendTime", 9, patch(plain, atAttributes+1, 0x08), 0},
		{"a producer with a sequence", 9, patch(plain, atProducerID, 0, 0, 0, 0, 0, 0, 9, 9, 0, 0, 0, 0, 0, 0), 0},
		{"a producer with no sequence", 9, patch(plain, atProducerID, 0, 0, 0, 0, 0, 0, 9, 8, 0, 0), invalid},
		{"a producer with no epoch", 9, patch(plain, atProducerID, 0, 0, 0, 0, 0, 0, 9, 7, 255, 255, 0, 0, 0, 0), 0},
		{"empty", 9, []byte{}, invalid},
		{"cut off", 9, plain[:len(plain)-1], invalid},
		{"cut off in the length", 9, plain[:10], invalid},
		{"two batches", 9, slices.Concat(plain, plain), invalid},
		{"a batch and a legacy message", 9, slices.Concat(plain, wrapped), invalid},
		{"a second batch that is cut off", 9, slices.Concat(plain, plain[:40]), 0},
		{"zeros after the batch", 9, slices.Concat(plain, make([]byte, 20)), corrupt},
		{"magic 0", 9, message(0, record.Uncompressed, []byte("v")), invalid},
		{"magic 1", 9, old, invalid},
		{"magic 1, compressed", 9, wrapped, invalid},
		{"magic 1, with a wrong checksum", 9, flip(old), invalid},
		{"magic 3", 9, patch(plain, atMagic, 3), corrupt},
		{"a length below the minimum", 9, patch(plain, atLength+3, 5), corrupt},
		{"a length below a header", 9, patch(plain[:42], atLength+3, 30), unknown},
		{"a wrong checksum", 9, flip(plain), corrupt},
		{"an unknown codec", 9, patch(plain, atAttributes+1, 5), unknown},
		{"a base offset", 9, patch(plain, 7, 5), invalid},
		{"a negative base offset", 9, patch(plain, 0, 255), invalid},
		{"offset gaps", 9, batch(record.Uncompressed, 0, 2, 4), invalid},
		{"offset gaps, compressed", 9, batch(record.Gzip, 0, 2, 4), invalid},
		{"a repeated offset", 9, repeated, 0},
		{"a repeated offset, compressed", 9, gzipRecords(repeated), unknown},
		{"a last offset too high", 9, patch(plain, atLastOffsetDelta+3, 3), invalid},
		{"a last offset too low", 9, patch(plain, atLastOffsetDelta+3, 1), invalid},
		{"no records", 9, batch(record.Uncompressed), invalid},
		{"a negative count", 9, patch(plain, atCount, 255), invalid},
		{"fewer records than the count", 9, patch(patch(plain, atCount+3, 4), atLastOffsetDelta+3, 3), invalid},
		{"more records than the count", 9, patch(patch(plain, atCount+3, 2), atLastOffsetDelta+3, 1), invalid},
		{"a record that runs past the batch", 9, patch(plain, atRecords, 100), invalid},
		{"an offset past the last, compressed", 9, gzipRecords(patch(plain, atRecords+2*recordSize+atOffsetDelta, 14)), unknown},
		{"fewer records than the count, compressed", 9, patch(patch(gzipped, atCount+3, 4), atLastOffsetDelta+3, 3), invalid},
		{"more records than the count, compressed", 9, patch(patch(gzipped, atCount+3, 2), atLastOffsetDelta+3, 1), invalid},
		{"a damaged gzip header", 9, patch(gzipped, atRecords, 0), unknown},
		{"damaged gzip data", 9, damagedGzip(plain), invalid},
		{"gzip data that is cut off", 9, withRecords(gzipped, gzipped[atRecords:len(gzipped)-12]), unknown},
		{"damaged zstd data", 9, patch(zstd, atRecords, 0), unknown},
		{"a control batch", 9, patch(plain, atAttributes+1, 0x20), invalid},

		{"v2: messages", 2, slices.Concat(old, old), 0},
		{"v0: magic 0", 0, message(0, record.Uncompressed, []byte("v")), 0},
		{"v2: a compressed message", 2, wrapped, 0},
		{"v2: a batch", 2, plain, 0},
		{"v2: zstd", 2, zstd, 0},
		{"v2: empty", 2, []byte{}, 0},
		{"v2: cut off", 2, old[:20], 0},
		{"v2: two batches", 2, slices.Concat(plain, plain), invalid},
		{"v2: two compressed messages", 2, slices.Concat(wrapped, wrapped), invalid},
		{"v2: two magics", 2, slices.Concat(old, message(0, record.Uncompressed, nil)), invalid},
		{"v2: a wrong checksum", 2, slices.Concat(old, flip(old)), corrupt},
	}
}

// batch returns a batch with a record at each offset.
func batch(codec record.Compression, offsets ...int64) []byte {
	b, h := record.Builder{Compressor: new(compress.Codecs)}, record.NewBatch()
	h.Compression = codec
	b.Reset(h)
	for _, offset := range offsets {
		b.AddRecord(&record.Record{Offset: offset, Timestamp: 1_700_000_000_000, Value: []byte("v")})
	}
	return must(b.AppendTo(nil))
}

// patch returns a copy of a batch with other bytes at one place, and a checksum to match.
func patch(batch []byte, at int, b ...byte) []byte {
	batch = slices.Clone(batch)
	copy(batch[at:], b)
	binary.BigEndian.PutUint32(batch[atCRC:], crc32.Checksum(batch[atAttributes:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}

// gzipRecords compresses the records of a batch, whatever they hold.
func gzipRecords(batch []byte) []byte {
	return withRecords(batch, must(new(compress.Codecs).Compress(nil, batch[atRecords:], record.Gzip)))
}

// damagedGzip compresses a batch as if the length of its first record had changed after that.
func damagedGzip(batch []byte) []byte {
	const trailer = 8 // the checksum and the size of what was compressed
	sound, damaged := gzipRecords(batch), gzipRecords(patch(batch, atRecords, 1))
	return patch(damaged, len(damaged)-trailer, sound[len(sound)-trailer:]...)
}

// withRecords returns the header of a batch, marked as gzip, with data for its records.
func withRecords(batch, data []byte) []byte {
	out := slices.Concat(batch[:atRecords], data)
	binary.BigEndian.PutUint32(out[atLength:], uint32(len(out)-batchheader.PrefixSize))
	return patch(out, atAttributes+1, byte(record.Gzip))
}

// flip returns a copy of b with the last bit changed.
func flip(b []byte) []byte {
	b = slices.Clone(b)
	b[len(b)-1] ^= 1
	return b
}

// message returns a legacy message with no key.
func message(magic byte, codec record.Compression, value []byte) []byte {
	be := binary.BigEndian
	m := []byte{magic, byte(codec)}
	if magic == 1 {
		m = be.AppendUint64(m, 1_700_000_000_000)
	}
	m = append(be.AppendUint32(append(m, 255, 255, 255, 255), uint32(len(value))), value...)
	return append(be.AppendUint32(be.AppendUint32(make([]byte, 8), uint32(4+len(m))), crc32.ChecksumIEEE(m)), m...)
}

func must(b []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return b
}
