package dump

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/wire"
)

// Wireshark's Follow TCP Stream and tshark's "-z follow" write both directions of a connection,
// and indent the lines of the side that did not send the first packet. tshark puts a heading
// before each connection, and a rule of equals signs around it:
//
//	Follow: tcp,raw
//	Filter: tcp.stream eq 0
//	Node 0: 127.0.0.1:48660
//	Node 1: 127.0.0.1:9092
var (
	followFilter = lazyRegexp(`^Filter:\s+\w+\.stream\s+eq\s+(\d+)$`)
	missingBytes = lazyRegexp(`^\[(\d+) bytes missing in capture file\]`)
)

func startsFollow(l line) bool { return strings.HasPrefix(l.text, "Follow:") }

// parseTshark reads each connection in tshark's output, and skips its list of packets.
func parseTshark(lines []line, limit int) ([]Connection, error) {
	var all []Connection
	for {
		start := slices.IndexFunc(lines, startsFollow)
		if start < 0 {
			break
		}
		end := start + 1
		for end < len(lines) && !strings.HasPrefix(lines[end].text, "===") && !startsFollow(lines[end]) {
			end++
		}
		c, err := parseFollow(lines[start], lines[start+1:end], limit)
		if err != nil {
			return nil, err
		}
		all, lines = append(all, c), lines[end:]
		limit -= len(c.Requests.Data) + len(c.Responses.Data)
	}
	return all, nil
}

func parseFollow(title line, lines []line, limit int) (Connection, error) {
	if !strings.HasSuffix(title.text, ",raw") && !strings.HasSuffix(title.text, ",hex") {
		return Connection{}, title.errorf("this form loses bytes; run tshark with -z follow,tcp,raw,N")
	}
	var number wire.Null[int64]
	for ; len(lines) > 0 && (strings.HasPrefix(lines[0].text, "Filter:") || strings.HasPrefix(lines[0].text, "Node")); lines = lines[1:] {
		if m := followFilter().FindStringSubmatch(lines[0].text); m != nil {
			n, err := strconv.ParseInt(m[1], 10, 64)
			number = wire.Null[int64]{V: n, Valid: err == nil}
		}
	}
	flush, indented := splitByIndent(lines)
	a, b, err := parseSides(flush, indented, limit)
	c := newConnection(a, b)
	c.Number = number
	return c, err
}

func splitByIndent(lines []line) (flush, indented []line) {
	byIndent := func(a, b line) int { return cmp.Compare(a.indent, b.indent) }
	if len(lines) == 0 {
		return nil, nil
	}
	least := slices.MinFunc(lines, byIndent).indent
	if least == slices.MaxFunc(lines, byIndent).indent {
		return lines, nil
	}
	for _, l := range lines {
		if l.indent == least {
			flush = append(flush, l)
		} else {
			indented = append(indented, l)
		}
	}
	return flush, indented
}

func parseSides(flush, indented []line, limit int) (a, b packets, err error) {
	a, errA := parseHex(flush, limit)
	b, errB := parseHex(indented, limit-len(a.data))
	return a, b, cmp.Or(errA, errB)
}

func startsDump(lines []line) bool {
	first, _ := parseRow(lines[0].text)
	return isDump(lines) && first.offset == 0
}

// firstFrame returns the frame that data starts with, or nil.
func firstFrame(data []byte) []byte {
	if len(data) < frame.SizeLen || frame.Size(data) > int64(len(data)) {
		return nil
	}
	return data[:frame.Size(data)]
}

// requestLikeness rates the start of data: 2 for a request that decodes exactly, 1 for a plausible
// header or a GSSAPI token, and 0 for anything else. The start of a response is often plausible.
func requestLikeness(data []byte) int {
	first := firstFrame(data)
	r, err := frame.NewDecoder().Request(first)
	switch {
	case err == nil && r.Body != nil && len(r.Rest) == 0:
		return 2
	case r.Plausible || isRequestHead(data) || frame.StartsGSSAPI(first):
		return 1
	}
	return 0
}

// answers reports whether a broker may have sent the one, and a client the other.
func answers(responses, requests packets) bool {
	return len(firstFrame(responses.data)) >= frame.ResponseHeadLen && requestLikeness(requests.data) > 0 && requestLikeness(responses.data) < 2 ||
		isRequestHead(requests.data) && len(responses.data) >= frame.ResponseHeadLen && frame.ResponseID(responses.data) == frame.RequestID(requests.data)
}

// newConnection finds out which side is the client: the first packet of a capture can be either's.
func newConnection(requests, responses packets) Connection {
	if requestLikeness(responses.data) > requestLikeness(requests.data) {
		requests, responses = responses, requests
	}
	c := Connection{Requests: untilGap(requests.data), Responses: untilGap(responses.data)}
	c.findCuts(requests, responses)
	return c
}

// untilGap ends a side at the text that Wireshark puts in the place of packets that were not captured.
func untilGap(data []byte) Side {
	end := bytes.Index(data, []byte(" bytes missing in capture file]\x00"))
	start := bytes.LastIndexByte(data[:max(end, 0)], '[')
	if start >= 0 {
		if m := missingBytes().FindSubmatch(data[start:]); m != nil {
			return Side{Data: data[:start], Gap: fmt.Errorf("the capture lost packets: %.20s bytes are missing after byte %d", m[1], start)}
		}
	}
	return Side{Data: data}
}
