package sim

import (
	"fmt"
	"strings"

	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// noteCall notes the gist of a request and its answer, unless they are routine.
func (w *world) noteCall(call *model.Call) {
	g := gist{world: w, call: call}
	g.describe()
	if g.text.Len() == 0 {
		return
	}
	switch {
	case call.Fate == model.Lost:
		g.say("(the answer is lost)")
	case call.Fate == model.Severed:
		g.say("(cut off)")
	case call.Delay > 0:
		g.say("(late)")
	}
	key := call.Header.APIKey
	w.notef(key.String(), "%s to %s: %v%s", connOf(call).app.name, call.Conn.Broker.Host, key, &g.text)
}

type gist struct {
	*world
	call *model.Call
	text strings.Builder
}

func (g *gist) say(format string, args ...any) { fmt.Fprintf(&g.text, " "+format, args...) }

func (g *gist) code(code wire.ErrorCode) {
	if code != kmsg.CodeNone {
		g.say("-> %v", code)
	}
}

func (g *gist) describe() {
	switch resp := g.call.Response.(type) {
	case *kmsg.APIVersionsResponse:
		g.say("v%d", g.call.Header.APIVersion)
		g.code(resp.ErrorCode)
	case *kmsg.MetadataResponse:
		g.metadata(resp)
	case *kmsg.FindCoordinatorResponse:
		g.coordinator(resp)
	case *kmsg.JoinGroupResponse:
		g.code(resp.ErrorCode)
		if resp.ErrorCode == kmsg.CodeNone {
			g.say("-> generation %d", resp.GenerationID)
		}
	case *kmsg.SyncGroupResponse:
		g.say("generation %d", g.call.Request.(*kmsg.SyncGroupRequest).GenerationID)
		g.code(resp.ErrorCode)
	case *kmsg.HeartbeatResponse:
		g.code(resp.ErrorCode)
	case *kmsg.ConsumerGroupHeartbeatResponse:
		g.consumerHeartbeat(resp)
	case *kmsg.OffsetCommitResponse:
		g.commit(resp)
	case *kmsg.ListOffsetsResponse:
		g.offsets(resp)
	case *kmsg.OffsetForLeaderEpochResponse:
		g.epochEnds(resp)
	case *kmsg.FetchResponse:
		g.fetch(resp)
	default:
		g.say("at %.1fs", g.age().Seconds())
	}
}

func (g *gist) metadata(resp *kmsg.MetadataResponse) {
	for _, t := range resp.Topics {
		g.say("-> %s", t.Name.V)
		for _, p := range t.Partitions {
			g.say("b%d/%d", p.LeaderID, p.LeaderEpoch)
		}
		g.code(t.ErrorCode)
	}
}

func (g *gist) coordinator(resp *kmsg.FindCoordinatorResponse) {
	host, code := resp.Host, resp.ErrorCode
	if len(resp.Coordinators) > 0 {
		host, code = resp.Coordinators[0].Host, resp.Coordinators[0].ErrorCode
	}
	g.code(code)
	if code == kmsg.CodeNone {
		g.say("-> %s", host)
	}
}

func (g *gist) consumerHeartbeat(resp *kmsg.ConsumerGroupHeartbeatResponse) {
	epoch := g.call.Request.(*kmsg.ConsumerGroupHeartbeatRequest).MemberEpoch
	switch {
	case resp.ErrorCode != kmsg.CodeNone || epoch < 0:
		g.say("epoch %d", epoch)
		g.code(resp.ErrorCode)
	case epoch != resp.MemberEpoch:
		g.say("epoch %d -> epoch %d", epoch, resp.MemberEpoch)
	}
}

// commit gives the offsets, and the first error.
func (g *gist) commit(resp *kmsg.OffsetCommitResponse) {
	for _, t := range g.call.Request.(*kmsg.OffsetCommitRequest).Topics {
		for _, p := range t.Partitions {
			g.say("%s-%d@%d", g.topicName(t.Name, t.TopicID), p.PartitionIndex, p.CommittedOffset)
		}
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != kmsg.CodeNone {
				g.code(p.ErrorCode)
				return
			}
		}
	}
}

func (g *gist) offsets(resp *kmsg.ListOffsetsResponse) {
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			g.say("%s-%d -> offset %d", t.Name, p.PartitionIndex, p.Offset)
			g.code(p.ErrorCode)
		}
	}
}

func (g *gist) epochEnds(resp *kmsg.OffsetForLeaderEpochResponse) {
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			g.say("%s-%d -> epoch %d ends at %d", t.Topic, p.Partition, p.LeaderEpoch, p.EndOffset)
			g.code(p.ErrorCode)
		}
	}
}

func (g *gist) fetch(resp *kmsg.FetchResponse) {
	g.code(resp.ErrorCode)
	for _, t := range resp.Responses {
		for i := range t.Partitions {
			p := &t.Partitions[i]
			if news := describeFetched(p); news != "" {
				g.say("%s-%d -> %s", g.topicName(t.Topic, t.TopicID), p.PartitionIndex, news)
			}
		}
	}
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

func (w *world) topicName(name string, id wire.UUID) string {
	if name != "" {
		return name
	}
	if t := w.cluster.TopicByID(id); t != nil {
		return t.Name
	}
	return "deleted"
}
