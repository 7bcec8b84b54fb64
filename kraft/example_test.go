package kraft_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

func ExampleRecord() {
	topic := kraft.Record{Value: &kraft.TopicRecord{Name: "orders", TopicID: wire.UUID{15: 7}}}
	value, err := topic.AppendValue(nil)
	if err != nil {
		log.Fatal(err)
	}
	var batch record.Builder
	batch.Add(0, topic.AppendKey(nil), value)
	segment, err := batch.AppendTo(nil)
	if err != nil {
		log.Fatal(err)
	}

	var s record.Scanner
	var r kraft.Record
	for s.Reset(segment); s.Next(); {
		err := r.Decode(nil, s.Record().Key, s.Record().Value)
		if errors.Is(err, kmsg.ErrRecordType) {
			continue // from a later Kafka
		} else if err != nil {
			log.Fatal(err)
		}
		if topic, ok := r.Value.(*kraft.TopicRecord); ok {
			fmt.Println(topic.Name, "has the id", topic.TopicID)
		}
	}
	if err := s.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: orders has the id AAAAAAAAAAAAAAAAAAAABw
}
