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
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/server/coordinator"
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

// Each client reads what all have written. Then the first broker dies, which was the coordinator and a
// leader, and in a second round each client must resume from its commits.
func TestClientsProduceAndConsumeInGroups(t *testing.T) {
	cluster := kafkatest.NewCluster(3,
		kafkatest.WithAutoCreate(4),
		kafkatest.WithGroups(coordinator.Config{ConsumerHeartbeatInterval: 200 * time.Millisecond}),
		kafkatest.WithLog(t.Errorf), // there are no random faults, so it logs only the requests that it cannot serve
	)
	defer cluster.Close()
	check(t, cluster.Listen())
	broker, classpath := cluster.Addrs()[2], compileJava(t)
	clients := map[string]client{
		"java":            java{broker, classpath, "classic"},
		"java-kip848":     java{broker, classpath, "consumer"},
		"franz-go":        franz{broker, false},
		"franz-go-kip848": franz{broker, true},
		"librdkafka":      librdkafka{broker},
		"sarama":          saramaClient{broker, sarama.MaxVersion},
		"sarama-0.11":     saramaClient{broker, sarama.V0_11_0_0},
	}
	exchange(t, clients, 0)
	check(t, cluster.Kill(0))
	exchange(t, clients, 1)

	types := groupTypes(t, broker)
	for name := range clients {
		want := "classic"
		if strings.HasSuffix(name, "-kip848") {
			want = "consumer"
		}
		if !strings.EqualFold(types[name], want) {
			t.Errorf("the group %s has the type %q, want %s", name, types[name], want)
		}
	}
}

// groupTypes shows whether a client has fallen back from KIP-848 without a word.
func groupTypes(t *testing.T, broker string) map[string]string {
	c, err := kgo.NewClient(kgo.SeedBrokers(broker))
	check(t, err)
	defer c.Close()
	resp, err := kmsg.NewPtrListGroupsRequest().RequestWith(t.Context(), c)
	check(t, err)
	types := map[string]string{}
	for _, g := range resp.Groups {
		types[g.Group] = g.GroupType
	}
	return types
}

func TestCommand(t *testing.T) {
	broker := startBroker(t)
	clients := map[string]client{"franz-go": franz{broker, false}, "librdkafka": librdkafka{broker}}
	for round := range 2 {
		exchange(t, clients, round)
	}
}

// exchange has every client produce, and then consume all of it in a group that has its name.
func exchange(t *testing.T, clients map[string]client, round int) {
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	var running sync.WaitGroup
	var want []string
	for name, c := range clients {
		if strings.HasSuffix(name, "-kip848") { // its producer is the same as its twin's
			continue
		}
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
		t.FailNow()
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
