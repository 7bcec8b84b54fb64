package conn

import (
	"log/slog"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// maxThrottle is the longest throttle that is believed. Quotas are measured over seconds.
const maxThrottle = 5 * time.Minute

// throttle leaves the connection alone for as long as a response asks.
func (l *Link) throttle(resp wire.Response) {
	ms, since := throttleOf(resp)
	if ms <= 0 || l.header.APIVersion < since {
		return
	}
	pause := time.Duration(ms) * time.Millisecond
	if pause > maxThrottle {
		l.pool.journal.Log(slog.LevelWarn, "a throttle is too long to be right; waiting a second",
			slog.String("broker", l.addr), slog.Duration("throttle", pause))
		pause = time.Second
	}
	l.throttledUntil = l.pool.clock.After(pause)
}

// throttleOf returns a response's throttle, and the first version at which the client has to wait it
// out (KIP-219). Before that the broker has waited itself.
func throttleOf(resp wire.Response) (ms int32, since int16) {
	switch r := resp.(type) {
	case *kmsg.FetchResponse:
		return r.ThrottleTimeMs, 8
	case *kmsg.MetadataResponse:
		return r.ThrottleTimeMs, 6
	case *kmsg.OffsetCommitResponse:
		return r.ThrottleTimeMs, 4
	case *kmsg.OffsetFetchResponse:
		return r.ThrottleTimeMs, 4
	case *kmsg.ListOffsetsResponse:
		return r.ThrottleTimeMs, 3
	case *kmsg.JoinGroupResponse:
		return r.ThrottleTimeMs, 3
	case *kmsg.SyncGroupResponse:
		return r.ThrottleTimeMs, 2
	case *kmsg.HeartbeatResponse:
		return r.ThrottleTimeMs, 2
	case *kmsg.FindCoordinatorResponse:
		return r.ThrottleTimeMs, 2
	case *kmsg.OffsetForLeaderEpochResponse:
		return r.ThrottleTimeMs, 0
	case *kmsg.ConsumerGroupHeartbeatResponse:
		return r.ThrottleTimeMs, 0
	case *kmsg.ShareGroupHeartbeatResponse:
		return r.ThrottleTimeMs, 0
	case *kmsg.ShareFetchResponse:
		return r.ThrottleTimeMs, 0
	case *kmsg.ShareAcknowledgeResponse:
		return r.ThrottleTimeMs, 0
	}
	return 0, 0
}
