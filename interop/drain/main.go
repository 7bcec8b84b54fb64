// Command drain measures what it costs to read a whole topic from a real Kafka broker, with package
// client and with franz-go's client. It needs java and mvn on the PATH:
//
//	go -C interop run ./drain
//
// Each consumer runs as a process of its own, so that its CPU time includes its garbage collector
// and its system calls, and nothing of the broker's. Each also reads through a relay that adds to every
// round trip, where what counts is the time until its last record.
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/kcodec/kcodec/interop/brokers"
	"github.com/kcodec/kcodec/record"
)

var (
	records = flag.Int("records", 4_000_000, "the `number` of records in each topic")
	rounds  = flag.Int("rounds", 5, "how `often` each consumer drains each topic; the median counts")
	delay   = flag.Duration("delay", 20*time.Millisecond, "the `time` that the relay adds to each round trip")
	child   = flag.String("consumer", "", "be this one `consumer`, of the broker, topic and address to dial in the arguments; the command runs itself so")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch {
	case *records < 1 || *rounds < 1:
		err = errors.New("-records and -rounds must be positive")
	case *child != "":
		err = runConsumer(ctx, *child, source{broker: flag.Arg(0), topic: flag.Arg(1), via: flag.Arg(2)})
	default:
		err = compare(ctx, os.Stdout)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "drain:", err)
		os.Exit(1)
	}
}

func compare(ctx context.Context, out io.Writer) error {
	broker, err := brokers.Start(ctx, brokers.Newest)
	if err != nil {
		return err
	}
	defer broker.Stop()
	relay, err := startRelay(broker.Addr, *delay)
	if err != nil {
		return err
	}
	defer relay.Close()

	fmt.Fprintf(out, "Kafka %s, %s, %d CPUs; %d records of %d bytes in %d partitions; median of %d rounds\n\n",
		broker.Release, runtime.Version(), runtime.NumCPU(), *records, valueSize, brokers.Partitions, *rounds)
	fmt.Fprintf(out, "| Compression | Consumer | Allocations a record | CPU time a record | Share of franz-go's CPU time | Time with %v added | Speed against franz-go |\n", *delay)
	fmt.Fprintln(out, "| --- | --- | ---: | ---: | ---: | ---: | ---: |")
	for _, codec := range []record.Compression{record.Uncompressed, record.LZ4} {
		topic := "drain-" + codec.String()
		written, err := fill(ctx, broker.Addr, topic, codec)
		if err != nil {
			return err
		}
		near, err := medians(ctx, source{broker: broker.Addr, topic: topic, via: broker.Addr}, written)
		if err != nil {
			return err
		}
		far, err := medians(ctx, source{broker: broker.Addr, topic: topic, via: relay.Addr().String()}, written)
		if err != nil {
			return err
		}
		peer, n := len(consumers)-1, float64(*records)
		for i, c := range consumers {
			fmt.Fprintf(out, "| %v | %s | %.4f | %.0f ns | %.2f | %.2f s | %.1f |\n", codec, c.name,
				float64(near[i].allocations)/n, float64(near[i].cpu)/n, float64(near[i].cpu)/float64(near[peer].cpu),
				far[i].elapsed.Seconds(), float64(far[peer].elapsed)/float64(far[i].elapsed))
		}
	}
	return nil
}

// A cost is what one process took to drain a topic.
type cost struct {
	cpu         time.Duration // user and system
	elapsed     time.Duration // from the start of the consumer to its last record
	allocations uint64
}

// medians returns the cost of each of the consumers.
func medians(ctx context.Context, from source, want tally) ([]cost, error) {
	runs := make([][]cost, len(consumers))
	for range *rounds { // in turns, so that a slow spell of the machine hits all alike
		for i, c := range consumers {
			run, err := measure(ctx, c.name, from, want)
			if err != nil {
				return nil, fmt.Errorf("%s on %s: %w", c.name, from.topic, err)
			}
			runs[i] = append(runs[i], run)
		}
	}
	var costs []cost
	for _, runs := range runs {
		costs = append(costs, cost{
			cpu:         median(runs, func(c cost) time.Duration { return c.cpu }),
			elapsed:     median(runs, func(c cost) time.Duration { return c.elapsed }),
			allocations: median(runs, func(c cost) uint64 { return c.allocations }),
		})
	}
	return costs, nil
}

func median[T cmp.Ordered](runs []cost, of func(cost) T) T {
	slices.SortFunc(runs, func(a, b cost) int { return cmp.Compare(of(a), of(b)) })
	return of(runs[len(runs)/2])
}

// measure runs one consumer, and checks that it has read what was written.
func measure(ctx context.Context, name string, from source, want tally) (c cost, err error) {
	self, err := os.Executable()
	if err != nil {
		return c, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, "-consumer", name, "-records", strconv.Itoa(*records), from.broker, from.topic, from.via)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return c, err
	}
	var got tally
	if _, err := fmt.Fscan(bytes.NewReader(out), &got.count, &got.sum, &c.allocations, &c.elapsed); err != nil {
		return c, err
	}
	if got != want {
		return c, fmt.Errorf("read %+v, but %+v was written", got, want)
	}
	c.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return c, nil
}
