package kmsg

import (
	"fmt"

	"github.com/kcodec/kcodec/wire"
)

// SetKey makes the request ask for the coordinator of one key, such as a group id, in the fields
// that the version has: FindCoordinator took one key up to v3, and takes a list from v4 on.
// It leaves KeyType as it is.
func (m *FindCoordinatorRequest) SetKey(version int16, key string) {
	if version < 4 {
		m.Key, m.CoordinatorKeys = key, nil
		return
	}
	m.Key = ""
	if len(m.CoordinatorKeys) != 1 || m.CoordinatorKeys[0] != key {
		m.CoordinatorKeys = []string{key}
	}
}

// Coordinator returns the answer for key from a response of any version. The error is that of the
// answer's ErrorCode, or a [*wire.Error] if the response has no answer for key.
func (m *FindCoordinatorResponse) Coordinator(version int16, key string) (FindCoordinatorResponseCoordinator, error) {
	if version < 4 {
		return FindCoordinatorResponseCoordinator{
			Key: key, NodeID: m.NodeID, Host: m.Host, Port: m.Port,
			ErrorCode: m.ErrorCode, ErrorMessage: m.ErrorMessage,
		}, m.ErrorCode.Err()
	}
	for i := range m.Coordinators {
		if c := &m.Coordinators[i]; c.Key == key {
			return *c, c.ErrorCode.Err()
		}
	}
	return FindCoordinatorResponseCoordinator{}, &wire.Error{
		Message: m.Schema().Name, Version: version, Field: "Coordinators", Offset: -1,
		Err: fmt.Errorf("%w: no answer for key %q", wire.ErrMalformed, key),
	}
}
