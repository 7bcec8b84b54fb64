//go:build unix

package brokers

import (
	"context"
	"flag"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/examples/share/sharetest"
)

var shareDrain = flag.Int("share-drain", 0, "time the share consumer and franz-go's on so many `records`")

// A drainer reads and accepts records, and calls got with their number until that returns false.
type drainer func(t *testing.T, f *grouptest.Fixture, got func(records int) bool)

// TestShareDrain prints what each client takes from its first record to its last, with default settings. The
// broker is another process, so the CPU time is the client's. Run it alone.
func TestShareDrain(t *testing.T) {
	if *shareDrain == 0 {
		t.Skip("needs -share-drain")
	}
	k := shared(t)
	for name, codec := range map[string]kgo.CompressionCodec{"uncompressed": kgo.NoCompression(), "zstd": kgo.ZstdCompression()} {
		filled := grouptest.NewFixture(t, k.brokers)
		producer := k.franzGo(t, kgo.DefaultProduceTopic(filled.Topic), kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(16<<10))
		random := rand.New(rand.NewPCG(1, 1))
		for range *shareDrain {
			value := make([]byte, 100)
			for i := range value {
				value[i] = 'a' + byte(random.IntN(16))
			}
			producer.Produce(t.Context(), kgo.SliceRecord(value), nil)
		}
		grouptest.Check(t, producer.Flush(t.Context()))
		for range 3 {
			for _, side := range []struct {
				name  string
				drain drainer
			}{{"kcodec", drainShare}, {"franz-go", drainShareWithFranz}} {
				f := sharetest.NewFixture(t, k.brokers)
				f.Topic = filled.Topic
				wall, cpu, allocations := timeDrain(t, f, side.drain)
				t.Logf("%-12s %-8s %v, CPU %v, %d allocations", name, side.name, wall.Round(time.Millisecond), cpu.Round(time.Millisecond), allocations)
			}
		}
	}
}

func timeDrain(t *testing.T, f *grouptest.Fixture, drain drainer) (wall, cpu time.Duration, allocations uint64) {
	var began time.Time
	seen := 0
	drain(t, f, func(records int) bool {
		if began.IsZero() {
			cpu, allocations = usage(t)
			began = time.Now()
		}
		seen += records
		if seen >= *shareDrain && wall == 0 {
			wall = time.Since(began)
			cpuNow, allocationsNow := usage(t)
			cpu = cpuNow - cpu
			allocations = allocationsNow - allocations
		}
		return wall == 0
	})
	if seen < *shareDrain {
		t.Fatalf("only %d records were read", seen)
	}
	return wall, cpu, allocations
}

func usage(t *testing.T) (cpu time.Duration, allocations uint64) {
	var used syscall.Rusage
	grouptest.Check(t, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()), memory.Mallocs
}

func drainShare(t *testing.T, f *grouptest.Fixture, got func(int) bool) {
	c, err := client.NewShare(client.ShareConfig{
		ShareConfig: consumer.ShareConfig{Brokers: f.Addrs, Group: f.Group, Topics: []string{f.Topic}},
		Logger:      slog.New(slog.DiscardHandler),
	})
	grouptest.Check(t, err)
	ctx, stop := context.WithCancel(grouptest.Context(t))
	defer stop()
	grouptest.Check(t, c.Run(ctx, func(_ context.Context, b *client.ShareBatch) error {
		if !got(len(b.Records)) {
			stop()
		}
		return nil
	}))
}

func drainShareWithFranz(t *testing.T, f *grouptest.Fixture, got func(int) bool) {
	c, err := kgo.NewClient(kgo.SeedBrokers(f.Addrs...), kgo.ShareGroup(f.Group), kgo.ConsumeTopics(f.Topic))
	grouptest.Check(t, err)
	defer c.Close()
	ctx := grouptest.Context(t)
	for ctx.Err() == nil { // each poll accepts the records of the one before
		if n := c.PollFetches(ctx).NumRecords(); n > 0 && !got(n) {
			return
		}
	}
}
