package brokers

import (
	"context"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
)

var releases = flag.String("kafka", string(Newest), "comma-separated `releases` of Apache Kafka to test against")

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A kafka is a running broker, as the tests see it.
type kafka struct {
	*Broker
	brokers grouptest.Brokers
}

func TestKafka(t *testing.T) {
	for release := range strings.SplitSeq(*releases, ",") {
		t.Run(release, func(t *testing.T) {
			k := start(t, Release(release))
			for _, test := range []struct {
				name  string
				since Release // the first release that has what the test is about
				run   func(*testing.T, *kafka)
			}{
				{"every version", "0.9", testEveryVersion},
				{"consumer", "0.9", func(t *testing.T, k *kafka) { grouptest.Run(t, k.brokers) }},
				{"group with Java", "0.9", testGroupWithJava},
				{"transactions", "0.11", testTransactions},
				{"SASL refusals", "1.1", testSASLRefusals},
				{"consumer offsets", "0.9", testConsumerOffsets}, // last, to read what the others left
			} {
				if k.Release.AtLeast(test.since) {
					t.Run(test.name, func(t *testing.T) { test.run(t, k) })
				}
			}
		})
	}
}

func start(t *testing.T, release Release) *kafka {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute) // Maven may have all to download
	defer cancel()
	b, err := Start(ctx, release)
	grouptest.Check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(b.Logs())
		}
		b.Stop()
	})
	k := &kafka{Broker: b, brokers: grouptest.Brokers{Addrs: []string{b.Addr}}}
	if !release.AtLeast("0.10") {
		k.brokers.Versions = cluster.Kafka09()
	}
	if !release.AtLeast("0.11") {
		k.brokers.Produce = k.produceLegacy
	}
	return k
}

func TestStartNamesMissingJava(t *testing.T) {
	t.Setenv("JAVA8_HOME", "")
	t.Setenv("PATH", t.TempDir())
	for release, want := range map[Release]string{"2.1.0": "JAVA8_HOME", Newest: "finding Java"} {
		if _, err := Start(t.Context(), release); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want one with %q", release, err, want)
		}
	}
}

func TestAtLeast(t *testing.T) {
	ordered := []Release{"0.9", "0.9.0.0", "0.10", "2.1.0", "3.9.2", "3.10", "4.0"}
	for i, r := range ordered {
		for j, other := range ordered {
			if got := r.AtLeast(other); got != (i >= j) {
				t.Errorf("%s.AtLeast(%s) = %t", r, other, got)
			}
		}
	}
}
