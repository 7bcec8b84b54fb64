// Package grouptest tests package client against any broker. [Run] holds the scenarios, and a
// [Tap] shows the frames on the wire.
package grouptest

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// Partitions is the size that the brokers must give a topic, when they create it on first use.
const Partitions = 4

// Patience is how long a test waits for what should come at once. Only a failing test uses it up.
const Patience = time.Minute

// Brokers describes the cluster under test.
type Brokers struct {
	Addrs    []string
	Versions map[wire.APIKey]int16 // as in consumer.Config

	// Connect, if it is set, tells each member how to connect, such as to other listeners with SASL.
	Connect func(*client.Config)

	// Produce writes values as one batch, to brokers that are too old for Client.Produce.
	// Of the codecs, it needs gzip and snappy only.
	Produce func(ctx context.Context, p consumer.Partition, codec record.Compression, values []string) error
}

// A Fixture is a topic and a group that one test has to itself.
type Fixture struct {
	Brokers
	Topic, Group string
	Client       *Client  // for the test's own requests, which no Tap sees
	Written      []string // the values written so far

	t *testing.T
}

var fixtures atomic.Int64

// NewFixture creates a topic, and waits until its partitions have leaders.
func NewFixture(t *testing.T, b Brokers) *Fixture {
	t.Helper()
	n := fixtures.Add(1)
	f := &Fixture{Brokers: b, Topic: fmt.Sprint("topic-", n), Group: fmt.Sprint("group-", n), t: t}
	f.Client = &Client{Addrs: b.Addrs, Versions: b.Versions}
	Eventually(t, "the topic has leaders", func() bool {
		md := f.Metadata()
		return !slices.ContainsFunc(f.All(), func(p consumer.Partition) bool { return md.Leaders[p].Addr == "" })
	})
	return f
}

// Context returns a context that ends with the test, or when its patience does.
func Context(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Eventually waits until a condition holds, and fails the test if it never does.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Check fails the test on an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Partition returns one partition of the topic.
func (f *Fixture) Partition(index int32) consumer.Partition {
	return consumer.Partition{Topic: f.Topic, Index: index}
}

// All returns the partitions of the topic.
func (f *Fixture) All() (all []consumer.Partition) {
	for index := range int32(Partitions) {
		all = append(all, f.Partition(index))
	}
	return all
}

// Metadata returns the topic's metadata.
func (f *Fixture) Metadata() *Metadata {
	f.t.Helper()
	md, err := f.Client.Metadata(Context(f.t), f.Topic)
	Check(f.t, err)
	return md
}

// Coordinator returns the address of the group's coordinator.
func (f *Fixture) Coordinator() string {
	f.t.Helper()
	addr, err := f.Client.Coordinator(Context(f.t), f.Group)
	Check(f.t, err)
	return addr
}

// Write writes a batch of n values to a partition. They differ from all others of the Fixture.
func (f *Fixture) Write(index int32, n int) []string {
	f.t.Helper()
	var values []string
	for i := range n {
		values = append(values, fmt.Sprintf("v%04d", len(f.Written)+i))
	}
	f.WriteValues(index, record.Uncompressed, values...)
	return values
}

// WriteAll writes n values to each partition.
func (f *Fixture) WriteAll(n int) {
	f.t.Helper()
	for _, p := range f.All() {
		f.Write(p.Index, n)
	}
}

// WriteValues writes the values to a partition as one batch.
func (f *Fixture) WriteValues(index int32, codec record.Compression, values ...string) {
	f.t.Helper()
	f.Written = append(f.Written, values...)
	if f.Produce != nil {
		Check(f.t, f.Produce(Context(f.t), f.Partition(index), codec, values))
		return
	}
	batch, h := record.Builder{Compressor: new(compress.Codecs)}, record.NewBatch()
	h.Compression = codec
	batch.Reset(h)
	for _, value := range values {
		batch.Add(time.Now().UnixMilli(), nil, []byte(value))
	}
	Check(f.t, f.Client.Produce(Context(f.t), f.Partition(index), &batch))
}

// A Reader tells which values it has read.
type Reader interface{ Values() []string }

// AwaitRead waits until the readers have all that was written, and returns what they have read.
func (f *Fixture) AwaitRead(readers ...Reader) (got []string) {
	f.t.Helper()
	Eventually(f.t, "every record is read", func() bool {
		got = nil
		for _, r := range readers {
			got = append(got, r.Values()...)
		}
		return !slices.ContainsFunc(f.Written, func(v string) bool { return !slices.Contains(got, v) })
	})
	return got
}

// AwaitReadOnce waits until the readers have all that was written, and checks that no value has
// come twice.
func (f *Fixture) AwaitReadOnce(readers ...Reader) {
	f.t.Helper()
	got := slices.Sorted(slices.Values(f.AwaitRead(readers...)))
	if want := slices.Sorted(slices.Values(f.Written)); !slices.Equal(got, want) {
		f.t.Fatalf("read %.20q\nwant %.20q", got, want)
	}
}
