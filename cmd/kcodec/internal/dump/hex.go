package dump

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"
)

// A line is one line of hex input. Errors give its number but never its text, which may be a secret.
type line struct {
	number int
	indent int
	text   string
}

func (l line) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %s", l.number, fmt.Sprintf(format, args...))
}

// splitLines returns the lines that are neither blank nor remarks.
func splitLines(text string) []line {
	for _, pair := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}, {"\ufeff", ""}, {"\u200b", ""}} {
		text = strings.ReplaceAll(text, pair[0], pair[1]) // which copies only text that has one
	}
	var lines []line
	number := 0
	for whole := range strings.Lines(text) {
		number++
		if s := strings.TrimSpace(whole); s != "" && !IsRemark(s) {
			lines = append(lines, line{number, len(whole) - len(strings.TrimLeftFunc(whole, unicode.IsSpace)), s})
		}
	}
	return lines
}

// parseHex reads plain hex, or a dump with offsets that may expand to at most limit bytes.
func parseHex(lines []line, limit int) (packets, error) {
	if isDump(lines) {
		return parseDump(lines, limit)
	}
	return parsePlain(lines)
}

// IsRemark knows the lines that get pasted along: comments, the shell's prompt, Markdown's fences.
// It takes the start of a line that is not blank, without the indentation.
func IsRemark(s string) bool {
	return s[0] == '#' || s[0] == '$' || strings.HasPrefix(s, "//") || strings.HasPrefix(s, "```")
}

func isSeparator(r rune) bool {
	return notHex(r) && (unicode.IsSpace(r) || strings.ContainsRune(`,;:-"'[]{}`, r))
}

func notHex(r rune) bool { return (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'f') }

// isOneRun reports whether a line has nothing but digits. Such a run may be wrapped in the middle of a byte.
func isOneRun(text string) bool {
	for k := range len(text) {
		if !isHexDigit[text[k]] {
			return false
		}
	}
	return true
}

var isHexDigit = func() (is [256]bool) {
	for c := range is {
		is[c] = !notHex(rune(c))
	}
	return is
}()

func cutHexPrefix(word string) (digits string, found bool) {
	if len(word) > 2 && word[0] == '0' && word[1]|0x20 == 'x' {
		return word[2:], true
	}
	return word, false
}

// parsePlain reads hex digits with any separators between whole bytes.
func parsePlain(lines []line) (p packets, err error) {
	size := 0
	for _, l := range lines {
		size += len(l.text)
	}
	digits := make([]byte, 0, size)
	for _, l := range lines {
		if isOneRun(l.text) { // as all of tshark's lines are
			digits = append(digits, l.text...)
			p.endLine(l, len(digits)/2, true)
			continue
		}
		text, _, _ := strings.Cut(l.text, "#")
		text, _, _ = strings.Cut(text, "//")
		words := strings.FieldsFunc(strings.ReplaceAll(text, `\x`, " 0x"), isSeparator)
		for k, word := range words {
			word, prefixed := cutHexPrefix(word)
			if at := strings.IndexFunc(word, notHex); at >= 0 {
				return packets{}, l.errorf("%.1q is not a hex digit", word[at:])
			}
			if prefixed && len(word) == 1 {
				word = "0" + word
			}
			if (len(word)|len(digits))%2 != 0 { // a lost digit, or a decimal number
				return packets{}, l.errorf("word %d does not make whole bytes: each needs two hex digits", k+1)
			}
			digits = append(digits, word...)
		}
		p.endLine(l, len(digits)/2, true)
	}
	if len(digits)%2 != 0 {
		return packets{}, lines[len(lines)-1].errorf("the hex ends in half a byte, after %d digits", len(digits))
	}
	p.data, err = hex.AppendDecode(digits[:0], digits) // each byte is written behind its digits
	return p, err
}
