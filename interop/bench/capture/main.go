// Capture records the "clients" workload of the benchmark. It starts Apache Kafka behind a tap, has
// several client libraries produce, consume and commit through it, and prints the bodies that pass.
//
//	go -C interop run ./bench/capture > clients.txt && mv clients.txt interop/bench/
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"time"

	"github.com/kcodec/kcodec/interop/brokers"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	addr := listener.Addr().String()
	broker, err := brokers.Start(ctx, brokers.Newest, "advertised.listeners=PLAINTEXT://"+addr)
	if err != nil {
		return err
	}
	defer broker.Stop()
	t := newTap(broker.Addr)
	go t.serve(listener)

	for _, c := range clients(broker) {
		if err := c.run(ctx, job{addr: addr, client: c.name, topic: "orders-" + c.name, group: "billing-" + c.name}); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	fmt.Printf("# Recorded by ./capture from Apache Kafka %s: client id, direction, API key, version, body.\n", brokers.Newest)
	return t.print(os.Stdout)
}
