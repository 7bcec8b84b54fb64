package render

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// InternalTopics are those whose keys and values are messages.
var InternalTopics = []string{kmsg.TopicConsumerOffsets, kmsg.TopicTransactionState, kmsg.TopicShareGroupState}

// internalTopicOf returns the topic that the structs around a record set name, if it is internal.
func internalTopicOf(s *msgjson.Struct) string {
	for ; s != nil; s = s.Parent {
		if name, _ := s.Topic(); slices.Contains(InternalTopics, name) {
			return name
		}
	}
	return ""
}

// printCoordinatorRecord adds the key and the value of a record of an internal topic, as messages.
func (p *Printer) printCoordinatorRecord(topic string, r *record.Record) {
	c := &p.coordinator
	err := c.Decode(p.strings, topic, r.Key, r.Value)
	if errors.Is(err, kmsg.ErrRecordType) {
		p.out.Key("unknownRecordType").Int(int64(c.Type))
		return
	}
	damaged := r.Key
	if c.Key != nil {
		damaged = r.Value
		p.out.Key("keyDecoded")
		p.printInner(c.Key, c.KeyVersion(), nil)
	}
	switch {
	case err != nil:
		p.out.Key("decodeError").String(err.Error())
		// A value from a later Kafka is no damage, and a client may send any bytes to any topic.
		if p.topic != "" && !errors.Is(err, wire.ErrVersion) {
			p.damaged(damaged, fmt.Errorf("record at offset %d: %w", r.Offset, err))
		}
	case c.Value != nil:
		p.out.Key("valueDecoded")
		p.printInner(c.Value, c.ValueVersion, nil)
	}
}
