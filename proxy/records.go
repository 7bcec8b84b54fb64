package proxy

import (
	"cmp"
	"fmt"

	"github.com/kcodec/kcodec/internal/mem"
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
func RecordSets(m wire.Message, topics *Topics, fn func(topic string, partition int32, set *[]byte) error) error {
	found := atAnyVersion(m)
	if found.Plan == nil {
		return nil
	}
	return found.Plan.eachSet(found.At, recordSet{partition: -1}, func(set recordSet) error {
		name, known := set.topic.resolve(topics)
		switch {
		case known:
			return fn(name, set.partition, set.bytes)
		case len(*set.bytes) == 0: // it comes with the error for that id
			return nil
		}
		return fmt.Errorf("%s has records of the topic id %v, whose name has not been learned: %w", m.Schema().Name, set.topic.id, kmsg.CodeUnknownTopicID.Err())
	})
}

// A topicRef is a topic as a message gives it: by its name, its id, or both.
type topicRef struct {
	name string
	id   wire.UUID
}

func (t topicRef) resolve(topics *Topics) (name string, known bool) {
	if t.name != "" {
		return t.name, true
	}
	return topics.Name(t.id)
}

// A recordSet points into a message.
type recordSet struct {
	topic     topicRef
	partition int32
	bytes     *[]byte
	code      *wire.ErrorCode // of its partition; nil in a request
}

// eachSet calls fn for each set that is not null, until fn fails. around has what the structs around
// the one at m say of the sets in it.
func (s *shape) eachSet(m mem.Place, around recordSet, fn func(recordSet) error) error {
	around.topic.name = cmp.Or(s.topicNameAt(m), around.topic.name)
	if s.topicID != nil {
		around.topic.id = s.topicIDAt(m)
	}
	if s.partition != nil {
		around.partition = *s.partition.ValueAt(m).Int32()
	}
	if s.code != nil {
		around.code = s.code.ValueAt(m).Code()
	}
	for k := range s.routes[toRecords] {
		st := &s.routes[toRecords][k]
		values := st.values(m)
		for i := range values.Len {
			if err := st.visitSets(values.At(i, st.field.Size), around, fn); err != nil {
				return err
			}
		}
	}
	return nil
}

func (st *step) visitSets(value mem.Place, set recordSet, fn func(recordSet) error) error {
	if st.inner != nil {
		return st.inner.eachSet(value, set, fn)
	}
	set.bytes = st.field.ValueIn(value).Bytes()
	if *set.bytes == nil {
		return nil
	}
	return fn(set)
}
