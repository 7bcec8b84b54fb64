package consumer

import (
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

type versionRange struct{ lo, hi int16 }

// spoken gives the versions that Core was written for: a later one may give a field another meaning.
// Those that know a topic only by its id count only if the request has every id.
func spoken(api wire.APIKey, hasIDs bool) versionRange {
	switch api {
	case kmsg.KeyFetch:
		if hasIDs {
			return versionRange{0, 18}
		}
		return versionRange{0, fetchTopicIDsSince - 1}
	case kmsg.KeyOffsetCommit, kmsg.KeyOffsetFetch: // v0 uses ZooKeeper
		if hasIDs {
			return versionRange{1, offsetsByIDSince}
		}
		return versionRange{1, offsetsByIDSince - 1}
	case kmsg.KeyOffsetForLeaderEpoch: // earlier versions are for brokers only
		return versionRange{3, 4}
	case kmsg.KeyMetadata:
		return versionRange{0, 13}
	case kmsg.KeyJoinGroup, kmsg.KeyListOffsets:
		return versionRange{0, 9}
	case kmsg.KeyFindCoordinator, kmsg.KeyDescribeGroups:
		return versionRange{0, 6}
	case kmsg.KeySyncGroup, kmsg.KeyLeaveGroup:
		return versionRange{0, 5}
	case kmsg.KeyAPIVersions, kmsg.KeyHeartbeat:
		return versionRange{0, 4}
	case kmsg.KeySASLAuthenticate:
		return versionRange{0, 2}
	}
	return versionRange{0, 1} // ConsumerGroupHeartbeat
}

func (l *link) version(api wire.APIKey, hasIDs bool) (int16, error) {
	r := spoken(api, hasIDs)
	return kcodec.Negotiate(l.versions, api, r.lo, r.hi)
}

// call sends a request that fill makes for the version that the broker and Core have in common.
func (l *link) call(req wire.Request, resp wire.Response, hasIDs bool, timeout time.Duration, fill func(version int16), done func(error)) {
	version, err := l.version(req.APIKey(), hasIDs)
	if err != nil {
		l.again = true
		done(err)
		return
	}
	if fill != nil {
		fill(version)
	}
	l.send(req, resp, version, timeout, done)
}

// throttle is how long the client must leave a connection alone. Before KIP-219 the broker has waited itself.
func throttle(resp wire.Response, version int16) time.Duration {
	var ms int32
	var since int16
	switch r := resp.(type) {
	case *kmsg.FetchResponse:
		ms, since = r.ThrottleTimeMs, 8
	case *kmsg.MetadataResponse:
		ms, since = r.ThrottleTimeMs, 6
	case *kmsg.OffsetCommitResponse:
		ms, since = r.ThrottleTimeMs, 4
	case *kmsg.OffsetFetchResponse:
		ms, since = r.ThrottleTimeMs, 4
	case *kmsg.ListOffsetsResponse:
		ms, since = r.ThrottleTimeMs, 3
	case *kmsg.JoinGroupResponse:
		ms, since = r.ThrottleTimeMs, 3
	case *kmsg.SyncGroupResponse:
		ms, since = r.ThrottleTimeMs, 2
	case *kmsg.HeartbeatResponse:
		ms, since = r.ThrottleTimeMs, 2
	case *kmsg.FindCoordinatorResponse:
		ms, since = r.ThrottleTimeMs, 2
	case *kmsg.OffsetForLeaderEpochResponse:
		ms = r.ThrottleTimeMs
	case *kmsg.ConsumerGroupHeartbeatResponse:
		ms = r.ThrottleTimeMs
	}
	if version < since {
		return 0
	}
	return time.Duration(ms) * time.Millisecond
}
