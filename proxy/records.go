package proxy

import (
	"fmt"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// RecordSets calls fn for each record set in m that is not null: those of a Produce request, and of
// a Fetch or ShareFetch response. fn always gets the topic's name, which comes from topics where m
// has only an id. Records of an id that topics does not know are an error that matches
// kmsg.CodeUnknownTopicID.Err().
//
// RecordSets stops at the first error, its own or fn's. Do not pass m on then, since fn has not
// seen all of it.
//
// A decoded set is a view of the frame. To change it, assign another slice to *set, such as the
// result of a record.Rewriter.
func RecordSets(m wire.Message, topics *Topics, fn func(topic string, partition int32, set *[]byte) error) (err error) {
	w := walk{version: anyVersion, wanted: isRecordSet, visit: func(n node, k int) {
		set := pointer[[]byte](&n, k)
		if err != nil || set == nil || *set == nil {
			return
		}
		name, known := n.scope.topic, true
		if name == "" {
			name, known = topics.Name(n.scope.topicID)
		}
		if known {
			err = fn(name, n.scope.partition, set)
		} else if len(*set) > 0 { // an empty one comes with the error for that id
			err = fmt.Errorf("%s has records of the topic id %v, whose name has not been learned: %w", m.Schema().Name, n.scope.topicID, kmsg.CodeUnknownTopicID.Err())
		}
	}}
	w.message(m)
	return err
}

func isRecordSet(f *layout.Field) bool { return f.Type == wire.TypeRecords && f.Holds != holdsFragment }
