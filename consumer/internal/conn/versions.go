package conn

import (
	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The first versions that know a topic only by its id.
const (
	FetchByIDSince   = 13
	OffsetsByIDSince = 10 // OffsetCommit and OffsetFetch
)

// Version returns the version to use on an open link. HasIDs is as in [Call].
func (l *Link) Version(api wire.APIKey, hasIDs bool) (int16, error) {
	lo, hi := spoken(api, hasIDs)
	return kcodec.Negotiate(l.versions, api, lo, hi)
}

// spoken gives the versions that the parts were written for: a later one may give a field another meaning.
func spoken(api wire.APIKey, hasIDs bool) (lo, hi int16) {
	switch api {
	case kmsg.KeyFetch:
		if hasIDs {
			return 0, 18
		}
		return 0, FetchByIDSince - 1
	case kmsg.KeyOffsetCommit, kmsg.KeyOffsetFetch: // v0 uses ZooKeeper
		if hasIDs {
			return 1, OffsetsByIDSince
		}
		return 1, OffsetsByIDSince - 1
	case kmsg.KeyOffsetForLeaderEpoch: // earlier versions are for brokers only
		return 3, 4
	case kmsg.KeyMetadata:
		return 0, 13
	case kmsg.KeyJoinGroup, kmsg.KeyListOffsets:
		return 0, 9
	case kmsg.KeyFindCoordinator, kmsg.KeyDescribeGroups:
		return 0, 6
	case kmsg.KeySyncGroup, kmsg.KeyLeaveGroup:
		return 0, 5
	case kmsg.KeyHeartbeat:
		return 0, 4
	case kmsg.KeySASLAuthenticate:
		return 0, 2
	case kmsg.KeyShareFetch, kmsg.KeyShareAcknowledge: // v0 was Kafka 4.0's early access
		return 1, 2
	case kmsg.KeyShareGroupHeartbeat:
		return 1, 1
	}
	return 0, 1 // ConsumerGroupHeartbeat
}
