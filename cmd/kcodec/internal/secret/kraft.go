package secret

import (
	"errors"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// metadataTopicID is the id that Kafka reserves for the metadata log.
var metadataTopicID = wire.UUID{15: 1}

// IsMetadataTopic reports whether a name or an id is that of KRaft's log.
func IsMetadataTopic(name string, id wire.UUID) bool {
	return name == kraft.Topic || id == metadataTopicID
}

// carriesMetadataLog reports whether m, as far as it has been decoded, has bytes of KRaft's log.
func carriesMetadataLog(m wire.Message) bool {
	switch m := m.(type) {
	case *kmsg.FetchSnapshotResponse:
		return true
	case *kmsg.FetchResponse:
		for k := range m.Responses {
			if IsMetadataTopic(m.Responses[k].Topic, m.Responses[k].TopicID) {
				return true
			}
		}
	}
	return false
}

// isPartOfSnapshot reports whether a field has bytes of a snapshot of the metadata log. They are cut
// at any byte, so their records cannot be told apart.
func isPartOfSnapshot(in *msgjson.Struct, f *wire.Field) bool {
	return f.Name == "UnalignedRecords" && in.Parent != nil && IsMetadataTopic(in.Parent.Topic())
}

// MayBeMetadata reports whether a record may be a metadata record of any Kafka: it has no key, and
// its value starts with a small number, as no text does.
func MayBeMetadata(r *record.Record) bool {
	const lowestText = '\t'
	return len(r.Key) == 0 && len(r.Value) > 0 && r.Value[0] < lowestText
}

// LooksLikeCredential reports whether a record of a log that nothing identifies is a metadata record
// of a type with secrets. A segment from the middle of KRaft's log may have no control record.
func LooksLikeCredential(b *record.Batch, r *record.Record) bool {
	const (
		frameVersion = 1
		maxVersion   = 3 // all of those types are at version 0
	)
	// While they are small, the frame version, the type and the version take a byte each.
	if len(r.Key) > 0 || len(r.Value) < 3 || r.Value[0] != frameVersion || r.Value[2] > maxVersion || b.ProducerID >= 0 {
		return false
	}
	if m := kraft.NewMessage(int16(r.Value[1])); m == nil || !holdsSecrets(m.Schema()) {
		return false
	}
	var decoded kraft.Record
	err := decoded.Decode(nil, nil, r.Value)
	return err == nil || errors.Is(err, wire.ErrVersion)
}
