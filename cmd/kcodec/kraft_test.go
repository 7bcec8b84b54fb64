package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

const asMetadata = "decode -records -topic __cluster_metadata"

// kraftBatch returns a batch with one record, at the newest version unless it is a control record.
func kraftBatch(m wire.Message) []byte {
	r := kraft.Record{Value: m}
	h := record.NewBatch()
	h.Control = r.IsControl()
	if !h.Control {
		r.Version = m.Schema().MaxVersion
	}
	var b record.Builder
	b.Reset(h)
	b.Add(0, r.AppendKey(nil), must(r.AppendValue(nil)))
	return must(b.AppendTo(nil))
}

func fetched(name string, id wire.UUID, set []byte) *kmsg.FetchResponse {
	m := kmsg.NewFetchResponse()
	topic := kmsg.Add(&m.Responses)
	topic.Topic, topic.TopicID = name, id
	kmsg.Add(&topic.Partitions).Records = set
	return m
}

func TestKRaftControlRecordsAreOpened(t *testing.T) {
	for want, m := range map[string]wire.Message{
		`"leaderId":3`:                  &kmsg.LeaderChangeMessage{LeaderID: 3},
		`"lastContainedLogTimestamp":8`: &kmsg.SnapshotHeaderRecord{LastContainedLogTimestamp: 8},
		`"body":{"version":0}`:          &kmsg.SnapshotFooterRecord{},
		`"kRaftVersion":1`:              &kmsg.KRaftVersionRecord{KRaftVersion: 1},
		`"voters":[]`:                   &kmsg.VotersRecord{},
	} {
		command(t, kraftBatch(m), "decode -records").expect(t, 0, `"valueDecoded":{"message":"`+m.Schema().Name, want)
	}
}

func TestEveryMetadataRecord(t *testing.T) {
	for _, m := range msgtest.Metadata() {
		msgtest.Fill(m, m.Schema().MaxVersion, 1)
		set := kraftBatch(m)
		printed := command(t, set, asMetadata+" -secrets")
		printed.expect(t, 0, `"valueDecoded":{"message":"`+m.Schema().Name)
		if again := command(t, without(t, printed.stdout, "value"), "encode"); again.stdout != string(set) {
			t.Errorf("%s is encoded as %x, want %x; %s", printed.stdout, again.stdout, set, again.stderr)
		}
	}
}

func credentials() []wire.Message {
	secret := []byte(password)
	return []wire.Message{
		&kraft.UserScramCredentialRecord{Name: "alice", Salt: secret, StoredKey: secret, ServerKey: secret},
		&kraft.DelegationTokenRecord{Owner: "User:alice", TokenID: password},
		&kraft.RemoveDelegationTokenRecord{TokenID: password},
		&kraft.ConfigRecord{Name: "listener.name.a.ssl.key.password", Value: wire.Some(password)},
	}
}

func TestCredentialsAreMaskedHoweverTheLogIsRecognized(t *testing.T) {
	for _, m := range credentials() {
		set := kraftBatch(m)
		for _, tt := range []struct {
			input []byte
			args  string
		}{
			{set, asMetadata},
			{set, "decode -records"},
			{set, "decode -records -topic __consumer_offsets"},
			{slices.Concat(kraftBatch(kmsg.NewSnapshotHeaderRecord()), set), "decode -records"},
			{responseFrame(fetched(kraft.Topic, wire.UUID{}, set), 12), "decode -response Fetch -version 12"},
			{responseFrame(fetched("", wire.UUID{15: 1}, set), 17), "decode -response Fetch -version 17"},
		} {
			masked, shown := command(t, tt.input, tt.args), command(t, tt.input, tt.args+" -secrets")
			masked.expect(t, 0, `"key":null,"value":"(`, m.Schema().Name)
			if leaks(masked) || !leaks(shown) || strings.Contains(shown.stdout, "masked") {
				t.Errorf("%s:\n%s\nwith -secrets:\n%s", tt.args, masked.stdout, shown.stdout)
			}
		}
	}
}

func TestAHarmlessRecordKeepsItsBytes(t *testing.T) {
	config := &kraft.ConfigRecord{Name: "retention.ms", Value: wire.Some("9")}
	command(t, kraftBatch(config), asMetadata).expect(t, 0, `"value":{"base64":"AQQA`, `"name":"retention.ms","value":"9"`)

	// The number 5121, little-endian, is also a NoOpRecord.
	command(t, oneRecord(record.Uncompressed, nil, []byte{1, 20, 0, 0}), "decode -records").expect(t, 0, `"value":{"base64":"ARQAAA=="},"headers"`)
}

func TestWhatCannotBeReadInKRaftsLogIsMasked(t *testing.T) {
	for _, tt := range []struct {
		name, value string
		code        int
		want        string
	}{
		{"a later type", "\x01\x63\x00" + password, 0, `"unknownRecordType":99`},
		{"a later version", "\x01\x0b\x01" + password, 0, `"decodeError":"UserScramCredentialRecord v1`},
		{"the preview's frame", "\x00\x04\x00" + password, 1, "frame version"},
		{"damage", "\x01\x0b\x00\x7f" + password, 1, "Name at byte 3: truncated\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			set := oneRecord(record.Uncompressed, nil, []byte(tt.value))
			stated := command(t, set, asMetadata)
			stated.expect(t, tt.code, tt.want)
			recognized := command(t, slices.Concat(kraftBatch(kmsg.NewLeaderChangeMessage()), set), "decode -records")
			recognized.expect(t, 0, "masked")
			if leaks(stated) || leaks(recognized) {
				t.Errorf("%+v\n%+v", stated, recognized)
			}
		})
	}
}

func TestKRaftsFolderIdentifiesTheLog(t *testing.T) {
	file := filepath.Join(t.TempDir(), "__cluster_metadata-0", "00000000000000000900.log")
	if err := os.Mkdir(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, kraftBatch(&kraft.TopicRecord{Name: "orders"}), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if code := run([]string{"decode", "-records", file}, nil, &out, &out); code != 0 || !strings.Contains(out.String(), `"name":"orders"`) {
		t.Errorf("exit code %d, output %s", code, &out)
	}
}

func TestErrorsInAFetchOfKRaftsLogShowNoCredential(t *testing.T) {
	set := kraftBatch(credentials()[0])
	frame := responseFrame(fetched(kraft.Topic, wire.UUID{}, slices.Concat(set, set)), 12)
	start := strings.Index(string(frame), string(set))
	for at := start; at < len(frame); at++ {
		damaged := slices.Clone(frame)
		damaged[at] ^= 0xc1
		if r := command(t, damaged, "decode -response Fetch -version 12"); leaks(r) {
			t.Fatalf("damage at byte %d leaks:\n%s%s", at, r.stdout, r.stderr)
		}
	}
}

func TestTheBytesOfACoordinatorsRecordAreMaskedWithItsSecret(t *testing.T) {
	r := kmsg.NewCoordinatorRecord(kmsg.TopicConsumerOffsets, 19)
	tag := kmsg.Add(&r.Value.(*kmsg.StreamsGroupMemberMetadataValue).ClientTags)
	tag.Key, tag.Value = "api.key", password
	got := command(t, oneRecord(record.Uncompressed, must(r.AppendKey(nil)), must(r.AppendValue(nil))), "decode -records -topic __consumer_offsets")
	if leaks(got) || strings.Count(got.stdout, "bytes masked") != 2 {
		t.Errorf("got %+v", got)
	}
}
