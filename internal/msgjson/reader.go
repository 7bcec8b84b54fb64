package msgjson

import (
	"bytes"
	"encoding/binary"

	"github.com/kcodec/kcodec/internal/textfile"
	"github.com/kcodec/kcodec/wire"
)

// A Reader reads JSON one value at a time, from memory. The caller says what it expects.
//
// It keeps its first error, and from then on reads zero values and ends every loop. Its errors give
// a position, and do not quote strings, which could be secrets.
type Reader struct {
	// Hooks can add to the form that Message reads.
	Hooks ReadHooks

	data  []byte
	pos   int // of the next byte to read; len(data) after an error
	start int // of the value or key that was last looked at
	err   *wire.Error

	unescaped []byte // the last string that had escapes
	used      int64  // bytes of the outermost message's arrays, as limit.go counts them
	messages  int    // how many calls of Message are under way
}

// Reset starts to read data, which may start with a byte-order mark, and be UTF-16 after one.
func (r *Reader) Reset(data []byte) {
	text := textfile.UTF8(data)
	if !bytes.HasPrefix(data, []byte("\ufeff")) {
		data = text
	}
	*r = Reader{Hooks: r.Hooks, data: data, pos: len(data) - len(text)}
}

// Data returns the text, as UTF-8, in which positions count.
func (r *Reader) Data() []byte { return r.data }

// Err returns the first error, or nil.
func (r *Reader) Err() *wire.Error { return r.err }

// Start returns the position of the value or key that was last looked at.
func (r *Reader) Start() int { return r.start }

// FailAt gives up with an error about a position, unless there is one already.
func (r *Reader) FailAt(pos int, err error) {
	if r.err == nil {
		r.err = &wire.Error{Offset: pos, Err: err}
	}
	r.pos = len(r.data)
}

// Failf gives up with an error about the value or key that was last looked at.
func (r *Reader) Failf(cause error, format string, args ...any) {
	if r.err == nil {
		r.FailAt(r.start, fault(r.start, cause, format, args...).Err)
	}
}

// Within puts a step in front of the path of the error, which there must be.
func (r *Reader) Within(step string) { r.err = within(step, r.err) }

// Peek returns the first byte of the next token, or 0 at the end.
func (r *Reader) Peek() byte {
	if r.pos < len(r.data) && r.data[r.pos] > ' ' {
		r.start = r.pos
		return r.data[r.pos]
	}
	return r.peekAfterSpace()
}

func (r *Reader) peekAfterSpace() byte {
	data, k := r.data, r.pos
	for k < len(data) && isSpace(data[k]) {
		k++
		for k+wordSize <= len(data) && binary.LittleEndian.Uint64(data[k:]) == lowBits*' ' {
			k += wordSize // indentation
		}
	}
	r.pos = k
	r.start = k
	if k == len(data) {
		return 0
	}
	return data[k]
}

// AtEnd reports whether only white space is left.
func (r *Reader) AtEnd() bool { return r.Peek() == 0 && r.pos == len(r.data) }

// take reads the next token if it is the byte c.
func (r *Reader) take(c byte) bool {
	if r.Peek() != c {
		return false
	}
	r.pos++
	return true
}

// takeWord reads the next token if it is the word.
func (r *Reader) takeWord(word string) bool {
	if r.Peek() != word[0] || !r.hasWord(word) {
		return false
	}
	r.pos += len(word)
	return true
}

func (r *Reader) hasWord(word string) bool {
	rest := r.data[r.pos:]
	return len(rest) >= len(word) && string(rest[:len(word)]) == word
}

// unexpected fails at a byte that JSON does not allow there.
func (r *Reader) unexpected(want string) {
	rest := r.data[r.pos:]
	endsInWord := false
	for _, word := range []string{"null", "true", "false"} {
		endsInWord = endsInWord || bytes.HasPrefix([]byte(word), rest)
	}
	if endsInWord {
		r.endsEarly()
		return
	}
	followsComma := bytes.HasSuffix(bytes.TrimRight(r.data[:r.pos], " \t\r\n"), []byte(","))
	if followsComma && (rest[0] == '}' || rest[0] == ']') {
		r.Failf(wire.ErrMalformed, "JSON allows no comma after the last item")
		return
	}
	r.Failf(wire.ErrMalformed, "want %s, got the character %+q", want, bytes.Runes(rest[:min(len(rest), 4)])[0])
}

func (r *Reader) endsEarly() { r.Failf(wire.ErrTruncated, "the JSON ends early") }

// Mistyped fails because the next value is not of the kind that is wanted.
func (r *Reader) Mistyped(want string) {
	var got string
	switch c := r.Peek(); {
	case c == '"':
		got = "a string"
	case c == '{':
		got = "an object"
	case c == '[':
		got = "an array"
	case startsNumber(c):
		got = "a number"
	case r.hasWord("true") || r.hasWord("false"):
		got = "a boolean"
	case r.hasWord("null"):
		r.Failf(wire.ErrNull, "want %s, got null", want)
		return
	default:
		r.unexpected(want)
		return
	}
	r.Failf(wire.ErrMalformed, "want %s, got %s", want, got)
}

// OpenObject reads the opening brace, and reports whether a member follows:
//
//	for more := r.OpenObject(); more; more = r.NextMember() {
func (r *Reader) OpenObject() (more bool) {
	if !r.take('{') {
		r.Mistyped("an object")
		return false
	}
	return !r.take('}')
}

// NextMember reads the comma or the brace after a member, and reports whether another follows.
func (r *Reader) NextMember() (more bool) { return r.next('}', "a comma or }") }

// OpenArray is OpenObject for an array.
func (r *Reader) OpenArray() (more bool) {
	if !r.take('[') {
		r.Mistyped("an array")
		return false
	}
	return !r.take(']')
}

// NextElement is NextMember for an array.
func (r *Reader) NextElement() (more bool) { return r.next(']', "a comma or ]") }

func (r *Reader) next(closer byte, want string) (more bool) {
	c := r.Peek()
	if c != ',' && c != closer {
		r.unexpected(want)
		return false
	}
	r.pos++
	return c == ','
}

// Key reads a key and its colon. The result is valid until the next string is read.
func (r *Reader) Key() []byte {
	if r.Peek() != '"' {
		r.unexpected("a key in double quotes")
		return nil
	}
	start := r.start
	key := r.quoted()
	if !r.take(':') {
		r.unexpected("a colon")
	}
	r.start = start
	return key
}

// Null reads the next value if it is null, and reports whether it was.
func (r *Reader) Null() bool { return r.takeWord("null") }

// Bool reads true or false.
func (r *Reader) Bool() bool {
	if r.takeWord("false") {
		return false
	}
	if !r.takeWord("true") {
		r.Mistyped("a boolean")
	}
	return r.err == nil
}

// maxSkipDepth is well past the 32 levels of structs, each in an array, that a schema may have.
const maxSkipDepth = 200

// Skip passes over any value, and returns its position for [Reader.Revisit].
func (r *Reader) Skip() (pos int) {
	r.Peek()
	pos = r.start
	r.skip(0)
	return pos
}

func (r *Reader) skip(depth int) {
	switch c := r.Peek(); {
	case depth > maxSkipDepth:
		r.Failf(wire.ErrTooLarge, "values are nested more than %d deep", maxSkipDepth)
	case c == '{':
		for more := r.OpenObject(); more; more = r.NextMember() {
			r.Key()
			r.skip(depth + 1)
		}
	case c == '[':
		for more := r.OpenArray(); more; more = r.NextElement() {
			r.skip(depth + 1)
		}
	case c == '"':
		r.quoted()
	case startsNumber(c):
		r.number()
	case !r.Null() && !r.takeWord("true") && !r.takeWord("false"):
		r.unexpected("a value")
	}
}

// Revisit calls read at an earlier position, and then goes on from where it was.
func (r *Reader) Revisit(pos int, read func()) {
	if r.err != nil {
		return
	}
	resume := r.pos
	r.pos = pos
	read()
	if r.err == nil {
		r.pos = resume
	}
}
