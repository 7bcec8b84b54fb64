package secret

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/wire"
)

// harmless lists the fields that could be secrets by their name or type, and are not.
var harmless = strings.Fields(`
	ConsumerProtocolSubscription.UserData ConsumerProtocolAssignment.UserData ConnectProtocolMetadata.Allocation
	GroupMetadataValue.subscription GroupMetadataValue.assignment ConsumerGroupMemberMetadataValue.Metadata
	JoinGroupRequest.Metadata JoinGroupResponse.Metadata SyncGroupRequest.Assignment SyncGroupResponse.Assignment
	DescribeGroupsResponse.MemberMetadata DescribeGroupsResponse.MemberAssignment

	FindCoordinatorRequest.Key FindCoordinatorResponse.Key DescribeConfigsRequest.ConfigurationKeys
	DescribeClientQuotasResponse.Key AlterClientQuotasRequest.Key ClientQuotaRecord.Key
	StreamsGroupHeartbeatRequest.Key StreamsGroupDescribeResponse.Key
	StreamsGroupMetadataValue.Key StreamsGroupMemberMetadataValue.Key StreamsGroupTopologyValue.key

	CreateDelegationTokenResponse.TokenRequesterPrincipalType CreateDelegationTokenResponse.TokenRequesterPrincipalName
	DescribeDelegationTokenResponse.TokenRequesterPrincipalType DescribeDelegationTokenResponse.TokenRequesterPrincipalName
	EnvelopeRequest.RequestPrincipal EnvelopeRequest.ClientHostAddress PushTelemetryRequest.Metrics
`)

// TestEverySuggestiveFieldIsDecidedOn fails for a schema's field that may be a secret, until it is
// masked or listed as harmless. Any bytes may be one, and any text whose name hints at it.
func TestEverySuggestiveFieldIsDecidedOn(t *testing.T) {
	suggestive := regexp.MustCompile(`(?i)pass|secret|token|hmac|salt|cred|auth|cert|signature|jaas|nonce|value|key$|config`)
	unused := slices.Clone(harmless)
	var walk func(message string, fields []wire.Field)
	walk = func(message string, fields []wire.Field) {
		for _, f := range fields {
			walk(message, f.Fields)
			masked := !f.Array && (isSecretField(&f) || isConfigValue(&f))
			if masked || f.Type != wire.TypeBytes && (f.Type != wire.TypeString || !suggestive.MatchString(f.Name)) {
				continue
			}
			name := message + "." + f.Name
			if !slices.Contains(harmless, name) {
				t.Errorf("%s is neither masked nor listed as harmless", name)
			}
			unused = slices.DeleteFunc(unused, func(s string) bool { return s == name })
		}
	}
	for _, m := range append(msgtest.All(), msgtest.Metadata()...) {
		walk(m.Schema().Name, m.Schema().Fields)
	}
	if len(unused) > 0 {
		t.Errorf("listed, but no such field: %v", unused)
	}
}

// The search for secrets is far slower than decoding, so it must not grow with the input.
func TestSecretsAreSoughtOnlyNearTheDamage(t *testing.T) {
	const secret = "auth=Bearer "
	padding := bytes.Repeat([]byte{0xff}, secretLookback)
	data := slices.Concat([]byte(secret), padding, padding, []byte(secret))
	if got := search(data, secretLookback); got != 0 {
		t.Errorf("a secret within reach is masked from %d, want 0", got)
	}
	if at := secretLookback + 1; search(data, at) != at+secretLookahead {
		t.Errorf("secrets out of reach are found: masking starts at %d", search(data, at))
	}
}
