// Command consumer is a Kafka consumer built on package client.
//
// With no flags, it starts an embedded broker on loopback, writes some records, and shows how a
// group reads them. With -brokers, it prints a real cluster's records until Ctrl-C:
//
//	go run ./consumer -brokers localhost:9092 -topic orders -group billing -client-id billing-1
//
// With -sasl, the password comes from the environment variable KAFKA_PASSWORD. With -tls, the
// broker's certificate must be one that the system trusts; on Linux, SSL_CERT_FILE names others.
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process without waiting for the last commit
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
	var cfg client.Config
	flags := flag.NewFlagSet("consumer", flag.ContinueOnError)
	flags.SetOutput(stderr)
	brokers := flags.String("brokers", "", "read from these comma-separated `host:port`s until Ctrl-C (default: run a demo on an embedded broker)")
	topics := flags.String("topic", "", "the `topics` to read, comma-separated")
	flags.StringVar(&cfg.Group, "group", "kcodec-example", "the consumer group's `id`")
	flags.StringVar(&cfg.ClientID, "client-id", "", "the client `id`, which with the range and roundrobin assignors decides the partitions that this member gets (default consumer-1)")
	flags.StringVar(&cfg.InstanceID, "instance-id", "", "be a static member with this `id`")
	flags.BoolVar(&cfg.ReadCommitted, "read-committed", false, "hide the records of aborted and open transactions")
	latest := flags.Bool("latest", false, "with no committed offset, start at the end of a partition and not at its beginning")
	kafka09 := flags.Bool("kafka-0.9", false, "pin the request versions of Kafka 0.9, which cannot be asked for them")
	flags.Func("protocol", "the group's `protocol`: range, roundrobin, cooperative-sticky, or consumer for KIP-848 (default: offer range and cooperative-sticky)",
		oneOf(func(s string) { setProtocol(&cfg, s) }, "range", "roundrobin", "cooperative-sticky", "consumer"))
	var mechanism string
	flags.Func("sasl", "authenticate with this `mechanism`: plain, scram-sha-256 or scram-sha-512; needs -user, and the password in KAFKA_PASSWORD",
		oneOf(func(s string) { mechanism = s }, "plain", "scram-sha-256", "scram-sha-512"))
	user := flags.String("user", "", "the user's `name`, for -sasl")
	useTLS := flags.Bool("tls", false, "connect with TLS")
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil {
		return errUsage
	}
	if len(args) == 0 {
		return demo(ctx, stdout, stderr)
	}
	cfg.Brokers = splitList(*brokers)
	cfg.Topics = splitList(*topics)
	if len(cfg.Brokers) == 0 || len(cfg.Topics) == 0 || flags.NArg() > 0 {
		fmt.Fprintln(stderr, "give -brokers and -topic to read from a cluster, or nothing at all for the demo")
		flags.Usage()
		return errUsage
	}
	password := os.Getenv("KAFKA_PASSWORD")
	if (mechanism == "") != (*user == "") || mechanism != "" && password == "" {
		fmt.Fprintln(stderr, "to authenticate, give both -sasl and -user, and set KAFKA_PASSWORD")
		flags.Usage()
		return errUsage
	}
	if mechanism != "" {
		cfg.SASL = mechanisms[mechanism](*user, password)
	}
	if *useTLS {
		cfg.TLS = new(tls.Config)
	}
	if *latest {
		cfg.Start = consumer.StartLatest
	}
	if *kafka09 {
		cfg.Versions = client.Kafka09()
	}
	cfg.Logger = slog.New(slog.NewTextHandler(stderr, nil))
	err := consume(ctx, cfg, stdout)
	if errors.Is(err, consumer.ErrNeedsSASL) {
		return fmt.Errorf("%w; give -sasl and -user, and set KAFKA_PASSWORD", err)
	}
	return err
}

var mechanisms = map[string]func(user, password string) client.SASL{
	"plain":         client.Plain,
	"scram-sha-256": client.ScramSHA256,
	"scram-sha-512": client.ScramSHA512,
}

func setProtocol(cfg *client.Config, protocol string) {
	cfg.KIP848 = protocol == "consumer"
	cfg.Assignors = nil
	if !cfg.KIP848 {
		cfg.Assignors = []consumer.Assignor{consumer.Assignor(protocol)}
	}
}

// oneOf returns the function of a flag that takes one of the choices, in any case.
func oneOf(set func(string), choices ...string) func(string) error {
	return func(value string) error {
		value = strings.ToLower(value)
		if !slices.Contains(choices, value) {
			return fmt.Errorf("choose one of %s", strings.Join(choices, ", "))
		}
		set(value)
		return nil
	}
}

func splitList(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }
