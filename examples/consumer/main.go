// Command consumer is a Kafka consumer built on kcodec alone. The consumer itself is package
// group, and package cluster is its network layer.
//
// With no flags, it starts an embedded broker on loopback, writes some records, and shows how a
// group reads them. With -brokers, it prints a real cluster's records until Ctrl-C:
//
//	go run ./consumer -brokers localhost:9092 -topic orders -group billing -client-id billing-1
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/examples/consumer/group"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process without waiting for Close
	switch err := run(ctx, os.Args[1:], os.Stdout, os.Stderr); {
	case errors.Is(err, errUsage):
		os.Exit(2)
	case err != nil:
		fmt.Fprintln(os.Stderr, "consumer:", err)
		os.Exit(1)
	}
}

// errUsage means that the command line is wrong, and the user has been told how.
var errUsage = errors.New("usage")

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var cfg group.Config
	flags := flag.NewFlagSet("consumer", flag.ContinueOnError)
	flags.SetOutput(stderr)
	brokers := flags.String("brokers", "", "read from these comma-separated `host:port`s until Ctrl-C (default: run a demo on an embedded broker)")
	topics := flags.String("topic", "", "the `topics` to read, comma-separated")
	flags.StringVar(&cfg.Group, "group", "kcodec-example", "the consumer group's `id`")
	flags.StringVar(&cfg.ClientID, "client-id", "", "the client `id`, which decides the partitions that this member gets (default consumer-1)")
	flags.StringVar(&cfg.InstanceID, "instance-id", "", "be a static member with this `id`")
	flags.BoolVar(&cfg.ReadCommitted, "read-committed", false, "hide the records of aborted and open transactions")
	latest := flags.Bool("latest", false, "with no committed offset, start at the end of a partition and not at its beginning")
	kafka09 := flags.Bool("kafka-0.9", false, "pin the request versions of Kafka 0.9, which cannot be asked for them")
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil {
		return errUsage
	}
	if len(args) == 0 {
		return demo(ctx, stdout, stderr)
	}
	if cfg.Brokers, cfg.Topics = splitList(*brokers), splitList(*topics); len(cfg.Brokers) == 0 || len(cfg.Topics) == 0 || flags.NArg() > 0 {
		fmt.Fprintln(stderr, "give -brokers and -topic to read from a cluster, or nothing at all for the demo")
		flags.Usage()
		return errUsage
	}
	if *latest {
		cfg.Reset = group.ResetLatest
	}
	if *kafka09 {
		cfg.Versions = cluster.Kafka09()
	}
	cfg.Logger = slog.New(slog.NewTextHandler(stderr, nil))
	return consume(ctx, cfg, stdout)
}

func splitList(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }
