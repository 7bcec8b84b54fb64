package main

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/dump"
	"github.com/kcodec/kcodec/kmsg"
)

func withID(id int32, request []byte) []byte {
	binary.BigEndian.PutUint32(request[8:], uint32(id))
	return request
}

// order sums up the output: > and < for the direction, then the correlation id, and ? for a request
// without a response or a body that was not decoded.
func order(t *testing.T, r result) string {
	t.Helper()
	var words []string
	for line := range strings.Lines(r.stdout) {
		var frame struct {
			Direction      string
			Header         *struct{ CorrelationID int32 }
			Unanswered     bool
			UndecodedBytes *int
		}
		if err := json.Unmarshal([]byte(line), &frame); err != nil {
			t.Fatal(err)
		}
		word := map[string]string{"request": ">", "response": "<"}[frame.Direction]
		if frame.Header == nil {
			word += "token"
		} else {
			word += fmt.Sprint(frame.Header.CorrelationID)
		}
		if frame.Unanswered || frame.UndecodedBytes != nil {
			word += "?"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestPairing(t *testing.T) {
	ask := func(id int32) []byte { return withID(id, requestFrame(kmsg.NewHeartbeatRequest(), 0)) }
	answerWith := func(id byte, body string) []byte { return sized("\x00\x00\x00" + string(rune(id)) + body) }
	answer := func(id byte) []byte { return answerWith(id, "\x00\x1b") }
	type frames = [][]byte
	for _, tt := range []struct {
		name                string
		requests, responses frames
		want, problem       string
	}{
		{"in order", frames{ask(1), ask(2)}, frames{answer(1), answer(2)}, ">1 <1 >2 <2", ""},
		{"out of order", frames{ask(1), ask(2), ask(3)}, frames{answer(3), answer(1), answer(2)}, ">1 <1 >2 <2 >3 <3", ""},
		{"one id for all", frames{ask(1), ask(0), ask(0)}, frames{answer(0), answer(0), answer(1)}, ">1 <1 >0 <0 >0 <0", ""},
		{"acks=0, whose id comes again", frames{requestFrame(&kmsg.ProduceRequest{Acks: 0}, 3), ask(1)}, frames{answer(1)}, ">1 >1 <1", ""},
		{"a response is missing", frames{ask(1), ask(2), ask(3)}, frames{answer(2)}, ">1? >2 <2 >3?", ""},
		{"no responses", frames{ask(1)}, nil, ">1?", ""},
		{"an unknown API", frames{sized("\x27\x10\x00\x00\x00\x00\x00\x01\xff\xff"), ask(2)}, frames{answer(1), answer(2)}, ">1? <1? >2 <2", ""},
		{"a refused ApiVersions", frames{sized("\x00\x12\x00\x63\x00\x00\x00\x01\xff\xff\x00")}, frames{answerWith(1, "\x00\x23\x00\x00\x00\x00")},
			">1? <1", "request frame 1, input byte 0 (0x0): ApiVersionsRequest v99"},
		{"requests are missing", frames{ask(2)}, frames{answer(1), answer(2), answer(3)}, ">2 <2 <1? <3?",
			"response frame 1, input byte 0 (0x0): no request has its correlation id; responses without a request: 2"},
		{"a damaged response", frames{ask(1), ask(2)}, frames{answerWith(1, "\x00"), answer(2)}, ">1 >2 <2",
			"response frame 1, input byte 8 (0x8): HeartbeatResponse v0: ErrorCode"},
		{"a cut-off response", frames{ask(1), ask(2)}, frames{answer(1), answer(2)[:9]}, ">1 <1 >2?", "response frame 2, input byte 10 (0xa): frame: truncated"},
		{"a short response", frames{ask(1)}, frames{sized("\x00")}, ">1?", "too short for a correlation id"},
		{"a cut-off request", frames{ask(1), ask(2)[:9]}, frames{answer(1)}, ">1 <1", "request frame 2, input byte 23 (0x17): frame: truncated"},
		{"the files are swapped", frames{answer(1)}, frames{ask(1)}, "", "-requests takes what the client sent"},
		{"no requests", nil, frames{answer(1)}, "", "the input is empty"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			requests := fmt.Appendf(nil, "%x", slices.Concat(tt.requests...))
			r := command(t, "", fmt.Sprintf("decode -requests %s -responses %s", tempFile(t, requests), tempFile(t, slices.Concat(tt.responses...))))
			r.expect(t, min(len(tt.problem), 1), tt.problem)
			if order(t, r) != tt.want {
				t.Errorf("got %s, want %s", order(t, r), tt.want)
			}
		})
	}
}

// follow returns a file that tshark 4.0 wrote, from a capture of a scripted client and server on
// loopback. For "gap" and "late", packets were taken out of the capture with editcap. "snap" is from
// the same bytes in packets that were cut after 44 bytes of data.
func follow(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/follow-" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func withoutHeading(text string) string {
	return regexp.MustCompile(`(?m)^(=|Follow|Filter|Node).*\n`).ReplaceAllString(text, "")
}

func TestFollowedStreams(t *testing.T) {
	raw, dump := follow(t, "raw"), follow(t, "hex")
	want := command(t, raw, "decode")
	want.expect(t, 0, `"groupId":"billing","generationId":3,"memberId":"cafe 01"`, `"host":"broker","port":9092`,
		`{"stream":0,"direction":"response","frame":3,"offset":78,"size":10,"header":{"correlationId":4},`+
			`"message":"HeartbeatResponse","version":0,"body":{"errorCode":27}}`)
	if got := order(t, want); got != ">1 <1 >2 >3 <3 >4 <4 >5 <5" {
		t.Errorf("the order is %s", got)
	}
	wireshark := strings.ReplaceAll(withoutHeading(dump), "\t", "    ")
	for name, text := range map[string]string{
		"hex":               dump,
		"PowerShell":        utf16LE("\ufeff" + strings.ReplaceAll(raw, "\n", "\r\n")),
		"TLS":               strings.ReplaceAll(raw, "tcp", "tls"),
		"raw, no heading":   withoutHeading(raw),
		"Wireshark":         wireshark,
		"Wireshark, pasted": "```\n  " + strings.ReplaceAll(wireshark, "\n", "\r\n  ") + "```",
	} {
		got := command(t, text, "decode")
		got.expect(t, 0)
		if strings.ReplaceAll(got.stdout, `"stream":0,`, "") != strings.ReplaceAll(want.stdout, `"stream":0,`, "") {
			t.Errorf("%s: got\n%s", name, got.stdout)
		}
	}
}

func TestImperfectCaptures(t *testing.T) {
	raw, dump := follow(t, "raw"), withoutHeading(follow(t, "hex"))
	for _, tt := range []struct {
		name, input, args string
		code              int
		order, want       string
	}{
		{"two streams after a list of packets", follow(t, "two"), "", 0, ">1 <1 >2 >3 <3 >4 <4 >5 <5 >5 <5", `{"stream":1,"direction":"request","frame":1,`},
		{"the broker comes first", follow(t, "late"), "", 1, ">2 >3 <3 >4 <4 >5 <5 <1?", "stream 0, response frame 1, input byte 0 (0x0): no request has"},
		{"a lost packet", follow(t, "gap"), "", 1, ">1 <1 >2 >3? >4? >5?", "the capture lost packets: 21 bytes are missing after byte 32"},
		{"a snap length", follow(t, "snap"), "", 1, ">1 <1 >2 >3 <3 >5 <5", "stream 0, frames that are cut off: 2; either the capture was stopped in the middle of one, or its snap length"},
		{"a lost line", regexp.MustCompile(`(?m)^\t00000035.*\n`).ReplaceAllString(dump, ""), "", 1, "", "line 17: the offset is 0x45, but the bytes so far end at 0x35"},
		{"lost indentation", strings.ReplaceAll(dump, "\t", ""), "", 1, "", "must keep its indentation"},
		{"TLS", strings.NewReplacer("00 00 00 13", "16 03 01 02", "00 00 00 1c", "16 03 03 00").Replace(dump), "", 1, "", "looks like TLS"},
		{"no such stream", "Follow: tcp,raw\nFilter: tcp.stream eq 7\nNode 0: :0\nNode 1: :0\n====\n", "", 1, "", "no data in this stream"},
		{"ascii", strings.Replace(raw, "tcp,raw", "tcp,ascii", 1), "", 1, "", "run tshark with -z follow,tcp,raw"},
		{"a flag for one direction", dump, "-response Fetch -version 4", 1, "", "holds both directions"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := command(t, tt.input, "decode "+tt.args)
			r.expect(t, tt.code, tt.want)
			if order(t, r) != tt.order {
				t.Errorf("got %s, want %s", order(t, r), tt.order)
			}
		})
	}
}

func TestIndentedRequestsAreOneDirection(t *testing.T) {
	if r := command(t, heartbeat+"\t"+heartbeat, "decode"); r.code != 0 || order(t, r) != "7 7" {
		t.Errorf("got %+v", r)
	}
}

// FuzzConversation wants lines of JSON, and an error with any exit code but 0.
func FuzzConversation(f *testing.F) {
	for _, name := range []string{"raw", "gap", "late"} {
		in, err := dump.Parse(follow(f, name), 1<<20)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(in.Connections[0].Requests.Data, in.Connections[0].Responses.Data)
	}
	for _, requests := range logins() {
		f.Add(requests, slices.Concat(responseFrame(kmsg.NewSASLHandshakeResponse(), 0), sized(password)))
	}
	f.Fuzz(func(t *testing.T, requests, responses []byte) {
		r := command(t, fmt.Sprintf("Follow: tcp,raw\n%x\n\t%x\n", requests, responses), "decode")
		if (r.code == 0) != (r.stderr == "") {
			t.Errorf("exit code %d, stderr %q", r.code, r.stderr)
		}
	})
}
