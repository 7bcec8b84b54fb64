package gateway

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// allowed lists the APIs that a prefix can keep to one tenant. The others, such as those for ACLs,
// quotas and log directories, are left out of ApiVersions, so clients do not send them.
var allowed = []wire.APIKey{
	kmsg.KeyAPIVersions, kmsg.KeyMetadata, kmsg.KeyDescribeCluster, kmsg.KeyFindCoordinator,
	kmsg.KeyProduce, kmsg.KeyFetch, kmsg.KeyListOffsets, kmsg.KeyOffsetForLeaderEpoch,

	kmsg.KeyInitProducerID, kmsg.KeyAddPartitionsToTxn, kmsg.KeyAddOffsetsToTxn, kmsg.KeyTxnOffsetCommit, kmsg.KeyEndTxn,
	kmsg.KeyListTransactions, kmsg.KeyDescribeTransactions, kmsg.KeyDescribeProducers,

	kmsg.KeyJoinGroup, kmsg.KeySyncGroup, kmsg.KeyHeartbeat, kmsg.KeyLeaveGroup, kmsg.KeyConsumerGroupHeartbeat,
	kmsg.KeyOffsetCommit, kmsg.KeyOffsetFetch, kmsg.KeyOffsetDelete,
	kmsg.KeyListGroups, kmsg.KeyDescribeGroups, kmsg.KeyConsumerGroupDescribe, kmsg.KeyDeleteGroups,

	kmsg.KeyShareGroupHeartbeat, kmsg.KeyShareFetch, kmsg.KeyShareAcknowledge, kmsg.KeyShareGroupDescribe,
	kmsg.KeyDescribeShareGroupOffsets, kmsg.KeyAlterShareGroupOffsets, kmsg.KeyDeleteShareGroupOffsets,

	kmsg.KeyCreateTopics, kmsg.KeyCreatePartitions, kmsg.KeyDeleteTopics, kmsg.KeyDeleteRecords,
	kmsg.KeyDescribeConfigs, kmsg.KeyIncrementalAlterConfigs,
}

// refusal returns an error response for a request of an allowed API that reaches past the tenant's
// names, and nil for any other.
func refusal(req wire.Request) wire.Response {
	switch req := req.(type) {
	case *kmsg.JoinGroupRequest:
		if req.ProtocolType != "consumer" { // only consumers' metadata can be rewritten
			resp := kmsg.NewJoinGroupResponse()
			resp.ErrorCode = kmsg.CodeInconsistentGroupProtocol
			return resp
		}
	case *kmsg.ConsumerGroupHeartbeatRequest:
		if req.SubscribedTopicRegex.V != "" {
			why := wire.Some("The proxy does not pass on patterns; subscribe by name.")
			return &kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: kmsg.CodeInvalidRegularExpression, ErrorMessage: why}
		}
	case *kmsg.ListTransactionsRequest:
		if req.TransactionalIDPattern.V != "" {
			return &kmsg.ListTransactionsResponse{ErrorCode: kmsg.CodeInvalidRegularExpression}
		}
	case *kmsg.DescribeConfigsRequest:
		resp, refused := kmsg.NewDescribeConfigsResponse(), false
		for _, r := range req.Resources {
			result := kmsg.Add(&resp.Results)
			result.ResourceType, result.ResourceName, result.ErrorCode = r.ResourceType, r.ResourceName, kmsg.CodeClusterAuthorizationFailed
			refused = refused || isShared(r.ResourceType, r.ResourceName)
		}
		if refused {
			return resp
		}
	case *kmsg.IncrementalAlterConfigsRequest:
		resp, refused := kmsg.NewIncrementalAlterConfigsResponse(), false
		for _, r := range req.Resources {
			result := kmsg.Add(&resp.Responses)
			result.ResourceType, result.ResourceName, result.ErrorCode = r.ResourceType, r.ResourceName, kmsg.CodeClusterAuthorizationFailed
			refused = refused || isShared(r.ResourceType, r.ResourceName) || slices.ContainsFunc(r.Configs, namesTopic)
		}
		if refused {
			return resp
		}
	}
	return nil
}

// namesTopic reports whether a config sets a share group's dead-letter topic. Its value gets no
// prefix, so the broker would write the group's records, unmasked, outside the tenant's namespace.
func namesTopic(c kmsg.IncrementalAlterConfigsRequestAlterableConfig) bool {
	return c.Name == "errors.deadletterqueue.topic.name"
}

// isShared reports whether a config resource belongs to the whole cluster, as a broker does.
func isShared(resourceType int8, name string) bool {
	return name == "" || resourceType != kmsg.ConfigResourceTopic && resourceType != kmsg.ConfigResourceGroup
}

// usesEmptyGroup reports whether req names the group "". Kafka allows that for offsets, and as an
// empty name gets no prefix, all tenants would share the group.
func usesEmptyGroup(req wire.Request, version int16) bool {
	switch req := req.(type) {
	case *kmsg.OffsetCommitRequest:
		return req.GroupID == ""
	case *kmsg.TxnOffsetCommitRequest:
		return req.GroupID == ""
	case *kmsg.OffsetDeleteRequest:
		return req.GroupID == ""
	case *kmsg.OffsetFetchRequest:
		return version < 8 && req.GroupID == "" || slices.ContainsFunc(req.Groups, func(g kmsg.OffsetFetchRequestGroup) bool { return g.GroupID == "" })
	case *kmsg.DescribeGroupsRequest:
		return slices.Contains(req.Groups, "")
	case *kmsg.DeleteGroupsRequest:
		return slices.Contains(req.GroupsNames, "")
	}
	return false
}
