package gateway

import (
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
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

// refusal returns the code that refuses all of a request, or 0.
func refusal(req wire.Request) wire.ErrorCode {
	join, _ := req.(*kmsg.JoinGroupRequest)
	beat, _ := req.(*kmsg.ConsumerGroupHeartbeatRequest)
	list, _ := req.(*kmsg.ListTransactionsRequest)
	switch {
	case !slices.Contains(allowed, req.APIKey()):
		return kmsg.CodeClusterAuthorizationFailed
	case join != nil && join.ProtocolType != "consumer": // only consumers' metadata can be rewritten
		return kmsg.CodeInconsistentGroupProtocol
	case beat != nil && beat.SubscribedTopicRegex.V != "", list != nil && list.TransactionalIDPattern.V != "":
		return kmsg.CodeInvalidRegularExpression // it would match the names of other tenants
	}
	return 0
}

var denials = map[proxy.Kind]wire.ErrorCode{
	proxy.Topic: kmsg.CodeTopicAuthorizationFailed, proxy.Group: kmsg.CodeGroupAuthorizationFailed,
	proxy.TransactionalID: kmsg.CodeTransactionalIDAuthorizationFailed,
}

// verdict judges the cluster's names. An empty one has got no prefix, so all tenants would share it.
func (t *tenant) verdict(req wire.Request) func(proxy.Kind, string) wire.ErrorCode {
	return func(kind proxy.Kind, name string) wire.ErrorCode {
		if kind == proxy.OtherResource || kind == proxy.Group && setsDeadLetters(req, name) {
			return kmsg.CodeClusterAuthorizationFailed
		} else if !strings.HasPrefix(name, t.prefix) {
			return denials[kind]
		}
		return 0
	}
}

// setsDeadLetters reports whether req sets a share group's dead-letter topic. That value gets no
// prefix, so the broker would write the group's records, unmasked, outside the tenant's namespace.
func setsDeadLetters(req wire.Request, group string) bool {
	alter, ok := req.(*kmsg.IncrementalAlterConfigsRequest)
	return ok && slices.ContainsFunc(alter.Resources, func(r kmsg.IncrementalAlterConfigsRequestAlterConfigsResource) bool {
		return r.ResourceName == group && slices.ContainsFunc(r.Configs, func(c kmsg.IncrementalAlterConfigsRequestAlterableConfig) bool {
			return c.Name == "errors.deadletterqueue.topic.name"
		})
	})
}
