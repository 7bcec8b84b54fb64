package sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// describe gives the gist of a request and its answer, or "" if they are routine.
func (c *call) describe(resp wire.Response) string {
	var s strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&s, " "+format, args...) }
	code := func(code wire.ErrorCode) {
		if code != kmsg.CodeNone {
			say("-> %v", code)
		}
	}
	switch resp := resp.(type) {
	case *kmsg.APIVersionsResponse:
		say("v%d", c.APIVersion)
		code(resp.ErrorCode)
	case *kmsg.MetadataResponse:
		for _, t := range resp.Topics {
			say("-> %s", t.Name.V)
			for _, p := range t.Partitions {
				say("b%d/%d", p.LeaderID, p.LeaderEpoch)
			}
			code(t.ErrorCode)
		}
	case *kmsg.FindCoordinatorResponse:
		say("-> %s", resp.Host)
	case *kmsg.JoinGroupResponse:
		if code(resp.ErrorCode); resp.ErrorCode == kmsg.CodeNone {
			say("-> generation %d", resp.GenerationID)
		}
	case *kmsg.SyncGroupResponse:
		say("generation %d", c.req.(*kmsg.SyncGroupRequest).GenerationID)
		code(resp.ErrorCode)
	case *kmsg.HeartbeatResponse:
		code(resp.ErrorCode)
	case *kmsg.ConsumerGroupHeartbeatResponse:
		if epoch := c.req.(*kmsg.ConsumerGroupHeartbeatRequest).MemberEpoch; resp.ErrorCode != kmsg.CodeNone || epoch < 0 {
			say("epoch %d", epoch)
			code(resp.ErrorCode)
		} else if epoch != resp.MemberEpoch {
			say("epoch %d -> epoch %d", epoch, resp.MemberEpoch)
		}
	case *kmsg.OffsetCommitResponse:
		for _, t := range c.req.(*kmsg.OffsetCommitRequest).Topics {
			for _, p := range t.Partitions {
				say("%s-%d@%d", c.nameOf(t.Name, t.TopicID), p.PartitionIndex, p.CommittedOffset)
			}
		}
		code(resp.Topics[0].Partitions[0].ErrorCode)
	case *kmsg.ListOffsetsResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				say("%s-%d -> offset %d", t.Name, p.PartitionIndex, p.Offset)
				code(p.ErrorCode)
			}
		}
	case *kmsg.OffsetForLeaderEpochResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				say("%s-%d -> epoch %d ends at %d", t.Topic, p.Partition, p.LeaderEpoch, p.EndOffset)
				code(p.ErrorCode)
			}
		}
	case *kmsg.FetchResponse:
		code(resp.ErrorCode)
		for _, t := range resp.Responses {
			if news := describeFetched(&t.Partitions[0]); news != "" {
				say("%s-%d -> %s", c.nameOf(t.Topic, t.TopicID), t.Partitions[0].PartitionIndex, news)
			}
		}
	default:
		say("at %.1fs", c.now.Sub(dawn).Seconds())
	}
	return s.String()
}

func describeFetched(p *kmsg.FetchResponsePartitionData) string {
	switch {
	case p.ErrorCode != kmsg.CodeNone:
		return p.ErrorCode.String()
	case p.DivergingEpoch.EndOffset >= 0:
		return fmt.Sprintf("epoch %d ends at %d", p.DivergingEpoch.Epoch, p.DivergingEpoch.EndOffset)
	case p.PreferredReadReplica >= 0:
		return fmt.Sprint("ask b", p.PreferredReadReplica)
	case len(p.Records) > 0:
		return "records"
	}
	return ""
}

func (w *world) nameOf(name string, id wire.UUID) string {
	all := w.topics.sorted()
	if i := slices.IndexFunc(all, func(t *topic) bool { return t.id == id || t.name == name }); i >= 0 {
		return all[i].name
	}
	return "deleted"
}
