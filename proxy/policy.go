package proxy

import (
	"slices"
	"strings"

	"github.com/kcodec/kcodec/record"
)

// A Policy says what a client may do, and what it sees. Each part may be nil. Its functions get the
// client's names, which are safe to keep.
//
// With any part set, a [Session] refuses what would get around it, such as reading Kafka's internal
// topics. The zero Policy passes everything on.
type Policy struct {
	// Allow reports whether the client may do an operation, as Kafka's ACLs would. Unlike an ACL, no
	// answer implies another: a consumer needs both Read and Describe. Allow is asked for each request,
	// so its answers may change.
	Allow func(op Operation, kind Kind, name string) bool

	// Rename gives the client a namespace of its own. Requests about the whole cluster are refused then.
	Rename Renamer

	// EditProduced and EditFetched return the function that edits a topic's records on their way to the
	// broker and to the client, or nil to pass them on unread.
	EditProduced, EditFetched func(topic string) RecordEdit
}

// A RecordEdit changes or drops one record, as [record.Rewriter.Append] describes. An error withholds
// the partition's records. The client gets the error's code if it has one: see [wire.CodeOf].
type RecordEdit = func(*record.Batch, *record.Record) (keep bool, err error)

func (p *Policy) isZero() bool { return p.Allow == nil && p.Rename == nil && !p.edits() }

func (p *Policy) edits() bool { return p.EditProduced != nil || p.EditFetched != nil }

// A Renamer translates between a client's names and the cluster's. Each method must undo the other,
// and always give the same answer. A name for which one reports false is denied, or hidden.
type Renamer interface {
	ToCluster(kind Kind, name string) (string, bool)
	ToClient(kind Kind, name string) (string, bool)
}

// A Prefix is the [Renamer] that starts each of the client's names with it, and hides all other names.
// No tenant's prefix may be the start of another's, so end each with a character that the rest lacks.
//
// It is the only Renamer under which a client may give the broker a pattern to match.
type Prefix string

// ToCluster adds the prefix.
func (p Prefix) ToCluster(_ Kind, name string) (string, bool) { return string(p) + name, name != "" }

// ToClient removes the prefix.
func (p Prefix) ToClient(_ Kind, name string) (string, bool) {
	own, found := strings.CutPrefix(name, string(p))
	return own, found && own != ""
}

// quorumTopic is KRaft's log. It is in no list of topics, and stands for the cluster in DescribeQuorum.
const quorumTopic = "__cluster_metadata"

// internalTopics hold the names and the offsets of everyone, inside their records.
var internalTopics = []string{"__consumer_offsets", "__transaction_state", "__share_group_state", quorumTopic}

func isInternal(kind Kind, clusterName string) bool {
	return kind == Topic && strings.HasPrefix(clusterName, "__") && slices.Contains(internalTopics, clusterName)
}
