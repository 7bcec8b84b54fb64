package kmsg

import "github.com/kcodec/kcodec/wire"

// DecodeUserData reads the UserData of a subscription to the "sticky" assignor, and returns the
// version that it has. Nothing in the bytes says which: they are v1 if a generation follows the
// partitions, and v0 otherwise. No bytes at all, as a new member sends, are an empty v0.
//
// To write user data, call AppendTo with version 1.
func (m *StickyAssignorUserData) DecodeUserData(d *wire.Decoder, userData []byte) (version int16, err error) {
	if len(userData) == 0 {
		m.Reset()
		return 0, nil
	}
	// This accepts what trying v1 and then v0 would, without making an error for each v0.
	rest, err := m.Decode(d, userData, 0)
	if err != nil || len(rest) < generationSize {
		return 0, err
	}
	_, err = m.Decode(d, userData, 1)
	return 1, err
}

const generationSize = 4

// DecodeUserData reads the UserData of a subscription to the "cooperative-sticky" assignor.
// No bytes at all give the generation -1.
//
// Java and sarama send the generation alone. librdkafka and franz-go send a
// [StickyAssignorUserData], which starts with a count that Decode would take for the generation;
// this method gives its real one, and may allocate to do so.
//
// To write user data, call AppendTo with version 0.
func (m *CooperativeStickyAssignorUserData) DecodeUserData(d *wire.Decoder, userData []byte) error {
	m.Reset()
	if len(userData) == 0 {
		return nil
	}
	if len(userData) > generationSize {
		var sticky StickyAssignorUserData
		if version, err := sticky.DecodeUserData(d, userData); err == nil && sticky.EncodedSize(version) == len(userData) {
			m.Generation = sticky.Generation
			return nil
		}
	}
	_, err := m.Decode(d, userData, 0)
	return err
}
