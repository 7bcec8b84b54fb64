package compress

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Java's snappy library, by xerial, frames its blocks: this header, then each block after an
// int32 length. Most other clients send one bare block.
const (
	xerialMagic     = "\x82SNAPPY\x00"
	xerialHeader    = xerialMagic + "\x00\x00\x00\x01\x00\x00\x00\x01" // its version, and the oldest compatible one
	xerialBlockSize = 32 << 10
)

type snappyCodec struct{}

func isXerial(src []byte) bool {
	return len(src) >= len(xerialHeader) && bytes.HasPrefix(src, []byte(xerialMagic))
}

// eachSnappyBlock calls visit with each block of src and the size that the block claims.
func eachSnappyBlock(src []byte, visit func(block []byte, size uint64) error) error {
	if !isXerial(src) {
		return visitSnappyBlock(src, visit)
	}
	for len(src) >= 4 { // like Java, it ignores stray bytes that are too few for a length
		if isXerial(src) { // streams may be concatenated
			src = src[len(xerialHeader):]
			continue
		}
		if uint64(binary.BigEndian.Uint32(src)) > uint64(len(src)-4) {
			return errors.New("the xerial framing ends inside a block")
		}
		end := 4 + int(binary.BigEndian.Uint32(src))
		if err := visitSnappyBlock(src[4:end], visit); err != nil {
			return err
		}
		src = src[end:]
	}
	return nil
}

func visitSnappyBlock(block []byte, visit func(block []byte, size uint64) error) error {
	size, n := binary.Uvarint(block)
	if n <= 0 {
		return errors.New("a block does not start with its size")
	}
	if size > 22*uint64(len(block)) { // at best, 3 bytes stand for 64
		return fmt.Errorf("a block of %d bytes cannot inflate to the %d that it claims", len(block), size)
	}
	return visit(block, size)
}

func (*snappyCodec) guess([]byte) uint64 { return 0 }

func (*snappyCodec) measure(src []byte, _ uint64) (total uint64, err error) {
	err = eachSnappyBlock(src, func(_ []byte, size uint64) error {
		total += size
		return nil
	})
	return total, err
}

func (*snappyCodec) decode(dst, src []byte) ([]byte, error) {
	err := eachSnappyBlock(src, func(block []byte, size uint64) error {
		if size > uint64(cap(dst)-len(dst)) {
			return errNoRoom
		}
		start := len(dst)
		dst = dst[:start+int(size)]
		_, err := s2.Decode(dst[start:], block)
		return err
	})
	return dst, err
}

func (*snappyCodec) encode(dst, src []byte, _ int) ([]byte, error) {
	dst = append(dst, xerialHeader...)
	for chunk := range slices.Chunk(src, xerialBlockSize) {
		dst = slices.Grow(dst, 4+s2.MaxEncodedLen(len(chunk)))
		n := len(s2.EncodeSnappy(dst[len(dst)+4:cap(dst)], chunk))
		dst = binary.BigEndian.AppendUint32(dst, uint32(n))
		dst = dst[:len(dst)+n]
	}
	return dst, nil
}
