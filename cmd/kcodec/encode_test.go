package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// reformat passes each line through edit, and prints it as "jq -S" does: indented, with sorted keys.
func reformat(t *testing.T, lines string, edit func(line map[string]any)) string {
	t.Helper()
	var out strings.Builder
	for line := range strings.Lines(lines) {
		d := json.NewDecoder(strings.NewReader(line))
		d.UseNumber()
		var object map[string]any
		if err := d.Decode(&object); err != nil {
			t.Fatal(err)
		}
		edit(object)
		fmt.Fprintf(&out, "%s\n", must(json.MarshalIndent(object, "", "  ")))
	}
	return out.String()
}

func sortedAndIndented(t *testing.T, lines string) string {
	return reformat(t, lines, func(map[string]any) {})
}

// without removes keys from the records of each batch.
func without(t *testing.T, batches string, keys ...string) string {
	return reformat(t, batches, func(batch map[string]any) {
		for _, r := range batch["records"].([]any) {
			for _, key := range keys {
				delete(r.(map[string]any), key)
			}
		}
	})
}

// encodesAs wants the same bytes from the lines as they are, and from another layout of them.
func encodesAs(t *testing.T, lines, args string, want []byte) {
	t.Helper()
	for _, text := range []string{lines, sortedAndIndented(t, lines)} {
		if got := command(t, text, args); got != (result{stdout: string(want)}) {
			t.Fatalf("%s\nis encoded as %x, want %x; %s", text, got.stdout, want, got.stderr)
		}
	}
}

func TestEveryFrameIsEncodedAgain(t *testing.T) {
	for _, api := range kmsg.APIs() {
		for _, version := range []int16{api.MinVersion, api.MaxVersion} {
			request, response := kmsg.NewRequest(api.Key), kmsg.NewResponse(api.Key)
			msgtest.Fill(request, version, 2)
			msgtest.Fill(response, version, 2)
			for args, frame := range map[string][]byte{
				"": requestFrame(request, version),
				fmt.Sprintf("-response %d -version %d", api.Key, version): responseFrame(response, version),
			} {
				// Random bytes are no record sets, which have their own tests.
				if printed := command(t, frame, "decode -secrets -input raw "+args); !hasBrokenRecords.MatchString(printed.stdout) {
					encodesAs(t, printed.stdout, "encode", frame)
				}
			}
		}
	}
}

var hasBrokenRecords = regexp.MustCompile(`"records":\[\{"(error|cutOffBytes)"`)

// sampleLog has each codec, a gap, a marker, and each kind of timestamp.
func sampleLog() []byte {
	var log []byte
	b := record.Builder{Compressor: new(compress.Codecs)}
	for codec := record.Uncompressed; codec <= record.Zstd; codec++ {
		h := record.NewBatch()
		h.BaseOffset, h.LastOffset, h.Compression = 10*int64(codec), 10*int64(codec)+5, codec
		h.LogAppendTime, h.DeleteHorizon = codec == record.Gzip, codec == record.LZ4
		h.BaseTimestamp, h.MaxTimestamp = 1000, 1002
		if codec == record.Snappy {
			h.ProducerID, h.ProducerEpoch, h.BaseSequence, h.Transactional = 0, 0, 0, true
		}
		b.Reset(h)
		b.Add(1002, nil, []byte("é\"\n"), record.Header{Key: []byte("h")}, record.Header{Key: []byte("h"), Value: []byte{}})
		b.AddRecord(&record.Record{Offset: h.BaseOffset + 3, Timestamp: 1002, Key: []byte{0xff}})
		log = must(b.AppendTo(log))
	}
	h := record.NewBatch()
	h.BaseOffset, h.ProducerID, h.Transactional, h.Control = 50, 0, true, true
	b.Reset(h)
	b.AddMarker(1003, record.ControlAbort, 6)
	return must(b.AppendTo(log))
}

func TestRecordsAreEncodedAgain(t *testing.T) {
	log := sampleLog()
	encodesAs(t, command(t, log, "decode -records").stdout, "encode", log)
	for _, set := range [][]byte{log, {}, nil} {
		frame := responseFrame(fetched("t", wire.UUID{}, set), 12)
		encodesAs(t, command(t, frame, "decode -response Fetch -version 12").stdout, "encode", frame)
	}
}

func TestTailsAreEncodedAtTheirLength(t *testing.T) {
	log := sampleLog()
	for _, tail := range [][]byte{log[:1], log[:12], log[:17], log[:70], make([]byte, 100)} {
		printed := command(t, slices.Concat(log, tail), "decode -records")
		printed.expect(t, 0, fmt.Sprintf(`Bytes":%d}`, len(tail)))
		if again := command(t, command(t, printed.stdout, "encode").stdout, "decode -records"); again != printed {
			t.Errorf("got %+v\nwant %+v", again, printed)
		}
	}
}

func TestLegacyMessagesAreEncoded(t *testing.T) {
	// The checksums are zlib's.
	const v0 = "0000000000000007 00000010 1fecd70a 00 00 00000001 6b 00000001 76"
	const v1 = "0000000000000008 00000017 1ee7c2a6 01 08 00000000000003e8 ffffffff 00000001 76"
	printed := command(t, v0+" "+v1, "decode -records")
	printed.expect(t, 0, `"magic":0`, `"magic":1`)
	command(t, printed.stdout, "encode -output hex").expect(t, 0, strings.ReplaceAll(v0+"\n"+v1, " ", ""))

	for _, codec := range []string{"gzip", "snappy", "lz4"} {
		for magic, timestamp := range []int{-1, 1000} {
			line := fmt.Sprintf(`{"baseOffset":7,"lastOffset":9,"magic":%d,"compression":%q,"records":[`+
				`{"offset":7,"timestamp":%d,"key":null,"value":"a","headers":[]},`+
				`{"offset":9,"timestamp":%[3]d,"key":"","value":null,"headers":[]}]}`+"\n", magic, codec, timestamp)
			if got := command(t, command(t, line, "encode").stdout, "decode -records"); got != (result{stdout: line}) {
				t.Errorf("got %+v\nwant %s", got, line)
			}
		}
	}
}

func TestMemberDataCanBeEdited(t *testing.T) {
	join := func(topic string, generation byte) []byte {
		subscription := &kmsg.ConsumerProtocolSubscription{Topics: []string{topic}, UserData: []byte{0, 0, 0, generation}}
		protocols := []kmsg.JoinGroupRequestProtocol{{Name: "cooperative-sticky", Metadata: must(kcodec.AppendPrefixed(nil, subscription, 0))}}
		return requestFrame(&kmsg.JoinGroupRequest{ProtocolType: "consumer", Protocols: protocols}, 5)
	}
	edit := strings.NewReplacer(`"orders"`, `"more orders"`, `"generation":9`, `"generation":4`)
	encodesAs(t, edit.Replace(command(t, join("orders", 9), "decode").stdout), "encode", join("more orders", 4))
}

func TestADecodedFormAndItsBytesMustAgree(t *testing.T) {
	const args = "decode -records -topic __consumer_offsets"
	set := oneRecord(record.Uncompressed, []byte(commitKey), []byte(commitValue))
	printed := command(t, set, args).stdout
	encodesAs(t, printed, "encode", set)
	edited := strings.Replace(printed, `"offset":9`, `"offset":10`, 1)
	command(t, edited, "encode").expect(t, 1, `line 1: records[0]: "value" and the decoded OffsetCommitValue differ`)
	command(t, command(t, without(t, edited, "key", "value"), "encode").stdout, args).expect(t, 0, commitKeyJSON, `"offset":10`)

	const metadata = "\x00\x00\x00\x03url\x00\x00\x00\x00\x00\x00\x00\x05"
	protocols := []kmsg.JoinGroupRequestProtocol{{Metadata: []byte(metadata)}}
	frame := requestFrame(&kmsg.JoinGroupRequest{ProtocolType: "connect", Protocols: protocols}, 5)
	printed = command(t, frame, "decode").stdout
	encodesAs(t, printed, "encode", frame)
	encodesAs(t, regexp.MustCompile(`"metadata":"[^"]*",`).ReplaceAllString(printed, ""), "encode", frame)
	command(t, strings.Replace(printed, `"url":"url"`, `"url":"u"`, 1), "encode").expect(t, 1, `"metadata" and the decoded ConnectProtocolMetadata differ`)
}

func TestFixturesMayLeaveOutWhatFollows(t *testing.T) {
	const fixture = `{"header":{"correlationId":1,"clientId":"c"},"message":"ProduceRequest","version":7,"body":{"topicData":[{"name":"t",
		"partitionData":[{"records":[{"records":[{"timestamp":5,"value":"a"},{"timestamp":6,"key":"k"}]},
		{"control":true,"transactional":true,"producerId":4,"records":[{"timestamp":7,"marker":"commit","coordinatorEpoch":2}]}]}]}]}}`
	var b record.Builder
	b.Add(5, nil, []byte("a"))
	b.Add(6, []byte("k"), nil)
	set := must(b.AppendTo(nil))
	h := record.NewBatch()
	h.BaseOffset, h.ProducerID, h.Transactional, h.Control = 2, 4, true, true
	b.Reset(h)
	b.AddMarker(7, record.ControlCommit, 2)
	m := kmsg.NewProduceRequest()
	topic := kmsg.Add(&m.TopicData)
	topic.Name = "t"
	kmsg.Add(&topic.PartitionData).Records = must(b.AppendTo(set))
	encodesAs(t, strings.ReplaceAll(fixture, "\n", ""), "encode", requestFrame(m, 7))
}

func TestConversationsAreEncoded(t *testing.T) {
	for _, name := range []string{"follow-raw.txt", "follow-two.txt"} {
		printed := command(t, must(os.ReadFile(filepath.Join("testdata", name))), "decode -secrets")
		printed.expect(t, 0, `"direction":"response"`)
		if again := command(t, command(t, printed.stdout, "encode").stdout, "decode -secrets"); again != printed {
			t.Errorf("%s: got %+v\nwant %+v", name, again, printed)
		}
		command(t, printed.stdout, "encode -output raw").expect(t, 1, "cannot tell directions")
	}
}

func TestEachDirectionGoesToItsFile(t *testing.T) {
	requests := slices.Concat(requestFrame(&kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}, 0), sized("\x00u\x00"+password))
	responses := slices.Concat(responseFrame(kmsg.NewSASLHandshakeResponse(), 0), sized(""))
	t.Chdir(t.TempDir())
	for name, data := range map[string][]byte{"a": requests, "b": responses} {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	command(t, command(t, "", "decode -requests a -responses b").stdout, "encode -requests a -responses b").expect(t, 1, "line 3: saslToken: the value is a masked secret")
	command(t, command(t, "", "decode -requests a -responses b -secrets").stdout, "encode -requests c -responses d").expect(t, 0)
	for name, want := range map[string][]byte{"a": requests, "c": requests, "d": responses} {
		if got := must(os.ReadFile(name)); !bytes.Equal(got, want) {
			t.Errorf("file %s has %x, want %x", name, got, want)
		}
	}
}

func TestJSONAsPeopleSaveIt(t *testing.T) {
	two := heartbeatJSON + heartbeatJSON
	var utf16LE []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + two)) {
		utf16LE = append(utf16LE, byte(unit), byte(unit>>8))
	}
	want := strings.ReplaceAll(heartbeat+heartbeat, " ", "")
	for name, text := range map[string]string{
		"CRLF and a mark": "\ufeff" + strings.ReplaceAll(sortedAndIndented(t, two), "\n", "\r\n"),
		"UTF-16":          string(utf16LE),
		"blank lines":     "\n" + heartbeatJSON + "\n \t\n" + strings.TrimSpace(heartbeatJSON),
		"remarks":         "```json\n# two\n" + heartbeatJSON + "  // and\r\n" + heartbeatJSON + "```",
		"an array":        "[" + heartbeatJSON + "," + heartbeatJSON + "]",
	} {
		if got := command(t, text, "encode -output hex"); got != (result{stdout: want}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestEncodeRefuses(t *testing.T) {
	edited := func(old, replacement string) string { return strings.Replace(heartbeatJSON, old, replacement, 1) }
	batch := func(members string) string {
		return `{"header":{},"message":"ProduceRequest","version":3,"body":{"topicData":[{"partitionData":[{"records":[{` + members + `}]}]}]}}`
	}
	for _, tt := range []struct{ line, want string }{
		{command(t, requestFrame(&kmsg.SASLAuthenticateRequest{AuthBytes: []byte("x")}, 1), "decode").stdout, "body.AuthBytes: the value is a masked secret"},
		{edited(`"g"`, `"(9 bytes masked; -secrets shows them)"`), "body.GroupID: the value is a masked secret"},
		{edited(`"size":25`, `"size":99,"cutOff":true`), "the frame is cut off"},
		{command(t, "0000000c 2710 0000 00000001 ffff cafe", "decode").stdout, "lacks its body"},
		{edited(`"m"}`, `"m"},"trailingBytes":2`), `"trailingBytes" is 2, but "trailingData" has 0`},
		{edited(`"version":0`, `"version":1`), `"requestApiVersion" is 0, but "version" is 1`},
		{edited(`"version":0`, `"version":99`), "has versions 0 to 4, not 99"},
		{edited(`"requestApiKey":12`, `"requestApiKey":0`), "but a HeartbeatRequest has 12"},
		{edited(`"HeartbeatRequest"`, `"Heartbeat"`), `is called "Heartbeat"`},
		{edited(`"version":0,`, ``), `has no "version"`},
		{edited(`"frame":1`, `"direction":"response"`), `"direction" does not fit`},
		{edited(`"frame":1`, `"size":1`), `"size" is given twice`},
		{edited(`"frame"`, `"fame"`), `unknown key "fame"`},
		{edited(`"groupId"`, `"groupID"`), `the key is "groupId"`},
		{edited(`"m"}`, `"m","_unknownTags":[{"tag":1,"data":""}]}`), "UnknownTags"},
		{edited(`"m"}`, `"m","groupIdDecoded":{}}`), `unknown field "groupIdDecoded"`},
		{`{"message":"Heart` + "\n" + heartbeatJSON, "a line end"},
		{heartbeatJSON[:len(heartbeatJSON)-2] + "\n\n", "the JSON ends early"},
		{`{"message":"HeartbeatResponse","version":0,"body":{}}`, "pass -body or -blob"},
		{`{"header":{},"message":"EndTxnMarker","version":0,"body":{}}`, "neither a request nor a response"},
		{`{"records":[]}`, "cannot go into one output"},
		{`kcodec: frame 2`, "want an object"},
		{batch(`"error":"checksum mismatch"`), "the line lacks it"},
		{batch(`"cutOffBytes":5},{"records":[]`), "nothing can follow"},
		{batch(`"cutOffBytes":5,"records":[]`), "stand alone"},
		{batch(`"cutOffBytes":4000000000`), "may add up to 1 GiB"},
		{batch(`"compression":"brotli"`), "want none, gzip"},
		{batch(`"records":[{"offset":3},{"offset":3}]`), "offset 3 does not come after 3"},
		{batch(`"records":[{"headers":[{"value":"v"}]}]`), `needs a "key"`},
		{batch(`"records":[{"marker":"abort"}]`), `needs "control":true`},
		{batch(`"control":true,"records":[{"marker":"abort","key":{"base64":"AAAAAQ=="}}]`), `"key" and "marker" differ`},
		{batch(`"control":true,"records":[{"marker":"abort","coordinatorEpoch":1,"value":{"base64":"AAAAAAAA"}}]`), `"value" and "coordinatorEpoch" differ`},
		{batch(`"logAppendTime":true,"records":[{"timestamp":1},{"timestamp":2}]`), "the same timestamp"},
		{batch(`"magic":1,"producerId":1,"records":[{}]`), `magic 1 has no "producerId"`},
		{batch(`"magic":1,"records":[{"headers":[{"key":"k"}]}]`), "no headers"},
		{batch(`"magic":0,"records":[{"timestamp":1}]`), "no timestamps"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			got := command(t, heartbeatJSON+"\r\n"+tt.line, "encode")
			got.expect(t, 1, "kcodec: line 3: ", tt.want)
			if got.stdout != "" {
				t.Errorf("%x was written", got.stdout)
			}
		})
	}
	command(t, " \n", "encode").expect(t, 1, "the input is empty")
	command(t, "", "encode -requests a").expect(t, 2, "go together")
	command(t, "", "encode -body -blob").expect(t, 2, "only one")
}

// FuzzEncode wants an error with a line number, or bytes.
func FuzzEncode(f *testing.F) {
	f.Add(heartbeatJSON)
	for args, input := range map[string][]byte{
		"decode -records": sampleLog(),
		"decode -records -topic __consumer_offsets": oneRecord(record.Gzip, []byte(commitKey), []byte(commitValue)),
	} {
		var out strings.Builder
		run(strings.Fields(args), bytes.NewReader(input), &out, &out)
		f.Add(out.String())
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "Bytes") { // a tail of 1 GiB takes too long
			return
		}
		got := command(t, text, "encode")
		isExplained := strings.HasPrefix(got.stderr, "kcodec: line ") || strings.Contains(got.stderr, "the input is empty")
		if (got.code == 0) != (got.stdout != "") || got.code != 0 && !isExplained {
			t.Errorf("got %+v", got)
		}
	})
}
