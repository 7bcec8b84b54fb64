package kmsg_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const (
	offsetsTopic     = kmsg.TopicConsumerOffsets
	transactionTopic = kmsg.TopicTransactionState
	shareTopic       = kmsg.TopicShareGroupState

	offsetKey = "\x00\x01" + "\x00\x01g" + "\x00\x01t" + "\x00\x00\x00\x03"
	// v3: offset 42, leader epoch 5, metadata "x", commit time 9.
	offsetValue = "\x00\x03" + "\x00\x00\x00\x00\x00\x00\x00\x2a" + "\x00\x00\x00\x05" + "\x00\x01x" + "\x00\x00\x00\x00\x00\x00\x00\x09"
	// v0 has no leader epoch.
	offsetValueV0 = "\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x2a" + "\x00\x01x" + "\x00\x00\x00\x00\x00\x00\x00\x09"

	groupKey = "\x00\x02" + "\x00\x01g"
	// v0: a consumer group in generation 6, with the range protocol and the leader m as its one member.
	groupValue = "\x00\x00" + "\x00\x08consumer" + "\x00\x00\x00\x06" + "\x00\x05range" + "\x00\x01m" +
		"\x00\x00\x00\x01" + "\x00\x01m" + "\x00\x01c" + "\x00\x01h" + "\x00\x00\x27\x10" + "\x00\x00\x00\x01s" + "\x00\x00\x00\x01a"

	epochKey = "\x00\x03" + "\x00\x01g"
	// v0: epoch 7, and the metadata hash 9 as tag 0.
	epochValue = "\x00\x00" + "\x00\x00\x00\x07" + "\x01\x00\x08" + "\x00\x00\x00\x00\x00\x00\x00\x09"

	transactionKey = "\x00\x00" + "\x00\x02tx"
	// v0: producer 5 at epoch 1, a timeout of 256 ms, Ongoing, in partition 3 of t, updated at 9 and begun at 8.
	transactionValue = "\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x05" + "\x00\x01" + "\x00\x00\x01\x00" + "\x01" +
		"\x00\x00\x00\x01" + "\x00\x01t" + "\x00\x00\x00\x01\x00\x00\x00\x03" +
		"\x00\x00\x00\x00\x00\x00\x00\x09" + "\x00\x00\x00\x00\x00\x00\x00\x08"

	shareUpdateKey = "\x00\x01" + "\x00\x01g" + "0123456789abcdef" + "\x00\x00\x00\x03"
	// v0: snapshot 1, leader epoch 2, start offset 10, and the offsets 10 to 12 acknowledged at the first delivery.
	shareUpdateValue = "\x00\x00" + "\x00\x00\x00\x01" + "\x00\x00\x00\x02" + "\x00\x00\x00\x00\x00\x00\x00\x0a" +
		"\x02" + "\x00\x00\x00\x00\x00\x00\x00\x0a" + "\x00\x00\x00\x00\x00\x00\x00\x0c" + "\x02" + "\x00\x01" + "\x00" + "\x00"
)

var coordinatorCases = []struct {
	name, topic, key, value string // an empty value stands for a tombstone
	want                    string
}{
	{"offset", offsetsTopic, offsetKey, offsetValue,
		`OffsetCommitKey v1 {"group":"g","topic":"t","partition":3} = OffsetCommitValue v3 {"offset":42,"leaderEpoch":5,"metadata":"x","commitTimestamp":9}`},
	{"legacy offset", offsetsTopic, "\x00\x00" + offsetKey[2:], offsetValueV0,
		`OffsetCommitKey v0 {"group":"g","topic":"t","partition":3} = OffsetCommitValue v0 {"offset":42,"metadata":"x","commitTimestamp":9}`},
	{"deleted offset", offsetsTopic, offsetKey, "", `OffsetCommitKey v1 {"group":"g","topic":"t","partition":3} = tombstone`},
	{"classic group", offsetsTopic, groupKey, groupValue,
		`GroupMetadataKey v2 {"group":"g"} = GroupMetadataValue v0 {"protocolType":"consumer","generation":6,"protocol":"range","leader":"m",` +
			`"members":[{"memberId":"m","clientId":"c","clientHost":"h","sessionTimeout":10000,"subscription":"cw==","assignment":"YQ=="}]}`},
	{"deleted classic group", offsetsTopic, groupKey, "", `GroupMetadataKey v2 {"group":"g"} = tombstone`},
	{"KIP-848 epoch", offsetsTopic, epochKey, epochValue,
		`ConsumerGroupMetadataKey v0 {"groupId":"g"} = ConsumerGroupMetadataValue v0 {"epoch":7,"metadataHash":9}`},
	{"deleted KIP-848 group", offsetsTopic, epochKey, "", `ConsumerGroupMetadataKey v0 {"groupId":"g"} = tombstone`},
	{"transaction", transactionTopic, transactionKey, transactionValue,
		`TransactionLogKey v0 {"transactionalId":"tx"} = TransactionLogValue v0 {"producerId":5,"producerEpoch":1,"transactionTimeoutMs":256,"transactionStatus":1,` +
			`"transactionPartitions":[{"topic":"t","partitionIds":[3]}],"transactionLastUpdateTimestampMs":9,"transactionStartTimestampMs":8}`},
	{"share update", shareTopic, shareUpdateKey, shareUpdateValue,
		`ShareUpdateKey v0 {"groupId":"g","topicId":"MDEyMzQ1Njc4OWFiY2RlZg","partition":3} = ShareUpdateValue v0 {"snapshotEpoch":1,"leaderEpoch":2,"startOffset":10,` +
			`"stateBatches":[{"firstOffset":10,"lastOffset":12,"deliveryState":2,"deliveryCount":1}]}`},
}

func nilIfEmpty(s string) []byte {
	if s == "" {
		return nil
	}
	return []byte(s)
}

func describeMessage(t *testing.T, m wire.Message, version int16) string {
	t.Helper()
	if m == nil {
		return "tombstone"
	}
	text, err := kjson.Marshal(m, version)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%s v%d %s", m.Schema().Name, version, text)
}

func describeRecord(t *testing.T, r *kmsg.CoordinatorRecord) string {
	t.Helper()
	return describeMessage(t, r.Key, r.KeyVersion()) + " = " + describeMessage(t, r.Value, r.ValueVersion)
}

func encodeRecord(t *testing.T, r *kmsg.CoordinatorRecord) (key, value []byte) {
	t.Helper()
	key, keyErr := r.AppendKey(nil)
	value, valueErr := r.AppendValue([]byte{})
	if err := errors.Join(keyErr, valueErr); err != nil {
		t.Fatal(err)
	}
	return key, value
}

func TestCoordinatorRecord(t *testing.T) {
	var d wire.Decoder
	var r kmsg.CoordinatorRecord // reused across topics, whose type numbers overlap
	for _, tt := range coordinatorCases {
		t.Run(tt.name, func(t *testing.T) {
			if err := r.Decode(&d, tt.topic, []byte(tt.key), nilIfEmpty(tt.value)); err != nil {
				t.Fatal(err)
			}
			if got := describeRecord(t, &r); got != tt.want {
				t.Errorf("\n got %s\nwant %s", got, tt.want)
			}
			if key, value := encodeRecord(t, &r); string(key) != tt.key || string(value) != tt.value || (value == nil) != (tt.value == "") {
				t.Errorf("encodes as %q = %#v, want %q = %q", key, value, tt.key, tt.value)
			}
		})
	}
}

// The types come in turn, as they do in a topic.
func TestEveryCoordinatorRecordComesBackWithoutAllocating(t *testing.T) {
	type stored struct {
		topic      string
		key, value []byte
		want       string
	}
	var records []stored
	for topic, r := range msgtest.CoordinatorRecords() {
		for ; r.ValueVersion >= 0; r.ValueVersion-- {
			msgtest.Fill(r.Key, r.KeyVersion(), int64(r.Type))
			msgtest.Fill(r.Value, r.ValueVersion, int64(r.Type))
			key, value := encodeRecord(t, r)
			records = append(records, stored{topic, key, value, describeRecord(t, r)})
		}
	}
	// 22 types of __consumer_offsets and 3 of the other topics; 9 values have older versions.
	if len(records) != 25+9 {
		t.Errorf("there are %d types and versions", len(records))
	}

	var d wire.Decoder
	var r kmsg.CoordinatorRecord
	for _, s := range records {
		if err := r.Decode(&d, s.topic, s.key, s.value); err != nil {
			t.Fatal(err)
		}
		if key, value := encodeRecord(t, &r); describeRecord(t, &r) != s.want || !bytes.Equal(key, s.key) || !bytes.Equal(value, s.value) {
			t.Errorf("%s comes back as %s", s.want, describeRecord(t, &r))
		}
	}
	buf := make([]byte, 0, 1<<20)
	d.UnsafeStrings = true
	if n := testing.AllocsPerRun(3, func() {
		for _, s := range records {
			_ = r.Decode(&d, s.topic, s.key, s.value)
			_, _ = r.AppendKey(buf)
			_, _ = r.AppendValue(buf)
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestCoordinatorRecordReportsUnknownTypes(t *testing.T) {
	for _, tt := range []struct {
		topic      string
		recordType int16
	}{{offsetsTopic, 9}, {offsetsTopic, 18}, {offsetsTopic, 24}, {offsetsTopic, 127}, {transactionTopic, 1}, {shareTopic, 2}} {
		r := kmsg.NewCoordinatorRecord(offsetsTopic, 3)
		err := r.Decode(nil, tt.topic, []byte{0, byte(tt.recordType), 0, 1, 'g'}, []byte(epochValue))
		if !errors.Is(err, kmsg.ErrRecordType) || r.Type != tt.recordType || r.Key != nil || r.Value != nil {
			t.Errorf("%v: got %+v, %v; want only its Type, and ErrRecordType", tt, r, err)
		}
		if r := kmsg.NewCoordinatorRecord(tt.topic, tt.recordType); r != nil {
			t.Errorf("NewCoordinatorRecord%v = %+v, want nil", tt, r)
		}
	}
	// A caller skips unknown types, so a misspelt topic must not pass for one.
	err := new(kmsg.CoordinatorRecord).Decode(nil, "consumer_offsets", []byte(epochKey), nil)
	if err == nil || errors.Is(err, kmsg.ErrRecordType) || !strings.Contains(err.Error(), `"consumer_offsets"`) {
		t.Errorf("another topic: error %v", err)
	}
}

func TestCoordinatorRecordLocatesDamage(t *testing.T) {
	for _, tt := range []struct {
		name, topic, key, value string
		want                    wire.Error
		keyRead                 bool
	}{
		{"no key", offsetsTopic, "", epochValue, wire.Error{Message: "CoordinatorRecord", Err: wire.ErrTruncated}, false},
		{"negative type", offsetsTopic, "\xff\xff", epochValue, wire.Error{Message: "CoordinatorRecord", Err: wire.ErrMalformed}, false},
		{"cut key", offsetsTopic, epochKey[:4], epochValue, wire.Error{Message: "ConsumerGroupMetadataKey", Offset: 2, Err: wire.ErrTruncated}, false},
		{"another topic's key", offsetsTopic, shareUpdateKey[:5] + "\x00\x00" + shareUpdateKey[7:], offsetValue, wire.Error{Message: "OffsetCommitKey", Offset: 11, Err: wire.ErrMalformed}, false},
		{"an empty value is no tombstone", offsetsTopic, epochKey, "", wire.Error{Message: "CoordinatorRecord", Err: wire.ErrTruncated}, true},
		{"cut value", transactionTopic, transactionKey, transactionValue[:11], wire.Error{Message: "TransactionLogValue", Offset: 10, Err: wire.ErrTruncated}, true},
		{"bytes after the value", offsetsTopic, epochKey, epochValue + "\x00", wire.Error{Message: "ConsumerGroupMetadataValue", Offset: 17, Err: wire.ErrMalformed}, true},
		{"later version", offsetsTopic, epochKey, "\x00\x01" + epochValue[2:], wire.Error{Message: "ConsumerGroupMetadataValue", Offset: -1, Err: wire.ErrVersion}, true},
	} {
		var r kmsg.CoordinatorRecord
		var got *wire.Error
		err := r.Decode(nil, tt.topic, []byte(tt.key), []byte(tt.value))
		if !errors.As(err, &got) || got.Message != tt.want.Message || got.Offset != tt.want.Offset || !errors.Is(err, tt.want.Err) {
			t.Errorf("%s: error %v, want %v", tt.name, err, &tt.want)
		}
		if (r.Key != nil) != tt.keyRead || (r.Value != nil) != tt.keyRead {
			t.Errorf("%s: Key is %v and Value %v", tt.name, r.Key, r.Value)
		}
	}
}

func TestCoordinatorRecordRefusesMismatches(t *testing.T) {
	key, value := kmsg.NewShareGroupMetadataKey(), kmsg.NewShareGroupMetadataValue()
	for want, r := range map[string]kmsg.CoordinatorRecord{
		"Key is nil": {Type: 11, Value: value},
		"Type is 0, but ShareGroupMetadataKey needs 11":         {Key: key, Value: value},
		"ShareGroupMetadataValue is not the key":                {Type: 11, Key: value, Value: key},
		"needs ShareGroupMetadataValue, not GroupMetadataValue": {Type: 11, Key: key, Value: kmsg.NewGroupMetadataValue()},
		"ShareGroupMetadataValue v5":                            {Type: 11, Key: key, Value: value, ValueVersion: 5},
	} {
		if got, err := r.AppendValue([]byte("dst")); string(got) != "dst" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("AppendValue = %q, %v; want dst as it came, and %q", got, err, want)
		}
	}
	key.GroupID = strings.Repeat("g", 1<<15)
	for _, r := range []kmsg.CoordinatorRecord{{}, {Type: 3, Key: kmsg.NewShareGroupMetadataKey()}, {Type: 11, Key: key}} {
		if got, err := r.AppendKey([]byte("dst")); string(got) != "dst" || err == nil {
			t.Errorf("type %d: AppendKey = %.20q, %v; want dst as it came, and an error", r.Type, got, err)
		}
	}
}

// The commonest records are checked by their Go types, and all others by their schemas.
func TestCommonKeysTakeOnlyTheirOwnTypeAndValue(t *testing.T) {
	records := []*kmsg.CoordinatorRecord{
		kmsg.NewCoordinatorRecord(offsetsTopic, 1),
		kmsg.NewCoordinatorRecord(offsetsTopic, 2),
		kmsg.NewCoordinatorRecord(offsetsTopic, 3),
		kmsg.NewCoordinatorRecord(transactionTopic, 0),
	}
	for _, own := range records {
		for _, other := range records {
			r := kmsg.CoordinatorRecord{Type: own.Type, Key: own.Key, Value: other.Value}
			if _, err := r.AppendValue(nil); (err == nil) != (own == other) {
				t.Errorf("%T with %T: AppendValue gives %v", r.Key, r.Value, err)
			}

			r = kmsg.CoordinatorRecord{Type: other.Type, Key: own.Key, Value: own.Value}
			isLegacyOffset := own.Type == 1 && r.Type == 0
			want := own == other || isLegacyOffset
			_, keyErr := r.AppendKey(nil)
			_, valueErr := r.AppendValue(nil)
			if (keyErr == nil) != want || (valueErr == nil) != want {
				t.Errorf("%T as type %d: AppendKey gives %v, and AppendValue %v", r.Key, r.Type, keyErr, valueErr)
			}
		}
	}
}

func FuzzCoordinatorRecord(f *testing.F) {
	for _, tt := range coordinatorCases {
		f.Add([]byte(tt.key), []byte(tt.value), tt.value == "")
	}
	f.Fuzz(func(t *testing.T, key, value []byte, tombstone bool) {
		key, value = guard.Copy(t, key), guard.Copy(t, value)
		if tombstone {
			value = nil
		}
		var r, again kmsg.CoordinatorRecord
		for _, topic := range []string{offsetsTopic, transactionTopic, shareTopic} {
			if err := r.Decode(nil, topic, key, value); err != nil {
				if !errors.Is(err, kmsg.ErrRecordType) && !errors.As(err, new(*wire.Error)) {
					t.Fatalf("error %v is not located", err)
				}
				continue
			}
			// Not always the input again, which may have a varint that is longer than it needs to be.
			key1, value1 := encodeRecord(t, &r)
			if err := again.Decode(new(wire.Decoder), topic, key1, value1); err != nil {
				t.Fatal(err)
			}
			if key2, value2 := encodeRecord(t, &again); !bytes.Equal(key1, key) || !bytes.Equal(key2, key) || !bytes.Equal(value2, value1) {
				t.Fatalf("comes back as %x = %x, then as %x = %x", key1, value1, key2, value2)
			}
		}
	})
}

func printCommit(key, value []byte) {
	var r kmsg.CoordinatorRecord
	if err := r.Decode(nil, kmsg.TopicConsumerOffsets, key, value); errors.Is(err, kmsg.ErrRecordType) {
		return // from a later Kafka
	} else if err != nil {
		log.Fatal(err)
	}
	if k, ok := r.Key.(*kmsg.OffsetCommitKey); ok {
		switch v := r.Value.(type) {
		case *kmsg.OffsetCommitValue:
			fmt.Println(k.Group, k.Topic, k.Partition, "is at", v.Offset)
		case nil:
			fmt.Println(k.Group, k.Topic, k.Partition, "is deleted")
		}
	}
}

func ExampleCoordinatorRecord() {
	const key = "\x00\x07billing\x00\x06orders\x00\x00\x00\x03"
	const offset, epoch, at = "\x00\x00\x00\x00\x00\x00\x04\x12", "\xff\xff\xff\xff", "\x00\x00\x01\x8b\xcf\xe5\x68\x00"
	printCommit([]byte("\x00\x00"+key), []byte("\x00\x00"+offset+"\x00\x00"+at))          // the oldest key and value
	printCommit([]byte("\x00\x01"+key), []byte("\x00\x04"+offset+epoch+"\x01"+at+"\x00")) // the newest
	printCommit([]byte("\x00\x01"+key), nil)
	// Output:
	// billing orders 3 is at 1042
	// billing orders 3 is at 1042
	// billing orders 3 is deleted
}

func TestCoordinatorKeyIsNotGarbledOverItsOwnBytes(t *testing.T) {
	const key = "\x00\x03\x00\x07billing"
	for start := range len(key) {
		buf := append(make([]byte, 0, 64), key...)
		var r kmsg.CoordinatorRecord
		if err := r.Decode(&wire.Decoder{UnsafeStrings: true}, offsetsTopic, buf, nil); err != nil {
			t.Fatal(err)
		}
		out, err := r.AppendKey(buf[:start])
		if !errors.Is(err, wire.ErrMalformed) && string(out[start:]) != key {
			t.Errorf("at byte %d: got %q and error %v, want the key or ErrMalformed", start, out[start:], err)
		}
	}
}
