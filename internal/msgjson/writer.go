// Package msgjson writes messages in Kafka's JSON form. It is the one JSON writer of package kjson
// and of the command, which streams its output and adds to that form.
package msgjson

import (
	"encoding/base64"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/kcodec/kcodec/internal/layout"
)

// chunk is how much a Writer collects before it writes to Out. It is a multiple of 3, so that
// base64 can be written in chunks with no padding between them.
const chunk = 48 << 10

// A Writer writes JSON one token at a time, and puts in the commas. The zero value collects
// everything for [Writer.Bytes].
type Writer struct {
	// Out receives the text in chunks, so that a value of any size needs little memory.
	Out io.Writer
	// EscapeInvisible escapes every character that [Invisible] reports, not only those that JSON must.
	EscapeInvisible bool
	// Hook, if set, can change and add to what Message writes.
	Hook Hook

	buf   []byte
	err   error // the first of Out
	comma bool  // a value has just ended
	keys  map[*layout.Field]string
}

// Bytes returns the text that has not gone to Out.
func (w *Writer) Bytes() []byte { return w.buf }

// Flush writes to Out what has been collected, and returns the first error that Out has given.
func (w *Writer) Flush() error {
	if w.err == nil && len(w.buf) > 0 {
		_, w.err = w.Out.Write(w.buf)
	}
	w.buf = w.buf[:0]
	return w.err
}

func (w *Writer) flushIfFull() {
	if w.Out != nil && len(w.buf) >= chunk {
		_ = w.Flush() // the caller's last Flush returns the error
	}
}

// beginValue writes the comma that the last value asks for.
func (w *Writer) beginValue() {
	w.flushIfFull()
	if w.comma {
		w.buf = append(w.buf, ',')
	}
	w.comma = true
}

// Open starts an object or an array with its bracket.
func (w *Writer) Open(bracket byte) {
	w.beginValue()
	w.buf, w.comma = append(w.buf, bracket), false
}

// Close ends an object or an array with its bracket.
func (w *Writer) Close(bracket byte) { w.buf, w.comma = append(w.buf, bracket), true }

// EndLine separates one JSON text from the next.
func (w *Writer) EndLine() { w.buf, w.comma = append(w.buf, '\n'), false }

// Key starts a member of an object. It returns w, for writing the value.
func (w *Writer) Key(name string) *Writer {
	w.String(name)
	w.buf, w.comma = append(w.buf, ':'), false
	return w
}

func (w *Writer) literal(text string) {
	w.beginValue()
	w.buf = append(w.buf, text...)
}

// Null writes null.
func (w *Writer) Null() { w.literal("null") }

// Bool writes true or false.
func (w *Writer) Bool(b bool) { w.literal(strconv.FormatBool(b)) }

// Int writes an integer, exactly.
func (w *Writer) Int(n int64) {
	w.beginValue()
	w.buf = strconv.AppendInt(w.buf, n, 10)
}

// Float never writes what looks like an integer, which Kafka would refuse to read back.
// What JSON has no number for is a string, as Kafka writes it.
func (w *Writer) Float(x float64) {
	switch {
	case math.IsNaN(x):
		w.String("NaN")
	case math.IsInf(x, 1):
		w.String("Infinity")
	case math.IsInf(x, -1):
		w.String("-Infinity")
	default:
		text := strconv.FormatFloat(x, 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		w.literal(text)
	}
}

// Base64 writes data as a string of standard base64.
func (w *Writer) Base64(data []byte) {
	w.literal(`"`)
	for len(data) > 0 {
		n := min(len(data), chunk)
		w.buf, data = base64.StdEncoding.AppendEncode(w.buf, data[:n]), data[n:]
		w.flushIfFull()
	}
	w.buf = append(w.buf, '"')
}

// String writes a string, with U+FFFD for each byte that is not UTF-8.
func (w *Writer) String(s string) { writeString(w, s) }

// Text is String for bytes, without a copy of them.
func (w *Writer) Text(s []byte) { writeString(w, s) }

// writeString gives the same text as encoding/json without its HTML escapes. That package holds
// a whole value in memory, and cannot be told what else to escape.
func writeString[T string | []byte](w *Writer, s T) {
	w.literal(`"`)
	for len(s) > 0 {
		n := 0
		for end := min(len(s), chunk); n < end && isPlain(s[n]); {
			n++
		}
		if n > 0 {
			w.buf = append(w.buf, s[:n]...)
		} else {
			n = w.writeRune(string(s[:min(len(s), utf8.UTFMax)]))
		}
		s = s[n:]
		w.flushIfFull()
	}
	w.buf = append(w.buf, '"')
}

func isPlain(c byte) bool { return ' ' <= c && c <= '~' && c != '"' && c != '\\' }

// writeRune writes the first character of s, and returns its length.
func (w *Writer) writeRune(s string) int {
	const short, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	r, size := utf8.DecodeRuneInString(s)
	switch k := strings.IndexByte(short, s[0]); {
	case k >= 0:
		w.buf = append(w.buf, '\\', letters[k])
	case r < ' ', r == '\u2028', r == '\u2029', r == utf8.RuneError && size == 1, w.EscapeInvisible && Invisible(r):
		for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
			w.buf = fmt.Appendf(w.buf, `\u%04x`, unit)
		}
	default:
		w.buf = append(w.buf, s[:size]...)
	}
	return size
}

// Invisible reports whether a terminal would obey or hide r instead of showing it: control
// characters, line separators, and format characters such as those that reverse the text.
func Invisible(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }
