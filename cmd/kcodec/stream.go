package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/kcodec/kcodec"
)

// maxHeld bounds whatever is held in memory whole: a frame, a batch, a body, or hex text and the
// bytes that it stands for. It is the default size of a log segment.
const maxHeld = 1 << 30

// sizeLen is the length of a frame's size.
const sizeLen = 4

// A piece is the part of a stream that is decoded at once: a frame, a batch, or all of it.
type piece struct {
	data   []byte
	offset int64 // of data in the stream

	direction string // "request" or "response" in a conversation
	frame     int    // counts from 1; 0 if the piece is no frame

	secretFrom int // where in data a secret may start, as far as the pieces before it tell
}

// A stream is the bytes of one direction of a connection, or of one file. It holds one piece at a time.
type stream struct {
	r    *bufio.Reader
	size int64 // 0 if unknown
	err  error // why the bytes end before they should

	direction string
	frames    int
	// nearSecret is set while the next frame may be part of a login, or may start in the middle of
	// another frame because the last one had a wrong size.
	nearSecret bool

	held   bytes.Buffer
	offset int64 // of held
}

func streamOf(data []byte) *stream {
	return &stream{r: bufio.NewReader(bytes.NewReader(data)), size: int64(len(data))}
}

// advance drops the current piece, and reports whether any bytes follow it.
func (s *stream) advance() bool {
	s.offset += int64(s.held.Len())
	s.held.Reset()
	_, err := s.r.Peek(1)
	s.keep(err)
	return err == nil
}

// isEmpty reports whether a stream that has not been read from has no bytes, and has lost none.
func (s *stream) isEmpty() bool { return !s.advance() && s.err == nil }

func (s *stream) keep(err error) {
	if s.err == nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
}

// extend adds up to n bytes to the current piece, and returns it. It does not trust n with memory.
func (s *stream) extend(n int) piece {
	left := max(s.size-s.offset-int64(s.held.Len()), 0)
	if room := int(min(int64(n), left)) + bytes.MinRead; left > 0 && room > s.held.Available() {
		s.held = *bytes.NewBuffer(append(make([]byte, 0, s.held.Len()+room), s.held.Bytes()...)) // Grow may double
	}
	_, err := io.CopyN(&s.held, s.r, int64(n))
	s.keep(err)
	return piece{data: s.held.Bytes(), offset: s.offset, direction: s.direction, frame: s.frames, secretFrom: s.held.Len()}
}

// whole returns all of a stream that has not been read from.
func (s *stream) whole() (piece, error) {
	p := s.extend(maxHeld + 1)
	if len(p.data) > maxHeld {
		return p, errors.New("the input is larger than 1 GiB")
	}
	return p, s.err
}

// nextSized returns the next piece whose first head bytes end in its remaining length, and whether
// it is all there. With a length that cannot be right, the piece is long enough for an excerpt.
func (s *stream) nextSized(head, minLength int) (p piece, complete bool) {
	if p = s.extend(head); len(p.data) < head {
		return p, false
	}
	length := int(int32(binary.BigEndian.Uint32(p.data[head-4:])))
	if length < minLength || length > maxHeld {
		return s.extend(secretLookahead), false
	}
	p = s.extend(length)
	return p, len(p.data) == head+length
}

// nextFrame returns the next frame with its size, or io.EOF.
func (s *stream) nextFrame() (piece, error) {
	if !s.advance() && s.err == nil {
		return piece{}, io.EOF
	}
	s.frames++
	p, complete := s.nextSized(sizeLen, 0)
	if s.nearSecret {
		p.secretFrom = sizeLen
		if !bytes.HasPrefix(p.data, []byte{0, 0}) { // no frame of a login comes near 64 KiB
			p.secretFrom = 0
		}
	}
	switch {
	case complete:
		return p, nil
	case s.err != nil:
		return p, s.err
	}
	_, err := kcodec.NewReader(bytes.NewReader(p.data)).Next() // it knows TLS and HTTP by their look
	return p, badSize{err}
}

// peekFrame returns the first n bytes of the next frame, or nil if it has fewer.
func (s *stream) peekFrame(n int) []byte {
	head, err := s.r.Peek(n)
	if s.keep(err); err != nil || binary.BigEndian.Uint32(head) < uint32(n-sizeLen) {
		return nil
	}
	return head
}

// A badSize is an error that quotes the size of a frame.
type badSize struct{ error }

// discardZeros reads past the zero bytes that follow the current piece, and reports how many there
// were and whether they end the stream.
func (s *stream) discardZeros() (n int64, atEnd bool) {
	for {
		ahead, err := s.r.Peek(s.r.Size())
		if !allZero(ahead) {
			return n, false
		}
		discarded, _ := s.r.Discard(len(ahead))
		if n += int64(discarded); err != nil {
			s.keep(err)
			return n, s.err == nil
		}
	}
}

func allZero(b []byte) bool { return bytes.Count(b, []byte{0}) == len(b) }
