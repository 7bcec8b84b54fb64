// Command share joins a share group (KIP-932), and prints and accepts each record that it is given.
//
//	go -C examples run ./share -brokers localhost:9092 -group workers -topic jobs
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/examples/share/queue"
	"github.com/kcodec/kcodec/kmsg"
)

func main() {
	brokers := flag.String("brokers", "", "host:port of one broker or more, separated by commas")
	group := flag.String("group", "", "the share group")
	topics := flag.String("topic", "", "one topic or more, separated by commas")
	earliest := flag.Bool("earliest", false, "set the group's share.auto.offset.reset to earliest; by default a new group starts at the end")
	flag.Parse()
	if *brokers == "" || *group == "" || *topics == "" || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "share needs -brokers, -group and -topic, and takes no other arguments")
		flag.Usage()
		os.Exit(2)
	}
	cfg := queue.Config{
		Config: cluster.Config{Brokers: strings.Split(*brokers, ","), ClientID: "kcodec-share"},
		Group:  *group, Topics: strings.Split(*topics, ","),
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *earliest {
		if err := queue.StartAtEarliest(ctx, cfg); err != nil {
			log.Fatal(err)
		}
	}
	err := queue.Consume(ctx, cfg, func(d queue.Delivery) int8 {
		if _, err := fmt.Printf("%v offset %d, delivery %d: %q\n", d.Partition, d.Offset, d.Count, d.Value); err != nil {
			log.Print(err)
			stop()
			return kmsg.AcknowledgeRelease
		}
		return kmsg.AcknowledgeAccept
	})
	if err != nil {
		log.Fatal(err)
	}
}
