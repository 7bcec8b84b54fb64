package kmsg

// Each constant in this file has the type of the fields that take it.

// Values of IsolationLevel in [FetchRequest] and [ListOffsetsRequest].
const (
	IsolationReadUncommitted int8 = 0 // read up to the high watermark
	IsolationReadCommitted   int8 = 1 // stop before the oldest open transaction
)

// Values of ReplicaID in [FetchRequest] and [ListOffsetsRequest], for whoever is not a broker.
const (
	ReplicaIDConsumer  int32 = -1 // what every consumer sends
	ReplicaIDDebugging int32 = -2 // for tools: a follower answers too; only ListOffsets goes past the high watermark
)

// Values of Timestamp in [ListOffsetsRequestPartition] that stand for a place in the log.
const (
	TimestampLatest                int64 = -1 // the end of the log, as the isolation level sees it
	TimestampEarliest              int64 = -2 // the start of the log
	TimestampMax                   int64 = -3 // the record with the highest timestamp; from v7
	TimestampEarliestLocal         int64 = -4 // the first offset on the leader's own disk; from v8
	TimestampLatestTiered          int64 = -5 // the last offset in tiered storage; from v9
	TimestampEarliestPendingUpload int64 = -6 // the first offset not yet in tiered storage; from v11
)

// Values of Acks in [ProduceRequest].
const (
	AcksAll    int16 = -1 // answer when all in-sync replicas have the records
	AcksNone   int16 = 0  // send no response at all
	AcksLeader int16 = 1  // answer when the leader has the records
)

// Values of KeyType in [FindCoordinatorRequest].
const (
	CoordinatorGroup       int8 = 0 // the key is a group id, of any type of group
	CoordinatorTransaction int8 = 1 // the key is a transactional id
	CoordinatorShare       int8 = 2 // the key is "group:topic id:partition"; from v6
)

// Values of MemberEpoch in [ConsumerGroupHeartbeatRequest], [ShareGroupHeartbeatRequest] and
// [StreamsGroupHeartbeatRequest].
const (
	MemberEpochJoin        int32 = 0  // join the group, or join it again
	MemberEpochLeave       int32 = -1 // leave the group
	MemberEpochLeaveStatic int32 = -2 // leave, but keep the partitions for the instance id; not in share groups
)

// Values of SessionEpoch in [FetchRequest], and of ShareSessionEpoch in [ShareFetchRequest] and
// [ShareAcknowledgeRequest]. The requests in between count up from 1.
const (
	SessionEpochInitial int32 = 0  // open a session
	SessionEpochFinal   int32 = -1 // close the session; a Fetch may also use none
)

// Values of AcknowledgeTypes in [ShareFetchRequest] and [ShareAcknowledgeRequest].
const (
	AcknowledgeGap     int8 = 0 // the offset was acquired, but held no record to deliver
	AcknowledgeAccept  int8 = 1 // the record was processed
	AcknowledgeRelease int8 = 2 // deliver the record again, unless its deliveries are used up
	AcknowledgeReject  int8 = 3 // the record cannot be processed; do not deliver it again
	AcknowledgeRenew   int8 = 4 // the record is still being processed, so extend its lock; from v2
)

// Values of ShareAcquireMode in [ShareFetchRequest].
const (
	ShareAcquireBatchOptimized int8 = 0 // acquire whole record batches, even past MaxRecords
	ShareAcquireRecordLimit    int8 = 1 // acquire at most MaxRecords records
)

// Values of StatusCode in [StreamsGroupHeartbeatResponse].
const (
	StreamsStatusStaleTopology                int8 = 0 // the group has a newer topology than the member
	StreamsStatusMissingSourceTopics          int8 = 1 // a topic that the topology reads does not exist
	StreamsStatusIncorrectlyPartitionedTopics int8 = 2 // partition counts do not fit the topology
	StreamsStatusMissingInternalTopics        int8 = 3 // changelog or repartition topics are yet to be created
	StreamsStatusShutdownApplication          int8 = 4 // a member has asked all members to stop
	StreamsStatusAssignmentDelayed            int8 = 5 // the coordinator is holding back the next assignment
	StreamsStatusMissingClientTags            int8 = 6 // the member lacks a tag that rack-aware assignment needs
)

// Values of NodeType in [StreamsGroupDescribeResponse] and [StreamsGroupTopologyDescriptionUpdateRequest].
const (
	StreamsNodeSource    int8 = 1
	StreamsNodeProcessor int8 = 2
	StreamsNodeSink      int8 = 3
)

// Values of TopologyDescriptionStatus in [StreamsGroupDescribeResponse].
const (
	StreamsDescriptionNotRequested int8 = 0
	StreamsDescriptionNotStored    int8 = 1 // no member has sent one
	StreamsDescriptionError        int8 = 2 // the broker could not load it, and has logged why
	StreamsDescriptionAvailable    int8 = 3
)
