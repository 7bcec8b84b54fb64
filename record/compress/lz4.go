package compress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/pierrec/lz4/v4"
)

// The frame is read here and only its blocks by the library, whose own reader would refuse the
// header of magic 0, and would copy each block once more.
const (
	lz4Magic     = "\x04\x22\x4d\x18"
	lz4Header    = lz4Magic + "\x60\x40\x82" // version 1, independent blocks; 64 KiB each; the checksum
	lz4BlockSize = 64 << 10
	lz4Stored    = 1 << 31 // in a block's length: it is not compressed

	lz4DefaultLevel = 9
	lz4MaxLevel     = 17

	// The bits of the frame's flags.
	lz4Fixed           = 0xc3 // the version, a reserved bit and "has a dictionary"
	lz4Version1        = 0x40
	lz4Independent     = 0x20
	lz4BlockChecksum   = 0x10
	lz4ContentSize     = 0x08
	lz4ContentChecksum = 0x04
)

var (
	errLZ4Short = errors.New("the frame ends early")
	errLZ4Block = errors.New("a block is corrupt")
)

type lz4Codec struct {
	anyHeaderChecksum bool
	fast              *lz4.Compressor
	high              *lz4.CompressorHC
}

// An lz4Frame is the unread part of a frame.
type lz4Frame struct {
	rest     []byte
	flags    byte
	maxBlock int
}

// open reads a frame's header, and refuses what Kafka refuses.
func (l *lz4Codec) open(src []byte) (lz4Frame, error) {
	if len(src) < len(lz4Header) || !bytes.HasPrefix(src, []byte(lz4Magic)) {
		return lz4Frame{}, errors.New("no frame header")
	}
	flags, sizes, end := src[4], src[5], 6
	if flags&lz4ContentSize != 0 {
		end += 8
	}
	switch {
	case flags&lz4Fixed != lz4Version1 || sizes&0xcf != 0x40:
		return lz4Frame{}, fmt.Errorf("unsupported frame descriptor %02x %02x", flags, sizes)
	case flags&lz4Independent == 0:
		return lz4Frame{}, errors.New("blocks that depend on each other are not allowed in Kafka")
	case len(src) <= end:
		return lz4Frame{}, errLZ4Short
	case !l.anyHeaderChecksum && src[end] != byte(xxh32(src[4:end])>>8):
		return lz4Frame{}, errors.New("the checksum of the frame header is wrong")
	}
	return lz4Frame{rest: src[end+1:], flags: flags, maxBlock: 1 << (8 + 2*(sizes>>4))}, nil
}

// next returns the next block, or nil after the last. Like Kafka, it leaves the content to
// the batch's own checksum, and ignores what follows the frame.
func (f *lz4Frame) next() (block []byte, stored bool, err error) {
	if len(f.rest) < 4 {
		return nil, false, errLZ4Short
	}
	word, rest := binary.LittleEndian.Uint32(f.rest), f.rest[4:]
	n, trailer := int(word&^lz4Stored), 0
	if n == 0 && f.flags&lz4ContentChecksum != 0 || n > 0 && f.flags&lz4BlockChecksum != 0 {
		trailer = 4
	}
	switch {
	case n > f.maxBlock:
		return nil, false, fmt.Errorf("a block of %d bytes in a frame whose maximum is %d", n, f.maxBlock)
	case n+trailer > len(rest):
		return nil, false, errLZ4Short
	case n == 0:
		return nil, false, nil
	case trailer > 0 && binary.LittleEndian.Uint32(rest[n:]) != xxh32(rest[:n]):
		return nil, false, errors.New("the checksum of a block is wrong")
	}
	f.rest = rest[n+trailer:]
	return rest[:n], word&lz4Stored != 0, nil
}

// blockSize adds up the lengths in a block's sequences, without copying anything.
func (f *lz4Frame) blockSize(block []byte, stored bool) (int, error) {
	if stored {
		return len(block), nil
	}
	size, i := 0, 0
	length := func(n byte) int { // 15 goes on in the bytes that follow, up to one below 255
		total := int(n)
		for more := n == 15; more && i < len(block); i++ {
			total += int(block[i])
			more = block[i] == 255
		}
		return total
	}
	for i < len(block) && size <= f.maxBlock {
		token := block[i]
		i++
		literals := length(token >> 4)
		size += literals
		if i += literals; i < len(block) {
			i += 2 // the distance of the match
			size += 4 + length(token&15)
		}
	}
	if i != len(block) || size > f.maxBlock {
		return 0, errLZ4Block
	}
	return size, nil
}

func (*lz4Codec) guess([]byte) uint64 { return 0 }

func (l *lz4Codec) measure(src []byte, limit uint64) (total uint64, err error) {
	f, err := l.open(src)
	for err == nil && total <= limit {
		block, stored, err := f.next()
		if block == nil {
			return total, err
		}
		size, err := f.blockSize(block, stored)
		if err != nil {
			return 0, err
		}
		total += uint64(size)
	}
	return total, err
}

func (l *lz4Codec) decode(dst, src []byte) ([]byte, error) {
	f, err := l.open(src)
	if err != nil {
		return nil, err
	}
	for {
		block, stored, err := f.next()
		if block == nil {
			return dst, err
		}
		n, err := f.decodeBlock(dst[len(dst):cap(dst)], block, stored)
		if err != nil {
			return dst, err
		}
		dst = dst[:len(dst)+n]
	}
}

func (f *lz4Frame) decodeBlock(room, block []byte, stored bool) (int, error) {
	if stored && len(block) <= len(room) {
		return copy(room, block), nil
	}
	if !stored {
		if n, err := lz4.UncompressBlock(block, room[:min(len(room), f.maxBlock)]); err == nil {
			return n, nil
		}
	}
	// The library has one error for a corrupt block and for too little room.
	if size, err := f.blockSize(block, stored); err == nil && size > len(room) {
		return 0, errNoRoom
	}
	return 0, errLZ4Block
}

// compressBlock takes the fast compressor at level 9, as Kafka does, and searches deeper with each other level.
func (l *lz4Codec) compressBlock(block, dst []byte, level int) (int, error) {
	if level == 0 || level == lz4DefaultLevel {
		if l.fast == nil {
			l.fast = new(lz4.Compressor)
		}
		return l.fast.CompressBlock(block, dst)
	}
	if l.high == nil {
		l.high = new(lz4.CompressorHC)
	}
	l.high.Level = 1 << (level - 1)
	return l.high.CompressBlock(block, dst)
}

func (l *lz4Codec) encode(dst, src []byte, level int) ([]byte, error) {
	if level < 0 || level > lz4MaxLevel {
		return nil, errLevel("LZ4Level", level, lz4MaxLevel)
	}
	dst = append(dst, lz4Header...)
	for chunk := range slices.Chunk(src, lz4BlockSize) {
		dst = slices.Grow(dst, 4+lz4.CompressBlockBound(len(chunk)))
		n, err := l.compressBlock(chunk, dst[len(dst)+4:cap(dst)], level)
		switch {
		case err != nil:
			return nil, err
		case n == 0 || n >= len(chunk):
			dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(chunk))|lz4Stored), chunk...)
		default:
			dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
			dst = dst[:len(dst)+n]
		}
	}
	return binary.LittleEndian.AppendUint32(dst, 0), nil
}
