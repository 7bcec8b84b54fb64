package kraft_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/wire"
)

// The bytes are worked out from the format.
var golden = []struct {
	key, value string
	version    int16
	want       wire.Message
}{
	{"", "\x01\x0c\x00\x11metadata.version\x00\x1e\x00", 0, &kraft.FeatureLevelRecord{Name: "metadata.version", FeatureLevel: 30}},
	{"", "\x01\x14\x00\x00", 0, &kraft.NoOpRecord{}},
	{"", "\x01\x11\x01\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x09\x01\x00\x01\xff", 1,
		&kraft.BrokerRegistrationChangeRecord{BrokerID: 2, BrokerEpoch: 9, Fenced: -1}},
	{"\x00\x00\x00\x02", "\x00\x00\x00\x00\x00\x01\x02\x00\x00\x00\x01\x00\x01\x00", 0,
		&kmsg.LeaderChangeMessage{LeaderID: 1, Voters: []kmsg.LeaderChangeMessageVoter{{VoterID: 1}}}},
	{"\x00\x00\x00\x02", "\x00\x01\x00\x00\x00\x01\x02\x00\x00\x00\x01" + strings.Repeat("\x00", 15) + "\x05\x00\x01\x00", 1,
		&kmsg.LeaderChangeMessage{Version: 1, LeaderID: 1, Voters: []kmsg.LeaderChangeMessageVoter{{VoterID: 1, VoterDirectoryID: wire.UUID{15: 5}}}}},
	{"\x00\x00\x00\x03", "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x08\x00", 0, &kmsg.SnapshotHeaderRecord{LastContainedLogTimestamp: 8}},
	{"\x00\x00\x00\x04", "\x00\x00\x00", 0, &kmsg.SnapshotFooterRecord{}},
	{"\x00\x00\x00\x05", "\x00\x00\x00\x01\x00", 0, &kmsg.KRaftVersionRecord{KRaftVersion: 1}},
	{"\x00\x00\x00\x06", "\x00\x00\x01\x00", 0, &kmsg.VotersRecord{}},
}

func TestGolden(t *testing.T) {
	var r kraft.Record
	for _, tt := range golden {
		t.Run(tt.want.Schema().Name, func(t *testing.T) {
			if err := r.Decode(nil, []byte(tt.key), []byte(tt.value)); err != nil {
				t.Fatal(err)
			}
			if diff := msgtest.Diff(tt.want, r.Value); diff != "" || r.Version != tt.version || r.IsControl() != (tt.key != "") {
				t.Errorf("version %d, control %v, (-want +got):\n%s", r.Version, r.IsControl(), diff)
			}
			if key := r.AppendKey([]byte{}); string(key) != tt.key || (key == nil) != (tt.key == "") {
				t.Errorf("AppendKey = %#v", key)
			}
			if value, err := r.AppendValue([]byte("x")); string(value) != "x"+tt.value {
				t.Errorf("AppendValue = %q, %v", value, err)
			}
		})
	}
}

func TestEveryTypeReadsBackWithoutAllocating(t *testing.T) {
	var r kraft.Record
	var d wire.Decoder
	msgtest.Each(t, msgtest.Metadata(), func(t *testing.T, m wire.Message, version int16) {
		msgtest.Fill(m, version, 1)
		written := kraft.Record{Value: m, Version: version}
		value, err := written.AppendValue(nil)
		if err != nil {
			t.Fatal(err)
		}
		again := make([]byte, 0, len(value))
		roundTrip := func() {
			if err := r.Decode(&d, nil, value); err != nil {
				t.Fatal(err)
			}
			if again, err = r.AppendValue(again[:0]); !bytes.Equal(again, value) {
				t.Fatalf("%x is written again as %x; error %v", value, again, err)
			}
		}
		roundTrip()
		roundTrip()
		if n := testing.AllocsPerRun(10, roundTrip); n > 0 {
			t.Errorf("%v allocations", n)
		}
		if diff := msgtest.Diff(m, r.Value); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestDecodeRefuses(t *testing.T) {
	for _, tt := range []struct {
		name, key, value string
		cause            error
		text             string
		hasValue         bool
	}{
		{"nothing", "", "", wire.ErrTruncated, "frame version at byte 0", false},
		{"the preview's frame", "", "\x00\x14\x00\x00", wire.ErrMalformed, "it is 0", false},
		{"a cut prefix", "", "\x01\x14", wire.ErrTruncated, "version at byte 2", false},
		{"a huge type", "", "\x01\xff\xff\x03\x00\x00", wire.ErrMalformed, "type at byte 1", false},
		{"a later type", "", "\x01\xe8\x07\x00\x00", kmsg.ErrRecordType, "metadata record 1000", false},
		{"a later version", "", "\x01\x14\x09\x00", wire.ErrVersion, "NoOpRecord v9", true},
		{"a cut message", "", "\x01\x02\x00\x07ord", wire.ErrTruncated, "Name at byte 3", true},
		{"bytes after the message", "", "\x01\x14\x00\x00\x00", wire.ErrMalformed, "at byte 4", true},
		{"another topic's key", "orders", "\x01\x14\x00\x00", wire.ErrMalformed, "key", false},
		{"a transaction marker", "\x00\x00\x00\x01", "\x00\x00\x00\x00\x00\x00", kmsg.ErrRecordType, "control record 1", false},
		{"a negative control type", "\x00\x00\xff\xff", "", kmsg.ErrRecordType, "control record -1", false},
		{"an empty control record", "\x00\x00\x00\x04", "", wire.ErrTruncated, "Version", true},
		{"a later control record", "\x00\x00\x00\x04", "\x00\x01\x00", wire.ErrVersion, "SnapshotFooterRecord v1", true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := kraft.Record{Value: kraft.NewTopicRecord()}
			err := r.Decode(nil, []byte(tt.key), []byte(tt.value))
			if !errors.Is(err, tt.cause) || !strings.Contains(err.Error(), tt.text) || (r.Value != nil) != tt.hasValue {
				t.Errorf("error %v with the value %T; want %v with %q", err, r.Value, tt.cause, tt.text)
			}
		})
	}
}

func TestAppendValueRefuses(t *testing.T) {
	for text, r := range map[string]*kraft.Record{
		"no Value":                           {},
		"HeartbeatRequest is no record":      {Value: kmsg.NewHeartbeatRequest()},
		"OffsetCommitValue is no record":     {Value: kmsg.NewOffsetCommitValue()},
		"TopicRecord v-1":                    {Value: kraft.NewTopicRecord(), Version: -1},
		"PartitionRecord v0: Directories":    {Value: &kraft.PartitionRecord{Directories: []wire.UUID{{1}}}},
		"LeaderChangeMessage v1: Version: u": {Value: kmsg.NewLeaderChangeMessage(), Version: 1},
	} {
		got, err := r.AppendValue([]byte("x"))
		if err == nil || !strings.Contains(err.Error(), text) || string(got) != "x" {
			t.Errorf("got %q, %v; want an error with %q", got, err, text)
		}
	}
}

// FuzzRecord wants an error, or a record that is written and read back as itself.
func FuzzRecord(f *testing.F) {
	for _, tt := range golden {
		f.Add([]byte(tt.key), []byte(tt.value))
	}
	f.Fuzz(func(t *testing.T, key, value []byte) {
		var first, second kraft.Record
		if first.Decode(nil, key, value) != nil {
			return
		}
		written, err := first.AppendValue(nil)
		if err == nil {
			err = second.Decode(nil, first.AppendKey(nil), written)
		}
		if err != nil || !wire.Equal(first.Value, second.Value) || first.Version != second.Version {
			t.Fatalf("%x is written as %x; error %v", value, written, err)
		}
	})
}
