package kmsg

import (
	"encoding/binary"

	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/wire"
)

// DecodeUserData reads the UserData of a subscription to the "sticky" assignor, and returns the
// version that it has. No bytes at all, as a new member sends, are an empty v0.
//
// Java sends no version: the bytes are v1 if a generation follows the partitions, and v0 otherwise.
// kafka-python 3 puts an int16 version in front. That form is recognized where it accounts for
// every byte, and Java's form does not.
//
// To write user data, call AppendTo with version 1.
func (m *StickyAssignorUserData) DecodeUserData(d *wire.Decoder, userData []byte) (version int16, err error) {
	if len(userData) == 0 {
		m.Reset()
		return 0, nil
	}
	body, version, _ := stickyForm(userData)
	_, err = m.Decode(d, body, version)
	return version, err
}

// DecodeUserData reads the UserData of a subscription to the "cooperative-sticky" assignor.
// No bytes at all give the generation -1.
//
// Java and sarama send the generation alone. librdkafka and franz-go send a
// [StickyAssignorUserData], which starts with a count that Decode would take for the generation;
// this method gives its real one, also if a version stands in front of it.
//
// To write user data, call AppendTo with version 0.
func (m *CooperativeStickyAssignorUserData) DecodeUserData(d *wire.Decoder, userData []byte) error {
	if _, version, exact := stickyForm(userData); exact && len(userData) > generationSize {
		userData = userData[len(userData)-generationSize*int(version):] // the generation, or nothing at v0
	}
	if len(userData) == 0 {
		m.Reset()
		return nil
	}
	_, err := m.Decode(d, userData, 0)
	return err
}

const generationSize = 4

// stickyForm finds the body of sticky user data and its version, and reports whether they account
// for every byte. If no form does, it gives Java's reading, which ignores what is left over.
func stickyForm(userData []byte) (body []byte, version int16, exact bool) {
	left := afterPreviousAssignment(userData)
	if left >= generationSize {
		version = 1
	}
	if exact = left == generationSize*int(version); exact || len(userData) < framing.PrefixLen {
		return userData, version, exact
	}
	prefix, body := binary.BigEndian.Uint16(userData), userData[framing.PrefixLen:]
	if prefix <= 1 && afterPreviousAssignment(body) == generationSize*int(prefix) {
		return body, int16(prefix), true
	}
	return userData, version, false
}

// afterPreviousAssignment returns how many bytes follow the PreviousAssignment that b starts with,
// or -1 if it starts with none. A trial Decode would allocate an error for each form that fails.
func afterPreviousAssignment(b []byte) int {
	if len(b) < 4 {
		return -1
	}
	topics, b := binary.BigEndian.Uint32(b), b[4:]
	for range topics {
		if len(b) < 2 {
			return -1
		}
		countAt := 2 + int(binary.BigEndian.Uint16(b))
		if len(b) < countAt+4 {
			return -1
		}
		end := uint64(countAt) + 4 + 4*uint64(binary.BigEndian.Uint32(b[countAt:]))
		if uint64(len(b)) < end {
			return -1
		}
		b = b[end:]
	}
	return len(b)
}
