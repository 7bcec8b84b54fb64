package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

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
	for _, args := range []string{"-topic orders", "-brokers 127.0.0.1:1", "-brokers , -topic t", "orders", "-no-such-flag"} {
		var stderr strings.Builder
		if err := run(t.Context(), strings.Fields(args), io.Discard, &stderr); !errors.Is(err, errUsage) || !strings.Contains(stderr.String(), "-client-id") {
			t.Errorf("%s: %v, and %q; want the usage", args, err, &stderr)
		}
	}
}
