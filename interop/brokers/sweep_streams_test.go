package brokers

import (
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func (p *probe) streamsGroup() {
	p.changeConfig(kmsg.ConfigResourceGroup, p.Group, kmsg.ConfigOperationSet, "streams.initial.rebalance.delay.ms", "0")
	join := kmsg.NewStreamsGroupHeartbeatRequest()
	join.GroupID, join.MemberID, join.RebalanceTimeoutMs, join.ProcessID = p.Group, p.ownMemberID(), timeoutMs, wire.Some("process")
	join.ActiveTasks.Valid, join.StandbyTasks.Valid, join.WarmupTasks.Valid, join.Topology.Valid = true, true, true, true
	subtopology := kmsg.Add(&join.Topology.V.Subtopologies)
	subtopology.SubtopologyID, subtopology.SourceTopics = "s", []string{p.Topic}

	var tasks []kmsg.StreamsGroupHeartbeatResponseTaskIDs
	req := join
	grouptest.Eventually(p.t, "the member has tasks", func() bool {
		resp := ask[*kmsg.StreamsGroupHeartbeatResponse](p, req)
		req = kmsg.NewStreamsGroupHeartbeatRequest()
		req.GroupID, req.MemberID, req.MemberEpoch = p.Group, resp.MemberID, resp.MemberEpoch
		tasks = resp.ActiveTasks.V
		return len(tasks) > 0
	})
	p.shows("the tasks", "s [0 1 2 3]", tasks[0].SubtopologyID, slices.Sorted(slices.Values(tasks[0].Partitions)))

	// Kafka 4.4.0 answers UNKNOWN_SERVER_ERROR if an endpoint comes in a join that gets tasks at once.
	req.UserEndpoint = wire.Some(kmsg.StreamsGroupHeartbeatRequestEndpoint{Host: "127.0.0.1", Port: 40_000})
	ask[wire.Response](p, req)

	describe := &kmsg.StreamsGroupDescribeRequest{GroupIDs: []string{p.Group}, IncludeTopologyDescription: p.version(kmsg.KeyStreamsGroupDescribe) >= 1}
	g := ask[*kmsg.StreamsGroupDescribeResponse](p, describe).Groups[0]
	m := g.Members[0]
	p.shows("the group", fmt.Sprint(p.Group, " [", p.Topic, "] process 40000 4"),
		g.GroupID, g.Topology.V.Subtopologies.V[0].SourceTopics, m.ProcessID, m.UserEndpoint.V.Port, len(m.Assignment.ActiveTasks[0].Partitions))
	if describe.IncludeTopologyDescription {
		equal(p.t, "the status of the description", g.TopologyDescriptionStatus, kmsg.StreamsDescriptionNotStored)
	}

	update := &kmsg.StreamsGroupTopologyDescriptionUpdateRequest{GroupID: p.Group, MemberID: join.MemberID}
	described := kmsg.Add(&update.TopologyDescription.Subtopologies)
	described.SubtopologyID = "s"
	node := kmsg.Add(&described.Nodes)
	node.Name, node.NodeType, node.SourceTopics = "source", kmsg.StreamsNodeSource, []string{p.Topic}
	p.refused(update, kmsg.CodeUnsupportedVersion) // the broker has no plug-in to store it

	req.MemberEpoch = kmsg.MemberEpochLeave
	equal(p.t, "the epoch after leaving", ask[*kmsg.StreamsGroupHeartbeatResponse](p, req).MemberEpoch, kmsg.MemberEpochLeave)
}
