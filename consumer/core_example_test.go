package consumer_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/record"
)

// This driver has one goroutine, and waits for each response in turn, which is enough for an example.
// docs/consumer.md has one for real use.
func ExampleCore() {
	brokers := kafkatest.NewCluster(1)
	defer brokers.Close()
	check(brokers.CreateTopic("orders", 1))
	check(brokers.Write("orders", 0, "socks", "shoes"))

	core, err := consumer.NewCore(consumer.Config{Brokers: brokers.Addrs(), Group: "billing", Topics: []string{"orders"}})
	check(err)
	conns := map[consumer.ConnID]net.Conn{}
	var s record.Scanner
	for {
		switch e, _ := core.Poll(time.Now()); e.Kind {
		case consumer.EventRecords:
			e.Records.Scan(&s)
			for s.Next() {
				fmt.Printf("%v@%d %s\n", e.Records.Partition, s.Offset(), s.Record().Value)
			}
			check(core.Finish(e.Records, &s))
			core.Close(time.Now(), time.Minute)
		case consumer.EventClosed:
			committed, err := brokers.Committed("billing", "orders", 0)
			check(err)
			fmt.Println("committed", committed)
			return
		}

		switch o, ok := core.Output(time.Now()); {
		case o.Kind == consumer.OutputDial:
			conns[o.Conn], err = brokers.Dial(context.Background(), "tcp", o.Addr)
			check(err)
			core.Opened(time.Now(), o.Conn)
		case o.Kind == consumer.OutputWrite:
			_, err := conns[o.Conn].Write(o.Frame)
			check(err)
			frame, err := kcodec.NewReader(conns[o.Conn]).Next()
			check(err)
			core.Received(time.Now(), o.Conn, frame)
		case o.Kind == consumer.OutputHangUp:
			check(conns[o.Conn].Close())
		case !ok && !core.HasEvent():
			time.Sleep(time.Until(core.Deadline()))
		}
	}
	// Output:
	// orders-0@0 socks
	// orders-0@1 shoes
	// committed 2
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
