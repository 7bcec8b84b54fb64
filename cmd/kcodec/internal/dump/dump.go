// Package dump reads hex text: plain hex, the dumps of xxd, hexdump and Wireshark, and both
// directions of a connection as Wireshark and tshark follow it. Its errors never quote the text,
// which may be a secret.
package dump

import (
	"regexp"
	"slices"
	"sync"

	"github.com/kcodec/kcodec/wire"
)

// A Dump holds connections, or else the bytes of one direction or of one file.
type Dump struct {
	Data        []byte
	Connections []Connection
}

// A Connection has what a client and a broker sent each other.
type Connection struct {
	Requests, Responses Side
	Number              wire.Null[int64] // tshark's tcp.stream
}

// A Side is one direction of a connection.
type Side struct {
	Data []byte
	Cuts []Cut // in order
	Gap  error // set if Data ends where the capture lost packets
}

// lazyRegexp spares a run on raw bytes the time to compile it.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Parse reads text that stands for at most limit bytes.
func Parse(text string, limit int) (Dump, error) {
	lines := splitLines(text)
	if slices.ContainsFunc(lines, startsFollow) {
		connections, err := parseTshark(lines, limit)
		return Dump{Connections: connections}, err
	}
	flush, indented := splitByIndent(lines)
	if len(indented) == 0 {
		one, err := parseHex(lines, limit)
		return Dump{Data: one.data}, err
	}
	// Without a heading, indentation may be mere layout. It marks the sides if their bytes bear that
	// out, or if the offsets of a dump make sense in no other way.
	a, b, err := parseSides(flush, indented, limit)
	if err != nil || !answers(b, a) && !answers(a, b) {
		if one, errAsOne := parseHex(lines, limit); errAsOne == nil || !startsDump(flush) || !startsDump(indented) {
			return Dump{Data: one.data}, errAsOne
		}
	}
	return Dump{Connections: []Connection{newConnection(a, b)}}, err
}
