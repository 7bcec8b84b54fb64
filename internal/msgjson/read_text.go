package msgjson

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/kcodec/kcodec/wire"
)

// Text reads a string. The result must not be changed, and is valid until the next string is read.
func (r *Reader) Text() []byte {
	if r.Peek() != '"' {
		r.Mistyped("a string")
		return nil
	}
	return r.quoted()
}

// Base64 decodes the string of standard base64 that Text has just returned. The result is not nil.
func (r *Reader) Base64(text []byte) []byte {
	data := make([]byte, base64.StdEncoding.DecodedLen(len(text)))
	n, err := base64.StdEncoding.Decode(data, text)
	if err != nil {
		r.Failf(wire.ErrMalformed, "want standard base64: %v", err)
	}
	return data[:n]
}

// quoted reads the string whose quote is at the position. One without escapes is a view of the data.
func (r *Reader) quoted() []byte {
	data, first := r.data, r.pos+1
	k := skipPlain(data, first)
	if k < len(data) && data[k] == '"' {
		r.pos = k + 1
		return data[first:k]
	}
	return r.quotedFrom(first, k)
}

// quotedFrom goes on with a string whose bytes from first to k are plain.
func (r *Reader) quotedFrom(first, k int) []byte {
	data, text := r.data, r.unescaped[:0]
	copied := first // the bytes from here to k stand for themselves, and are not yet in text
	for k < len(data) {
		switch c := data[k]; {
		case c == '"':
			r.pos = k + 1
			if copied == first {
				return data[first:k]
			}
			r.unescaped = append(text, data[copied:k]...)
			return r.unescaped
		case c == '\\':
			char, size := r.escape(data[k:])
			if size == 0 {
				return nil
			}
			text = utf8.AppendRune(append(text, data[copied:k]...), char)
			k += size
			copied = k
		case c < ' ':
			r.Failf(wire.ErrMalformed, "a string has a line end or another control character that is not escaped")
			return nil
		case c <= '~':
			k = skipPlain(data, k)
		case !utf8.FullRune(data[k:]):
			k = len(data)
		default:
			char, size := utf8.DecodeRune(data[k:])
			if isBadByte(char, size) {
				r.Failf(wire.ErrMalformed, "the text is not UTF-8")
				return nil
			}
			k += size
		}
	}
	r.endsEarly()
	return nil
}

const unitEscapeLen = len(`\u0000`)

// escape reads the escape that text starts with. If it fails, the size is 0.
// As in encoding/json, half of a surrogate pair stands for U+FFFD.
func (r *Reader) escape(text []byte) (char rune, size int) {
	if len(text) > 1 && charOf[text[1]] != 0 {
		return rune(charOf[text[1]]), 2
	}
	char, ok := unitEscape(text)
	switch {
	case !ok && (len(text) == 1 || text[1] == 'u' && len(text) < unitEscapeLen):
		r.endsEarly()
		return 0, 0
	case !ok:
		r.Failf(wire.ErrMalformed, "a string has an escape that JSON does not know")
		return 0, 0
	case !utf16.IsSurrogate(char):
		return char, unitEscapeLen
	}
	second, _ := unitEscape(text[unitEscapeLen:])
	if pair := utf16.DecodeRune(char, second); pair != unicode.ReplacementChar {
		return pair, 2 * unitEscapeLen
	}
	return unicode.ReplacementChar, unitEscapeLen
}

// unitEscape returns the UTF-16 unit of the \u escape that text starts with, if it does.
func unitEscape(text []byte) (unit rune, ok bool) {
	if len(text) < unitEscapeLen || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var b [2]byte
	if _, err := hex.Decode(b[:], text[2:unitEscapeLen]); err != nil {
		return 0, false
	}
	return rune(binary.BigEndian.Uint16(b[:])), true
}
