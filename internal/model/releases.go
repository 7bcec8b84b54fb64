package model

import "github.com/kcodec/kcodec/kmsg"

// releases has, for each Kafka release, the served APIs whose newest version it raised. KIP-848
// counts from 4.0, since it was off by default before.
var releases = []struct {
	name   string
	raised Versions
}{
	{"0.11", Versions{
		kmsg.KeyProduce: 3, kmsg.KeyFetch: 5, kmsg.KeyListOffsets: 2, kmsg.KeyMetadata: 4, kmsg.KeyOffsetCommit: 3,
		kmsg.KeyOffsetFetch: 3, kmsg.KeyFindCoordinator: 1, kmsg.KeyJoinGroup: 2, kmsg.KeyHeartbeat: 1, kmsg.KeyLeaveGroup: 1,
		kmsg.KeySyncGroup: 1, kmsg.KeyDescribeGroups: 1, kmsg.KeyListGroups: 1, kmsg.KeySASLHandshake: 0, kmsg.KeyAPIVersions: 1,
		kmsg.KeyCreateTopics: 2, kmsg.KeyDeleteTopics: 1, kmsg.KeyInitProducerID: 0, kmsg.KeyOffsetForLeaderEpoch: 0,
	}},
	{"1.0", Versions{
		kmsg.KeyProduce: 5, kmsg.KeyFetch: 6, kmsg.KeyMetadata: 5, kmsg.KeySASLHandshake: 1, kmsg.KeySASLAuthenticate: 0,
		kmsg.KeyCreatePartitions: 0,
	}},
	{"1.1", Versions{kmsg.KeyFetch: 7, kmsg.KeyDeleteGroups: 0}},
	{"2.0", Versions{
		kmsg.KeyProduce: 6, kmsg.KeyFetch: 8, kmsg.KeyListOffsets: 3, kmsg.KeyMetadata: 6, kmsg.KeyOffsetCommit: 4,
		kmsg.KeyOffsetFetch: 4, kmsg.KeyFindCoordinator: 2, kmsg.KeyJoinGroup: 3, kmsg.KeyHeartbeat: 2, kmsg.KeyLeaveGroup: 2,
		kmsg.KeySyncGroup: 2, kmsg.KeyDescribeGroups: 2, kmsg.KeyListGroups: 2, kmsg.KeyAPIVersions: 2, kmsg.KeyCreateTopics: 3,
		kmsg.KeyDeleteTopics: 2, kmsg.KeyInitProducerID: 1, kmsg.KeyOffsetForLeaderEpoch: 1, kmsg.KeyCreatePartitions: 1,
		kmsg.KeyDeleteGroups: 1,
	}},
	{"2.1", Versions{
		kmsg.KeyProduce: 7, kmsg.KeyFetch: 10, kmsg.KeyListOffsets: 4, kmsg.KeyMetadata: 7, kmsg.KeyOffsetCommit: 6,
		kmsg.KeyOffsetFetch: 5, kmsg.KeyDeleteTopics: 3, kmsg.KeyOffsetForLeaderEpoch: 2,
	}},
	{"2.2", Versions{kmsg.KeyListOffsets: 5, kmsg.KeyJoinGroup: 4, kmsg.KeySASLAuthenticate: 1}},
	{"2.3", Versions{
		kmsg.KeyFetch: 11, kmsg.KeyMetadata: 8, kmsg.KeyOffsetCommit: 7, kmsg.KeyJoinGroup: 5, kmsg.KeyHeartbeat: 3,
		kmsg.KeySyncGroup: 3, kmsg.KeyDescribeGroups: 3, kmsg.KeyOffsetForLeaderEpoch: 3,
	}},
	{"2.4", Versions{
		kmsg.KeyProduce: 8, kmsg.KeyMetadata: 9, kmsg.KeyOffsetCommit: 8, kmsg.KeyOffsetFetch: 6, kmsg.KeyFindCoordinator: 3,
		kmsg.KeyJoinGroup: 6, kmsg.KeyHeartbeat: 4, kmsg.KeyLeaveGroup: 4, kmsg.KeySyncGroup: 4, kmsg.KeyDescribeGroups: 5,
		kmsg.KeyListGroups: 3, kmsg.KeyAPIVersions: 3, kmsg.KeyCreateTopics: 5, kmsg.KeyDeleteTopics: 4, kmsg.KeyInitProducerID: 2,
		kmsg.KeyDeleteGroups: 2, kmsg.KeyOffsetDelete: 0,
	}},
	{"2.5", Versions{
		kmsg.KeyOffsetFetch: 7, kmsg.KeyJoinGroup: 7, kmsg.KeySyncGroup: 5, kmsg.KeyInitProducerID: 3, kmsg.KeySASLAuthenticate: 2,
		kmsg.KeyCreatePartitions: 2,
	}},
	{"2.6", Versions{kmsg.KeyListGroups: 4}},
	{"2.7", Versions{kmsg.KeyFetch: 12, kmsg.KeyCreateTopics: 6, kmsg.KeyDeleteTopics: 5, kmsg.KeyInitProducerID: 4, kmsg.KeyCreatePartitions: 3}},
	{"2.8", Versions{
		kmsg.KeyProduce: 9, kmsg.KeyListOffsets: 6, kmsg.KeyMetadata: 11, kmsg.KeyCreateTopics: 7, kmsg.KeyDeleteTopics: 6,
		kmsg.KeyOffsetForLeaderEpoch: 4,
	}},
	{"3.0", Versions{kmsg.KeyListOffsets: 7, kmsg.KeyOffsetFetch: 8, kmsg.KeyFindCoordinator: 4}},
	{"3.1", Versions{kmsg.KeyFetch: 13, kmsg.KeyMetadata: 12}},
	{"3.2", Versions{kmsg.KeyJoinGroup: 9, kmsg.KeyLeaveGroup: 5}},
	{"3.3", nil},
	{"3.4", nil},
	{"3.5", Versions{kmsg.KeyFetch: 15, kmsg.KeyListOffsets: 8}},
	{"3.6", nil},
	{"3.7", Versions{kmsg.KeyProduce: 10, kmsg.KeyFetch: 16, kmsg.KeyOffsetCommit: 9, kmsg.KeyOffsetFetch: 9}},
	{"3.8", Versions{kmsg.KeyProduce: 11, kmsg.KeyFindCoordinator: 5, kmsg.KeyListGroups: 5, kmsg.KeyInitProducerID: 5}},
	{"3.9", Versions{kmsg.KeyFetch: 17, kmsg.KeyListOffsets: 9, kmsg.KeyFindCoordinator: 6, kmsg.KeyAPIVersions: 4}},
	{"4.0", Versions{
		kmsg.KeyProduce: 12, kmsg.KeyListOffsets: 10, kmsg.KeyMetadata: 13, kmsg.KeyDescribeGroups: 6,
		kmsg.KeyConsumerGroupHeartbeat: 1, kmsg.KeyConsumerGroupDescribe: 1,
	}},
	{"4.1", Versions{kmsg.KeyProduce: 13, kmsg.KeyFetch: 18}},
	{"4.2", Versions{kmsg.KeyListOffsets: 11, kmsg.KeyOffsetCommit: 10, kmsg.KeyOffsetFetch: 10}},
	{"4.3", nil},
	{"4.4", Versions{kmsg.KeyAPIVersions: 5, kmsg.KeyDeleteGroups: 3}},
}
