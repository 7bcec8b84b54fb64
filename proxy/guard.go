package proxy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A guard is the authority of a Session. It decides by the policy, and notes what it would have to look
// up to decide.
type guard struct {
	allow func(Operation, Kind, string) bool // nil allows everything
	names namespace
	edits bool // the policy edits records

	// For the message that is being judged, either found is nil and missing collects what to look up,
	// or found is the answer to that.
	missing query
	found   *findings
}

// begin starts on a message.
func (g *guard) begin(found *findings) {
	g.missing = query{}
	g.found = found
}

var refusalCodes = [...]wire.ErrorCode{
	Topic:           kmsg.CodeTopicAuthorizationFailed,
	Group:           kmsg.CodeGroupAuthorizationFailed,
	TransactionalID: kmsg.CodeTransactionalIDAuthorizationFailed,
	OtherResource:   kmsg.CodeClusterAuthorizationFailed,
	Cluster:         kmsg.CodeClusterAuthorizationFailed,
}

// permits reports whether the policy allows an operation on one of the client's names.
func (g *guard) permits(op Operation, kind Kind, name string) bool {
	return op != clusterAction && (g.allow == nil || g.allow(op, kind, name))
}

// permitsOnCluster reports whether an operation on the whole cluster is allowed. A namespace has no cluster.
func (g *guard) permitsOnCluster(op Operation) bool {
	return !g.names.renames() && g.permits(op, Cluster, ClusterName)
}

// standsForCluster reports whether Kafka authorizes an operation on a name as one on the cluster.
func standsForCluster(op Operation, kind Kind, name string) bool {
	return kind >= OtherResource || name == quorumTopic && kind == Topic && op == Describe
}

func codeUnless(allowed bool, kind Kind) wire.ErrorCode {
	if allowed {
		return 0
	}
	return refusalCodes[kind]
}

func (g *guard) clientName(op Operation, kind Kind, name string) wire.ErrorCode {
	if standsForCluster(op, kind, name) {
		return codeUnless(g.permitsOnCluster(op), kind)
	}
	return codeUnless(g.names.has(kind, name) && g.permits(op, kind, name), kind)
}

func (g *guard) clusterName(op Operation, kind Kind, name string) wire.ErrorCode {
	if standsForCluster(op, kind, name) {
		return codeUnless(g.permitsOnCluster(op), kind)
	}
	own, visible := g.names.toClient(kind, name)
	return codeUnless(visible && g.permits(op, kind, own), kind)
}

func (g *guard) unknownID(id wire.UUID) wire.ErrorCode {
	if g.found == nil {
		g.missing.ids = append(g.missing.ids, id)
		return kmsg.CodeUnknownTopicID
	}
	return cmp.Or(g.found.refusedIDs[id], kmsg.CodeUnknownTopicID)
}

func (g *guard) entry(req wire.Message, k int) wire.ErrorCode {
	switch req := req.(type) {
	case *kmsg.MetadataRequest:
		if req.AllowAutoTopicCreation {
			return g.autoCreation(req.Topics.V[k].Name.V)
		}
	case *kmsg.DeleteTopicsRequest: // by its name, Kafka deletes only a topic that the client may also describe
		if k < len(req.TopicNames) {
			return g.clientName(Describe, Topic, req.TopicNames[k])
		}
		if name := req.Topics[k].Name; name.Valid {
			return g.clientName(Describe, Topic, name.V)
		}
	case *kmsg.AlterConfigsRequest, *kmsg.IncrementalAlterConfigsRequest:
		if g.edits && setsDeadLetters(req, k) { // the broker would copy records, and no edit would see them
			return kmsg.CodePolicyViolation
		}
	}
	return 0
}

// autoCreation refuses a topic that a Metadata request would create, though the client may not.
func (g *guard) autoCreation(topic string) wire.ErrorCode {
	if topic == "" || g.permits(Create, Topic, topic) {
		return 0
	}
	inCluster, _ := g.names.toCluster(Topic, topic)
	if g.found == nil {
		g.missing.names = append(g.missing.names, inCluster)
		return 0
	}
	return codeUnless(g.found.existing[inCluster], Topic)
}

// limitCreation turns creation off in a request that names no topic which the client may create. A topic
// that is deleted just after the lookup then stays deleted.
func (g *guard) limitCreation(req *kmsg.MetadataRequest) {
	req.AllowAutoTopicCreation = slices.ContainsFunc(req.Topics.V, func(topic kmsg.MetadataRequestTopic) bool {
		return g.permits(Create, Topic, topic.Name.V)
	})
}

// admit returns the code that refuses all of a request for another reason than the names in it, or 0.
func (g *guard) admit(req wire.Request, r *rule) wire.ErrorCode {
	if r.cluster != 0 && !g.permitsOnCluster(r.cluster) {
		return kmsg.CodeClusterAuthorizationFailed
	}
	switch req := req.(type) {
	case *kmsg.JoinGroupRequest:
		if g.names.renames() && req.ProtocolType != consumerProtocol { // only consumers' data can be renamed
			return kmsg.CodeInconsistentGroupProtocol
		}
	case *kmsg.InitProducerIDRequest:
		if !req.TransactionalID.Valid {
			return g.admitProducer()
		}
	case *kmsg.StreamsGroupHeartbeatRequest:
		if g.clientName(Read, Group, req.GroupID) == 0 { // otherwise that error comes first
			return g.admitTopology(req.Topology.V.Subtopologies)
		}
	}
	return 0
}

// admitTopology judges what a broker does for a Streams application: it matches patterns, and creates topics.
func (g *guard) admitTopology(subtopologies []kmsg.StreamsGroupHeartbeatRequestSubtopology) wire.ErrorCode {
	for _, sub := range subtopologies {
		if len(sub.SourceTopicRegex) > 0 {
			return kmsg.CodeInvalidRequest
		}
		for _, topic := range slices.Concat(sub.StateChangelogTopics, sub.RepartitionSourceTopics) {
			if code := g.clientName(Create, Topic, topic.Name); code != 0 {
				return code
			}
		}
	}
	return 0
}

// offers reports whether a client is told of an API.
func (g *guard) offers(key wire.APIKey) bool {
	needed := ruleOf(key).cluster
	return needed == 0 || needed != clusterAction && !g.names.renames()
}

// trim takes from a response with the cluster's names what needs another permission than seeing them.
func (g *guard) trim(resp message) {
	resp.Plan.each(toOperations, resp.At, func(holder *shape, at mem.Place, st *step, v layout.Value) {
		bits := v.Int32()
		switch {
		case *bits == kmsg.AuthorizedOperationsOmitted:
		case strings.HasPrefix(st.field.GoName, "Cluster") && !g.permitsOnCluster(Describe):
			*bits = 0
		case holder.topicName != nil:
			*bits = g.allowedOf(*bits, Topic, holder.topicNameAt(at))
		case holder.groupID != nil:
			*bits = g.allowedOf(*bits, Group, *holder.groupID.ValueAt(at).Text())
		default:
			*bits = g.allowedOf(*bits, Cluster, ClusterName)
		}
	})
	if created, ok := resp.Message.(*kmsg.CreateTopicsResponse); ok {
		for k := range created.Topics {
			g.trimCreated(&created.Topics[k])
		}
	}
}

// allowedOf returns those of the bits whose operations are allowed on one of the cluster's names.
func (g *guard) allowedOf(bits int32, kind Kind, name string) int32 {
	for op := range Operation(31) {
		if bits&(1<<op) != 0 && g.clusterName(op, kind, name) != 0 {
			bits &^= 1 << op
		}
	}
	return bits
}

func (g *guard) trimCreated(topic *kmsg.CreateTopicsResponseCreatableTopicResult) {
	// A version without these details has their defaults.
	hasDetails := topic.NumPartitions >= 0 || len(topic.Configs.V) > 0
	if hasDetails && g.clusterName(DescribeConfigs, Topic, topic.Name) != 0 {
		topic.TopicConfigErrorCode = kmsg.CodeTopicAuthorizationFailed
		topic.NumPartitions, topic.ReplicationFactor, topic.Configs.V = -1, -1, nil
	}
	if topic.ErrorCode == kmsg.CodeInvalidTopicException { // its text can name another topic, with which this one collides
		topic.ErrorMessage = wire.Null[string]{}
	}
}
