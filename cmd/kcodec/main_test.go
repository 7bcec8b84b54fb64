package main

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// heartbeat is Heartbeat v0 from client "c": group "g", generation 3, member "m".
const (
	heartbeat     = "00000015 000c 0000 00000007 000163 000167 00000003 00016d\n"
	heartbeatJSON = `{"frame":1,"offset":0,"size":25,"header":{"requestApiKey":12,"requestApiVersion":0,"correlationId":7,"clientId":"c"},` +
		`"message":"HeartbeatRequest","version":0,"body":{"groupId":"g","generationId":3,"memberId":"m"}}` + "\n"
)

type result struct {
	stdout, stderr string
	code           int
}

// command runs kcodec, and checks that whatever decode prints is lines of JSON.
func command[T string | []byte](t *testing.T, input T, args string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	code := run(strings.Fields(args), bytes.NewReader([]byte(input)), &stdout, &stderr)
	for line := range strings.Lines(stdout.String()) {
		if strings.HasPrefix(args, "decode") && !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
	return result{stdout.String(), stderr.String(), code}
}

func (r result) expect(t *testing.T, code int, parts ...string) {
	t.Helper()
	if r.code != code || (r.stderr == "") != (code == 0) {
		t.Errorf("exit code %d, want %d; stderr: %s", r.code, code, r.stderr)
	}
	for _, part := range parts {
		if !strings.Contains(r.stdout+r.stderr, part) {
			t.Errorf("no %s in:\n%s%s", part, r.stdout, r.stderr)
		}
	}
}

func must(b []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return b
}

func requestFrame(m wire.Request, version int16) []byte {
	return must(kcodec.AppendRequest(nil, &header.Request{APIVersion: version, CorrelationID: 1, ClientID: wire.Some("c")}, m))
}

func responseFrame(m wire.Response, version int16) []byte {
	return must(kcodec.AppendResponse(nil, &header.Response{CorrelationID: 1}, m, version))
}

// sized puts its size before a payload.
func sized(payload string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(payload))), payload...)
}

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFile(t *testing.T) {
	file := tempFile(t, []byte(heartbeat))
	var stdout, stderr strings.Builder
	if code := run([]string{"decode", file, "-input", "hex"}, nil, &stdout, &stderr); code != 0 || stdout.String() != heartbeatJSON {
		t.Errorf("exit code %d, output %s%s", code, &stdout, &stderr)
	}
}

func TestDamageFollowsTheFramesBeforeIt(t *testing.T) {
	got := command(t, heartbeat+strings.Replace(heartbeat, "00016d", "00096d", 1)+heartbeat, "decode")
	want := result{heartbeatJSON, `kcodec: frame 2, input byte 47 (0x2f): HeartbeatRequest v0: MemberID at byte 22: truncated: needs 9 bytes, 1 is left
00000010                             00 00 00 15 00 0c 00  |         .......|
00000020  00 00 00 00 07 00 01 63 00 01 67 00 00 00 03 00  |.......c..g.....|
                                                       ^^
00000030  09 6d                                            |.m              |
`, 1}
	if got != want {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestModes(t *testing.T) {
	for _, tt := range []struct {
		input, args string
		code        int
		want        string
	}{
		{"00000006 00000007 001b", "decode -response heartbeat -version 0", 0, `"header":{"correlationId":7},"message":"HeartbeatResponse","version":0,"body":{"errorCode":27}`},
		{"00000006 00000007 001b", "decode -response 12 -version 1", 1, "ThrottleTimeMs at byte 8"},
		{"0000000a 00000007 0023 00000000", "decode -response API_VERSIONS -version 99", 0, `"version":0,"body":{"errorCode":35,"apiKeys":[]}`},
		{"0000000a 00000007 0000 00000000", "decode -response ApiVersions -version 3", 0, `"version":0,"body":{"errorCode":0,"apiKeys":[]}`},
		{"00000000 001b 01 05 02 cafe ff", "decode -body HeartbeatResponse -version 4", 0, `"_unknownTags":[{"tag":5,"data":"yv4="}]},"trailingBytes":1`},
		{"0000 00000001 000174 ffffffff", "decode -blob subscription", 0, `{"topics":["t"],"userData":null}`},
		{"0001 000167 000174 00000002", "decode -blob OffsetCommitKey", 0, `{"group":"g","topic":"t","partition":2}`},
		{"00000000 00000005", "decode -blob StickyAssignorUserData", 0, `"generation":5`},
		{"0000000c 2710 0000 00000001 ffff cafe" + heartbeat, "decode", 0, `"version":0,"undecodedBytes":2}` + "\n" + `{"frame":2`},
		{"0000000b 000c 0063 00000001 ffff 00" + heartbeat, "decode", 1, `{"frame":2`},
		{heartbeat + "000000", "decode", 1, "frame 2, input byte 25 (0x19): frame: truncated"},
		{"00000006 00000007 001b", "decode", 1, "see -response"},
		{heartbeat + "00000006 00000007 001b", "decode", 1, "may be the response to frame 1"},
		{"d4c3b2a1 02000400 00000000", "decode", 1, "this is a capture file"},
		{"0a0d0d0a 1c000000 4d3c2b1a", "decode", 1, "this is a capture file"},
		{"Follow: tcp,raw\n===\nFollow: tcp,raw\n" + heartbeat, "decode", 1, `"message":"HeartbeatRequest"`},
		{"Follow: tcp,raw\nFilter: tcp.stream eq 4\n===", "decode", 1, "stream 4, the capture has no data in this stream"},
		{"16030100a501", "decode", 1, "TLS"},
		{"7fffffff 00", "decode", 1, "too large"},
		{"00000000", "decode -records", 1, "end inside the first batch"},
		{" \n", "decode", 1, "the input is empty"},
		{"", "decode no-such-file", 1, "no-such-file"},
		{"", "apis", 0, "JoinGroup"},
		{"", "help", 0, "-secrets"},
		{"", "", 2, "usage"},
		{"", "recode", 2, `unknown command "recode"`},
		{"", "decode a b", 2, "one file"},
		{"", "decode -response Fetch", 2, "need -version"},
		{"", "decode -requests a", 2, "go together"},
		{"", "decode -requests a -responses a", 2, "different files"},
		{"", "decode -requests a -responses b c", 2, "one too many"},
		{"", "decode -requests a -responses b -records", 2, "only one"},
		{"0003 000167", "decode -blob ConsumerGroupMetadataKey", 0, `"version":0,"body":{"groupId":"g"}`},
		{"0004 000167", "decode -blob ConsumerGroupMetadataKey", 1, "starts with its record type, 3"},
		{"", "decode -topic __consumer_offsets", 2, "goes with -records"},
		{"", "decode -records -topic orders", 2, "__transaction_state"},
		{"", "decode -version 1", 2, "goes with"},
		{"", "decode -records -blob assignment", 2, "only one"},
		{"", "decode -body Nonsense -version 0", 2, "kcodec apis"},
		{"", "decode -input base64", 2, "raw or hex"},
	} {
		t.Run(tt.args, func(t *testing.T) { command(t, tt.input, tt.args).expect(t, tt.code, tt.want) })
	}
}

// TestEveryMessage also shows that no message is missing from the command's own lists.
func TestEveryMessage(t *testing.T) {
	for _, m := range append(msgtest.All(), msgtest.Metadata()...) {
		s := m.Schema()
		for _, version := range []int16{s.MinVersion, s.MaxVersion} {
			msgtest.Fill(m, version, 1)
			body := append(must(m.AppendTo(nil, version)), 0)
			r := command(t, body, fmt.Sprintf("decode -input raw -body %s -version %d", s.Name, version))
			if !strings.HasPrefix(r.stdout, `{"message":"`+s.Name) || !strings.HasSuffix(r.stdout, `"trailingBytes":1}`+"\n") {
				t.Errorf("%s v%d: got %+v", s.Name, version, r)
			}
		}
	}
}

func TestVersionedStickyUserData(t *testing.T) {
	const java = "\x00\x00\x00\x01\x00\x06orders\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x07"
	const decoded = `{"message":"StickyAssignorUserData","version":1,"body":{"previousAssignment":[{"topic":"orders","partitions":[0,2]}],"generation":7}}`
	asBase64 := func(s string) string { return `"userData":"` + base64.StdEncoding.EncodeToString([]byte(s)) + `"` }
	for userData, want := range map[string]string{
		java:              `"userData":` + decoded + "}",
		"\x00\x01" + java: asBase64("\x00\x01"+java) + `,"userDataDecoded":` + decoded + "}",
		java + "\x00\x01": asBase64(java+"\x00\x01") + "}",
	} {
		join := &kmsg.JoinGroupRequest{ProtocolType: "consumer"}
		p := kmsg.Add(&join.Protocols)
		p.Name, p.Metadata = "sticky", must(kcodec.AppendPrefixed(nil, &kmsg.ConsumerProtocolSubscription{UserData: []byte(userData)}, 0))
		command(t, requestFrame(join, 5), "decode").expect(t, 0, want)
	}
}

func TestMemberBlobs(t *testing.T) {
	subscription := kmsg.NewConsumerProtocolSubscription()
	subscription.Topics, subscription.UserData = []string{"orders"}, []byte{0, 0, 0, 9}
	blob := must(kcodec.AppendPrefixed(nil, subscription, 0))
	join := func(protocolType string, metadata []byte) []byte {
		m := kmsg.NewJoinGroupRequest()
		m.ProtocolType = protocolType
		p := kmsg.Add(&m.Protocols)
		p.Name, p.Metadata = "cooperative-sticky", metadata
		return requestFrame(m, 5)
	}
	command(t, join("consumer", blob), "decode").expect(t, 0, `"topics":["orders"]`, `"body":{"generation":9}`)
	command(t, join("sr", blob), "decode").expect(t, 0, `"metadata":"`+base64.StdEncoding.EncodeToString(blob)+`"}`)
	damaged := join("consumer", blob[:9])
	command(t, damaged, "decode").expect(t, 1, `"metadata":"AAAA`, fmt.Sprintf("input byte %d ", len(damaged)-3), "Topics[0] at byte 6")

	// SyncGroup v0 does not say what protocol it carries.
	sync := kmsg.NewSyncGroupRequest()
	assignment := []byte("\x00\x00\x00\x00\x00\x01\x00\x01t\x00\x00\x00\x01\x00\x00\x00\x02\xff\xff\xff\xff")
	kmsg.Add(&sync.Assignments).Assignment = assignment
	kmsg.Add(&sync.Assignments).Assignment = append(slices.Clip(assignment), "more"...)
	command(t, requestFrame(sync, 0), "decode").expect(t, 0, `{"topic":"t","partitions":[2]}`, `"assignment":"AAAA`)
}

func TestConnectBlobs(t *testing.T) {
	const (
		assignment = "\x00\x01\x00\x00\x00\x01l\x00\x01u\x00\x00\x00\x00\x00\x00\x00\x05" +
			"\x00\x00\x00\x01\x00\x04sink\x00\x00\x00\x01\x00\x00\x00\x02\xff\xff\xff\xff\x00\x00\x00\x00"
		opened = `Decoded":{"message":"ConnectProtocolAssignment","version":1,"body":{"error":0,"leader":"l","leaderUrl":"u",` +
			`"configOffset":5,"assignment":[{"connector":"sink","tasks":[2]}],"revoked":null,"delay":0}}`
	)
	metadata := append([]byte("\x00\x01\x00\x03url\x00\x00\x00\x00\x00\x00\x00\x05"), sized(assignment)...)
	join := &kmsg.JoinGroupRequest{ProtocolType: "connect", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "compatible", Metadata: metadata}}}
	command(t, requestFrame(join, 5), "decode").expect(t, 0, `"allocation`+opened,
		`"metadata":"`+base64.StdEncoding.EncodeToString(metadata)+`","metadataDecoded":{"message":"ConnectProtocolMetadata","version":1,"body":{"url":"url",`)

	// SyncGroup v0 does not say what protocol it carries.
	sync := responseFrame(&kmsg.SyncGroupResponse{Assignment: []byte(assignment)}, 0)
	command(t, sync, "decode -response SyncGroup -version 0").expect(t, 0, `"assignment`+opened)
}

func TestRecords(t *testing.T) {
	b := record.Builder{Compressor: new(compress.Codecs)}
	h := record.NewBatch()
	h.Compression, h.ProducerID, h.Transactional = record.Zstd, 4, true
	b.Reset(h)
	b.Add(1000, []byte{0xff}, []byte(`<"hi">`), record.Header{Key: []byte("h")})
	first := must(b.AppendTo(nil))
	h.BaseOffset, h.Control = 1, true
	b.Reset(h)
	b.AddMarker(1001, record.ControlCommit, 6)
	set := must(b.AppendTo(slices.Clip(first)))
	produce := func(set []byte) []byte {
		m := kmsg.NewProduceRequest()
		kmsg.Add(&kmsg.Add(&m.TopicData).PartitionData).Records = set
		return requestFrame(m, 7)
	}

	const data = `{"offset":0,"timestamp":1000,"key":{"base64":"/w=="},"value":"<\"hi\">","headers":[{"key":"h","value":null}]}`
	command(t, set, "decode -records").expect(t, 0, data, `"compression":"zstd"`, "\n"+`{"baseOffset":1`, `"marker":"commit","coordinatorEpoch":6`)
	command(t, produce(set[:len(first)+20]), "decode").expect(t, 0, data, `{"cutOffBytes":20}`)
	set[len(set)-1]++
	command(t, set, "decode -records").expect(t, 1, data, "checksum mismatch")
	frame := produce(set)
	command(t, frame, "decode").expect(t, 1, data, fmt.Sprintf("input byte %d ", len(frame)-len(set)+len(first)))
}

func TestKRaftControlTypesHaveNames(t *testing.T) {
	for kind, name := range map[byte]string{2: "leader_change", 3: "snapshot_header", 4: "snapshot_footer", 5: "kraft_version", 6: "kraft_voters"} {
		var b record.Builder
		h := record.NewBatch()
		h.Control = true
		b.Reset(h)
		b.Add(0, []byte{0, 0, 0, kind}, []byte{0, 0})
		command(t, must(b.AppendTo(nil)), "decode -records").expect(t, 0, `"marker":"`+name+`"`)
	}
}

func TestTrailingBytesInResponsesAreWarnedOfOnce(t *testing.T) {
	r := command(t, strings.Repeat("00000008 00000007 001b cafe\n", 2), "decode -response Heartbeat -version 0")
	const want = "kcodec: warning: frame 1 has 2 trailing bytes, so it may be no HeartbeatResponse v0: " +
		"a connection mixes APIs and versions; to read one, use -requests with -responses\n"
	if r.code != 0 || r.stderr != want || strings.Count(r.stdout, `"trailingBytes":2`) != 2 {
		t.Errorf("got %+v", r)
	}
}

func TestNothingPrintedControlsTheTerminal(t *testing.T) {
	const nasty, escaped = "\x1b[2J\u009b\x7f\u202e\u2066\a", `\u001b[2J\u009b\u007f\u202e\u2066\u0007`
	beat := &kmsg.HeartbeatRequest{GroupID: nasty}
	var b record.Builder
	b.Add(0, []byte("a\u202eb"), []byte(nasty))
	for _, tt := range []struct {
		input []byte
		args  []string
		want  string
	}{
		{requestFrame(beat, 0), nil, `"groupId":"` + escaped},
		{must(kcodec.AppendRequest(nil, &header.Request{ClientID: wire.Some(nasty)}, beat)), nil, `"clientId":"` + escaped},
		{requestFrame(beat, 0)[:30], nil, "truncated"},
		{must(b.AppendTo(nil)), []string{"-records"}, `"key":"a\u202eb"`},
		{[]byte("00 \u202e"), nil, `"\u202e" is not a hex digit`},
		{nil, []string{"no" + nasty + "\n\x9b"}, `no\x1b[2J\u009b\x7f\u202e\u2066\a\n\x9b`},
		{nil, []string{"-requests", nasty, "-responses", "-"}, `\x1b[2J`},
		{nil, []string{"-" + nasty}, `not defined: -\x1b[2J`},
		{nil, []string{"-body", nasty}, `\x1b[2J`},
	} {
		var out strings.Builder
		run(append([]string{"decode"}, tt.args...), bytes.NewReader(tt.input), &out, &out)
		notText := func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }
		if strings.ContainsFunc(out.String(), notText) || !strings.Contains(out.String(), tt.want) {
			t.Errorf("%q: got %q, want plain text with %s", tt.args, &out, tt.want)
		}
	}
}
