package brokers

import (
	"flag"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
)

var releases = flag.String("kafka", string(Newest), "comma-separated `releases` of Apache Kafka to test against")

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
				{"rewritten Produce", "2.1", testRewrittenProduce}, // zstd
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
