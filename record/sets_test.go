package record_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

// The functions here lay out record sets from the format's definition, without the Builder.

const (
	gzipped       = 1
	logAppendTime = 0x08
	transactional = 0x10
	control       = 0x20
)

// rawBatch has the base timestamp 1000 and the max timestamp 2000.
type rawBatch struct {
	base, producer   int64
	lastDelta, count int32
	attributes       int16
	records          string
}

func join(values ...any) (b []byte) {
	for _, v := range values {
		var err error
		if b, err = binary.Append(b, binary.BigEndian, v); err != nil {
			panic(err)
		}
	}
	return b
}

func (b rawBatch) bytes() []byte {
	tail := join(b.attributes, b.lastDelta, int64(1000), int64(2000), b.producer, int16(3), int32(4), b.count, []byte(b.records))
	return join(b.base, int32(9+len(tail)), int32(5), int8(2), crc32.Checksum(tail, crc32.MakeTable(crc32.Castagnoli)), tail)
}

// sized puts the length in front of a record's fields.
func sized(fields string) string {
	return string(binary.AppendVarint(nil, int64(len(fields)))) + fields
}

// at is a record with the offset delta, the timestamp delta 0, a null key and the value "v".
func at(delta int64) string {
	return sized("\x00\x00" + string(binary.AppendVarint(nil, delta)) + "\x01\x02v\x00")
}

// run is a batch of n records in a row.
func run(base int64, n int32, producer int64, attributes int16) []byte {
	b := rawBatch{base: base, lastDelta: n - 1, count: n, producer: producer, attributes: attributes}
	for k := range int64(n) {
		b.records += at(k)
	}
	return b.bytes()
}

// randomField returns bytes of one of the sizes, or null for -1, and how a record stores them.
func randomField(random *rand.Rand, sizes ...int) (value []byte, encoded string) {
	n := sizes[random.IntN(len(sizes))]
	if n >= 0 {
		value = bytes.Repeat([]byte{byte(random.IntN(4))}, n)
	}
	return value, string(binary.AppendVarint(nil, int64(n))) + string(value)
}

func marker(offset, producer int64, kind record.ControlType) []byte {
	fields := "\x00\x00\x00\x08\x00\x00\x00" + string(rune(kind)) + "\x0c\x00\x00\x00\x00\x00\x07\x00"
	return rawBatch{base: offset, count: 1, producer: producer, attributes: transactional | control, records: sized(fields)}.bytes()
}

// message is a legacy message with a null key, and in magic 1 the timestamp 100+offset.
func message(offset int64, magic, attributes int8, value []byte) []byte {
	body, size := join(magic, attributes), int32(len(value))
	if magic == 1 {
		body = join(body, 100+offset)
	}
	if value == nil {
		size = -1
	}
	return seal(offset, join(body, int32(-1), size, value))
}

func seal(offset int64, body []byte) []byte {
	return join(offset, int32(4+len(body)), crc32.ChecksumIEEE(body), body)
}

func deflate(parts ...[]byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := w.Write(slices.Concat(parts...)); err != nil || w.Close() != nil {
		panic("gzip failed")
	}
	return out.Bytes()
}

func flip(set []byte, i int) []byte {
	set = bytes.Clone(set)
	set[(i+len(set))%len(set)] ^= 0x40
	return set
}

func newScanner(set []byte) *record.Scanner {
	s := &record.Scanner{Decompressor: new(compress.Codecs)}
	s.Reset(set)
	return s
}

func quote(b []byte) string {
	if b == nil {
		return "null"
	}
	return fmt.Sprintf("%q", b)
}

func describe(r *record.Record) string {
	s := fmt.Sprintf("%d@%d %s=%s", r.Offset, r.Timestamp, quote(r.Key), quote(r.Value))
	for _, h := range r.Headers {
		s += " " + quote(h.Key) + ":" + quote(h.Value)
	}
	return s
}

// offsets scans to the end, and gives the records' offsets, then the next offset: "4 5 -> 6".
func offsets(s *record.Scanner) string {
	var out strings.Builder
	for s.Next() {
		fmt.Fprint(&out, s.Record().Offset, " ")
	}
	if next, ok := s.NextOffset(); ok {
		fmt.Fprint(&out, "-> ", next)
	}
	if s.Truncated() {
		out.WriteString(" cut")
	}
	return strings.TrimSpace(out.String())
}
