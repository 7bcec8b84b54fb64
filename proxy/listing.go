package proxy

import (
	"maps"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// This file has the decisions for which a Session needs the list of all topics.

// topicsWith returns the client's names of the topics on which it may do an operation, in the broker's
// order, from one of the cluster's names on. Until they have been looked up, it returns none and false.
func (g *guard) topicsWith(op Operation, from string) (topics []string, known bool) {
	if g.found == nil {
		g.missing.all = true
		return nil, false
	}
	for _, name := range slices.Sorted(maps.Keys(g.found.existing)) {
		own, visible := g.names.toClient(Topic, name)
		if name >= from && visible && g.permits(op, Topic, own) {
			topics = append(topics, own)
		}
	}
	return topics, true
}

// admitProducer decides about a producer id with no transactional id. Kafka gives one to whoever has
// IdempotentWrite, or may write to any topic. The empty name stands for all topics, as in an ACL filter.
func (g *guard) admitProducer() wire.ErrorCode {
	if g.permits(IdempotentWrite, Cluster, ClusterName) || g.permits(Write, Topic, "") {
		return 0
	}
	writable, known := g.topicsWith(Write, "")
	return codeUnless(!known || len(writable) > 0, Cluster)
}

// nameAllTopics turns a request for all topics into one for those that the client may describe, and
// reports whether there is none. If the broker paged through denied topics too, a client could work out
// their names, by trying cursors and seeing where the pages end.
func (g *guard) nameAllTopics(req *kmsg.DescribeTopicPartitionsRequest) (isEmpty bool) {
	at, _, isBehind := strings.Cut(req.Cursor.V.TopicName, cursorGap)
	from, _ := g.names.toCluster(Topic, at)
	if isBehind {
		from += cursorGap
	}
	topics, known := g.topicsWith(Describe, from)
	for _, name := range topics {
		req.Topics = append(req.Topics, kmsg.DescribeTopicPartitionsRequestTopicRequest{Name: name})
	}
	if len(topics) == 0 || topics[0] != req.Cursor.V.TopicName { // a broker needs it to be at a listed topic
		req.Cursor = wire.Null[kmsg.DescribeTopicPartitionsRequestCursor]{}
	}
	return known && len(topics) == 0
}
