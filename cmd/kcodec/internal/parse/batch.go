package parse

import (
	"encoding/binary"
	"slices"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/stream"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A recordSet is what is known of the batches that have been written to a set or a log.
type recordSet struct {
	nextOffset int64
	ended      bool // by a tail, after which nothing could be read
}

// recordSet reads an array of batches. The result is not nil.
func (p *parser) recordSet() []byte {
	var set recordSet
	data := []byte{}
	p.array(func() { data = p.appendBatch(data, &set) })
	return data
}

var (
	// magic2Keys are those that legacy messages have no place for.
	magic2Keys = keys{
		"partitionLeaderEpoch", "producerId", "producerEpoch", "baseSequence", "deleteHorizon",
		"transactional", "control", "baseTimestamp", "maxTimestamp",
	}
	batchKeys = slices.Concat(
		keys{"baseOffset", "lastOffset", "magic", "compression", "logAppendTime", "records"},
		magic2Keys,
		keys{"cutOffBytes", "zeroFilledBytes", "error"},
	)
)

// The members of a batch's object, or of one that stands for the tail of a set.
type batchMembers struct {
	record.Batch
	records []recordMembers
	tailLen int64
}

func (p *parser) batchMember(b *batchMembers, key string) {
	switch key {
	case "baseOffset":
		b.BaseOffset = p.int64()
	case "lastOffset":
		b.LastOffset = p.int64()
	case "magic":
		b.Magic = int8(p.Int(wire.TypeInt8))
	case "compression":
		b.Compression = p.compression()
	case "logAppendTime":
		b.LogAppendTime = p.Bool()
	case "records":
		p.array(func() { b.records = append(b.records, p.record()) })
	case "partitionLeaderEpoch":
		b.PartitionLeaderEpoch = p.int32()
	case "producerId":
		b.ProducerID = p.int64()
	case "producerEpoch":
		b.ProducerEpoch = p.int16()
	case "baseSequence":
		b.BaseSequence = p.int32()
	case "deleteHorizon":
		b.DeleteHorizon = true
		b.BaseTimestamp = p.int64()
	case "transactional":
		b.Transactional = p.Bool()
	case "control":
		b.Control = p.Bool()
	case "baseTimestamp":
		b.BaseTimestamp = p.int64()
	case "maxTimestamp":
		b.MaxTimestamp = p.int64()
	case "cutOffBytes", "zeroFilledBytes":
		b.tailLen = p.Int(wire.TypeUint32)
	case "error":
		p.refuse("decode could not read the rest of this record set, so the line lacks it")
	}
}

func (p *parser) compression() record.Compression {
	name := string(p.Text())
	for codec := record.Uncompressed; codec <= record.Zstd; codec++ {
		if name == codec.String() {
			return codec
		}
	}
	p.refuse("want none, gzip, snappy, lz4 or zstd")
	return record.Uncompressed
}

// appendBatch reads the next object of a set.
func (p *parser) appendBatch(dst []byte, set *recordSet) []byte {
	b := batchMembers{Batch: record.NewBatch()}
	o := p.object(batchKeys, func(key string) { p.batchMember(&b, key) })
	if set.ended {
		p.refuseObject(o, `nothing can follow "cutOffBytes" or "zeroFilledBytes"`)
	}
	if o.has("cutOffBytes") || o.has("zeroFilledBytes") {
		set.ended = true
		return p.appendTail(dst, o, b.tailLen, set.nextOffset)
	}
	p.require(o, "records")
	if o.has("deleteHorizon") && o.has("baseTimestamp") {
		p.refuseObject(o, `"deleteHorizon" takes the place of "baseTimestamp"`)
	}
	b.number(o, set)
	p.checkRecords(o, &b)
	switch {
	case p.Err() != nil:
		return dst
	case b.Magic != 2:
		return p.appendLegacy(dst, o, &b)
	}
	p.builder.Reset(b.Batch)
	for k := range b.records {
		p.builder.AddRecord(&b.records[k].Record)
	}
	dst, err := p.builder.AppendTo(dst)
	p.check(o, err)
	return dst
}

// number fills in the offsets and the time that the JSON leaves out: each follows from the one before.
func (b *batchMembers) number(o object, set *recordSet) {
	switch {
	case o.has("baseOffset"):
	case len(b.records) > 0 && b.records[0].has("offset"):
		b.BaseOffset = b.records[0].Offset
	default:
		b.BaseOffset = set.nextOffset
	}
	if !o.has("lastOffset") {
		b.LastOffset = b.BaseOffset
	}
	next := b.BaseOffset
	for k := range b.records {
		r := &b.records[k]
		if !r.has("offset") {
			r.Offset = next
		}
		next = r.Offset + 1
	}
	set.nextOffset = max(next, b.LastOffset+1)
	if b.LogAppendTime && !o.has("maxTimestamp") && len(b.records) > 0 {
		b.MaxTimestamp = b.records[0].Timestamp
	}
}

// checkRecords refuses what a reader of the batch would not find again.
func (p *parser) checkRecords(o object, b *batchMembers) {
	for k := range b.records {
		switch r := &b.records[k]; {
		case b.LogAppendTime && r.Timestamp != b.MaxTimestamp:
			p.refuseObject(r.object, `with "logAppendTime", all records of a batch have the same timestamp`)
		case r.has("marker") && !b.Control:
			p.refuseObject(o, `a batch with a "marker" needs "control":true`)
		}
	}
}

// appendTail makes up n bytes that every reader passes over, as it did those that decode counted:
// zeros, or the start of a batch that is longer than they are.
func (p *parser) appendTail(dst []byte, o object, n, offset int64) []byte {
	if hasOtherKeys := o.given&(o.given-1) != 0; hasOtherKeys {
		p.refuseObject(o, `"cutOffBytes" and "zeroFilledBytes" each stand alone in their object`)
	}
	p.filler += n
	if p.filler > stream.MaxHeld {
		p.refuseObject(o, `%w: "cutOffBytes" and "zeroFilledBytes" may add up to 1 GiB`, wire.ErrTooLarge)
	}
	if p.Err() != nil {
		return dst
	}
	tail := make([]byte, n)
	if o.has("cutOffBytes") {
		const headerLen, magic = 61, 2
		head := binary.BigEndian.AppendUint64(nil, uint64(offset))
		head = binary.BigEndian.AppendUint32(head, uint32(max(n, headerLen)))
		copy(tail, append(head, 0, 0, 0, 0, magic)) // after the leader's epoch
	}
	return append(dst, tail...)
}
