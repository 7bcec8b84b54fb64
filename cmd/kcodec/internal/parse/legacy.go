package parse

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/kcodec/kcodec/record"
)

// appendLegacy writes the records of a batch as messages of magic 0 or 1, which package record only reads.
func (p *parser) appendLegacy(dst []byte, o object, b *batchMembers) []byte {
	p.checkLegacy(o, b)
	if p.Err() != nil {
		return dst
	}
	if b.Compression == record.Uncompressed {
		for k := range b.records {
			dst = appendMessage(dst, &b.Batch, record.Uncompressed, b.records[k].Record)
		}
		return dst
	}

	// A compressed message wraps the others, and has the last one's offset. In magic 1, theirs are relative.
	var base int64
	if b.Magic == 1 {
		base = max(b.records[0].Offset, 0)
	}
	wrapper := record.Record{Timestamp: -1}
	var inner []byte
	for k := range b.records {
		r := b.records[k].Record
		wrapper.Offset = r.Offset
		wrapper.Timestamp = max(wrapper.Timestamp, r.Timestamp)
		r.Offset -= base
		inner = appendMessage(inner, &b.Batch, record.Uncompressed, r)
	}
	if b.Magic == 0 {
		wrapper.Offset = max(wrapper.Offset, b.LastOffset)
	}
	var err error
	wrapper.Value, err = p.codecs.Compress(nil, inner, b.Compression)
	p.check(o, err)
	return appendMessage(dst, &b.Batch, b.Compression, wrapper)
}

// checkLegacy refuses what the batch's magic has no place for.
func (p *parser) checkLegacy(o object, b *batchMembers) {
	switch {
	case b.Magic != 0 && b.Magic != 1:
		p.refuseObject(o, `"magic" is 0, 1 or 2`)
	case b.Compression == record.Zstd || len(b.records) == 0:
		p.refuseObject(o, "magic %d has neither zstd nor batches without records", b.Magic)
	case b.Magic == 0 && b.LogAppendTime:
		p.refuseObject(o, "magic 0 has no timestamps")
	}
	for _, key := range magic2Keys {
		if o.has(key) {
			p.refuseObject(o, "magic %d has no %q", b.Magic, key)
		}
	}
	for k := range b.records {
		switch r := &b.records[k]; {
		case len(r.Headers) > 0:
			p.refuseObject(r.object, "magic %d has no headers", b.Magic)
		case b.Magic == 0 && r.Timestamp != -1:
			p.refuseObject(r.object, "magic 0 has no timestamps")
		}
	}
}

// appendMessage appends an offset, a size, a checksum, and the message that those two cover.
func appendMessage(dst []byte, b *record.Batch, codec record.Compression, r record.Record) []byte {
	const logAppendTime = 0x08
	attributes := byte(codec)
	if b.LogAppendTime {
		attributes |= logAppendTime
	}
	message := []byte{byte(b.Magic), attributes}
	if b.Magic == 1 {
		message = binary.BigEndian.AppendUint64(message, uint64(r.Timestamp))
	}
	message = appendNullable(appendNullable(message, r.Key), r.Value)

	dst = binary.BigEndian.AppendUint64(dst, uint64(r.Offset))
	dst = binary.BigEndian.AppendUint32(dst, uint32(crc32.Size+len(message)))
	dst = binary.BigEndian.AppendUint32(dst, crc32.ChecksumIEEE(message))
	return append(dst, message...)
}

func appendNullable(dst, data []byte) []byte {
	length := int32(len(data))
	if data == nil {
		length = -1
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(length)), data...)
}
