// Command broker runs package kafkatest as a Kafka broker of one node, which keeps topics, offsets and
// groups in memory. It creates a topic on first use, and has no transactions, retention or authentication.
package main

import (
	"flag"
	"log"
	"time"

	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/server/coordinator"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:9092", "the `host:port` that clients connect to")
	flag.Parse()
	cluster := kafkatest.NewCluster(1,
		kafkatest.WithAutoCreate(4),
		kafkatest.WithGroups(coordinator.Config{MinSessionTimeout: time.Millisecond}),
		kafkatest.WithLog(log.Printf),
	)
	if err := cluster.Listen(*listen); err != nil {
		log.Fatal(err)
	}
	log.Println("serving on", cluster.Addrs()[0])
	select {} // until the process is stopped
}
