package kcodec

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/wire"
)

const (
	defaultMaxFrameSize = 100 << 20 // Kafka's own default for socket.request.max.bytes
	minBufferSize       = 4096
	maxReadAhead        = 64 << 10 // past the end of the frame that is being read
	maxClaimRatio       = 16       // of a frame's size to the bytes of it that have arrived, for a buffer of that size
	maxEmptyReads       = 100

	// A buffer above keptBufferSize is released after this many frames in a row that were small for it.
	keptBufferSize = 1 << 20
	maxSmallFrames = 32
)

// A Reader splits a stream into frames. It reads ahead, so nothing else may read from the stream.
//
// Its buffer grows to at most 16 times the bytes that arrive, whatever size a frame claims. A buffer of
// more than 1 MiB is released after 32 frames in a row that fill less than a quarter of it.
type Reader struct {
	// MaxFrameSize is the most bytes that may follow a frame's size; 0 means 100 MiB.
	MaxFrameSize int

	r           io.Reader
	buf         []byte // what has been read
	next        int    // where in buf the next frame starts
	err         error  // came with the last bytes, and has not been returned yet
	smallFrames int    // in a row, that did not need so large a buf

	// interrupted says that AppendNext failed inside the next frame. The frame is then finished in
	// buf, so that a run of deadlines does not copy it back and forth.
	interrupted bool
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader { return &Reader{r: r} }

// Next returns the next frame, with its size. The frame is valid until the next call of Next or
// AppendNext, and so are the byte slices of a message decoded from it.
//
// An error of the stream is returned as it is. After one, such as a deadline, Next can be called
// again and loses nothing. It returns io.EOF only between frames; an end inside one matches both
// io.ErrUnexpectedEOF and wire.ErrTruncated. A size over the limit matches wire.ErrTooLarge, and a
// negative one wire.ErrMalformed; the stream is of no more use then.
func (r *Reader) Next() (frame []byte, err error) {
	n, err := r.frameLen()
	if err != nil {
		return nil, err
	}
	return r.take(n)
}

// AppendNext is [Reader.Next] into the caller's memory: it appends the next frame to dst. The
// Reader keeps no reference to the result, so the frame may go to another goroutine. A large frame
// is read straight into dst.
//
// After an error it returns dst as it came, and the next call of Next or AppendNext loses nothing.
func (r *Reader) AppendNext(dst []byte) ([]byte, error) {
	out := dst
	if framing.Overlaps(dst, r.buf[:cap(r.buf)]) { // a frame from Next, which is still the Reader's
		out = append([]byte(nil), dst...)
	}
	n, err := r.frameLen()
	if err != nil {
		return dst, err
	}
	if n-len(r.pending()) < minBufferSize || r.interrupted {
		frame, err := r.take(n)
		if err != nil {
			return dst, err
		}
		return append(out, frame...), nil
	}

	out, r.next = append(out, r.pending()...), len(r.buf)
	for missing := len(dst) + n - len(out); missing > 0; missing = len(dst) + n - len(out) {
		if r.err != nil {
			r.buf, r.next, r.interrupted = append(r.buf[:0], out[len(dst):]...), 0, true
			return dst, r.takeErr(n)
		}
		out, r.err = r.read(withRoom(out, missing), missing)
	}
	r.trim(0)
	return out, nil
}

func (r *Reader) pending() []byte { return r.buf[r.next:] }

// frameLen returns the length, with the size, of the next frame.
func (r *Reader) frameLen() (int, error) {
	if len(r.pending()) < sizeLen {
		if err := r.fill(sizeLen); err != nil {
			return 0, err
		}
	}
	switch size, limit := frameSize(r.pending()), min(cmp.Or(r.MaxFrameSize, defaultMaxFrameSize), math.MaxInt-sizeLen); {
	case size < 0:
		return 0, fmt.Errorf("frame: %w: a size of %d", wire.ErrMalformed, size)
	case size > limit:
		return 0, fmt.Errorf("frame: %w: %d bytes, but MaxFrameSize is %d%s", wire.ErrTooLarge, size, limit, otherProtocol(r.pending()))
	default:
		return sizeLen + size, nil
	}
}

// take returns the next frame, which has n bytes, as a view of buf.
func (r *Reader) take(n int) ([]byte, error) {
	if len(r.pending()) < n {
		if err := r.fill(n); err != nil {
			return nil, err
		}
	}
	frame := r.pending()[:n:n]
	r.next, r.interrupted = r.next+n, false
	r.trim(n)
	return frame, nil
}

// fill reads until n bytes are pending.
func (r *Reader) fill(n int) error {
	if r.next > 0 {
		r.buf, r.next = r.buf[:copy(r.buf, r.pending())], 0
	}
	readAhead := maxReadAhead
	if n > maxReadAhead/2 { // what is read past a large frame must be moved, and saves few calls
		readAhead = minBufferSize
	}
	for len(r.buf) < n {
		if r.err != nil {
			return r.takeErr(n)
		}
		missing := n - len(r.buf)
		r.buf, r.err = r.read(withRoom(r.buf, missing), min(missing, math.MaxInt-readAhead)+readAhead)
	}
	return nil
}

// takeErr returns, once, the error that stopped the stream before n bytes were pending.
func (r *Reader) takeErr(n int) (err error) {
	err, r.err = r.err, nil
	if pending := r.pending(); errors.Is(err, io.EOF) && len(pending) > 0 {
		return fmt.Errorf("frame: %w: %w after %d of %d bytes%s", wire.ErrTruncated, io.ErrUnexpectedEOF, len(pending), n, otherProtocol(pending))
	}
	return err
}

// trim notes that a frame has used n bytes of buf, and releases a buf that has long been too large.
func (r *Reader) trim(n int) {
	if cap(r.buf) <= keptBufferSize || n >= cap(r.buf)/4 {
		r.smallFrames = 0
	} else if r.smallFrames++; r.smallFrames >= maxSmallFrames {
		r.buf, r.next, r.smallFrames = append(make([]byte, 0, maxReadAhead), r.pending()...), 0, 0
	}
}

// withRoom returns buf with room for at least one of the missing bytes of a frame.
func withRoom(buf []byte, missing int) []byte {
	if len(buf) < cap(buf) {
		return buf
	}
	return append(make([]byte, 0, grownSize(len(buf), missing)), buf...)
}

// grownSize is the size of the buffer that follows a full one of n bytes. It takes the whole frame
// once a sixteenth of that has arrived. Until then it grows towards that sixteenth, so that the
// buffers which are thrown away cost little beside the last.
func grownSize(n, missing int) int {
	whole := n + min(missing, math.MaxInt-n)
	size := whole
	if enough := whole / maxClaimRatio; n < enough {
		size = enough
		for size/4 > n {
			size /= 4
		}
	}
	// A quarter more spares a stream of ever larger frames a copy for each.
	return max(size, n+min(n/4, math.MaxInt-n), minBufferSize)
}

// read appends at most limit bytes of the stream to buf, within its capacity.
func (r *Reader) read(buf []byte, limit int) ([]byte, error) {
	if r.r == nil {
		return buf, errors.New("kcodec: the Reader has no stream; make it with NewReader")
	}
	room := buf[len(buf):cap(buf)]
	for range maxEmptyReads {
		if n, err := r.r.Read(room[:min(len(room), limit)]); n > 0 || err != nil {
			return buf[:len(buf)+max(n, 0)], err
		}
	}
	return buf, io.ErrNoProgress
}
