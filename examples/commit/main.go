// Commit builds an OffsetCommit request, frames it, and reads it back as a broker would.
package main

import (
	"fmt"
	"log"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func main() {
	req := kmsg.NewOffsetCommitRequest()
	req.GroupID = "billing"
	t := kmsg.Add(&req.Topics)
	t.Name = "orders"
	p := kmsg.Add(&t.Partitions) // with Kafka's defaults
	p.PartitionIndex, p.CommittedOffset = 3, 1042

	h := header.Request{APIVersion: 9, CorrelationID: 7, ClientID: wire.Some("billing-1")}
	frame, err := kcodec.AppendRequest(nil, &h, req) // ready for conn.Write
	if err != nil {
		log.Fatal(err)
	}

	var d wire.Decoder // reuse it and the message, and decoding allocates nothing
	var got kmsg.OffsetCommitRequest
	if _, err := kcodec.DecodeRequest(&d, frame, &h, &got); err != nil {
		log.Fatal(err)
	}
	fmt.Println(h.ClientID.V, "commits", got.Topics[0].Partitions[0].CommittedOffset)
}
