package render

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/blob"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// InternalTopics are those whose records hold messages.
var InternalTopics = []string{kmsg.TopicConsumerOffsets, kmsg.TopicTransactionState, kmsg.TopicShareGroupState, kraft.Topic}

// A Log is what is known about the records that are being printed.
type Log struct {
	// Topic is one of InternalTopics, or empty. A control record of the quorum makes it kraft.Topic.
	Topic string
	// Stated says that the user has named the topic, so that a record that does not fit it is damaged.
	// Otherwise a client may have sent any bytes to any topic.
	Stated bool
}

// internalTopicOf returns the topic that the structs around a record set name, if it is internal.
func internalTopicOf(s *msgjson.Struct) string {
	for ; s != nil; s = s.Parent {
		name, id := s.Topic()
		if secret.IsMetadataTopic(name, id) {
			return kraft.Topic
		}
		if slices.Contains(InternalTopics, name) {
			return name
		}
	}
	return ""
}

// The contents of a record are the messages in it. A Message is nil where there is none.
type contents struct {
	key, value  blob.Blob
	unknownType wire.Null[int16]
	err         error
	damaged     []byte // the key or the value, whichever err is about
	secret      bool   // the bytes of the value must be masked
}

// open decodes the current record as far as its log, or its own look, says how.
func (p *Printer) open(log *Log) contents {
	r, b := p.scanner.Record(), p.scanner.Batch()
	switch {
	case b.Control:
		return p.openControl(r, log)
	case log.Topic == kraft.Topic && (log.Stated || secret.MayBeMetadata(r)):
		return p.openKRaft(r)
	case secret.LooksLikeCredential(b, r):
		return p.openKRaft(r)
	case log.Topic != "" && log.Topic != kraft.Topic:
		return p.openCoordinator(r, log.Topic)
	}
	return contents{}
}

func (p *Printer) openControl(r *record.Record, log *Log) contents {
	kind, err := r.ControlType()
	if err != nil || kind < record.ControlLeaderChange || kind > record.ControlKRaftVoters {
		return contents{}
	}
	if !log.Stated {
		log.Topic = kraft.Topic
	}
	return p.openKRaft(r)
}

func (p *Printer) openKRaft(r *record.Record) (c contents) {
	p.sawKRaft = true
	err := p.kraft.Decode(p.strings, r.Key, r.Value)
	if err == nil {
		c.value = blob.Blob{Message: p.kraft.Value, Version: p.kraft.Version}
		c.secret = p.mask.HidesPartOf(c.value.Message, c.value.Version)
		return c
	}
	c.secret = p.kraft.Value == nil || secret.InMessage(p.kraft.Value) != secret.Nowhere
	if unknown := (*kraft.TypeError)(nil); errors.As(err, &unknown) {
		c.unknownType = wire.Some(unknown.Type)
		return c
	}
	c.err = p.mask.ErrorAbout(err, c.secret)
	c.damaged = r.Value
	return c
}

func (p *Printer) openCoordinator(r *record.Record, topic string) (c contents) {
	decoded := &p.coordinator
	err := decoded.Decode(p.strings, topic, r.Key, r.Value)
	c.key = blob.Blob{Message: decoded.Key, Version: decoded.KeyVersion()}
	switch {
	case errors.Is(err, kmsg.ErrRecordType):
		c.unknownType = wire.Some(decoded.Type)
	case err != nil && decoded.Key == nil:
		c.err, c.damaged = err, r.Key
	case err != nil:
		c.err, c.damaged = err, r.Value
	case decoded.Value != nil:
		c.value = blob.Blob{Message: decoded.Value, Version: decoded.ValueVersion}
		c.secret = p.mask.HidesPartOf(decoded.Value, decoded.ValueVersion)
	}
	return c
}

// printContents adds the messages of the record at an offset, or why it has none.
func (p *Printer) printContents(c *contents, offset int64, log *Log) {
	if c.unknownType.Valid {
		p.out.Key("unknownRecordType").Int(int64(c.unknownType.V))
	}
	if c.key.Message != nil {
		p.printDecoded("keyDecoded", c.key, nil)
	}
	if c.value.Message != nil {
		p.printDecoded("valueDecoded", c.value, nil)
	}
	if c.err == nil {
		return
	}
	p.out.Key("decodeError").String(c.err.Error())
	if isFromLaterKafka := errors.Is(c.err, wire.ErrVersion); log.Stated && !isFromLaterKafka {
		p.damaged(c.damaged, fmt.Errorf("record at offset %d: %w", offset, c.err))
	}
}
