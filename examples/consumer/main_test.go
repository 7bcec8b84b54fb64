package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
)

func TestDemo(t *testing.T) {
	var out, log strings.Builder
	grouptest.Check(t, run(t.Context(), nil, &out, &log))
	const want = `The client id decides the assignment, whichever member joins first.
  group billing, joined in the order [a b]:
    a-* has [orders-0 orders-1]
    b-* has [orders-2 orders-3]
  group shipping, joined in the order [b a]:
    b-* has [orders-2 orders-3]
    a-* has [orders-0 orders-1]

Close commits what Poll has handed out, then leaves; the next member resumes there.
  wrote a batch of 5 records to orders-0
  consumer-* joins group audit and reads:
    orders-0@0 "order-0" = "10 EUR"
    orders-0@1 "order-1" = "20 EUR"
  it closes: commits offset 2, and leaves
  consumer-* joins group audit and reads:
    orders-0@2 "order-2" = "30 EUR"
    orders-0@3 "order-3" = "40 EUR"
    orders-0@4 "order-4" = "50 EUR"
  it closes: commits offset 5, and leaves
`
	if got := regexp.MustCompile(`-[-0-9a-f]{20,}`).ReplaceAllString(out.String(), "-*"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if log.Len() > 0 {
		t.Errorf("logged:\n%s", &log)
	}
}

func setUp(t *testing.T) (*kfake.Cluster, *grouptest.Fixture) {
	brokers, err := kfake.NewCluster(kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(grouptest.Partitions))
	grouptest.Check(t, err)
	t.Cleanup(brokers.Close)
	return brokers, grouptest.NewFixture(t, grouptest.Brokers{Addrs: brokers.ListenAddrs()})
}

func TestConsumeUntilInterrupted(t *testing.T) {
	brokers, f := setUp(t)
	f.Write(2, 1)

	ctx, interrupt := context.WithCancel(grouptest.Context(t))
	defer interrupt()
	out, stdout := io.Pipe()
	go func() {
		args := []string{"-brokers", strings.Join(f.Addrs, ","), "-topic", f.Topic, "-group", f.Group, "-client-id", "me"}
		stdout.CloseWithError(run(ctx, args, stdout, io.Discard))
	}()
	lines := bufio.NewScanner(out)
	if want := f.Topic + `-2@0 null = "v0000"`; !lines.Scan() || lines.Text() != want {
		t.Fatalf("printed %q, %v; want %q", lines.Text(), lines.Err(), want)
	}
	if members := brokers.GroupInfo(f.Group).Members; len(members) != 1 || members[0].ClientID != "me" {
		t.Errorf("the members are %+v, want one with the client id me", members)
	}
	interrupt()
	if lines.Scan() || lines.Err() != nil {
		t.Fatalf("after the interrupt: %q, %v; want a clean end", lines.Text(), lines.Err())
	}
	if g := brokers.GroupInfo(f.Group); len(g.Members) != 0 || g.Commits[f.Topic][2].Offset != 1 {
		t.Errorf("the group is %+v, want it empty and at offset 1", g)
	}
}

func TestRecordsThatWereNotPrintedAreNotCommitted(t *testing.T) {
	brokers, f := setUp(t)
	f.Write(2, 1)
	out, stdout := io.Pipe()
	grouptest.Check(t, out.Close())
	err := run(grouptest.Context(t), []string{"-brokers", f.Addrs[0], "-topic", f.Topic, "-group", f.Group}, stdout, io.Discard)
	if offset := brokers.GroupInfo(f.Group).Commits[f.Topic][2].Offset; !errors.Is(err, io.ErrClosedPipe) || offset != 0 {
		t.Errorf("error %v and offset %d, want the pipe's error and nothing committed", err, offset)
	}
}

func TestUsage(t *testing.T) {
	t.Setenv("KAFKA_PASSWORD", "")
	for _, args := range []string{
		"-topic orders", "-brokers 127.0.0.1:1", "-brokers , -topic t", "orders", "-no-such-flag",
		"-brokers 127.0.0.1:1 -topic t -protocol sticky", "-brokers 127.0.0.1:1 -topic t -sasl gssapi -user u",
		"-brokers 127.0.0.1:1 -topic t -sasl plain", "-brokers 127.0.0.1:1 -topic t -user u", "-brokers 127.0.0.1:1 -topic t -sasl plain -user u",
	} {
		var stderr strings.Builder
		if err := run(t.Context(), strings.Fields(args), io.Discard, &stderr); !errors.Is(err, errUsage) || !strings.Contains(stderr.String(), "-client-id") {
			t.Errorf("%s: %v, and %q; want the usage", args, err, &stderr)
		}
	}
}

// firstLine runs the command until it has printed a line, or fails.
func firstLine(t *testing.T, addr string, args ...string) (string, error) {
	ctx, interrupt := context.WithCancel(grouptest.Context(t))
	defer interrupt()
	out, stdout := io.Pipe()
	go func() { stdout.CloseWithError(run(ctx, append(args, "-brokers", addr), stdout, io.Discard)) }()
	lines := bufio.NewReader(out)
	line, err := lines.ReadString('\n')
	if err == nil {
		interrupt()
		_, err = io.Copy(io.Discard, lines)
	}
	return line, err
}

func TestProtocolAndSASLFlags(t *testing.T) {
	const password = "paß, wörd=½" // SASLprep would change it
	t.Setenv("KAFKA_PASSWORD", password)
	brokers, err := kfake.NewCluster(kfake.SeedTopics(1, "orders"), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "alice", password), kfake.Superuser("SCRAM-SHA-256", "alice", password), kfake.Superuser("SCRAM-SHA-512", "alice", password))
	grouptest.Check(t, err)
	defer brokers.Close()
	addr := brokers.ListenAddrs()[0]
	producer, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.SASL(plain.Auth{User: "alice", Pass: password}.AsMechanism()))
	grouptest.Check(t, err)
	defer producer.Close()
	grouptest.Check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte("v0000")}).FirstErr())
	for protocol, mechanism := range map[string]string{"range": "plain", "roundrobin": "PLAIN", "cooperative-sticky": "scram-sha-256", "consumer": "scram-sha-512"} {
		line, err := firstLine(t, addr, "-topic", "orders", "-group", protocol, "-protocol", protocol, "-sasl", mechanism, "-user", "alice")
		if g := brokers.GroupInfo(protocol); err != nil || !strings.Contains(line, "v0000") || g.Commits["orders"][0].Offset != 1 || len(g.Members) != 0 {
			t.Errorf("%s with %s: printed %q, %v; the group is %+v", protocol, mechanism, line, err, g)
		}
	}
	if _, err := firstLine(t, addr, "-topic", "orders"); !errors.Is(err, consumer.ErrNeedsSASL) || !strings.Contains(err.Error(), "-sasl") {
		t.Errorf("without -sasl: %v, want advice to use it", err)
	}
}

func TestTLSVerifiesTheBroker(t *testing.T) {
	server := httptest.NewTLSServer(nil) // for its self-signed certificate
	server.Close()
	brokers, err := kfake.NewCluster(kfake.TLS(&tls.Config{Certificates: server.TLS.Certificates}))
	grouptest.Check(t, err)
	defer brokers.Close()
	if _, err := firstLine(t, brokers.ListenAddrs()[0], "-topic", "orders", "-tls"); !errors.As(err, new(*tls.CertificateVerificationError)) {
		t.Errorf("got %v, want the certificate refused", err)
	}
}
