package render

import (
	"encoding/binary"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/record"
)

// Batches writes an object for each batch of a set, and calls end to close it. It reports whether the
// set ends in a batch that is cut off, or why it is damaged.
func (p *Printer) Batches(set []byte, end func()) (cutOff bool, err error) {
	s := &p.scanner
	for s.Reset(set); s.NextBatch(); end() {
		p.openBatch(p.topic)
	}
	return s.Truncated(), s.Err()
}

// printRecordSet prints a field of a message as an array with an object for each batch, then one
// for a tail that is cut off or damaged.
func (p *Printer) printRecordSet(set []byte, topic string) {
	s, rest := &p.scanner, len(set)
	p.out.Open('[')
	for s.Reset(set); s.NextBatch(); p.out.Close('}') {
		rest -= len(s.Batch().Raw)
		p.openBatch(topic)
	}
	if s.Err() != nil || s.Truncated() {
		if p.out.Open('{'); s.Err() != nil {
			p.damaged(set, s.Err())
			p.out.Key("error").String(s.Err().Error())
		} else {
			p.out.Key("cutOffBytes").Int(int64(rest))
		}
		p.out.Close('}')
	}
	p.out.Close(']')
}

// openBatch prints the scanner's current batch, and leaves the object open. The topic is empty
// unless it is an internal one.
func (p *Printer) openBatch(topic string) {
	s := &p.scanner
	p.out.Open('{')
	p.printBatchHeader(s.Batch())
	p.out.Key("records").Open('[')
	for s.NextInBatch() {
		p.printRecord(s.Record(), s.Batch().Control, topic)
	}
	p.out.Close(']')
}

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

func (p *Printer) printRecord(r *record.Record, control bool, topic string) {
	p.out.Open('{')
	p.out.Key("offset").Int(r.Offset)
	p.out.Key("timestamp").Int(r.Timestamp)
	if control {
		p.printMarker(r)
	}
	p.printData("key", r.Key)
	p.printData("value", r.Value)
	if topic != "" && !control {
		p.printCoordinatorRecord(topic, r)
	}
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
	case msgjson.IsText(data):
		p.out.Text(data)
	default:
		p.out.Open('{')
		p.out.Key("base64").Base64(data)
		p.out.Close('}')
	}
}
