package kmsg_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const (
	offsetKey = "\x00\x01" + "\x00\x01g" + "\x00\x01t" + "\x00\x00\x00\x03"
	// v3: offset 42, leader epoch 5, metadata "x", commit time 9.
	offsetValue = "\x00\x03" + "\x00\x00\x00\x00\x00\x00\x00\x2a" + "\x00\x00\x00\x05" + "\x00\x01x" + "\x00\x00\x00\x00\x00\x00\x00\x09"
	// v0 has no leader epoch.
	offsetValueV0 = "\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x2a" + "\x00\x01x" + "\x00\x00\x00\x00\x00\x00\x00\x09"

	groupKey = "\x00\x02" + "\x00\x01g"
	// v0: a consumer group in generation 6, with the range protocol and the leader m as its one member.
	groupValue = "\x00\x00" + "\x00\x08consumer" + "\x00\x00\x00\x06" + "\x00\x05range" + "\x00\x01m" +
		"\x00\x00\x00\x01" + "\x00\x01m" + "\x00\x01c" + "\x00\x01h" + "\x00\x00\x27\x10" + "\x00\x00\x00\x01s" + "\x00\x00\x00\x01a"
)

func summarizeGroupRecord(r *kmsg.GroupRecord) string {
	k, v := &r.OffsetCommitKey, &r.OffsetCommitValue
	return fmt.Sprintf("type %d v%d tombstone %t, offset %s/%s/%d=%d epoch %d, group %s generation %d members %d",
		r.Type, r.ValueVersion, r.Tombstone, k.Group, k.Topic, k.Partition, v.Offset, v.LeaderEpoch,
		r.GroupMetadataKey.Group, r.GroupMetadataValue.Generation, len(r.GroupMetadataValue.Members))
}

func TestGroupRecord(t *testing.T) {
	var d wire.Decoder
	var r kmsg.GroupRecord // reused, so that what one case leaves behind shows in the next
	for _, tt := range []struct {
		name       string
		key, value []byte
		want       string
		wantErr    error
	}{
		{"offset", []byte(offsetKey), []byte(offsetValue), "type 1 v3 tombstone false, offset g/t/3=42 epoch 5, group  generation 0 members 0", nil},
		{"deleted offset", []byte(offsetKey), nil, "type 1 v0 tombstone true, offset g/t/3=0 epoch -1, group  generation 0 members 0", nil},
		{"legacy offset", []byte("\x00\x00" + offsetKey[2:]), []byte(offsetValueV0), "type 0 v0 tombstone false, offset g/t/3=42 epoch -1, group  generation 0 members 0", nil},
		{"group", []byte(groupKey), []byte(groupValue), "type 2 v0 tombstone false, offset //0=0 epoch -1, group g generation 6 members 1", nil},
		{"deleted group", []byte(groupKey), nil, "type 2 v0 tombstone true, offset //0=0 epoch -1, group g generation 0 members 0", nil},
		{"another type that would parse as an offset", []byte("\x00\x05" + offsetKey[2:]), []byte(offsetValue), "type 5 v0 tombstone false, offset //0=0 epoch -1, group  generation 0 members 0", kmsg.ErrGroupRecordType},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if err := r.Decode(&d, tt.key, tt.value); !errors.Is(err, tt.wantErr) {
				t.Fatalf("error %v, want %v", err, tt.wantErr)
			}
			if got := summarizeGroupRecord(&r); got != tt.want {
				t.Errorf("\n got %s\nwant %s", got, tt.want)
			}
			if n := testing.AllocsPerRun(10, func() { _ = r.Decode(&d, tt.key, tt.value) }); n != 0 {
				t.Errorf("%v allocations", n)
			}
			key, err := r.AppendKey(nil)
			if !errors.Is(err, tt.wantErr) || err == nil && !bytes.Equal(key, tt.key) {
				t.Errorf("AppendKey = %q, %v; want %q, %v", key, err, tt.key, tt.wantErr)
			}
			value, err := r.AppendValue([]byte{})
			if !errors.Is(err, tt.wantErr) || err == nil && (!bytes.Equal(value, tt.value) || (value == nil) != (tt.value == nil)) {
				t.Errorf("AppendValue = %q, %v; want %q, %v", value, err, tt.value, tt.wantErr)
			}
		})
	}
}

func TestGroupRecordLocatesDamage(t *testing.T) {
	for _, tt := range []struct {
		name, key, value string
		want             wire.Error
	}{
		{"no key", "", offsetValue, wire.Error{Message: "GroupRecord", Err: wire.ErrTruncated}},
		{"negative type", "\xff\xff", offsetValue, wire.Error{Message: "GroupRecord", Err: wire.ErrMalformed}},
		{"cut key", offsetKey[:10], offsetValue, wire.Error{Message: "OffsetCommitKey", Offset: 8, Err: wire.ErrTruncated}},
		{"an empty value is no tombstone", offsetKey, "", wire.Error{Message: "GroupRecord", Err: wire.ErrTruncated}},
		{"cut value", offsetKey, offsetValue[:12], wire.Error{Message: "OffsetCommitValue", Offset: 10, Err: wire.ErrTruncated}},
		{"unknown version", offsetKey, "\x00\x63" + offsetValue[2:], wire.Error{Message: "OffsetCommitValue", Offset: -1, Err: wire.ErrVersion}},
	} {
		var got *wire.Error
		err := new(kmsg.GroupRecord).Decode(nil, []byte(tt.key), []byte(tt.value))
		if !errors.As(err, &got) || got.Message != tt.want.Message || got.Offset != tt.want.Offset || !errors.Is(err, tt.want.Err) {
			t.Errorf("%s: error %v, want %v", tt.name, err, &tt.want)
		}
	}
}

func TestGroupRecordAppendFailureKeepsDst(t *testing.T) {
	r := kmsg.GroupRecord{Type: kmsg.GroupRecordOffsetCommit, ValueVersion: 99}
	if got, err := r.AppendValue([]byte("dst")); string(got) != "dst" || !errors.Is(err, wire.ErrVersion) {
		t.Errorf("got %q, %v; want dst as it came, and ErrVersion", got, err)
	}
}

func FuzzGroupRecord(f *testing.F) {
	f.Add([]byte(offsetKey), []byte(offsetValue), false)
	f.Add([]byte(groupKey), []byte(groupValue), false)
	f.Add([]byte(groupKey), []byte("\x00\x04\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00"), false)
	f.Add([]byte("\x00\x03\x00\x01g"), []byte{}, true)
	f.Fuzz(func(t *testing.T, key, value []byte, tombstone bool) {
		if tombstone {
			value = nil
		}
		var fresh, used kmsg.GroupRecord
		if err := fresh.Decode(nil, key, value); err != nil {
			if !errors.Is(err, kmsg.ErrGroupRecordType) && !errors.As(err, new(*wire.Error)) {
				t.Fatalf("error %v is not located", err)
			}
			return
		}
		key, value = encodeGroupRecord(t, &fresh)
		if err := errors.Join(used.Decode(nil, []byte(groupKey), []byte(groupValue)), used.Decode(new(wire.Decoder), key, value)); err != nil {
			t.Fatal(err)
		}
		key2, value2 := encodeGroupRecord(t, &used)
		if !bytes.Equal(key, key2) || !bytes.Equal(value, value2) || summarizeGroupRecord(&fresh) != summarizeGroupRecord(&used) {
			t.Fatalf("%+v comes back as %+v", fresh, used)
		}
	})
}

func encodeGroupRecord(t *testing.T, r *kmsg.GroupRecord) (key, value []byte) {
	t.Helper()
	key, keyErr := r.AppendKey(nil)
	value, valueErr := r.AppendValue(nil)
	if err := errors.Join(keyErr, valueErr); err != nil {
		t.Fatal(err)
	}
	return key, value
}

func ExampleGroupRecord() {
	key := []byte("\x00\x01\x00\x07billing\x00\x06orders\x00\x00\x00\x03")
	value := []byte("\x00\x03\x00\x00\x00\x00\x00\x00\x04\x12\xff\xff\xff\xff\x00\x00\x00\x00\x01\x8b\xcf\xe5\x68\x00")

	var r kmsg.GroupRecord
	switch err := r.Decode(nil, key, value); {
	case errors.Is(err, kmsg.ErrGroupRecordType): // the state of a newer kind of group
	case err != nil:
		log.Fatal(err)
	case r.Type.IsOffsetCommit() && !r.Tombstone:
		k := &r.OffsetCommitKey
		fmt.Println(k.Group, k.Topic, k.Partition, r.OffsetCommitValue.Offset)
	}
	// Output: billing orders 3 1042
}
