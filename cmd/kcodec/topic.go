package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// internalTopics are those whose keys and values are messages.
var internalTopics = []string{kmsg.TopicConsumerOffsets, kmsg.TopicTransactionState, kmsg.TopicShareGroupState}

// internalTopicOf returns the topic that the structs around a record set name, if it is internal.
func internalTopicOf(s *msgjson.Struct) string {
	for ; s != nil; s = s.Parent {
		name := text(s.Find(func(f *wire.Field) bool { return f.EntityType == wire.EntityTopicName }))
		if slices.Contains(internalTopics, name) {
			return name
		}
	}
	return ""
}

// printCoordinatorRecord adds the key and the value of a record of an internal topic, as messages.
func (d *decoder) printCoordinatorRecord(topic string, r *record.Record) {
	c := &d.coordinator
	err := c.Decode(&d.strings, topic, r.Key, r.Value)
	if errors.Is(err, kmsg.ErrRecordType) {
		d.out.Key("unknownRecordType").Int(int64(c.Type))
		return
	}
	damaged := r.Key
	if c.Key != nil {
		damaged = r.Value
		d.out.Key("keyDecoded")
		d.printInner(c.Key, c.KeyVersion(), nil)
	}
	switch {
	case err != nil:
		d.out.Key("decodeError").String(err.Error())
		// A value from a later Kafka is no damage, and a client may send any bytes to any topic.
		if d.topic != "" && !errors.Is(err, wire.ErrVersion) {
			d.note(damaged, fmt.Errorf("record at offset %d: %w", r.Offset, err))
		}
	case c.Value != nil:
		d.out.Key("valueDecoded")
		d.printInner(c.Value, c.ValueVersion, nil)
	}
}
