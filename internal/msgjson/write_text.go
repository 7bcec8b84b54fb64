package msgjson

import (
	"encoding/binary"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// appendString writes the value of a string field, which is a name as a rule: short and plain.
func (w *Writer) appendString(text []byte) {
	switch {
	case len(text) < chunk && skipPlain(text, 0) == len(text):
		w.buf = append(append(append(w.buf, '"'), text...), '"')
	case w.KeepBadBytes && !utf8.Valid(text):
		w.appendBinary(text)
	default:
		w.appendText(text)
	}
}

// appendText gives the same string as encoding/json without its HTML escapes. That package holds
// a whole value in memory, and cannot be told what else to escape.
func (w *Writer) appendText(text []byte) {
	w.buf = append(w.buf, '"')
	for len(text) > 0 {
		n := w.appendASCII(text[:min(len(text), chunk)])
		if n == 0 {
			n = w.appendRunes(text)
		}
		text = text[n:]
		w.flushIfFull()
	}
	w.buf = append(w.buf, '"')
}

// appendASCII writes the start of text, as far as it is plain or has escapes of one letter, and
// returns how much that was. It copies a word before it knows how much of it to keep.
func (w *Writer) appendASCII(text []byte) (read int) {
	written := len(w.buf)
	w.buf = slices.Grow(w.buf, 2*len(text))
	out := w.buf[:cap(w.buf)]
	for read < len(text) {
		if read+wordSize <= len(text) {
			word := binary.LittleEndian.Uint64(text[read:])
			binary.LittleEndian.PutUint64(out[written:], word)
			marks := special(word)
			if marks == 0 {
				read += wordSize
				written += wordSize
				continue
			}
			read += firstMarked(marks)
			written += firstMarked(marks)
		} else if last, ok := plainLastWord(text); ok { // its start has been written, byte for byte
			written += len(text) - read
			read = len(text)
			binary.LittleEndian.PutUint64(out[written-wordSize:], last)
			break
		}
		c := text[read]
		if !isPlain(c) {
			c = letterOf[c]
			if c == 0 {
				break
			}
			out[written] = '\\'
			written++
		}
		out[written] = c
		written++
		read++
	}
	w.buf = w.buf[:written]
	return read
}

// appendRunes writes the first character of text and the non-ASCII ones that follow it, up to
// about a chunk, and returns their length.
func (w *Writer) appendRunes(text []byte) (read int) {
	copied := 0 // the bytes from here to read need no escape
	for {
		r, size := utf8.DecodeRune(text[read:])
		mustEscape := r < ' ' || r == '\u2028' || r == '\u2029' || isBadByte(r, size)
		if mustEscape || w.EscapeInvisible && Invisible(r) {
			w.buf = appendEscaped(append(w.buf, text[copied:read]...), r)
			copied = read + size
		}
		read += size
		if read >= min(len(text), chunk) || text[read] < utf8.RuneSelf {
			w.buf = append(w.buf, text[copied:read]...)
			return read
		}
	}
}

func appendEscaped(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
		dst = append(dst, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
	}
	return dst
}
