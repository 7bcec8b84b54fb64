package msgjson

import (
	"bytes"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/segmentio/asm/base64"

	"github.com/kcodec/kcodec/internal/mem"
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
	// KeepBadBytes writes a string field that is not UTF-8 as [Writer.Binary] does, not with U+FFFD.
	KeepBadBytes bool
	// Hook, if set, can change and add to what Message writes.
	Hook Hook

	buf   []byte
	err   error // the first of Out
	comma bool  // a value has just ended

	// These are kept only for a Hook.
	current *Struct   // the one that is being written
	structs []*Struct // the first depth of them are in use
	depth   int
}

// Bytes returns the text that has not gone to Out.
func (w *Writer) Bytes() []byte { return w.buf }

// Reset drops the text that has been collected, and keeps its memory.
func (w *Writer) Reset() {
	w.buf = w.buf[:0]
	w.comma = false
}

// Flush writes to Out what has been collected, and returns the first error that Out has given.
func (w *Writer) Flush() error {
	if w.err == nil && len(w.buf) > 0 {
		_, w.err = w.Out.Write(w.buf)
	}
	w.buf = w.buf[:0]
	return w.err
}

func (w *Writer) flushIfFull() {
	if len(w.buf) >= chunk && w.Out != nil {
		_ = w.Flush() // the caller's last Flush returns the error
	}
}

// beginValue writes the comma that the last value asks for.
func (w *Writer) beginValue() {
	if w.comma {
		w.buf = append(w.buf, ',')
	}
	w.comma = true
}

// Open starts an object or an array with its bracket.
func (w *Writer) Open(bracket byte) {
	w.flushIfFull()
	w.beginValue()
	w.buf = append(w.buf, bracket)
	w.comma = false
}

// Close ends an object or an array with its bracket.
func (w *Writer) Close(bracket byte) {
	w.buf = append(w.buf, bracket)
	w.comma = true
}

// EndLine separates one JSON text from the next.
func (w *Writer) EndLine() {
	w.buf = append(w.buf, '\n')
	w.comma = false
}

// Key starts a member of an object, whose name needs no escapes. It returns w, for writing the value.
func (w *Writer) Key(name string) *Writer {
	w.beginValue()
	w.buf = append(append(append(w.buf, '"'), name...), '"', ':')
	w.comma = false
	return w
}

// Null writes null.
func (w *Writer) Null() {
	w.beginValue()
	w.buf = append(w.buf, "null"...)
}

// Bool writes true or false.
func (w *Writer) Bool(b bool) {
	w.beginValue()
	w.appendBool(b)
}

// Int writes an integer, exactly.
func (w *Writer) Int(n int64) {
	w.beginValue()
	w.appendInt(n)
}

// Base64 writes data as a string of standard base64.
func (w *Writer) Base64(data []byte) {
	w.beginValue()
	w.appendBase64(data)
}

// Binary writes {"base64": ...}, for bytes where a string would stand if they were text.
func (w *Writer) Binary(data []byte) {
	w.beginValue()
	w.appendBinary(data)
}

// String writes a string, with U+FFFD for each byte that is not UTF-8.
func (w *Writer) String(s string) { w.Text(mem.BytesOf(s)) }

// Text is String for bytes.
func (w *Writer) Text(text []byte) {
	w.beginValue()
	w.appendText(text)
}

func (w *Writer) appendBool(b bool) { w.buf = strconv.AppendBool(w.buf, b) }

func (w *Writer) appendInt(n int64) {
	switch { // most error codes, ids and epochs
	case 0 <= n && n <= 9:
		w.buf = append(w.buf, '0'+byte(n))
	case n == -1:
		w.buf = append(w.buf, '-', '1')
	default:
		w.buf = strconv.AppendInt(w.buf, n, 10)
	}
}

// appendFloat never writes what looks like an integer, which Kafka would refuse to read back.
// What JSON has no number for is a string, as Kafka writes it.
func (w *Writer) appendFloat(x float64) {
	switch {
	case math.IsNaN(x):
		w.buf = append(w.buf, `"NaN"`...)
	case math.IsInf(x, 1):
		w.buf = append(w.buf, `"Infinity"`...)
	case math.IsInf(x, -1):
		w.buf = append(w.buf, `"-Infinity"`...)
	default:
		start := len(w.buf)
		w.buf = strconv.AppendFloat(w.buf, x, 'g', -1, 64)
		if !bytes.ContainsAny(w.buf[start:], ".e") {
			w.buf = append(w.buf, ".0"...)
		}
	}
}

func (w *Writer) appendBinary(data []byte) {
	w.buf = append(w.buf, `{"base64":`...)
	w.appendBase64(data)
	w.buf = append(w.buf, '}')
}

// appendBase64 uses a library with vector code: in encoding/base64, the records of a Fetch response
// would take nearly all of the time.
func (w *Writer) appendBase64(data []byte) {
	w.buf = append(w.buf, '"')
	for len(data) > 0 {
		n := min(len(data), chunk)
		start, size := len(w.buf), base64.StdEncoding.EncodedLen(n)
		w.buf = slices.Grow(w.buf, size)[:start+size]
		base64.StdEncoding.Encode(w.buf[start:], data[:n])
		data = data[n:]
		w.flushIfFull()
	}
	w.buf = append(w.buf, '"')
}
