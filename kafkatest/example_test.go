package kafkatest_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A consumer commits what it has fetched before it processes it, and stops after the second record.
// Any client would do; this one writes its two requests by hand.
func Example() {
	cluster := kafkatest.NewCluster(1)
	defer cluster.Close()
	must(cluster.CreateTopic("orders", 1))
	must(cluster.Write("orders", 0, "tea", "rice", "salt"))
	ledger := cluster.NewLedger("billing", "orders")

	conn, err := cluster.Dial(context.Background(), "tcp", cluster.Addrs()[0])
	must(err)
	fetch, fetched := kmsg.NewFetchRequest(), kmsg.NewFetchResponse()
	topic := kmsg.Add(&fetch.Topics)
	topic.Topic = "orders"
	kmsg.Add(&topic.Partitions).PartitionMaxBytes = 1 << 20
	roundTrip(conn, fetch, fetched, 12)

	commit := kmsg.NewOffsetCommitRequest()
	commit.GroupID = "billing"
	consumer.AddCommit(commit, consumer.Partition{Topic: "orders"}, wire.UUID{}, 3, 0)
	roundTrip(conn, commit, kmsg.NewOffsetCommitResponse(), 8)

	var s record.Scanner
	s.Reset(fetched.Responses[0].Partitions[0].Records)
	for s.Next() && s.Offset() < 2 {
		ledger.Processed("orders", 0, s.Offset(), s.Record().Value)
	}

	report := ledger.Wait(0)
	fmt.Println("skipped:", report.Skipped)
	fmt.Println("committed too early: offsets", report.CommittedEarly[0].First, "to", report.CommittedEarly[0].Last)
	// Output:
	// skipped: [orders-0 offset 2: lost, as the group's offset is 3]
	// committed too early: offsets 0 to 2
}

func roundTrip(conn net.Conn, req wire.Request, resp wire.Response, version int16) {
	frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version}, req)
	must(err)
	_, err = conn.Write(frame)
	must(err)
	frame, err = kcodec.NewReader(conn).Next()
	must(err)
	_, err = kcodec.DecodeResponse(nil, frame, new(header.Response), resp, version)
	must(err)
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
