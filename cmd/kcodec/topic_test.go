package main

import (
	"fmt"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

func oneRecord(codec record.Compression, key, value []byte) []byte {
	b := record.Builder{Compressor: new(compress.Codecs)}
	h := record.NewBatch()
	h.BaseOffset, h.Compression = 40, codec
	b.Reset(h)
	b.Add(0, key, value)
	return must(b.AppendTo(nil))
}

const (
	commitKey     = "\x00\x01\x00\x01g\x00\x01t\x00\x00\x00\x02"
	commitValue   = "\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x09" + "\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x07"
	commitKeyJSON = `"keyDecoded":{"message":"OffsetCommitKey","version":1,"body":{"group":"g","topic":"t","partition":2}},`
	commitJSON    = commitKeyJSON + `"valueDecoded":{"message":"OffsetCommitValue","version":0,"body":{"offset":9,"metadata":"","commitTimestamp":7}}`
)

func TestConsumerOffsets(t *testing.T) {
	const group = "\x00\x00\x00\x08consumer\x00\x00\x00\x01\xff\xff\xff\xff\x00\x00\x00\x01\x00\x01m\x00\x01c\x00\x01h\x00\x00\x00\x01" +
		"\x00\x00\x00\x0d\x00\x00\x00\x00\x00\x01\x00\x01t\xff\xff\xff\xff\x00\x00\x00\x00"
	for _, tt := range []struct {
		name, key string
		value     []byte
		code      int
		want      string
	}{
		{"a commit", commitKey, []byte(commitValue), 0, `"value":{"base64":"AAAAAAAAAAAACQAAAAAAAAAAAAc="},` + commitJSON},
		{"a tombstone", commitKey, nil, 0, `"value":null,` + commitKeyJSON + `"headers"`},
		{"a classic group", "\x00\x02\x00\x01g", []byte(group), 0,
			`"subscription":"AAAAAAABAAF0/////w==","subscriptionDecoded":{"message":"ConsumerProtocolSubscription","version":0,"body":{"topics":["t"],`},
		{"a later type", "\x03\xe8", []byte("v"), 0, `"unknownRecordType":1000`},
		{"a later version", commitKey, []byte("\x00\x63"), 0, commitKeyJSON + `"decodeError":"OffsetCommitValue v99`},
		{"a damaged key", commitKey[:6], nil, 1, "record at offset 40: OffsetCommitKey v1: Topic at byte 5"},
		{"a damaged value", commitKey, []byte(commitValue[:11]), 1, "record at offset 40: OffsetCommitValue v0: Metadata at byte 10"},
	} {
		for _, codec := range []record.Compression{record.Uncompressed, record.Gzip} {
			t.Run(fmt.Sprint(tt.name, " ", codec), func(t *testing.T) {
				command(t, oneRecord(codec, []byte(tt.key), tt.value), "decode -records -topic __consumer_offsets").expect(t, tt.code, tt.want)
			})
		}
	}
}

func TestEveryCoordinatorRecord(t *testing.T) {
	for topic, r := range msgtest.CoordinatorRecords() {
		set := oneRecord(record.Uncompressed, must(r.AppendKey(nil)), must(r.AppendValue(nil)))
		command(t, set, "decode -records -topic "+topic).expect(t, 0,
			`"keyDecoded":{"message":"`+r.Key.Schema().Name, `"valueDecoded":{"message":"`+r.Value.Schema().Name)
		command(t, must(r.AppendKey(nil)), "decode -input raw -blob "+r.Key.Schema().Name).expect(t, 0, r.Key.Schema().Name)
	}
}

func TestAFetchThatNamesAnInternalTopicIsOpened(t *testing.T) {
	fetch := func(name, value string) result {
		m := kmsg.NewFetchResponse()
		topic := kmsg.Add(&m.Responses)
		topic.Topic = name
		kmsg.Add(&topic.Partitions).Records = oneRecord(record.Uncompressed, []byte(commitKey), []byte(value))
		return command(t, responseFrame(m, 12), "decode -response Fetch -version 12")
	}
	fetch("__consumer_offsets", commitValue).expect(t, 0, commitJSON)
	fetch("__consumer_offsets", commitValue[:11]).expect(t, 0, `"decodeError"`)
	fetch("orders", commitValue).expect(t, 0, `="},"headers":[]`)
}

func TestAPieceOfASnapshotIsNoRecordSet(t *testing.T) {
	m := kmsg.NewFetchSnapshotResponse()
	kmsg.Add(&kmsg.Add(&m.Topics).Partitions).UnalignedRecords = make([]byte, 15)
	command(t, responseFrame(m, 0), "decode -response FetchSnapshot -version 0").expect(t, 0, `"unalignedRecords":"AAAAAAAAAAAAAAAAAAAA"`)
}
