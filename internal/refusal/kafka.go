package refusal

import (
	"slices"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// This file has what Kafka's schemas do not say.

const roleName, rolePartition = "name", "partition"

// roles has the fields that identify an entry, by their Go names. A request and its response may
// spell one role differently.
var roles = map[string]string{
	"Name": roleName, "Topic": roleName, "TopicName": roleName, "User": roleName,
	"Index": rolePartition, "Partition": rolePartition, "PartitionID": rolePartition, "PartitionIndex": rolePartition,
	"TopicID": "topic id", "GroupID": "group", "MemberID": "member", "GroupInstanceID": "instance",
	"TransactionalID": "transaction", "ProducerID": "producer", "Key": "coordinator key",
	"ResourceType": "resource type", "ResourceName": "resource name", "Feature": "feature", "ID": "directory",
	"Entity": "entity", "EntityType": "entity type", "EntityName": "entity name",
}

// repeatsCode has the versions at which Kafka answers each entry, besides setting the top-level code.
var repeatsCode = map[wire.APIKey]wire.Versions{
	kmsg.KeyFetch:                        "7-12",
	kmsg.KeyMetadata:                     "13+",
	kmsg.KeyLeaderAndISR:                 "0+",
	kmsg.KeyStopReplica:                  "0+",
	kmsg.KeyElectLeaders:                 "1+",
	kmsg.KeyAlterPartitionReassignments:  "0+",
	kmsg.KeyDescribeUserScramCredentials: "0+",
}

// unknownIsNegative reports whether a field beside an error code is -1, though its default is 0.
func unknownIsNegative(key wire.APIKey, field string) bool {
	return slices.Contains(negatives[key], field)
}

var negatives = map[wire.APIKey][]string{
	kmsg.KeyProduce:               {"BaseOffset"},
	kmsg.KeyFetch:                 {"HighWatermark"},
	kmsg.KeyOffsetFetch:           {"CommittedOffset"},
	kmsg.KeyFindCoordinator:       {"NodeID", "Port"},
	kmsg.KeyDeleteRecords:         {"LowWatermark"},
	kmsg.KeyInitProducerID:        {"ProducerEpoch"},
	kmsg.KeyCreateDelegationToken: {"IssueTimestampMs", "ExpiryTimestampMs", "MaxTimestampMs"},
}

// finish completes the refusal of a whole request.
func (r refuser) finish(req wire.Request, resp wire.Response) {
	r.finishEntries(req, resp)
	switch resp := resp.(type) {
	case *kmsg.APIVersionsResponse:
		if r.code == kmsg.CodeUnsupportedVersion { // so that the client can ask again (KIP-511)
			resp.APIKeys = []kmsg.APIVersionsResponseVersion{{APIKey: r.key, MaxVersion: resp.Schema().MaxVersion}}
		}
	case *kmsg.FetchResponse:
		if req, ok := generated[kmsg.FetchRequest](req); ok && r.version >= 7 {
			resp.SessionID = req.SessionID
		}
	case *kmsg.JoinGroupResponse:
		resp.ProtocolName.Valid = r.version < 7
	case *kmsg.CreateDelegationTokenResponse:
		if resp.PrincipalType, resp.PrincipalName = "User", "ANONYMOUS"; r.version >= 3 {
			resp.TokenRequesterPrincipalType, resp.TokenRequesterPrincipalName = "User", "ANONYMOUS"
		}
	case *kmsg.DescribeClientQuotasResponse:
		resp.Entries.Valid = false
	}
}

// finishEntries corrects the entries that do not follow from the schemas.
func (r refuser) finishEntries(req wire.Request, resp wire.Response) {
	switch resp := resp.(type) {
	case *kmsg.FetchResponse:
		for _, topic := range resp.Responses {
			for k := range topic.Partitions {
				topic.Partitions[k].Records = []byte{} // librdkafka fails on null
			}
		}
	case *kmsg.MetadataResponse:
		for k := range resp.Topics {
			resp.Topics[k].Name.Valid = true
		}
	case *kmsg.DescribeLogDirsResponse: // its entries are directories, which no request names
		if resp.Results = nil; resp.ErrorCode == 0 {
			kmsg.Add(&resp.Results).ErrorCode = r.code
		}
	case *kmsg.AlterUserScramCredentialsResponse: // one result for each user in either array
		if req, ok := generated[kmsg.AlterUserScramCredentialsRequest](req); ok {
			resp.Results = nil
			for _, user := range scramUsers(req) {
				resp.Results = append(resp.Results, kmsg.AlterUserScramCredentialsResponseResult{User: user, ErrorCode: r.code})
			}
		}
	}
}

func scramUsers(req *kmsg.AlterUserScramCredentialsRequest) (users []string) {
	for k := range req.Deletions {
		users = append(users, req.Deletions[k].Name)
	}
	for k := range req.Upsertions {
		users = append(users, req.Upsertions[k].Name)
	}
	slices.Sort(users)
	return slices.Compact(users)
}

// generated returns the T that req is, or embeds.
func generated[T any](req wire.Request) (m *T, ok bool) {
	if v, s := layout.Find(req); s != nil {
		m, ok = v.Addr().Interface().(*T)
	}
	return m, ok
}
