package kcodec

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/kcodec/kcodec/wire"
)

const (
	defaultMaxFrameSize = 100 << 20 // Kafka's own default for socket.request.max.bytes
	minBufferSize       = 4096
	maxEmptyReads       = 100
)

// A Reader splits a stream into frames. It reads ahead, so nothing else may read from the stream.
// Its buffer grows with the bytes that arrive, not with the size that a frame claims.
type Reader struct {
	// MaxFrameSize is the most bytes that may follow a frame's size; 0 means 100 MiB.
	MaxFrameSize int

	r    io.Reader
	buf  []byte // what has been read
	next int    // where in buf the next frame starts
	err  error  // came with the last bytes, and has not been returned yet
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader { return &Reader{r: r} }

// Next returns the next frame, with its size. The frame is valid until the next call, and so are
// the byte slices of a message decoded from it.
//
// An error of the stream is returned as it is. After one, such as a deadline, Next can be called
// again and loses nothing. It returns io.EOF only between frames; an end inside one matches both
// io.ErrUnexpectedEOF and wire.ErrTruncated. A size over the limit matches wire.ErrTooLarge, and a
// negative one wire.ErrMalformed; the stream is of no more use then.
func (r *Reader) Next() (frame []byte, err error) {
	for {
		pending, need := r.buf[r.next:], sizeLen
		if len(pending) >= sizeLen {
			if need, err = r.frameLen(pending); err != nil {
				return nil, err
			}
			if len(pending) >= need {
				r.next += need
				return pending[:need:need], nil
			}
		}
		if err, r.err = r.err, nil; err != nil {
			if errors.Is(err, io.EOF) && len(pending) > 0 {
				err = fmt.Errorf("frame: %w: %w after %d of %d bytes%s", wire.ErrTruncated, io.ErrUnexpectedEOF, len(pending), need, otherProtocol(pending))
			}
			return nil, err
		}
		r.makeRoom(need)
		r.err = r.read()
	}
}

// frameLen returns the length, with the size, of the frame that pending begins.
func (r *Reader) frameLen(pending []byte) (int, error) {
	switch size, limit := frameSize(pending), min(cmp.Or(r.MaxFrameSize, defaultMaxFrameSize), math.MaxInt-sizeLen); {
	case size < 0:
		return 0, fmt.Errorf("frame: %w: a size of %d", wire.ErrMalformed, size)
	case size > limit:
		return 0, fmt.Errorf("frame: %w: %d bytes, but MaxFrameSize is %d%s", wire.ErrTooLarge, size, limit, otherProtocol(pending))
	default:
		return sizeLen + size, nil
	}
}

// makeRoom frees at least one byte for a frame of need bytes, of which fewer have arrived.
func (r *Reader) makeRoom(need int) {
	if r.next > 0 {
		r.buf, r.next = r.buf[:copy(r.buf, r.buf[r.next:])], 0
	}
	if n := len(r.buf); n == cap(r.buf) {
		// Double, but never to much more than the frame takes.
		grow := min(n, max(need-n, n/4), math.MaxInt-n)
		r.buf = append(make([]byte, 0, max(n+grow, minBufferSize)), r.buf...)
	}
}

func (r *Reader) read() error {
	if r.r == nil {
		return errors.New("kcodec: the Reader has no stream; make it with NewReader")
	}
	for range maxEmptyReads {
		n, err := r.r.Read(r.buf[len(r.buf):cap(r.buf)])
		r.buf = r.buf[:len(r.buf)+max(n, 0)]
		if n > 0 || err != nil {
			return err
		}
	}
	return io.ErrNoProgress
}
