package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

func TestDemo(t *testing.T) {
	var out, log strings.Builder
	if err := run(t.Context(), nil, &out, &log); err != nil {
		t.Fatal(err, &log)
	}
	addr := regexp.MustCompile(`127\.0\.0\.1:\d+`)
	const want = `The tenant acme, through a proxy that masks [payments]:
  writes "card of acme" to payments, and reads "***"
  brokers [ADDR ADDR]
  topics  [payments]
  groups  [billing]
The tenant zenith, through a proxy that masks []:
  writes "card of zenith" to payments, and reads "card of zenith"
  brokers [ADDR ADDR]
  topics  [payments plans]
  groups  [billing]
The cluster itself:
  brokers [ADDR ADDR]
  topics  [acme.payments zenith.payments zenith.plans]
  groups  [acme.billing zenith.billing]
`
	if got := addr.ReplaceAllString(out.String(), "ADDR"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if addrs := slices.Compact(slices.Sorted(slices.Values(addr.FindAllString(out.String(), -1)))); len(addrs) != 6 {
		t.Errorf("the three views share an address: %v", addrs)
	}
}

func TestServes(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.SeedTopics(1, "acme.a", "acme.payments", "acme.salaries", "other"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	ctx, stop := context.WithCancel(t.Context())
	printed, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		defer stdout.Close()
		done <- run(ctx, []string{"-broker", cluster.ListenAddrs()[0], "-tenant", "acme", "-listen", "127.0.0.1:0", "-mask", "a, payments", "-deny", "salaries"}, stdout, io.Discard)
	}()
	line, _ := bufio.NewReader(printed).ReadString('\n')
	var out strings.Builder
	addr := strings.TrimSpace(strings.TrimPrefix(line, "serving the tenant acme on "))
	err = errors.Join(roundTrip(ctx, &out, addr, "secret"), look(ctx, &out, addr))
	stop()
	err = errors.Join(err, <-done)
	if err != nil || !strings.Contains(out.String(), `reads "***"`) || !strings.Contains(out.String(), "topics  [a payments]") {
		t.Errorf("%s%s%v", line, &out, err)
	}
}

func TestBadCommandLines(t *testing.T) {
	for args, want := range map[string]string{
		"-tenant acme":                              "usage",
		"-broker 127.0.0.1:1":                       "usage",
		"-broker 127.0.0.1:1 -tenant a more":        "usage",
		"-broker 127.0.0.1:1 -tenant a.b":           "letters, digits and hyphens",
		"-broker 127.0.0.1 -tenant a":               "one host:port",
		"-broker 127.0.0.1:1,127.0.0.1:2 -tenant a": "one host:port",
	} {
		if err := run(t.Context(), strings.Fields(args), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", args, err, want)
		}
	}
}
