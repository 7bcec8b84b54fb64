// Package stream reads the input one frame or batch at a time, so that it can have any length.
package stream

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/dump"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
)

// MaxHeld bounds whatever is held in memory whole: a frame, a batch, a body, or hex text and the
// bytes that it stands for. It is the default size of a log segment.
const MaxHeld = 1 << 30

// Context is how many bytes a piece has after a length that cannot be right, for the error to show.
const Context = 1 << 10

// A Piece is the part of a stream that is decoded at once: a frame, a batch, or all of it.
type Piece struct {
	Data   []byte
	Offset int64 // of Data in the stream

	Direction string // "request" or "response" in a conversation
	Frame     int    // counts from 1; 0 if the piece is no frame
	Cut       bool   // the capture has only the start of the frame; Data is empty unless that is a header
}

// A Stream is the bytes of one direction of a connection, or of one file. It holds one piece at a time.
type Stream struct {
	Direction string // for its pieces

	r    *bufio.Reader
	size int64      // 0 if unknown
	err  error      // why the bytes end before they should
	cuts []dump.Cut // those that are still to come

	frames int
	held   bytes.Buffer
	offset int64 // of held
}

// Of returns a stream of the bytes of a side.
func Of(side dump.Side) *Stream {
	return &Stream{r: bufio.NewReader(bytes.NewReader(side.Data)), size: int64(len(side.Data)), err: side.Gap, cuts: side.Cuts}
}

// Err says why the bytes end before they should, if they do.
func (s *Stream) Err() error { return s.err }

// Advance drops the current piece, and reports whether any bytes follow it.
func (s *Stream) Advance() bool {
	s.offset += int64(s.held.Len())
	s.held.Reset()
	_, err := s.r.Peek(1)
	s.keep(err)
	return err == nil
}

func (s *Stream) keep(err error) {
	if s.err == nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
}

// extend adds up to n bytes to the current piece, and returns it. It does not trust n with memory.
func (s *Stream) extend(n int) Piece {
	left := max(s.size-s.offset-int64(s.held.Len()), 0)
	if room := int(min(int64(n), left)) + bytes.MinRead; left > 0 && room > s.held.Available() {
		s.held = *bytes.NewBuffer(append(make([]byte, 0, s.held.Len()+room), s.held.Bytes()...)) // Grow may double
	}
	if n <= s.r.Buffered() { // as for most small frames
		buffered, _ := s.r.Peek(n)
		s.held.Write(buffered)
		_, _ = s.r.Discard(n)
	} else {
		_, err := io.CopyN(&s.held, s.r, int64(n))
		s.keep(err)
	}
	return Piece{Data: s.held.Bytes(), Offset: s.offset, Direction: s.Direction, Frame: s.frames}
}

// Whole returns all of a stream that has not been read from.
func (s *Stream) Whole() (Piece, error) {
	p := s.extend(MaxHeld + 1)
	if len(p.Data) > MaxHeld {
		return p, errors.New("the input is larger than 1 GiB")
	}
	return p, s.err
}

// NextSized returns the next piece whose first head bytes end in its remaining length, and whether
// it is all there. With a length that cannot be right, the piece is long enough for an excerpt.
func (s *Stream) NextSized(head, minLength int) (p Piece, complete bool) {
	if p = s.extend(head); len(p.Data) < head {
		return p, false
	}
	length := int(int32(binary.BigEndian.Uint32(p.Data[head-4:])))
	if length < minLength || length > MaxHeld {
		return s.extend(Context), false
	}
	p = s.extend(length)
	return p, len(p.Data) == head+length
}

// NextFrame returns the next frame with its size, or io.EOF.
func (s *Stream) NextFrame() (Piece, error) {
	if !s.Advance() && s.err == nil {
		return Piece{}, io.EOF
	}
	s.frames++
	if len(s.cuts) > 0 && int64(s.cuts[0].Start) == s.offset {
		cut := s.cuts[0]
		p := s.extend(cut.Next - cut.Start)
		p.Data, p.Cut, s.cuts = p.Data[:cut.Intact-cut.Start], true, s.cuts[1:]
		return p, nil
	}
	p, complete := s.NextSized(frame.SizeLen, 0)
	switch {
	case complete:
		return p, nil
	case s.err != nil:
		return p, s.err
	}
	_, err := kcodec.NewReader(bytes.NewReader(p.Data)).Next() // it knows TLS and HTTP by their look
	return p, SizeError{err}
}

// PeekFrame returns the first n bytes of the next frame, or nil if it has fewer.
func (s *Stream) PeekFrame(n int) []byte {
	head, err := s.r.Peek(n)
	s.keep(err)
	if err != nil || binary.BigEndian.Uint32(head) < uint32(n-frame.SizeLen) {
		return nil
	}
	return head
}

// A SizeError is an error that quotes the size of a frame.
type SizeError struct{ error }

// DiscardZeros reads past the zero bytes that follow the current piece, and reports how many there
// were and whether they end the stream.
func (s *Stream) DiscardZeros() (n int64, atEnd bool) {
	for {
		ahead, err := s.r.Peek(s.r.Size())
		if !AllZero(ahead) {
			return n, false
		}
		discarded, _ := s.r.Discard(len(ahead))
		n += int64(discarded)
		if err != nil {
			s.keep(err)
			return n, s.err == nil
		}
	}
}

// Discard reads past all that follows the current piece, and returns its length.
func (s *Stream) Discard() int64 {
	n, err := io.Copy(io.Discard, s.r)
	s.keep(err)
	return n
}

// AllZero reports whether b has no other bytes.
func AllZero(b []byte) bool { return bytes.Count(b, []byte{0}) == len(b) }
