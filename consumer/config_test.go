package consumer_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer"
)

func TestNewCoreRefusesWhatCannotWork(t *testing.T) {
	authenticate := func() (consumer.Conversation, error) { return nil, nil }
	for _, c := range []struct {
		cfg  consumer.Config
		text string // of the error; empty for none
	}{
		{consumer.Config{Brokers: []string{" b0:9092", "[::1]:9092 "}, AutoCommitInterval: 1}, ""},
		{consumer.Config{Brokers: []string{}}, "no brokers"},
		{consumer.Config{Brokers: []string{""}}, "host:port"},
		{consumer.Config{Brokers: []string{"b0:9092", "b1"}}, "host:port"},
		{consumer.Config{Brokers: []string{"9092"}}, "host:port"},
		{consumer.Config{Brokers: []string{"b0:0"}}, "host:port"},
		{consumer.Config{Brokers: []string{"b0:9092,b1:9092"}}, "host:port"},
		{consumer.Config{Brokers: []string{"PLAINTEXT://b0:9092"}}, "host:port"},
		{consumer.Config{ClientID: strings.Repeat("x", 1<<15)}, "longer than"},
		{consumer.Config{Group: "g", Topics: []string{"orders", ""}}, "0 bytes"},
		{consumer.Config{Group: "g", Pattern: "("}, "pattern"},
		{consumer.Config{Topics: []string{"orders"}}, "needs a group"},
		{consumer.Config{RequestTimeout: 30}, "RequestTimeout is 30ns"},
		{consumer.Config{FetchMaxWait: -1}, "negative"},
		{consumer.Config{SessionTimeout: 3 * time.Second}, "heartbeat interval"},
		{consumer.Config{MaxPollRecords: -1}, "negative"},
		{consumer.Config{FetchMinBytes: 2, MaxBufferedBytes: 1}, "FetchMinBytes"},
		{consumer.Config{Start: consumer.StartNone - 1}, "no Start"},
		{consumer.Config{Mechanism: "PLAIN"}, "SASL needs"},
		{consumer.Config{Authenticate: authenticate}, "SASL needs"},
		{consumer.Config{Authenticate: authenticate, AuthenticateBroker: func(string) (consumer.Conversation, error) { return nil, nil }}, "takes the place"},
		{consumer.Config{ServerAssignor: "uniform"}, "KIP848"},
		{consumer.Config{KIP848: true, Assignors: []consumer.Assignor{consumer.Range}}, "KIP848"},
		{consumer.Config{Assignors: []consumer.Assignor{"sticky"}}, "unknown assignor"},
	} {
		if c.cfg.Brokers == nil {
			c.cfg.Brokers = []string{"b0:9092"}
		}
		_, err := consumer.NewCore(c.cfg)
		if (err == nil) != (c.text == "") || err != nil && !strings.Contains(err.Error(), c.text) {
			t.Errorf("got the error %.200v, want one with %q", err, c.text)
		}
	}
}

func TestAssignAndSubscribeExcludeEachOther(t *testing.T) {
	cfg := consumer.Config{Brokers: []string{"b0:9092"}, Group: "g"}
	byHand, _ := consumer.NewCore(cfg)
	cfg.Topics = []string{"orders"}
	member, _ := consumer.NewCore(cfg)
	if err := byHand.Assign(consumer.Partition{Topic: "orders"}); err != nil {
		t.Fatal(err)
	}
	for name, err := range map[string]error{
		"Subscribe after Assign": byHand.Subscribe(cfg.Topics, ""),
		"Assign after Subscribe": member.Assign(),
		"partition -1":           byHand.Assign(consumer.Partition{Topic: "orders", Index: -1}),
		"a topic with no name":   byHand.Assign(consumer.Partition{}),
	} {
		if err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}

func TestKindsHaveNames(t *testing.T) {
	got := fmt.Sprint(consumer.EventRecords, consumer.EventClosed, consumer.EventStalled, consumer.EventIdle, consumer.EventKind(0),
		consumer.OutputDial, consumer.OutputLog, consumer.OutputKind(99), consumer.StateNoGroup, consumer.StateClosed)
	if want := "Records Closed Stalled Idle EventKind(0) Dial Log OutputKind(99) NoGroup Closed"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
