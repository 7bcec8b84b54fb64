package client

import (
	"errors"
	"runtime"
	"slices"

	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

const (
	// minBufferSize has room for some ordinary batches, and for the block that zstd wants to spare.
	minBufferSize = 256 << 10
	// A record batch may inflate to the memory limit, or to the first of these if that is more.
	leastMaxSize, greatestMaxSize = 128 << 20, 1 << 30
)

// A bufferPool lends workers the memory that they inflate records into.
//
// A batch does not tell its inflated size, so a worker tries with the buffer that its partition had last.
// If that is too small, it gives the records back, and the partition waits for a buffer of twice the size.
// No worker waits for memory while it holds some.
type bufferPool struct {
	limit   int // for lent and spare together
	share   int // of limit, for each worker. A buffer grows beyond it only for a single record batch
	maxSize int // of a buffer
	lent    int // bytes, without the extra buffer
	// One extra buffer may be lent beyond the limit, so that a batch of any size gets its turn.
	extra      int // its size, or 0
	spare      [][]byte
	spareBytes int

	// codecs holds one for each processor. They are shared because their state takes megabytes.
	codecs chan *compress.Codecs
}

// A buffer is memory that a worker has been lent.
type buffer struct {
	size    int    // 0 for none
	data    []byte // nil until it is used, so that it is allocated without the lock
	isExtra bool
}

// divide takes the pool's half of a memory limit, and returns the other half.
func (p *bufferPool) divide(limit, workers int) (rest int) {
	p.limit = max(limit/2, minBufferSize)
	p.share = p.limit / workers
	p.maxSize = min(max(limit, leastMaxSize), greatestMaxSize)
	p.codecs = make(chan *compress.Codecs, min(workers, runtime.GOMAXPROCS(0)))
	for range cap(p.codecs) {
		p.codecs <- new(compress.Codecs)
	}
	return limit - limit/2
}

func (p *bufferPool) fits(size int) bool { return size <= p.limit-p.lent }

func (p *bufferPool) canLend(size int) bool { return p.fits(size) || p.extra == 0 }

// lend needs canLend.
func (p *bufferPool) lend(size int) buffer {
	if size == 0 {
		return buffer{}
	}
	b := buffer{size: size, isExtra: !p.fits(size)}
	if b.isExtra {
		p.extra = size
	} else {
		p.lent += size
	}
	if i := slices.IndexFunc(p.spare, func(data []byte) bool { return len(data) == size }); i >= 0 {
		b.data = p.takeSpare(i)
	}
	for p.spareBytes > p.limit-p.lent {
		p.takeSpare(0)
	}
	return b
}

func (p *bufferPool) takeSpare(i int) []byte {
	data := p.spare[i]
	p.spare = slices.Delete(p.spare, i, i+1)
	p.spareBytes -= len(data)
	return data
}

// takeBack takes an inflater's buffer, and returns the size that its partition should get next.
func (p *bufferPool) takeBack(f *inflater) (nextSize int) {
	b := f.buffer
	f.buffer = buffer{}
	if b.isExtra {
		p.extra = 0
	} else {
		p.lent -= b.size
	}
	if b.data != nil && p.fits(p.spareBytes+b.size) {
		p.spare = append(p.spare, b.data)
		p.spareBytes += b.size
	}

	mayGrow := b.size <= p.share/2
	isOversized := b.size > max(p.share, minBufferSize) && f.largest <= b.size/4
	switch {
	case f.wasEmpty, (f.isTooSmall || f.hasCutShort) && mayGrow:
		return max(minBufferSize, b.size+min(b.size, p.maxSize-b.size))
	case isOversized && !f.isTooSmall:
		return b.size / 2
	}
	return b.size
}

// An inflater is a [record.Decompressor] that puts one record batch after another into a buffer, so that
// the records of all stay valid together.
type inflater struct {
	codecs  chan *compress.Codecs
	maxSize int
	buffer  buffer
	used    int // of buffer

	// These are about the records that the worker has at present.
	largest     int  // of the inflated record batches
	hasCutShort bool // a handler got fewer records than it might have with a larger buffer
	isTooSmall  bool // a record batch did not fit, which has ended the scan
	wasEmpty    bool // and it had the whole buffer to itself
}

var errBufferTooSmall = errors.New("the batch needs a larger buffer")

func (f *inflater) tooSmall() error {
	f.isTooSmall = true
	f.wasEmpty = f.used == 0
	return errBufferTooSmall
}

func (f *inflater) start() {
	f.used = 0
	f.largest = 0
	f.hasCutShort = false
	f.isTooSmall = false
	f.wasEmpty = false
}

// empty gives up what has been inflated.
func (f *inflater) empty() { f.used = 0 }

// stopsHere ends a handler's batch if another record batch is unlikely to fit, which spares a failed attempt.
func (f *inflater) stopsHere() bool {
	isFull := f.largest > f.buffer.size-f.used
	f.hasCutShort = f.hasCutShort || isFull
	return isFull
}

// Decompress ignores dst, which is the empty start of what it has returned before.
func (f *inflater) Decompress(_, src []byte, codec record.Compression, magic int8) ([]byte, error) {
	room := f.buffer.size - f.used
	if room == 0 {
		return nil, f.tooSmall()
	}
	if f.buffer.data == nil {
		f.buffer.data = make([]byte, f.buffer.size)
	}
	codecs := <-f.codecs
	codecs.MaxDecompressedSize = room
	out, err := codecs.Decompress(f.buffer.data[f.used:f.used], src, codec, magic)
	f.codecs <- codecs

	if errors.Is(err, wire.ErrTooLarge) && room < f.maxSize {
		return nil, f.tooSmall()
	}
	f.used += len(out)
	f.largest = max(f.largest, len(out))
	return out, err
}
