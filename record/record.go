package record

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/kcodec/kcodec/wire"
)

// A Record is one entry of a partition's log. Nil stands for null, and differs from empty.
type Record struct {
	_ struct{}

	Offset int64
	// Timestamp is in milliseconds since 1970, or -1 if there is none, as in magic 0.
	// In a batch with LogAppendTime it is the broker's time.
	Timestamp  int64
	Key, Value []byte
	Headers    []Header // in the producer's order; keys may repeat
}

// A Header is a key and a value that travel with a record. The key is text and never null;
// a nil Value is null.
type Header struct{ Key, Value []byte }

// A ControlType is the kind of a record in a control batch.
type ControlType int16

// The first two are the markers that end a transaction. The others occur only in the log and the
// snapshots of the KRaft quorum.
const (
	ControlAbort ControlType = iota
	ControlCommit
	ControlLeaderChange
	ControlSnapshotHeader
	ControlSnapshotFooter
	ControlKRaftVersion
	ControlKRaftVoters
)

// String returns Kafka's name for the type in lower case, such as "commit" or "leader_change".
func (t ControlType) String() string {
	if t < ControlAbort || t > ControlKRaftVoters {
		return "ControlType(" + strconv.Itoa(int(t)) + ")"
	}
	return [...]string{"abort", "commit", "leader_change", "snapshot_header", "snapshot_footer", "kraft_version", "kraft_voters"}[t]
}

// ControlType reads the key of a record from a control batch: an int16 version, then the type.
func (r *Record) ControlType() (ControlType, error) {
	if len(r.Key) < 4 {
		return -1, fmt.Errorf("%w: a control record's key needs 4 bytes, and has %d", wire.ErrMalformed, len(r.Key))
	}
	if version := int16(binary.BigEndian.Uint16(r.Key)); version < 0 {
		return -1, fmt.Errorf("%w: a control record's key has version %d", wire.ErrMalformed, version)
	}
	return ControlType(binary.BigEndian.Uint16(r.Key[2:])), nil
}
