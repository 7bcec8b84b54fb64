package render

import (
	"encoding/binary"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/record"
)

// Batches writes an object for each batch of a set, and calls end to close it. It reports whether the
// set ends in a batch that is cut off, or why it is damaged. The set is the next part of log.
func (p *Printer) Batches(set []byte, log *Log, end func()) (cutOff bool, err error) {
	s := &p.scanner
	p.startSet(set, log)
	for s.NextBatch() {
		p.openBatch(log)
		end()
	}
	return s.Truncated(), s.Err()
}

func (p *Printer) startSet(set []byte, log *Log) {
	p.scanner.Reset(set)
	p.sawKRaft = p.sawKRaft || log.Topic == kraft.Topic
}

// printRecordSet prints a field of a message as an array with an object for each batch, then one
// for a tail that is cut off or damaged.
func (p *Printer) printRecordSet(set []byte, log Log) {
	s, rest := &p.scanner, len(set)
	p.out.Open('[')
	p.startSet(set, &log)
	for s.NextBatch() {
		rest -= len(s.Batch().Raw)
		p.openBatch(&log)
		p.out.Close('}')
	}
	switch err := s.Err(); {
	case err != nil:
		p.damaged(set, err)
		p.out.Open('{')
		p.out.Key("error").String(err.Error())
		p.out.Close('}')
	case s.Truncated():
		p.out.Open('{')
		p.out.Key("cutOffBytes").Int(int64(rest))
		p.out.Close('}')
	}
	p.out.Close(']')
}

// openBatch prints the scanner's current batch, and leaves the object open.
func (p *Printer) openBatch(log *Log) {
	s, b := &p.scanner, p.scanner.Batch()
	p.out.Open('{')
	p.printBatchHeader(b)
	p.out.Key("records").Open('[')
	first, latest := int64(noTimestamp), int64(noTimestamp)
	for k := 0; s.NextInBatch(); k++ {
		if k == 0 {
			first = s.Record().Timestamp
		}
		latest = max(latest, s.Record().Timestamp)
		p.printRecord(log)
	}
	p.out.Close(']')

	// As a rule the records imply the header's timestamps. They do not after compaction.
	if b.Magic == 2 && !b.DeleteHorizon && b.BaseTimestamp != first && b.BaseTimestamp != noTimestamp {
		p.out.Key("baseTimestamp").Int(b.BaseTimestamp)
	}
	if b.Magic == 2 && b.MaxTimestamp > latest {
		p.out.Key("maxTimestamp").Int(b.MaxTimestamp)
	}
}

const noTimestamp = -1

func (p *Printer) printBatchHeader(b *record.Batch) {
	p.out.Key("baseOffset").Int(b.BaseOffset)
	p.out.Key("lastOffset").Int(b.LastOffset)
	p.out.Key("magic").Int(int64(b.Magic))
	p.out.Key("compression").String(b.Compression.String())
	if b.Magic == 2 {
		p.out.Key("partitionLeaderEpoch").Int(int64(b.PartitionLeaderEpoch))
		p.out.Key("producerId").Int(b.ProducerID)
		p.out.Key("producerEpoch").Int(int64(b.ProducerEpoch))
		p.out.Key("baseSequence").Int(int64(b.BaseSequence))
	}
	if b.DeleteHorizon {
		p.out.Key("deleteHorizon").Int(b.BaseTimestamp)
	}
	p.printFlag("logAppendTime", b.LogAppendTime)
	p.printFlag("transactional", b.Transactional)
	p.printFlag("control", b.Control)
}

func (p *Printer) printRecord(log *Log) {
	r := p.scanner.Record()
	p.out.Open('{')
	p.out.Key("offset").Int(r.Offset)
	p.out.Key("timestamp").Int(r.Timestamp)
	if p.scanner.Batch().Control {
		p.printMarker(r)
	}
	c := p.open(log)
	p.printData("key", r.Key)
	if c.secret && !p.mask.Show && len(r.Value) > 0 {
		p.mask.Token(p.out.Key("value"), r.Value)
	} else {
		p.printData("value", r.Value)
	}
	p.printContents(&c, r.Offset, log)
	p.out.Key("headers").Open('[')
	for _, h := range r.Headers {
		p.out.Open('{')
		p.printData("key", h.Key)
		p.printData("value", h.Value)
		p.out.Close('}')
	}
	p.out.Close(']')
	p.out.Close('}')
}

func (p *Printer) printMarker(r *record.Record) {
	kind, err := r.ControlType()
	if err != nil {
		return // the key follows as it is
	}
	p.out.Key("marker").String(kind.String())
	if (kind == record.ControlAbort || kind == record.ControlCommit) && len(r.Value) >= 6 {
		p.out.Key("coordinatorEpoch").Int(int64(int32(binary.BigEndian.Uint32(r.Value[2:]))))
	}
}

// printFlag prints a member only if it is true.
func (p *Printer) printFlag(key string, set bool) {
	if set {
		p.out.Key(key).Bool(true)
	}
}

// printData prints text as a string, and other bytes as {"base64": ...}.
func (p *Printer) printData(key string, data []byte) {
	p.out.Key(key)
	switch {
	case data == nil:
		p.out.Null()
	case msgjson.IsText(data) && !secret.IsMask(data):
		p.out.Text(data)
	default:
		p.out.Binary(data)
	}
}
