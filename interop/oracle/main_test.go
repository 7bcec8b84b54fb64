package oracle_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/kcodec/kcodec/interop/oracle"
)

var rounds = flag.Int("rounds", 20, "random values for each message and version, and record sets for each format")

var (
	releases = []string{oracle.Newest, oracle.Legacy}
	oracles  = make(map[string]*oracle.Oracle)
)

func TestMain(m *testing.M) {
	code := m.Run()
	for release, o := range oracles {
		if err := o.Close(); err != nil {
			fmt.Fprintf(os.Stderr, "closing the oracle of %s: %v\n", release, err)
			code = 1
		}
	}
	os.Exit(code)
}

// oracleOf starts a release's oracle at its first use, and shares it between the tests.
func oracleOf(t *testing.T, release string) *oracle.Oracle {
	t.Helper()
	if oracles[release] == nil {
		o, err := oracle.Start(context.Background(), release)
		if err != nil {
			t.Fatal(err)
		}
		oracles[release] = o
	}
	return oracles[release]
}
