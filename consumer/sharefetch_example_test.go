package consumer_test

import (
	"fmt"
	"log"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// The broker sends a batch with the offsets 0, 1, 2 and 4, of which this member has acquired 2 to 4.
func ExampleShareSession() {
	fetchAndAccept(1)
	fetchAndAccept(msgtest.Newest)
	// Output:
	// offset 2, delivery 1
	// offset 4, delivery 1
	// offsets 2 to 2: type 1
	// offsets 3 to 3: type 0
	// offsets 4 to 4: type 1
	// offset 2, delivery 1
	// offset 4, delivery 1
	// offsets 2 to 2: type 1
	// offsets 3 to 3: type 0
	// offsets 4 to 4: type 1
}

func fetchAndAccept(version int16) {
	assigned := []consumer.PartitionID{{TopicID: wire.UUID{1}, Index: 0}}
	session := consumer.ShareSession{GroupID: "workers", MemberID: "m"}
	var req kmsg.ShareFetchRequest
	session.Fill(&req, assigned)

	resp := msgtest.Decoded(shareResponse(assigned[0], shareBatch(0, 1, 2, 4), acquiredRange(2, 4)), version) // the answer to req
	var records record.Scanner
	scanner, err := session.Handle(resp, &records)
	if err != nil {
		log.Fatal(err)
	}
	for scanner.Next() {
		fmt.Printf("offset %d, delivery %d\n", records.Record().Offset, scanner.DeliveryCount())
		if err := scanner.Acknowledge(kmsg.AcknowledgeAccept); err != nil {
			log.Fatal(err)
		}
	}
	if err := scanner.Err(); err != nil {
		log.Print(err)
	}

	session.Fill(&req, assigned) // the next fetch carries the acknowledgements
	for _, b := range req.Topics[0].Partitions[0].AcknowledgementBatches {
		fmt.Printf("offsets %d to %d: type %d\n", b.FirstOffset, b.LastOffset, b.AcknowledgeTypes[0])
	}
}
