package testbroker

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startBroker runs the example until the test ends, and fails the test if it logs a complaint.
func startBroker(t *testing.T) (addr string) {
	program := filepath.Join(t.TempDir(), "broker")
	_, err := run(t.Context(), "", "go", "build", "-o", program, "github.com/kcodec/kcodec/examples/broker")
	check(t, err)
	cmd := exec.CommandContext(t.Context(), program, "-listen", "127.0.0.1:0")
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	log := bufio.NewReader(stderr)
	t.Cleanup(func() {
		if rest, _ := io.ReadAll(log); len(rest) > 0 {
			t.Errorf("the broker logged:\n%s", rest)
		}
		_ = cmd.Wait() // it was killed
	})
	line, err := log.ReadString('\n')
	check(t, err)
	_, addr, _ = strings.Cut(strings.TrimSpace(line), "serving on ")
	return addr
}

// Each client reads what all have written. In the second round it must resume from its commits.
func TestClientsProduceAndConsumeInGroups(t *testing.T) {
	broker := startBroker(t)
	clients := map[string]client{
		"java": newJava(t, broker), "franz-go": franz{broker}, "librdkafka": librdkafka{broker},
		"sarama": saramaClient{broker, sarama.MaxVersion}, "sarama-0.11": saramaClient{broker, sarama.V0_11_0_0},
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for round := range 2 {
		var running sync.WaitGroup
		var want []string
		for name, c := range clients {
			var values []string
			for k := range 20 {
				values = append(values, fmt.Sprintf("%s-%d-%d-%s", name, round, k, strings.Repeat("x", 50)))
			}
			want = append(want, values...)
			running.Go(func() {
				if err := c.produce(ctx, values); err != nil {
					t.Errorf("%s producing: %v", name, err)
				}
			})
		}
		running.Wait()
		if t.Failed() {
			return
		}
		slices.Sort(want)
		for name, c := range clients {
			running.Go(func() {
				got, err := c.consume(ctx, name, len(want))
				slices.Sort(got)
				if err != nil || !slices.Equal(got, want) {
					t.Errorf("%s in round %d: %v; it read %d values, want %d:\n%q", name, round, err, len(got), len(want), got)
				}
			})
		}
		running.Wait()
	}
}
