package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/kcodec/kcodec/record"
)

// printBatches prints an object for each batch of a set, then one for a tail that is cut off or
// damaged. It calls after behind each.
func (d *decoder) printBatches(set []byte, after func()) {
	s, rest := &d.scanner, len(set)
	for s.Reset(set); s.NextBatch(); after() {
		b := s.Batch()
		rest -= len(b.Raw)
		d.out.open('{')
		d.printBatchHeader(b)
		d.out.key("records")
		d.out.open('[')
		for s.NextInBatch() {
			d.printRecord(s.Record(), b.Control)
		}
		d.out.close(']')
		d.out.close('}')
	}
	switch {
	case s.Err() != nil:
		d.note(set, s.Err())
		if d.records {
			return // the error follows on its own
		}
		d.out.open('{')
		d.out.text("error", s.Err().Error())
	case s.Truncated() && d.records && rest == len(set):
		d.note(set, fmt.Errorf("the %d bytes end inside the first batch, or are no record set", rest))
		return
	case s.Truncated():
		d.out.open('{')
		d.out.number("cutOffBytes", int64(rest))
	default:
		return
	}
	d.out.close('}')
	after()
}

func (d *decoder) printBatchHeader(b *record.Batch) {
	d.out.number("baseOffset", b.BaseOffset)
	d.out.number("lastOffset", b.LastOffset)
	d.out.number("magic", int64(b.Magic))
	d.out.text("compression", b.Compression.String())
	if b.Magic == 2 {
		d.out.number("partitionLeaderEpoch", int64(b.PartitionLeaderEpoch))
		d.out.number("producerId", b.ProducerID)
		d.out.number("producerEpoch", int64(b.ProducerEpoch))
		d.out.number("baseSequence", int64(b.BaseSequence))
	}
	if b.DeleteHorizon {
		d.out.number("deleteHorizon", b.BaseTimestamp)
	}
	d.out.flag("logAppendTime", b.LogAppendTime)
	d.out.flag("transactional", b.Transactional)
	d.out.flag("control", b.Control)
}

func (d *decoder) printRecord(r *record.Record, control bool) {
	d.out.open('{')
	d.out.number("offset", r.Offset)
	d.out.number("timestamp", r.Timestamp)
	if control {
		d.printMarker(r)
	}
	d.printData("key", r.Key)
	d.printData("value", r.Value)
	d.out.key("headers")
	d.out.open('[')
	for _, h := range r.Headers {
		d.out.open('{')
		d.printData("key", h.Key)
		d.printData("value", h.Value)
		d.out.close('}')
	}
	d.out.close(']')
	d.out.close('}')
}

func (d *decoder) printMarker(r *record.Record) {
	kind, err := r.ControlType()
	if err != nil {
		return // the key follows as it is
	}
	d.out.text("marker", kind.String())
	if (kind == record.ControlAbort || kind == record.ControlCommit) && len(r.Value) >= 6 {
		d.out.number("coordinatorEpoch", int64(int32(binary.BigEndian.Uint32(r.Value[2:]))))
	}
}

// printData prints text as a string, and other bytes as {"base64": ...}.
func (d *decoder) printData(key string, data []byte) {
	isBinary := func(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r' }
	switch {
	case data == nil:
		d.out.key(key)
		d.out.raw("null")
	case utf8.Valid(data) && !bytes.ContainsFunc(data, isBinary):
		d.out.text(key, string(data))
	default:
		d.out.key(key)
		d.out.open('{')
		d.out.key("base64")
		d.out.base64(data)
		d.out.close('}')
	}
}
