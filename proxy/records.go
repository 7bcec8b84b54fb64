package proxy

import "github.com/kcodec/kcodec/wire"

// RecordSets calls fn for each record set in m that is not null: those of a Produce request, and of
// a Fetch or ShareFetch response. A decoded message has either the topic's name or its id, depending
// on its version; the other is zero.
//
// A decoded set is a view of the frame. To change it, assign another slice to *set, such as the
// result of a record.Rewriter.
func RecordSets(m wire.Message, fn func(topic string, id wire.UUID, partition int32, set *[]byte)) {
	w := walk{version: anyVersion, wanted: isRecordSet, visit: func(n node, k int) {
		if set := pointer[[]byte](n.field(k)); set != nil && *set != nil {
			fn(n.scope.topic, n.scope.topicID, n.scope.partition, set)
		}
	}}
	w.message(m)
}

func isRecordSet(f *wire.Field) bool { return f.Type == wire.TypeRecords && f.Holds != holdsFragment }
