package model

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/kcodec/kcodec/record"
)

// Write appends records straight to the log as one batch, whether or not it has a leader. Their
// offsets are ignored, and a timestamp of 0 stands for the clock's time.
func (p *Partition) Write(records ...record.Record) error {
	return p.write(record.NewBatch(), records, nil)
}

func (p *Partition) write(h record.Batch, records []record.Record, txn *Transaction) error {
	c := p.Topic.cluster
	if len(records) == 0 {
		return nil
	}
	c.builder.Reset(h)
	for _, r := range records {
		if r.Timestamp == 0 {
			r.Timestamp = c.clock.Now().UnixMilli()
		}
		c.builder.Add(r.Timestamp, r.Key, r.Value, r.Headers...)
	}
	err := p.appendBuilt(txn)
	c.wakeFetches()
	return err
}

// appendBuilt appends the batch that the cluster's builder holds.
func (p *Partition) appendBuilt(txn *Transaction) error {
	c := p.Topic.cluster
	raw, err := c.builder.AppendTo(nil)
	if err != nil {
		return err
	}
	c.scanner.Reset(raw)
	if !c.scanner.NextBatch() {
		return c.scanner.Err()
	}
	_, err = p.store(*c.scanner.Batch(), txn)
	return err
}

// store appends a batch in the topic's format, and returns its first offset.
func (p *Partition) store(h record.Batch, txn *Transaction) (int64, error) {
	if !p.Topic.Legacy {
		return p.append(&h, txn)
	}
	if h.ProducerID >= 0 {
		return -1, errors.New("the legacy format has no idempotence and no transactions")
	}
	first := p.end
	s := record.Scanner{Decompressor: p.Topic.cluster.scanner.Decompressor}
	s.Reset(h.Raw)
	for s.Next() {
		r := s.Record()
		raw := appendLegacyMessage(nil, p.end, r)
		p.extend(batch{base: p.end, next: p.end + 1, raw: raw, epoch: noEpoch, maxTimestamp: r.Timestamp, sequence: noSequence})
	}
	return first, s.Err()
}

// appendLegacyMessage appends an uncompressed message of magic 1, which package record reads but does not write.
func appendLegacyMessage(dst []byte, offset int64, r *record.Record) []byte {
	const magic, attributes, checksumSize = 1, 0, 4
	body := []byte{magic, attributes}
	body = binary.BigEndian.AppendUint64(body, uint64(r.Timestamp))
	for _, field := range [][]byte{r.Key, r.Value} {
		length := int32(len(field))
		if field == nil {
			length = -1
		}
		body = binary.BigEndian.AppendUint32(body, uint32(length))
		body = append(body, field...)
	}
	dst = binary.BigEndian.AppendUint64(dst, uint64(offset))
	dst = binary.BigEndian.AppendUint32(dst, uint32(checksumSize+len(body)))
	dst = binary.BigEndian.AppendUint32(dst, crc32.ChecksumIEEE(body))
	return append(dst, body...)
}
