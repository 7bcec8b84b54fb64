package record

import (
	"encoding/binary"

	"github.com/klauspost/crc32"

	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/record/internal/crc32c"
)

// checksum computes the CRC of a whole batch or legacy message, and says where it is stored.
func checksum(raw []byte) (crc uint32, at int) {
	if raw[batchheader.AtMagic] == 2 {
		return crc32c.Checksum(raw[batchheader.AtAttributes:]), batchheader.AtCRC
	}
	return crc32.ChecksumIEEE(raw[batchheader.AtMagic:]), atLegacyCRC
}

// verify returns nil if a whole batch or legacy message matches its checksum.
func verify(raw []byte) *ChecksumError {
	computed, at := checksum(raw)
	stored := uint32(int32At(raw, at))
	if stored == computed {
		return nil
	}
	last := int64At(raw, 0)
	if raw[batchheader.AtMagic] == 2 {
		last += int64(batchheader.Entry(raw).LastOffsetDelta())
	}
	return &ChecksumError{Stored: stored, Computed: computed, LastOffset: last}
}

// seal sets the length and the checksum of a batch or legacy message that is otherwise complete.
func seal(raw []byte) {
	binary.BigEndian.PutUint32(raw[batchheader.AtLength:], uint32(len(raw)-batchheader.PrefixSize))
	crc, at := checksum(raw)
	binary.BigEndian.PutUint32(raw[at:], crc)
}
