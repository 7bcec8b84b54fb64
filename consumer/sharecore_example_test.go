package consumer_test

import (
	"log"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// A driver, which is left out here, carries out Output after each call.
func ExampleShareCore() {
	core, err := consumer.NewShareCore(consumer.ShareConfig{Brokers: []string{"localhost:9092"}, Group: "workers", Topics: []string{"jobs"}})
	if err != nil {
		log.Fatal(err)
	}
	var records record.Scanner // it needs a Decompressor for compressed batches
	for core.HasEvent() {
		switch e, _ := core.Poll(time.Now()); e.Kind {
		case consumer.EventAcquired:
			processAcquired(core, e.Acquired, &records, func(*record.Record) error { return nil })
		case consumer.EventLost, consumer.EventStalled:
			log.Print(e.Partitions, e.Err)
		case consumer.EventError:
			log.Fatal(e.Err)
		}
	}
}

func processAcquired(core *consumer.ShareCore, acquired consumer.ShareRecords, records *record.Scanner, process func(*record.Record) error) {
	scanner := acquired.Scan(records)
	for scanner.Next() {
		if err := process(records.Record()); err != nil {
			break // Finish releases this record and the rest
		}
		if err := scanner.Acknowledge(kmsg.AcknowledgeAccept); err != nil {
			log.Fatal(err)
		}
	}
	if err := core.Finish(time.Now(), acquired); err != nil {
		log.Print(err)
	}
}
