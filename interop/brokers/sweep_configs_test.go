package brokers

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// awaitConfig waits until a setting of the topic has the given value, and returns it.
func (p *probe) awaitConfig(key, value string) kmsg.DescribeConfigsResponseResourceResult {
	p.t.Helper()
	req := kmsg.NewDescribeConfigsRequest()
	version := p.version(kmsg.KeyDescribeConfigs)
	req.IncludeSynonyms, req.IncludeDocumentation = version >= 1, version >= 3
	r := kmsg.Add(&req.Resources)
	r.ResourceType, r.ResourceName, r.ConfigurationKeys = kmsg.ConfigResourceTopic, p.Topic, wire.Some([]string{key, "no.such.key"})
	return await(p, key+" is "+value, req, func(r *kmsg.DescribeConfigsResponse) bool {
		configs := r.Results[0].Configs
		return len(configs) == 1 && configs[0].Name == key && configs[0].Value.V == value
	}).Results[0].Configs[0]
}

func (p *probe) replaceConfigs(key, value string) {
	req := kmsg.NewAlterConfigsRequest()
	r := kmsg.Add(&req.Resources)
	r.ResourceType, r.ResourceName = kmsg.ConfigResourceTopic, p.Topic
	c := kmsg.Add(&r.Configs)
	c.Name, c.Value = key, wire.Some(value)
	equal(p.t, "the resource", ask[*kmsg.AlterConfigsResponse](p, req).Responses[0].ResourceName, p.Topic)
}

func (p *probe) alterConfigs() {
	p.replaceConfigs("retention.bytes", "123456")
	got := p.awaitConfig("retention.bytes", "123456")
	version := p.version(kmsg.KeyDescribeConfigs)
	if version >= 1 {
		equal(p.t, "the source", got.ConfigSource, kmsg.ConfigSourceTopic)
		inherited := got.Synonyms[len(got.Synonyms)-1]
		p.shows("the last synonym", "log.retention.bytes -1 true", inherited.Name, inherited.Value.V, inherited.Source == kmsg.ConfigSourceDefault)
	}
	if version >= 3 {
		equal(p.t, "the type", got.ConfigType, kmsg.ConfigTypeLong)
		equal(p.t, "whether it has documentation", got.Documentation.V != "", true)
	}

	p.replaceConfigs("retention.ms", "654321") // which takes the other override away
	equal(p.t, "IsDefault", p.awaitConfig("retention.bytes", "-1").IsDefault, version == 0 && !p.k.Release.KRaft())
}

func (p *probe) changeConfig(resourceType int8, name string, operation int8, key, value string) {
	req := kmsg.NewIncrementalAlterConfigsRequest()
	r := kmsg.Add(&req.Resources)
	r.ResourceType, r.ResourceName = resourceType, name
	c := kmsg.Add(&r.Configs)
	c.Name, c.ConfigOperation, c.Value = key, operation, wire.Some(value)
	equal(p.t, "the resource", ask[*kmsg.IncrementalAlterConfigsResponse](p, req).Responses[0].ResourceName, name)
}

func (p *probe) incrementalAlterConfigs() {
	p.changeConfig(kmsg.ConfigResourceTopic, p.Topic, kmsg.ConfigOperationSet, "retention.bytes", "123456")
	p.changeConfig(kmsg.ConfigResourceTopic, p.Topic, kmsg.ConfigOperationAppend, "cleanup.policy", "compact")
	p.awaitConfig("cleanup.policy", "delete,compact")
	p.awaitConfig("retention.bytes", "123456")
	p.changeConfig(kmsg.ConfigResourceTopic, p.Topic, kmsg.ConfigOperationDelete, "retention.bytes", "")
	p.awaitConfig("retention.bytes", "-1")
}

func (p *probe) listConfigResources() {
	p.changeConfig(kmsg.ConfigResourceClientMetrics, p.Group, kmsg.ConfigOperationSet, "match", "client_id=nobody")
	want := kmsg.ListConfigResourcesResponseConfigResource{ResourceName: p.Group, ResourceType: kmsg.ConfigResourceClientMetrics}
	req := kmsg.NewListConfigResourcesRequest()
	if p.tested.version >= 1 {
		req.ResourceTypes = []int8{kmsg.ConfigResourceTopic}
		want.ResourceName, want.ResourceType = p.Topic, kmsg.ConfigResourceTopic
	}
	await(p, "the resource is listed", req, func(r *kmsg.ListConfigResourcesResponse) bool {
		return slices.ContainsFunc(r.ConfigResources, func(got kmsg.ListConfigResourcesResponseConfigResource) bool {
			return got.ResourceName == want.ResourceName && got.ResourceType == want.ResourceType
		})
	})
}

func (p *probe) quotas() {
	alter := kmsg.NewAlterClientQuotasRequest()
	entry := kmsg.Add(&alter.Entries)
	entity := kmsg.Add(&entry.Entity)
	entity.EntityType, entity.EntityName = "client-id", wire.Some(p.Group)
	op := kmsg.Add(&entry.Ops)
	op.Key, op.Value = "request_percentage", 12.5
	equal(p.t, "the entity", ask[*kmsg.AlterClientQuotasResponse](p, alter).Entries[0].Entity[0].EntityName.V, p.Group)

	describe := kmsg.NewDescribeClientQuotasRequest()
	filter := kmsg.Add(&describe.Components)
	filter.EntityType, filter.MatchType, filter.Match = "client-id", kmsg.QuotaMatchExact, wire.Some(p.Group)
	got := await(p, "the quota is set", describe, func(r *kmsg.DescribeClientQuotasResponse) bool { return len(r.Entries.V) == 1 }).Entries.V[0]
	p.shows("the quota", p.Group+" request_percentage 12.5", got.Entity[0].EntityName.V, got.Values[0].Key, got.Values[0].Value)

	op.Remove = true
	ask[wire.Response](p, alter)
	await(p, "the quota is gone", describe, func(r *kmsg.DescribeClientQuotasResponse) bool { return len(r.Entries.V) == 0 })
	op.Key, op.Remove = "no_such_quota", false
	p.refused(alter, kmsg.CodeInvalidRequest)
}

var telemetryKeys = []wire.APIKey{kmsg.KeyGetTelemetrySubscriptions, kmsg.KeyPushTelemetry}

func (p *probe) telemetry() {
	p.header.ClientID = wire.Some(p.Group)
	p.changeConfig(kmsg.ConfigResourceClientMetrics, p.Group, kmsg.ConfigOperationSet, "match", "client_id="+p.Group)
	p.changeConfig(kmsg.ConfigResourceClientMetrics, p.Group, kmsg.ConfigOperationSet, "metrics", "*")
	got := await(p, "all metrics are wanted", kmsg.NewGetTelemetrySubscriptionsRequest(), func(r *kmsg.GetTelemetrySubscriptionsResponse) bool {
		return slices.Equal(r.RequestedMetrics, []string{"*"})
	})
	p.shows("the push interval and the size limit", "300000 1048576", got.PushIntervalMs, got.TelemetryMaxBytes)

	push := kmsg.NewPushTelemetryRequest()
	push.ClientInstanceID, push.SubscriptionID = got.ClientInstanceID, got.SubscriptionID
	ask[wire.Response](p, push)
	p.refused(push, kmsg.CodeThrottlingQuotaExceeded)
	push.SubscriptionID, push.Terminating = got.SubscriptionID+1, true
	p.refused(push, kmsg.CodeUnknownSubscriptionID)
}
