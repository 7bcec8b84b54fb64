package msgjson

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Text is examined eight bytes at a time, as a little-endian word. A test on a word sets the high bit
// of each byte that passes. Only the lowest mark is exact: a borrow can mark the bytes above it.
const (
	wordSize = 8
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

func bytesBelow(word uint64, c byte) uint64 { return (word - lowBits*uint64(c)) &^ word & highBits }
func bytesEqual(word uint64, c byte) uint64 { return bytesBelow(word^lowBits*uint64(c), 1) }
func firstMarked(marks uint64) int          { return bits.TrailingZeros64(marks) / 8 }

// unprintable marks the bytes outside printable ASCII.
func unprintable(word uint64) uint64 {
	return (word | (word + lowBits) | (word - lowBits*' ')) & highBits
}

// special marks the bytes that are not plain.
func special(word uint64) uint64 {
	return unprintable(word) | bytesEqual(word, '"') | bytesEqual(word, '\\')
}

func isPrintable(c byte) bool { return ' ' <= c && c <= '~' }
func isSpace(c byte) bool     { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// isPlain reports whether c is printable ASCII that stands for itself in a JSON string.
func isPlain(c byte) bool { return isPrintable(c) && c != '"' && c != '\\' }

// skipPlain returns the position of the first byte from k on that is not plain, or the end of text.
func skipPlain(text []byte, k int) int {
	for ; k+wordSize <= len(text); k += wordSize {
		if marks := special(binary.LittleEndian.Uint64(text[k:])); marks != 0 {
			return k + firstMarked(marks)
		}
	}
	if _, ok := plainLastWord(text); ok {
		return max(k, len(text))
	}
	for k < len(text) && isPlain(text[k]) {
		k++
	}
	return k
}

// plainLastWord returns the last word of text, and whether there is one whose bytes are all plain.
func plainLastWord(text []byte) (word uint64, ok bool) {
	if len(text) < wordSize {
		return 0, false
	}
	word = binary.LittleEndian.Uint64(text[len(text)-wordSize:])
	return word, special(word) == 0
}

// The characters that JSON escapes with a letter, and those letters.
const (
	escapedChars  = "\"\\\b\f\n\r\t"
	escapeLetters = `"\bfnrt`
)

// letterOf and charOf map the two to each other, and all other bytes to 0.
var letterOf, charOf = func() (letterOf, charOf [256]byte) {
	for k := range len(escapedChars) {
		letterOf[escapedChars[k]] = escapeLetters[k]
		charOf[escapeLetters[k]] = escapedChars[k]
	}
	charOf['/'] = '/' // which may be escaped, and need not be
	return letterOf, charOf
}()

// IsText reports whether data is UTF-8 with no control characters but tabs and line ends.
func IsText(data []byte) bool {
	for k := 0; k < len(data); {
		if k+wordSize <= len(data) {
			marks := unprintable(binary.LittleEndian.Uint64(data[k:]))
			if marks == 0 {
				k += wordSize
				continue
			}
			k += firstMarked(marks)
		}
		if c := data[k]; isPrintable(c) || isSpace(c) {
			k++
			continue
		}
		r, size := utf8.DecodeRune(data[k:])
		if isBadByte(r, size) || unicode.IsControl(r) {
			return false
		}
		k += size
	}
	return true
}

// isBadByte takes the results of utf8.DecodeRune.
func isBadByte(r rune, size int) bool { return r == utf8.RuneError && size == 1 }

var invisibleClasses = []*unicode.RangeTable{unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp}

// invisibleBits has a bit for each character of 16 bits, which spares most text four searches.
var invisibleBits = sync.OnceValue(func() *[1 << 13]byte {
	var set [1 << 13]byte
	for _, class := range invisibleClasses {
		for _, span := range class.R16 {
			for r := int(span.Lo); r <= int(span.Hi); r += int(span.Stride) {
				set[r/8] |= 1 << (r % 8)
			}
		}
	}
	return &set
})

// Invisible reports whether a terminal would obey or hide r instead of showing it: control
// characters, line separators, and format characters such as those that reverse the text.
func Invisible(r rune) bool {
	if uint32(r) > 0xffff {
		return unicode.In(r, invisibleClasses...)
	}
	return invisibleBits()[r/8]&(1<<(r%8)) != 0
}
