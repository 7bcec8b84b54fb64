package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"github.com/kcodec/kcodec/record"
)

// A batch, like a legacy message, starts with its offset and the length of the rest.
const (
	batchHeadLen   = 12
	minBatchLength = 14
)

// printLog prints a line for each batch of a record set or a log segment, then one for a tail that
// is cut off or was never written. It stops at damage.
func (d *decoder) printLog(in *stream) error {
	s := &d.scanner
	for in.advance() {
		d.current, _ = in.nextSized(batchHeadLen, minBatchLength)
		for s.Reset(d.current.data); s.NextBatch(); d.endLine() {
			d.openBatch(d.topic)
		}
		if s.Err() != nil || s.Truncated() {
			d.printTail(in)
			break
		}
	}
	return in.err
}

// printTail describes the rest of a log from the current piece on, which is no sound batch.
func (d *decoder) printTail(in *stream) {
	data, err := d.current.data, d.scanner.Err()
	if err == nil {
		more, readErr := io.Copy(io.Discard, in.r)
		in.keep(readErr)
		if size := int64(len(data)) + more; d.current.offset == 0 {
			d.note(data, fmt.Errorf("the %d bytes end inside the first batch, or are no record set", size))
		} else {
			d.printCount("cutOffBytes", size)
		}
		return
	}
	if allZero(data) { // with log.preallocate, a broker makes a segment at its full size
		if more, atEnd := in.discardZeros(); atEnd {
			d.printCount("zeroFilledBytes", int64(len(data))+more)
			return
		}
	}
	d.note(data, err)
	if located := new(record.Error); errors.As(err, &located) {
		located.Position += int(d.current.offset) // the message counts from the start of the log
	}
}

func (d *decoder) printCount(key string, n int64) {
	d.out.Open('{')
	d.out.Key(key).Int(n)
	d.endLine()
}

// printRecordSet prints a field of a message as an array with an object for each batch, then one
// for a tail that is cut off or damaged.
func (d *decoder) printRecordSet(set []byte, topic string) {
	s, rest := &d.scanner, len(set)
	d.out.Open('[')
	for s.Reset(set); s.NextBatch(); d.out.Close('}') {
		rest -= len(s.Batch().Raw)
		d.openBatch(topic)
	}
	if s.Err() != nil || s.Truncated() {
		if d.out.Open('{'); s.Err() != nil {
			d.note(set, s.Err())
			d.out.Key("error").String(s.Err().Error())
		} else {
			d.out.Key("cutOffBytes").Int(int64(rest))
		}
		d.out.Close('}')
	}
	d.out.Close(']')
}

// openBatch prints the scanner's current batch, and leaves the object open. The topic is empty
// unless it is an internal one.
func (d *decoder) openBatch(topic string) {
	s := &d.scanner
	d.out.Open('{')
	d.printBatchHeader(s.Batch())
	d.out.Key("records").Open('[')
	for s.NextInBatch() {
		d.printRecord(s.Record(), s.Batch().Control, topic)
	}
	d.out.Close(']')
}

func (d *decoder) printBatchHeader(b *record.Batch) {
	d.out.Key("baseOffset").Int(b.BaseOffset)
	d.out.Key("lastOffset").Int(b.LastOffset)
	d.out.Key("magic").Int(int64(b.Magic))
	d.out.Key("compression").String(b.Compression.String())
	if b.Magic == 2 {
		d.out.Key("partitionLeaderEpoch").Int(int64(b.PartitionLeaderEpoch))
		d.out.Key("producerId").Int(b.ProducerID)
		d.out.Key("producerEpoch").Int(int64(b.ProducerEpoch))
		d.out.Key("baseSequence").Int(int64(b.BaseSequence))
	}
	if b.DeleteHorizon {
		d.out.Key("deleteHorizon").Int(b.BaseTimestamp)
	}
	d.printFlag("logAppendTime", b.LogAppendTime)
	d.printFlag("transactional", b.Transactional)
	d.printFlag("control", b.Control)
}

func (d *decoder) printRecord(r *record.Record, control bool, topic string) {
	d.out.Open('{')
	d.out.Key("offset").Int(r.Offset)
	d.out.Key("timestamp").Int(r.Timestamp)
	if control {
		d.printMarker(r)
	}
	d.printData("key", r.Key)
	d.printData("value", r.Value)
	if topic != "" && !control {
		d.printCoordinatorRecord(topic, r)
	}
	d.out.Key("headers").Open('[')
	for _, h := range r.Headers {
		d.out.Open('{')
		d.printData("key", h.Key)
		d.printData("value", h.Value)
		d.out.Close('}')
	}
	d.out.Close(']')
	d.out.Close('}')
}

func (d *decoder) printMarker(r *record.Record) {
	kind, err := r.ControlType()
	if err != nil {
		return // the key follows as it is
	}
	d.out.Key("marker").String(kind.String())
	if (kind == record.ControlAbort || kind == record.ControlCommit) && len(r.Value) >= 6 {
		d.out.Key("coordinatorEpoch").Int(int64(int32(binary.BigEndian.Uint32(r.Value[2:]))))
	}
}

// printFlag prints a member only if it is true.
func (d *decoder) printFlag(key string, set bool) {
	if set {
		d.out.Key(key).Bool(true)
	}
}

// printData prints text as a string, and other bytes as {"base64": ...}.
func (d *decoder) printData(key string, data []byte) {
	isBinary := func(r rune) bool { return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r' }
	switch d.out.Key(key); {
	case data == nil:
		d.out.Null()
	case utf8.Valid(data) && !bytes.ContainsFunc(data, isBinary):
		d.out.Text(data)
	default:
		d.out.Open('{')
		d.out.Key("base64").Base64(data)
		d.out.Close('}')
	}
}
