// Command drain measures what it costs to read a whole topic from a real Kafka broker, with the
// reference consumer and with franz-go's client. It needs java and mvn on the PATH:
//
//	go -C interop run ./drain
//
// Each consumer runs as a process of its own, so that its CPU time includes its garbage collector
// and its system calls, and nothing of the broker's.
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
	child   = flag.String("consumer", "", "be this one `consumer`, of the broker and topic in the arguments; the command runs itself so")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch {
	case *records < 1 || *rounds < 1:
		err = errors.New("-records and -rounds must be positive")
	case *child != "":
		err = runConsumer(ctx, *child, flag.Arg(0), flag.Arg(1))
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
	fmt.Fprintf(out, "Kafka %s, %s, %d CPUs; %d records of %d bytes in %d partitions; median of %d rounds\n\n",
		broker.Release, runtime.Version(), runtime.NumCPU(), *records, valueSize, brokers.Partitions, *rounds)
	fmt.Fprintln(out, "| Compression | Consumer | Allocations a record | CPU time a record | Share of franz-go's CPU time |")
	fmt.Fprintln(out, "| --- | --- | ---: | ---: | ---: |")
	for _, codec := range []record.Compression{record.Uncompressed, record.LZ4} {
		topic := "drain-" + codec.String()
		sum, err := fill(ctx, broker.Addr, topic, codec)
		if err != nil {
			return err
		}
		runs := make([][]cost, len(consumers))
		for range *rounds { // in turns, so that a slow spell of the machine hits all alike
			for i, c := range consumers {
				run, err := measure(ctx, c.name, broker.Addr, topic, sum)
				if err != nil {
					return fmt.Errorf("%s on %s: %w", c.name, topic, err)
				}
				runs[i] = append(runs[i], run)
			}
		}
		peer, n := median(runs[len(runs)-1]), float64(*records)
		for i, c := range consumers {
			run := median(runs[i])
			fmt.Fprintf(out, "| %v | %s | %.4f | %.0f ns | %.2f |\n", codec, c.name,
				float64(run.allocations)/n, float64(run.cpu)/n, float64(run.cpu)/float64(peer.cpu))
		}
	}
	return nil
}

// A cost is what one process took to drain a topic.
type cost struct {
	cpu         time.Duration // user and system
	allocations uint64
}

func median(runs []cost) cost {
	slices.SortFunc(runs, func(a, b cost) int { return cmp.Compare(a.cpu, b.cpu) })
	return runs[len(runs)/2]
}

// measure runs one consumer, and checks that it has read what was written.
func measure(ctx context.Context, name, addr, topic string, want tally) (c cost, err error) {
	self, err := os.Executable()
	if err != nil {
		return c, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, "-consumer", name, "-records", strconv.Itoa(*records), addr, topic)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return c, err
	}
	var got tally
	if _, err := fmt.Fscan(bytes.NewReader(out), &got.count, &got.sum, &c.allocations); err != nil {
		return c, err
	}
	if got != want {
		return c, fmt.Errorf("read %+v, but %+v was written", got, want)
	}
	c.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return c, nil
}
