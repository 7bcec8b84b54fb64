package grouptest

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/recipes/exactlyonce"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// RunExactlyOnce copies a topic with the recipe for exactly-once. The coordinator refuses the offsets of one
// transaction as in a rebalance, and the first process loses its producer in the middle of another.
func RunExactlyOnce(t *testing.T, b Brokers) {
	in, out := NewFixture(t, b), NewFixture(t, b)
	in.WriteAll(6)
	out.Written = in.Written
	copyAll := func(ctx context.Context, tap *Tap) error {
		producer, err := kgo.NewClient(kgo.SeedBrokers(b.Addrs...), kgo.Dialer(tap.Dial), kgo.RequestRetries(3),
			kgo.TransactionalID("copy-"+in.Topic), kgo.DefaultProduceTopic(out.Topic))
		if err != nil {
			return err
		}
		defer producer.Close()
		cfg := client.Config{
			Config: consumer.Config{Brokers: b.Addrs, Group: in.Group, Topics: []string{in.Topic}, MaxPollRecords: 2, FetchMaxWait: 100 * time.Millisecond},
			Logger: slog.New(slog.DiscardHandler),
		}
		return exactlyonce.Run(ctx, cfg, producer, func(r *record.Record) *kgo.Record { return &kgo.Record{Value: r.Value} })
	}

	var first Tap
	var transactions atomic.Int32
	first.Intercept(kmsg.KeyAddOffsetsToTxn, func(x *Exchange, forward func()) {
		switch transactions.Add(1) {
		case 2:
			x.Response = &kmsg.AddOffsetsToTxnResponse{ErrorCode: kmsg.CodeIllegalGeneration}
		case 5:
			x.Response = &kmsg.AddOffsetsToTxnResponse{ErrorCode: kmsg.CodeProducerFenced}
		default:
			forward()
		}
	})
	if err := copyAll(Context(t), &first); !errors.Is(err, kmsg.CodeProducerFenced.Err()) {
		t.Fatalf("the first process ended with %v, want PRODUCER_FENCED", err)
	}

	ctx, stop := context.WithCancel(Context(t))
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- copyAll(ctx, new(Tap)) }()
	out.AwaitReadOnce(out.NewMember("reader", func(cfg *client.Config) { cfg.ReadCommitted = true }).Start())
	stop()
	Check(t, <-ended)

	// The aborted results are there for a reader that does not hide them.
	uncommitted := out.NewMember("all", func(cfg *client.Config) { cfg.Group += "-all" })
	uncommitted.Read(len(in.Written) + 4)
}
