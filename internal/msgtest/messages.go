// Package msgtest gives tests every shipped message, and seeded random values of any message.
package msgtest

import (
	"fmt"
	"iter"
	"reflect"
	"testing"

	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/wire"
)

// All returns a new value of every message of kmsg, and the headers. Requests, responses and
// coordinator records come from kmsg's own look-ups. A test holds the list against the schemas.
func All() []wire.Message {
	all := []wire.Message{
		header.NewRequest(), header.NewResponse(),
		kmsg.NewConsumerProtocolSubscription(), kmsg.NewConsumerProtocolAssignment(),
		kmsg.NewStickyAssignorUserData(), kmsg.NewCooperativeStickyAssignorUserData(),
		kmsg.NewConnectProtocolMetadata(), kmsg.NewConnectProtocolAssignment(),
		kmsg.NewControlRecordTypeSchema(), kmsg.NewEndTxnMarker(), kmsg.NewAbortedTxn(), kmsg.NewDefaultPrincipalData(),
		kmsg.NewLeaderChangeMessage(), kmsg.NewSnapshotHeaderRecord(), kmsg.NewSnapshotFooterRecord(),
		kmsg.NewKRaftVersionRecord(), kmsg.NewVotersRecord(),
	}
	for _, r := range CoordinatorRecords() {
		if r.Type == r.Key.Schema().RecordType.V { // a committed offset has a second type
			all = append(all, r.Key, r.Value)
		}
	}
	for _, api := range kmsg.APIs() {
		all = append(all, kmsg.NewRequest(api.Key), kmsg.NewResponse(api.Key))
	}
	return all
}

// CoordinatorRecords yields a new record of every type of every internal topic, with that topic.
func CoordinatorRecords() iter.Seq2[string, *kmsg.CoordinatorRecord] {
	return func(yield func(string, *kmsg.CoordinatorRecord) bool) {
		for _, topic := range []string{kmsg.TopicConsumerOffsets, kmsg.TopicTransactionState, kmsg.TopicShareGroupState} {
			for recordType := range int16(64) {
				if r := kmsg.NewCoordinatorRecord(topic, recordType); r != nil && !yield(topic, r) {
					return
				}
			}
		}
	}
}

// Metadata returns a new value of every message of package kraft, which All leaves out.
func Metadata() []wire.Message {
	var all []wire.Message
	for recordType := range int16(64) {
		if m := kraft.NewMessage(recordType); m != nil {
			all = append(all, m)
		}
	}
	return all
}

// New returns another message of m's type, with its defaults.
func New(m wire.Message) wire.Message {
	other := reflect.New(reflect.TypeOf(m).Elem()).Interface().(wire.Message)
	other.Reset()
	return other
}

// Each runs test for every version of every message, as a subtest, with a new message.
func Each(t *testing.T, messages []wire.Message, test func(t *testing.T, m wire.Message, version int16)) {
	t.Helper()
	for _, m := range messages {
		s := m.Schema()
		for version := s.MinVersion; version <= s.MaxVersion; version++ {
			t.Run(fmt.Sprintf("%s/v%d", s.Name, version), func(t *testing.T) { test(t, New(m), version) })
		}
	}
}
