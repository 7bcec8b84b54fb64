package client_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

type handler = func(context.Context, *client.Batch) error

// A world is one broker with the topic "orders", for the group "billing".
type world struct {
	*kafkatest.Cluster
	t      *testing.T
	codecs compress.Codecs
}

// inWorld runs a test on a virtual clock. It fails if a goroutine is left when all members have stopped.
func inWorld(t *testing.T, partitions int, test func(t *testing.T, w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t, partitions)) })
}

func newWorld(t *testing.T, partitions int) *world {
	w := &world{Cluster: kafkatest.NewCluster(1), t: t}
	t.Cleanup(w.Close)
	must(t, w.CreateTopic("orders", partitions))
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func orders(index int32) consumer.Partition { return consumer.Partition{Topic: "orders", Index: index} }

// fill writes one batch of n records to each of the partitions.
func (w *world) fill(n int, partitions ...int32) {
	w.t.Helper()
	for _, index := range partitions {
		must(w.t, w.Write("orders", index, slices.Repeat([]string{"value"}, n)...))
	}
}

// produce writes the records as one batch with a codec.
func (w *world) produce(index int32, codec record.Compression, records ...record.Record) {
	w.t.Helper()
	batch, h := record.Builder{Compressor: &w.codecs}, record.NewBatch()
	h.Compression = codec
	batch.Reset(h)
	for _, r := range records {
		batch.Add(r.Timestamp, r.Key, r.Value, r.Headers...)
	}
	req, resp := kmsg.NewProduceRequest(), kmsg.NewProduceResponse()
	req.Acks = -1
	topic := kmsg.Add(&req.TopicData)
	topic.Name = "orders"
	partition := kmsg.Add(&topic.PartitionData)
	partition.Index = index
	var err error
	partition.Records, err = batch.AppendTo(nil)
	must(w.t, err)

	const version = 9
	frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version}, req)
	must(w.t, err)
	socket, err := w.Dial(w.t.Context(), "tcp", w.Addrs()[0])
	must(w.t, err)
	defer socket.Close()
	_, err = socket.Write(frame)
	must(w.t, err)
	frame, err = kcodec.NewReader(socket).Next()
	must(w.t, err)
	_, err = kcodec.DecodeResponse(nil, frame, new(header.Response), resp, version)
	must(w.t, err)
	must(w.t, resp.Responses[0].PartitionResponses[0].ErrorCode.Err())
}

// wantCommitted checks the group's offsets, from partition 0 on. No offset counts as 0.
func (w *world) wantCommitted(want ...int64) {
	w.t.Helper()
	var got []int64
	for index := range want {
		offset, err := w.Committed("billing", "orders", int32(index))
		must(w.t, err)
		got = append(got, max(offset, 0))
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("the committed offsets are %v, want %v", got, want)
	}
}

// wantEmptyGroup checks that a new member gets all partitions long before any session could time out.
func (w *world) wantEmptyGroup(partitions int) {
	w.t.Helper()
	m := w.member(func(cfg *client.Config) { cfg.ManualCommit = true }).start(ignore)
	time.Sleep(time.Second)
	if got := m.Assignment(); len(got) != partitions {
		w.t.Errorf("a successor has %v after a second, so the member has not left", got)
	}
	must(w.t, m.stop())
}

func ignore(context.Context, *client.Batch) error { return nil }

// A member is a Consumer that runs in the background.
type member struct {
	*client.Consumer
	t      *testing.T
	ctx    context.Context
	cancel context.CancelFunc
	ended  chan struct{} // Run has returned err
	err    error
	log    diary
}

func (w *world) member(options ...func(*client.Config)) *member {
	w.t.Helper()
	m := &member{t: w.t, ended: make(chan struct{})}
	m.ctx, m.cancel = context.WithCancel(w.t.Context())
	cfg := client.Config{
		Config: consumer.Config{Brokers: w.Addrs(), Group: "billing", Topics: []string{"orders"}},
		Dial:   w.Dial,
		Logger: slog.New(slog.NewTextHandler(&m.log, nil)),
	}
	for _, option := range options {
		option(&cfg)
	}
	var err error
	m.Consumer, err = client.New(cfg)
	must(w.t, err)
	return m
}

func (m *member) start(handle handler) *member {
	go func() {
		defer close(m.ended)
		m.err = m.Run(m.ctx, handle)
	}()
	m.t.Cleanup(func() {
		<-m.ended
		if m.t.Failed() {
			m.t.Logf("Run returned %v, and logged:\n%v", m.err, &m.log)
		}
	})
	return m
}

func (m *member) isRunning() bool {
	select {
	case <-m.ended:
		return false
	default:
		return true
	}
}

// wait returns the error with which Run ends by itself.
func (m *member) wait() error {
	m.t.Helper()
	select {
	case <-m.ended:
	case <-time.After(10 * time.Minute):
		m.t.Fatal("Run has not returned")
	}
	return m.err
}

func (m *member) stop() error {
	m.t.Helper()
	m.cancel()
	return m.wait()
}

func withWorkers(n int) func(*client.Config) { return func(cfg *client.Config) { cfg.Workers = n } }

func withBatchesOf(n int) func(*client.Config) {
	return func(cfg *client.Config) { cfg.MaxPollRecords = n }
}

// A diary is lines that several goroutines write.
type diary struct {
	mu    sync.Mutex
	lines []string
}

func (d *diary) Write(line []byte) (int, error) {
	d.add("%s", strings.TrimSpace(string(line)))
	return len(line), nil
}

func (d *diary) add(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

func (d *diary) String() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return strings.Join(d.lines, "\n")
}

// handle notes a batch, such as "orders-0 0..4".
func (d *diary) handle(_ context.Context, b *client.Batch) error {
	d.add("%v %d..%d", b.Partition, b.Records[0].Offset, b.Records[len(b.Records)-1].Offset)
	return nil
}

// hooks is the option that notes the changes of the assignment.
func (d *diary) hooks(cfg *client.Config) {
	note := func(what string) func(context.Context, []consumer.Partition) error {
		return func(_ context.Context, partitions []consumer.Partition) error {
			d.add("%s %v", what, partitions)
			return nil
		}
	}
	cfg.OnAssigned = note("assigned")
	cfg.OnRevoked = note("revoked")
	cfg.OnLost = note("lost")
}

// want checks the lines since its last call.
func (d *diary) want(t *testing.T, lines ...string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Equal(d.lines, lines) {
		t.Errorf("got  %q\nwant %q", d.lines, lines)
	}
	d.lines = nil
}
