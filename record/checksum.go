package record

import (
	"encoding/binary"

	"github.com/klauspost/crc32"

	"github.com/kcodec/kcodec/record/internal/crc32c"
)

// checksum computes the CRC of a whole batch or legacy message, and says where it is stored.
func checksum(raw []byte) (crc uint32, at int) {
	if raw[atMagic] == 2 {
		return crc32c.Checksum(raw[atAttributes:]), atCRC
	}
	return crc32.ChecksumIEEE(raw[atMagic:]), atLegacyCRC
}

// verify returns nil if a whole batch or legacy message matches its checksum.
func verify(raw []byte) *ChecksumError {
	computed, at := checksum(raw)
	stored := uint32(int32At(raw, at))
	if stored == computed {
		return nil
	}
	last := int64At(raw, 0)
	if raw[atMagic] == 2 {
		last += int64(int32At(raw, atLastOffsetDelta))
	}
	return &ChecksumError{Stored: stored, Computed: computed, LastOffset: last}
}

// seal sets the length and the checksum of a batch or legacy message that is otherwise complete.
func seal(raw []byte) {
	binary.BigEndian.PutUint32(raw[atLength:], uint32(len(raw)-prefixSize))
	crc, at := checksum(raw)
	binary.BigEndian.PutUint32(raw[at:], crc)
}
