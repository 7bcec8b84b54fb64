package client_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/sharemodel"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

type shareHandler = func(context.Context, *client.ShareBatch) error

// A shareWorld is brokers with the topic "jobs" and one share group, behind connections in memory.
type shareWorld struct {
	t *testing.T

	mu      sync.Mutex
	cluster *sharemodel.Cluster
	jobs    []*sharemodel.Partition
	timer   *time.Timer
}

// inShareWorld runs a test on a virtual clock. It fails if a goroutine is left when all members have stopped.
func inShareWorld(t *testing.T, brokers, partitions int, test func(t *testing.T, w *shareWorld)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &shareWorld{t: t, cluster: sharemodel.New(brokers, time.Now())}
		w.cluster.Compressor = new(compress.Codecs)
		w.jobs = w.cluster.CreateTopic("jobs", partitions).Partitions
		w.timer = time.AfterFunc(time.Hour, func() { w.do(func() {}) })
		t.Cleanup(func() {
			w.do(func() {
				for _, violation := range w.cluster.Violations {
					t.Error(violation)
				}
			})
		})
		test(t, w)
	})
}

// do lets f use the cluster.
func (w *shareWorld) do(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cluster.Advance(time.Now())
	f()
	w.cluster.Advance(time.Now())
	if at := w.cluster.Deadline(); !at.IsZero() {
		w.timer.Reset(time.Until(at))
	}
}

func (w *shareWorld) dial(_ context.Context, _, addr string) (net.Conn, error) {
	responses := make(chan []byte, 2) // one, and the nil of a hang-up
	var conn *sharemodel.Conn
	w.do(func() { conn = w.cluster.Dial(addr, func(frame []byte) { responses <- frame }) })
	if conn == nil {
		return nil, errors.New("connection refused")
	}
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		for frame := range responses {
			if frame == nil {
				return
			}
			_, _ = far.Write(frame) // the reader notices a closed pipe
		}
	}()
	go func() {
		defer close(responses)
		defer w.do(conn.Close)
		for requests := kcodec.NewReader(far); ; {
			frame, err := requests.Next()
			if err != nil {
				return
			}
			time.Sleep(time.Millisecond)
			w.do(func() { conn.Receive(frame) })
		}
	}()
	return near, nil
}

// fill writes a batch of n records to each partition.
func (w *shareWorld) fill(n int) {
	w.do(func() {
		for _, p := range w.jobs {
			p.Write(n, 0, record.Uncompressed)
		}
	})
}

func (w *shareWorld) count(state sharemodel.State) (n int) {
	w.do(func() {
		for _, p := range w.jobs {
			n += p.Count(state)
		}
	})
	return n
}

// want checks the group's state when all members have stopped.
func (w *shareWorld) want(accepted, rejected, available int) {
	w.t.Helper()
	got := [3]int{w.count(sharemodel.Accepted), w.count(sharemodel.Rejected), w.count(sharemodel.Available)}
	if want := [3]int{accepted, rejected, available}; got != want {
		w.t.Errorf("%v records are accepted, rejected and available; want %v", got, want)
	}
	w.do(func() {
		if n := w.cluster.Members(); n > 0 {
			w.t.Errorf("%d members have not left", n)
		}
	})
}

// A shareMember is a ShareConsumer that runs in the background.
type shareMember struct {
	*client.ShareConsumer
	t      *testing.T
	cancel context.CancelFunc
	ended  chan struct{} // Run has returned err
	err    error
	log    diary
}

func (w *shareWorld) start(handle shareHandler, options ...func(*client.ShareConfig)) *shareMember {
	w.t.Helper()
	m := &shareMember{t: w.t, ended: make(chan struct{})}
	cfg := client.ShareConfig{
		ShareConfig: consumer.ShareConfig{Group: "workers", Topics: []string{"jobs"}},
		Dial:        w.dial,
		Logger:      slog.New(slog.NewTextHandler(&m.log, nil)),
	}
	for _, b := range w.cluster.Brokers {
		cfg.Brokers = append(cfg.Brokers, b.Addr)
	}
	for _, option := range options {
		option(&cfg)
	}
	var err error
	m.ShareConsumer, err = client.NewShare(cfg)
	must(w.t, err)
	ctx, cancel := context.WithCancel(w.t.Context())
	m.cancel = cancel
	go func() {
		defer close(m.ended)
		m.err = m.Run(ctx, handle)
	}()
	w.t.Cleanup(func() {
		<-m.ended
		time.Sleep(time.Second) // for requests that are on their way
		if m.t.Failed() {
			m.t.Logf("Run returned %v, and logged:\n%v", m.err, &m.log)
		}
	})
	return m
}

// wait returns the error with which Run ends by itself.
func (m *shareMember) wait() error {
	m.t.Helper()
	select {
	case <-m.ended:
	case <-time.After(10 * time.Minute):
		m.t.Fatal("Run has not returned")
	}
	return m.err
}

func (m *shareMember) stop() error {
	m.t.Helper()
	m.cancel()
	return m.wait()
}

func acceptAll(context.Context, *client.ShareBatch) error { return nil }

func withShareWorkers(workers, maxRecords int) func(*client.ShareConfig) {
	return func(cfg *client.ShareConfig) {
		cfg.Workers = workers
		cfg.MaxPollRecords = maxRecords
	}
}
