// Package msgtest gives tests every shipped message, and seeded random values of any message.
package msgtest

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// All returns a new value of every shipped message, headers included. A test holds the list
// against the schemas.
func All() []wire.Message {
	all := []wire.Message{
		header.NewRequest(), header.NewResponse(),
		kmsg.NewConsumerProtocolSubscription(), kmsg.NewConsumerProtocolAssignment(),
		kmsg.NewStickyAssignorUserData(), kmsg.NewCooperativeStickyAssignorUserData(),
		kmsg.NewOffsetCommitKey(), kmsg.NewOffsetCommitValue(), kmsg.NewGroupMetadataKey(), kmsg.NewGroupMetadataValue(),
	}
	for _, api := range kmsg.APIs() {
		all = append(all, kmsg.NewRequest(api.Key), kmsg.NewResponse(api.Key))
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
