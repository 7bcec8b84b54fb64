package brokers

import (
	"bytes"
	"crypto/pbkdf2"
	"crypto/sha256"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// These requests need a broker with [securitySettings].
var (
	aclKeys   = []wire.APIKey{kmsg.KeyCreateACLs, kmsg.KeyDescribeACLs, kmsg.KeyDeleteACLs}
	tokenKeys = []wire.APIKey{kmsg.KeyCreateDelegationToken, kmsg.KeyRenewDelegationToken, kmsg.KeyExpireDelegationToken, kmsg.KeyDescribeDelegationToken}
)

// securitySettings turn on ACLs and delegation tokens. Clients of the plain listener may do anything.
func securitySettings(r Release) []string {
	authorizer, key := "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "delegation.token.secret.key"
	if !r.KRaft() {
		authorizer, key = "kafka.security.auth.SimpleAclAuthorizer", "delegation.token.master.key"
	}
	return []string{"authorizer.class.name=" + authorizer, "super.users=User:ANONYMOUS", key + "=for-tests"}
}

func (p *probe) acls() {
	create := kmsg.NewCreateACLsRequest()
	acl := kmsg.Add(&create.Creations)
	acl.ResourceType, acl.ResourceName, acl.Principal, acl.Host = kmsg.ACLResourceTopic, p.Topic, "User:bob", "*"
	acl.Operation, acl.PermissionType = kmsg.ACLOperationRead, kmsg.ACLPermissionAllow
	equal(p.t, "the number of results", len(ask[*kmsg.CreateACLsResponse](p, create).Results), 1)

	describe := kmsg.NewDescribeACLsRequest()
	describe.ResourceTypeFilter, describe.ResourceNameFilter = kmsg.ACLResourceAny, wire.Some(p.Topic)
	describe.PrincipalFilter.Valid, describe.HostFilter.Valid = false, false
	describe.Operation, describe.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionAny
	resource := await(p, "the ACL is listed", describe, func(r *kmsg.DescribeACLsResponse) bool { return len(r.Resources) == 1 }).Resources[0]
	got := resource.ACLs[0]
	want := "2 " + p.Topic + " 3 User:bob * 3 3"
	p.shows("the ACL", want, resource.ResourceType, resource.ResourceName, resource.PatternType, got.Principal, got.Host, got.Operation, got.PermissionType)

	remove := kmsg.NewDeleteACLsRequest()
	filter := kmsg.Add(&remove.Filters)
	filter.ResourceTypeFilter, filter.ResourceNameFilter = kmsg.ACLResourceTopic, wire.Some(p.Topic)
	filter.PrincipalFilter, filter.HostFilter = wire.Some("User:bob"), wire.Null[string]{}
	filter.Operation, filter.PermissionType = kmsg.ACLOperationRead, kmsg.ACLPermissionAny
	gone := ask[*kmsg.DeleteACLsResponse](p, remove).FilterResults[0].MatchingACLs[0]
	p.shows("the removed ACL", want, gone.ResourceType, gone.ResourceName, gone.PatternType, gone.Principal, gone.Host, gone.Operation, gone.PermissionType)
	await(p, "the ACL is gone", describe, func(r *kmsg.DescribeACLsResponse) bool { return len(r.Resources) == 0 })
}

func (p *probe) delegationTokens() {
	const minute = 60_000
	create := kmsg.NewCreateDelegationTokenRequest()
	create.MaxLifetimeMs = 60 * minute
	renewer := kmsg.Add(&create.Renewers)
	renewer.PrincipalType, renewer.PrincipalName = "User", "bob"
	p.refused(create, kmsg.CodeDelegationTokenRequestNotAllowed)

	p.conn = dial(p.t, p.k.SASLAddr)
	handshake(p.conn, 1, "PLAIN")
	ask[wire.Response](p, &kmsg.SASLAuthenticateRequest{AuthBytes: plainToken(Password)})
	token := ask[*kmsg.CreateDelegationTokenResponse](p, create)
	p.shows("the owner and the lifetime", "User alice 3600000", token.PrincipalType, token.PrincipalName, token.MaxTimestampMs-token.IssueTimestampMs)

	describe := &kmsg.DescribeDelegationTokenRequest{} // null asks for all owners
	listed := await(p, "the token is listed", describe, func(r *kmsg.DescribeDelegationTokenResponse) bool { return len(r.Tokens) == 1 }).Tokens[0]
	p.shows("the listed token", token.TokenID+" bob true", listed.TokenID, listed.Renewers[0].PrincipalName, bytes.Equal(listed.Hmac, token.Hmac))

	renewed := ask[*kmsg.RenewDelegationTokenResponse](p, &kmsg.RenewDelegationTokenRequest{Hmac: token.Hmac, RenewPeriodMs: 10 * minute})
	equal(p.t, "the tens of minutes that it lasts", (renewed.ExpiryTimestampMs-token.IssueTimestampMs)/(10*minute), 1)

	ask[wire.Response](p, &kmsg.ExpireDelegationTokenRequest{Hmac: token.Hmac, ExpiryTimePeriodMs: -1})
	await(p, "the token is gone", describe, func(r *kmsg.DescribeDelegationTokenResponse) bool { return len(r.Tokens) == 0 })
}

func (p *probe) scram() {
	alter := kmsg.NewAlterUserScramCredentialsRequest()
	set := kmsg.Add(&alter.Upsertions)
	set.Name, set.Mechanism, set.Iterations, set.Salt = p.Group, kmsg.ScramMechanismSHA256, 4095, []byte("salt")
	var err error
	set.SaltedPassword, err = pbkdf2.Key(sha256.New, Password, set.Salt, 4096, sha256.Size)
	grouptest.Check(p.t, err)
	p.refused(alter, kmsg.CodeUnacceptableCredential)
	set.Iterations = 4096
	equal(p.t, "the user", ask[*kmsg.AlterUserScramCredentialsResponse](p, alter).Results[0].User, p.Group)

	describe := kmsg.NewDescribeUserScramCredentialsRequest()
	kmsg.AddSome(&describe.Users).Name = p.Group
	got := await(p, "the user is listed", describe, func(r *kmsg.DescribeUserScramCredentialsResponse) bool {
		return r.Results[0].ErrorCode != kmsg.CodeResourceNotFound
	}).Results[0]
	p.shows("the credential", p.Group+" 1 4096", got.User, got.CredentialInfos[0].Mechanism, got.CredentialInfos[0].Iterations)

	alter.Reset()
	deletion := kmsg.Add(&alter.Deletions)
	deletion.Name, deletion.Mechanism = p.Group, kmsg.ScramMechanismSHA256
	ask[wire.Response](p, alter)
	p.refused(alter, kmsg.CodeResourceNotFound)
}
