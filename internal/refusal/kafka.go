package refusal

import (
	"slices"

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

// negatives has the fields beside an error code that are -1, though their default is 0.
var negatives = map[wire.APIKey][]string{
	kmsg.KeyProduce:                   {"BaseOffset"},
	kmsg.KeyFetch:                     {"HighWatermark"},
	kmsg.KeyOffsetFetch:               {"CommittedOffset"},
	kmsg.KeyFindCoordinator:           {"NodeID", "Port"},
	kmsg.KeyDeleteRecords:             {"LowWatermark"},
	kmsg.KeyInitProducerID:            {"ProducerEpoch"},
	kmsg.KeyDescribeShareGroupOffsets: {"StartOffset"},
	kmsg.KeyCreateDelegationToken:     {"IssueTimestampMs", "ExpiryTimestampMs", "MaxTimestampMs"},
}

// finish corrects what does not follow from the schemas, in the refusal of a whole request.
func finish(req wire.Message, resp wire.Response, version int16, code wire.ErrorCode) {
	switch resp := resp.(type) {
	case *kmsg.APIVersionsResponse:
		if code == kmsg.CodeUnsupportedVersion { // so that the client can ask again (KIP-511)
			resp.APIKeys = []kmsg.APIVersionsResponseVersion{{APIKey: kmsg.KeyAPIVersions, MaxVersion: resp.Schema().MaxVersion}}
		}
	case *kmsg.FetchResponse:
		if req, ok := req.(*kmsg.FetchRequest); ok && version >= 7 {
			resp.SessionID = req.SessionID
		}
	case *kmsg.MetadataResponse:
		for k := range resp.Topics {
			resp.Topics[k].Name.Valid = true
		}
	case *kmsg.JoinGroupResponse:
		resp.ProtocolName.Valid = version < 7
	case *kmsg.CreateDelegationTokenResponse:
		resp.PrincipalType, resp.PrincipalName = "User", "ANONYMOUS"
		if version >= 3 {
			resp.TokenRequesterPrincipalType, resp.TokenRequesterPrincipalName = "User", "ANONYMOUS"
		}
	case *kmsg.DescribeClientQuotasResponse:
		resp.Entries.Valid = false
	case *kmsg.DescribeLogDirsResponse: // its entries are directories, which no request names
		resp.Results = nil
		if resp.ErrorCode == 0 {
			kmsg.Add(&resp.Results).ErrorCode = code
		}
	case *kmsg.AlterUserScramCredentialsResponse:
		if req, ok := req.(*kmsg.AlterUserScramCredentialsRequest); ok {
			resp.Results = scramResults(req, code)
		}
	}
}

// scramResults has one result for each user in either array of the request.
func scramResults(req *kmsg.AlterUserScramCredentialsRequest, code wire.ErrorCode) (results []kmsg.AlterUserScramCredentialsResponseResult) {
	var users []string
	for k := range req.Deletions {
		users = append(users, req.Deletions[k].Name)
	}
	for k := range req.Upsertions {
		users = append(users, req.Upsertions[k].Name)
	}
	slices.Sort(users)
	for _, user := range slices.Compact(users) {
		results = append(results, kmsg.AlterUserScramCredentialsResponseResult{User: user, ErrorCode: code})
	}
	return results
}
