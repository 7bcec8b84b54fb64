package kmsg

import "math"

// Each constant in this file has the type of the fields that take it.

// Values of ResourceType in [DescribeConfigsRequest], [AlterConfigsRequest],
// [IncrementalAlterConfigsRequest] and [ListConfigResourcesRequest]. ACLs number their resources
// differently: see [ACLResourceTopic].
const (
	ConfigResourceUnknown       int8 = 0
	ConfigResourceTopic         int8 = 2
	ConfigResourceBroker        int8 = 4  // named by a broker id in decimal, or "" for the default of all brokers
	ConfigResourceBrokerLogger  int8 = 8  // the log levels of a broker, named by its id
	ConfigResourceClientMetrics int8 = 16 // a subscription to clients' metrics
	ConfigResourceGroup         int8 = 32
)

// Values of ConfigSource in [DescribeConfigsResponse] and [CreateTopicsResponse].
const (
	ConfigSourceUnknown              int8 = 0
	ConfigSourceTopic                int8 = 1 // set for this topic
	ConfigSourceDynamicBroker        int8 = 2 // set at run time for this broker
	ConfigSourceDynamicDefaultBroker int8 = 3 // set at run time for all brokers
	ConfigSourceStaticBroker         int8 = 4 // from the broker's properties file
	ConfigSourceDefault              int8 = 5 // built into Kafka
	ConfigSourceDynamicBrokerLogger  int8 = 6 // a log level
	ConfigSourceClientMetrics        int8 = 7 // set for this subscription to clients' metrics
	ConfigSourceGroup                int8 = 8 // set for this group
)

// Values of ConfigType in [DescribeConfigsResponse]. The value itself is always text.
const (
	ConfigTypeUnknown  int8 = 0
	ConfigTypeBoolean  int8 = 1
	ConfigTypeString   int8 = 2
	ConfigTypeInt      int8 = 3
	ConfigTypeShort    int8 = 4
	ConfigTypeLong     int8 = 5
	ConfigTypeDouble   int8 = 6
	ConfigTypeList     int8 = 7 // items with commas between them
	ConfigTypeClass    int8 = 8 // the name of a Java class
	ConfigTypePassword int8 = 9 // a secret, which the broker does not send
)

// Values of ConfigOperation in [IncrementalAlterConfigsRequest].
const (
	ConfigOperationSet      int8 = 0
	ConfigOperationDelete   int8 = 1 // go back to the inherited value
	ConfigOperationAppend   int8 = 2 // add items to a list
	ConfigOperationSubtract int8 = 3 // take items out of a list
)

// The types of resource in [CreateACLsRequest], [DescribeACLsRequest] and [DeleteACLsRequest].
const (
	ACLResourceUnknown         int8 = 0
	ACLResourceAny             int8 = 1 // only in filters
	ACLResourceTopic           int8 = 2
	ACLResourceGroup           int8 = 3
	ACLResourceCluster         int8 = 4 // its name is always "kafka-cluster"
	ACLResourceTransactionalID int8 = 5
	ACLResourceDelegationToken int8 = 6
	ACLResourceUser            int8 = 7
)

// The pattern types of ACLs, which say how a resource's name is to be read.
const (
	ACLPatternUnknown  int8 = 0
	ACLPatternAny      int8 = 1 // only in filters: ACLs with exactly this name, literal or prefixed
	ACLPatternMatch    int8 = 2 // only in filters: ACLs that apply to a resource of this name
	ACLPatternLiteral  int8 = 3 // the whole name, or "*" for all
	ACLPatternPrefixed int8 = 4 // the start of the name
)

// The operations of ACLs. Each is also the number of a bit in the fields that report authorized
// operations: a client may read if ops&(1<<ACLOperationRead) != 0.
const (
	ACLOperationUnknown         int8 = 0
	ACLOperationAny             int8 = 1 // only in filters
	ACLOperationAll             int8 = 2 // an ACL that covers every operation
	ACLOperationRead            int8 = 3
	ACLOperationWrite           int8 = 4
	ACLOperationCreate          int8 = 5
	ACLOperationDelete          int8 = 6
	ACLOperationAlter           int8 = 7
	ACLOperationDescribe        int8 = 8
	ACLOperationClusterAction   int8 = 9 // what brokers and controllers ask of each other
	ACLOperationDescribeConfigs int8 = 10
	ACLOperationAlterConfigs    int8 = 11
	ACLOperationIdempotentWrite int8 = 12
	ACLOperationCreateTokens    int8 = 13
	ACLOperationDescribeTokens  int8 = 14
	ACLOperationTwoPhaseCommit  int8 = 15
)

// AuthorizedOperationsOmitted stands in a field that reports authorized operations when the request
// did not ask for them.
const AuthorizedOperationsOmitted int32 = math.MinInt32

// The permission types of ACLs.
const (
	ACLPermissionUnknown int8 = 0
	ACLPermissionAny     int8 = 1 // only in filters
	ACLPermissionDeny    int8 = 2 // wins over any ACL that allows
	ACLPermissionAllow   int8 = 3
)

// Values of Mechanism in [AlterUserScramCredentialsRequest] and [DescribeUserScramCredentialsResponse].
const (
	ScramMechanismUnknown int8 = 0
	ScramMechanismSHA256  int8 = 1
	ScramMechanismSHA512  int8 = 2
)

// Values of MatchType in [DescribeClientQuotasRequest].
const (
	QuotaMatchExact     int8 = 0 // the entity with the given name
	QuotaMatchDefault   int8 = 1 // the default entity of the type
	QuotaMatchSpecified int8 = 2 // every entity of the type
)

// Values of ElectionType in [ElectLeadersRequest].
const (
	ElectionPreferred int8 = 0 // move leadership to the first replica, if it is in sync
	ElectionUnclean   int8 = 1 // give a leaderless partition any live replica, which may lose records
)

// Values of UpgradeType in [UpdateFeaturesRequest].
const (
	FeatureUpgrade         int8 = 1 // the level may only rise
	FeatureSafeDowngrade   int8 = 2 // the level may fall, if no metadata is lost
	FeatureUnsafeDowngrade int8 = 3 // the level may fall, even if metadata is lost
)

// Values of EndpointType in [DescribeClusterRequest] and [DescribeClusterResponse].
const (
	EndpointTypeBroker     int8 = 1
	EndpointTypeController int8 = 2
)
