package proxy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The configs of a share group's dead-letter queue. The broker itself writes the records that the group
// rejects to that topic, so they pass no gateway on their way.
const (
	deadLetterTopic = "errors.deadletterqueue.topic.name"
	deadLetterCopy  = "errors.deadletterqueue.copy.record.enable"
)

// eachGroupConfig calls fn for each config that the resource k of a request sets, if that is a group.
func eachGroupConfig(req wire.Message, k int, fn func(name string, value *string)) {
	switch req := req.(type) {
	case *kmsg.AlterConfigsRequest:
		resource := &req.Resources[k]
		for i := range resource.Configs {
			if c := &resource.Configs[i]; resource.ResourceType == kmsg.ConfigResourceGroup {
				fn(c.Name, &c.Value.V)
			}
		}
	case *kmsg.IncrementalAlterConfigsRequest:
		resource := &req.Resources[k]
		for i := range resource.Configs {
			if c := &resource.Configs[i]; resource.ResourceType == kmsg.ConfigResourceGroup && c.ConfigOperation != kmsg.ConfigOperationDelete {
				fn(c.Name, &c.Value.V)
			}
		}
	}
}

// configText returns the value of a config as a broker reads it, which is with Java's String.trim.
func configText(value string) string {
	return strings.TrimFunc(value, func(r rune) bool { return r <= ' ' })
}

// deadLetterTopic judges the topic that the resource k of a request would have the broker write to.
func (j *judge) deadLetterTopic(req wire.Message, k int) (code wire.ErrorCode) {
	eachGroupConfig(req, k, func(name string, value *string) {
		if topic := configText(*value); name == deadLetterTopic && topic != "" {
			code = cmp.Or(code, j.authority.clientName(Write, Topic, topic))
		}
	})
	return code
}

// setsDeadLetters reports whether the resource k of a request turns on any part of a dead-letter queue.
func setsDeadLetters(req wire.Message, k int) (sets bool) {
	eachGroupConfig(req, k, func(name string, value *string) {
		text := configText(*value)
		sets = sets || name == deadLetterTopic && text != "" || name == deadLetterCopy && strings.EqualFold(text, "true")
	})
	return sets
}

// eachDescribedTopic calls fn for each dead-letter topic that a config and its synonyms name.
func eachDescribedTopic(config *kmsg.DescribeConfigsResponseResourceResult, fn func(topic *string)) {
	if config.Name != deadLetterTopic {
		return
	}
	fn(&config.Value.V)
	for k := range config.Synonyms {
		fn(&config.Synonyms[k].Value.V)
	}
}

// hideDeadLetterTopics leaves out each config that names a denied topic. It changes only copies of the arrays.
func (j *judge) hideDeadLetterTopics(resp *kmsg.DescribeConfigsResponse) {
	isDenied := func(config kmsg.DescribeConfigsResponseResourceResult) (denied bool) {
		eachDescribedTopic(&config, func(topic *string) { denied = denied || j.name(Topic, configText(*topic)) != 0 })
		return denied
	}
	copied := false
	for k, result := range resp.Results {
		if !slices.ContainsFunc(result.Configs, isDenied) {
			continue
		}
		if !copied {
			resp.Results, copied = slices.Clone(resp.Results), true
		}
		resp.Results[k].Configs = slices.DeleteFunc(slices.Clone(result.Configs), isDenied)
	}
}

// renameDeadLetterTopics calls fn for each dead-letter topic in a request or a response about configs.
func renameDeadLetterTopics(m wire.Message, fn func(Kind, *string)) {
	switch m := m.(type) {
	case *kmsg.AlterConfigsRequest:
		renameInResources(m, len(m.Resources), fn)
	case *kmsg.IncrementalAlterConfigsRequest:
		renameInResources(m, len(m.Resources), fn)
	case *kmsg.DescribeConfigsResponse:
		for _, result := range m.Results {
			for k := range result.Configs {
				eachDescribedTopic(&result.Configs[k], func(value *string) { renameValue(value, fn) })
			}
		}
	}
}

func renameInResources(req wire.Message, count int, fn func(Kind, *string)) {
	for k := range count {
		eachGroupConfig(req, k, func(name string, value *string) {
			if name == deadLetterTopic {
				renameValue(value, fn)
			}
		})
	}
}

func renameValue(value *string, fn func(Kind, *string)) {
	if topic := configText(*value); topic != "" {
		*value = topic
		fn(Topic, value)
	}
}
