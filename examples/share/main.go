// Command share joins a share group (KIP-932), and prints and accepts each record that it is given.
//
//	go -C examples run ./share -brokers localhost:9092 -group workers -topic jobs
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/kcodec/kcodec/client"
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
	var cfg client.ShareConfig
	cfg.Brokers = splitList(*brokers)
	cfg.ClientID = "kcodec-share"
	cfg.Group = *group
	cfg.Topics = splitList(*topics)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process without waiting for the last acknowledgements
	if err := consume(ctx, cfg, *earliest, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func splitList(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

// consume prints records until ctx ends.
func consume(ctx context.Context, cfg client.ShareConfig, earliest bool, out io.Writer) error {
	c, err := client.NewShare(cfg)
	if err != nil {
		return err
	}
	if earliest {
		if err := startAtEarliest(ctx, cfg.Brokers, cfg.Group); err != nil {
			return err
		}
	}
	return c.Run(ctx, func(_ context.Context, b *client.ShareBatch) error {
		for i, r := range b.Records {
			if _, err := fmt.Fprintf(out, "%v offset %d, delivery %d: %q\n", b.Partition, r.Offset, b.Deliveries[i], r.Value); err != nil {
				return err // this record and the later ones are released
			}
			b.Accept(i)
		}
		return nil
	})
}
