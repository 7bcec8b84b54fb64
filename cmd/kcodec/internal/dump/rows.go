package dump

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
)

// The lines of the dumps that are read here:
//
//	00000010: 6f72 6465 7273 0000                      orders..    xxd
//	00000010  6f 72 64 65 72 73 00 00                 |orders..|   hexdump -C
//	0010   6f 72 64 65 72 73 00 00                     orders..    Wireshark
var (
	dumpOffset = lazyRegexp(`^(?:0x)?([[:xdigit:]]{4,16})(:?)(\s+|$)`)
	oneByte    = lazyRegexp(`^[[:xdigit:]]{2}(\s|$)`)
)

// A row is a line of a dump.
type row struct {
	offset uint64
	digits int  // of the offset
	colon  bool // after the offset
	gap    int  // the spaces after that
	rest   string
}

func parseRow(text string) (row, bool) {
	m := dumpOffset().FindStringSubmatch(text)
	if m == nil {
		return row{}, false
	}
	offset, err := strconv.ParseUint(m[1], 16, 63)
	return row{offset, len(m[1]), m[2] != "", len(m[3]), text[len(m[0]):]}, err == nil
}

// isDump tells an offset from a first word that is data, as in "0000001a 00 12 00 03".
func isDump(lines []line) bool {
	if len(lines) == 0 {
		return false
	}
	first, ok := parseRow(lines[0].text)
	switch {
	case !ok || first.rest == "":
		return false
	case first.colon || first.digits%2 != 0:
		return true
	case !oneByte().MatchString(first.rest):
		return false
	}
	data, _, ok := first.split(true)
	if first.offset == 0 && first.gap > 1 || ok && first.endsInTextOf(data) {
		return true
	}
	if len(lines) == 1 {
		return false
	}
	second, ok := parseRow(lines[1].text)
	return lines[1].text == "*" || ok && second.digits == first.digits && second.offset == first.offset+uint64(len(data))
}

// endsInTextOf tells a text column from a comment, and from more hex after a wide gap.
func (r row) endsInTextOf(data []byte) bool {
	words := strings.Fields(r.rest)
	text := strings.Join(words[min(len(data), len(words)):], "")
	return strings.HasPrefix(text, "|") || strings.ContainsFunc(text, notHex) && spells(text, data)
}

func parseDump(lines []line, limit int) (p packets, err error) {
	const fullRow = 16
	var (
		out, previous     []byte
		next              uint64 // the offset that the next row must have
		squeezed, anyText bool
	)
	for k, l := range lines {
		if l.text == "*" && len(previous) > 0 && k < len(lines)-1 { // the row above repeats
			squeezed = true
			continue
		}
		r, ok := parseRow(l.text)
		switch {
		case !ok:
			return packets{}, l.errorf("this line of a dump does not start with an offset, or is a * with no line after it")
		case r.digits%2 != 0:
			return packets{}, l.errorf("plain hexdump and od swap bytes or count in octal; use hexdump -C or xxd")
		case squeezed && r.offset > next && (r.offset-next)%uint64(len(previous)) == 0:
			if r.offset-next > uint64(max(limit-len(out), 0)) {
				return packets{}, l.errorf("the dump stands for more than %d bytes", limit)
			}
			out = append(out, bytes.Repeat(previous, int(r.offset-next)/len(previous))...)
		case k > 0 && r.offset != next && (r.offset != 0 || squeezed): // at 0 another dump starts
			return packets{}, l.errorf("the offset is %#x, but the bytes so far end at %#x: is a line lost? A dump of both directions must keep its indentation", r.offset, next)
		}
		data, hasText, ok := r.split(anyText || r.colon)
		if !ok {
			return packets{}, l.errorf("want groups of hex digits, in the order of the bytes, and then their text")
		}
		out, previous, next = append(out, data...), data, r.offset+uint64(len(data))
		p.endLine(l, len(out), len(data) < fullRow)
		squeezed, anyText = false, anyText || hasText
	}
	p.data = out
	return p, nil
}

// split separates the bytes of a row from its text column, which can look like hex too.
func (r row) split(expectText bool) (data []byte, hasText, ok bool) {
	digits, text := r.columns()
	data, ok = decodeWords(strings.Fields(digits))
	if ok && text != "" {
		return data, true, !isSwapped(digits, data, text)
	}
	if ok && !expectText {
		return data, false, true
	}
	// Mail and chat collapse the gap before the text. Look for the place where the rest of the line
	// spells the bytes before it.
	words := strings.Fields(r.rest)
	for n := min(len(words)-1, 64); n > 0; n-- {
		if head, ok := decodeWords(words[:n]); ok && spells(strings.Join(words[n:], ""), head) {
			return head, true, true
		}
	}
	return data, false, ok
}

// columns cuts a row at the bar of hexdump, or at the first gap that is wider than those between
// bytes: one space, or two after the eighth where there is no colon.
func (r row) columns() (digits, text string) {
	end, words := 0, 0
	for word := range strings.FieldsSeq(r.rest) {
		gap := strings.Index(r.rest[end:], word)
		if word[0] == '|' || gap > 2 || gap == 2 && (r.colon || words != 8) {
			return r.rest[:end], r.rest[end+gap:]
		}
		end, words = end+gap+len(word), words+1
	}
	return r.rest, ""
}

func decodeWords(words []string) (data []byte, ok bool) {
	for _, word := range words {
		var err error
		if data, err = hex.AppendDecode(data, []byte(word)); err != nil {
			return nil, false
		}
	}
	return data, true
}

// spells reports whether text, spaces aside, is how a dump shows data.
func spells(text string, data []byte) bool {
	return strings.ReplaceAll(text, " ", "") == strings.ReplaceAll(Printable(data), " ", "")
}

// isSwapped finds the little-endian groups of "xxd -e", by a text that fits only if each is reversed.
func isSwapped(digits string, data []byte, text string) bool {
	var reversed []byte
	for word := range strings.FieldsSeq(digits) {
		group := slices.Clone(data[len(reversed):][:len(word)/2])
		slices.Reverse(group)
		reversed = append(reversed, group...)
	}
	return !spells(text, data) && spells(text, reversed)
}

// Printable returns the text column that a dump has for data.
func Printable(data []byte) string {
	text := bytes.Clone(data)
	for k, c := range text {
		if c < ' ' || c > '~' {
			text[k] = '.'
		}
	}
	return string(text)
}
