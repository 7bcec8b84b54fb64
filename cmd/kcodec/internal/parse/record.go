package parse

import (
	"encoding/binary"

	"github.com/kcodec/kcodec/record"
)

var (
	recordKeys = keys{
		"offset", "timestamp", "key", "value", "headers", "marker", "coordinatorEpoch",
		"keyDecoded", "valueDecoded", "unknownRecordType", "decodeError",
	}
	headerKeys = keys{"key", "value"}
)

// The members of a record's object.
type recordMembers struct {
	record.Record
	object
}

func (p *parser) record() recordMembers {
	r := recordMembers{Record: record.Record{Timestamp: -1}}
	var key, value decoded
	var marker string
	var epoch int32
	r.object = p.object(recordKeys, func(name string) {
		switch name {
		case "offset":
			r.Offset = p.int64()
		case "timestamp":
			r.Timestamp = p.int64()
		case "key":
			r.Key = p.data()
		case "value":
			r.Value = p.data()
		case "headers":
			p.array(func() { r.Headers = append(r.Headers, p.header()) })
		case "marker":
			marker = string(p.Text())
		case "coordinatorEpoch":
			epoch = p.int32()
		case "keyDecoded":
			key = p.decoded()
		case "valueDecoded":
			value = p.decoded()
		default: // remarks on bytes that are given
			p.Skip()
		}
	})
	if key.Message != nil || value.Message != nil {
		r.Key = p.reconcile(key, r.Key, r.has("key"), "key")
		r.Value = p.reconcile(value, r.Value, r.has("value"), "value")
	}
	if r.has("marker") {
		p.applyMarker(&r, marker)
	}
	if r.has("coordinatorEpoch") {
		p.applyEpoch(&r, epoch)
	}
	return r
}

func (p *parser) header() (h record.Header) {
	o := p.object(headerKeys, func(name string) {
		if name == "key" {
			h.Key = p.data()
		} else {
			h.Value = p.data()
		}
	})
	if h.Key == nil {
		p.refuseObject(o, `a record's header needs a "key" that is not null`)
	}
	return h
}

// applyMarker gives a control record the key that its marker names, unless it has one.
func (p *parser) applyMarker(r *recordMembers, marker string) {
	for kind := record.ControlAbort; r.Key == nil && kind <= record.ControlKRaftVoters; kind++ {
		if marker == kind.String() {
			r.Key = binary.BigEndian.AppendUint32(nil, uint32(kind)) // after the version, 0
		}
	}
	switch kind, err := r.ControlType(); {
	case r.Key == nil:
		p.refuseObject(r.object, "no control record is called %.60q", marker)
	case err != nil || marker != kind.String():
		p.refuseObject(r.object, `"key" and "marker" differ; remove the one that you did not edit`)
	}
}

// applyEpoch does the same for the value of a marker that ends a transaction.
func (p *parser) applyEpoch(r *recordMembers, epoch int32) {
	const versionLen, valueLen = 2, 6
	if !r.has("marker") {
		p.refuseObject(r.object, `"coordinatorEpoch" goes with "marker"`)
	}
	if r.Value == nil {
		r.Value = binary.BigEndian.AppendUint32(make([]byte, versionLen), uint32(epoch))
	}
	if len(r.Value) < valueLen || int32(binary.BigEndian.Uint32(r.Value[versionLen:])) != epoch {
		p.refuseObject(r.object, `"value" and "coordinatorEpoch" differ; remove the one that you did not edit`)
	}
}
