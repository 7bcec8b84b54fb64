package brokers

import (
	"fmt"
	"math"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const missingNodeID = 99

func (p *probe) describeCluster() {
	req := kmsg.NewDescribeClusterRequest()
	req.IncludeClusterAuthorizedOperations = true
	got := ask[*kmsg.DescribeClusterResponse](p, req)
	broker := got.Brokers[0]
	p.shows("the broker", "1 "+p.k.Addr+" false", broker.BrokerID, fmt.Sprint(broker.Host, ":", broker.Port), broker.IsFenced)
	equal(p.t, "the cluster", got.ClusterID, ask[*kmsg.MetadataResponse](p, kmsg.NewMetadataRequest()).ClusterID.V)
	equal(p.t, "whether it may be altered", got.ClusterAuthorizedOperations&(1<<kmsg.ACLOperationAlter) != 0, true)
	if p.tested.version >= 1 {
		req.EndpointType = kmsg.EndpointTypeController
		p.refused(req, kmsg.CodeMismatchedEndpointType)
	}
}

func (p *probe) describeQuorum() {
	req := kmsg.NewDescribeQuorumRequest()
	topic := kmsg.Add(&req.Topics)
	topic.TopicName = "__cluster_metadata"
	kmsg.Add(&topic.Partitions)
	resp := ask[*kmsg.DescribeQuorumResponse](p, req)
	got := resp.Topics[0].Partitions[0]
	voter := got.CurrentVoters[0]
	p.shows("the leader and the voter", "1 1", got.LeaderID, voter.ReplicaID)
	equal(p.t, "whether the voter has the log", 0 < got.HighWatermark && got.HighWatermark <= voter.LogEndOffset, true)
	equal(p.t, "whether it has a time", voter.LastCaughtUpTimestamp > 0, p.tested.version >= 1)
	if p.tested.version >= 2 {
		equal(p.t, "its listener", resp.Nodes[0].Listeners[0].Name, "CONTROLLER")
	}
}

// changeVoters can only be refused, as the quorum is static. The two errors show that the cluster
// id is read, and that the rest of the request is well formed.
func (p *probe) changeVoters() {
	add, remove := kmsg.NewAddRaftVoterRequest(), kmsg.NewRemoveRaftVoterRequest()
	add.VoterID, add.VoterDirectoryID, add.TimeoutMs = missingNodeID, p.topicID, timeoutMs
	listener := kmsg.Add(&add.Listeners)
	listener.Name, listener.Host, listener.Port = "CONTROLLER", "127.0.0.1", p.port()
	remove.VoterID, remove.VoterDirectoryID = missingNodeID, p.topicID
	for clusterID, want := range map[wire.Null[string]]wire.ErrorCode{
		wire.Some("another"): kmsg.CodeInconsistentClusterID,
		{}:                   kmsg.CodeUnsupportedVersion,
	} {
		add.ClusterID, remove.ClusterID = clusterID, clusterID
		p.refused(add, want)
		p.refused(remove, want)
	}
}

// port returns that of the broker's plain listener.
func (p *probe) port() uint16 {
	return uint16(ask[*kmsg.MetadataResponse](p, kmsg.NewMetadataRequest()).Brokers[0].Port)
}

func (p *probe) unregisterBroker() {
	p.refused(&kmsg.UnregisterBrokerRequest{BrokerID: missingNodeID}, kmsg.CodeBrokerIDNotRegistered)
}

func (p *probe) unregisterController() {
	p.refused(&kmsg.UnregisterControllerRequest{ControllerID: missingNodeID}, kmsg.CodeControllerIDNotRegistered)
}

// updateFeatures sets a feature to the level that it has.
func (p *probe) updateFeatures() {
	features := ask[*kmsg.APIVersionsResponse](p, &kmsg.APIVersionsRequest{ClientSoftwareName: "kcodec", ClientSoftwareVersion: "1", NodeID: -1}).FinalizedFeatures
	feature := find(p, features, func(f kmsg.APIVersionsResponseFinalizedFeatureKey) bool { return f.Name == "metadata.version" })
	req := kmsg.NewUpdateFeaturesRequest()
	req.ValidateOnly = p.tested.version >= 1
	update := kmsg.Add(&req.FeatureUpdates)
	update.Feature, update.MaxVersionLevel = feature.Name, feature.MaxVersionLevel
	if got := ask[*kmsg.UpdateFeaturesResponse](p, req); p.tested.version < 2 {
		equal(p.t, "the feature", got.Results[0].Feature, feature.Name)
	}
	update.MaxVersionLevel = math.MaxInt16
	p.refused(req, kmsg.CodeInvalidUpdateVersion)
}

// zooKeeperController sends the commands of a deposed controller, which change nothing.
func (p *probe) zooKeeperController() {
	const staleEpoch = -1
	leaderAndISR, stop, update := kmsg.NewLeaderAndISRRequest(), kmsg.NewStopReplicaRequest(), kmsg.NewUpdateMetadataRequest()
	leaderAndISR.ControllerEpoch, stop.ControllerEpoch, update.ControllerEpoch = staleEpoch, staleEpoch, staleEpoch
	for _, req := range []wire.Request{leaderAndISR, stop, update} {
		p.refused(req, kmsg.CodeStaleControllerEpoch)
	}
	shutdown := kmsg.NewControlledShutdownRequest()
	shutdown.BrokerID = missingNodeID
	p.refused(shutdown, kmsg.CodeBrokerNotAvailable)
}
