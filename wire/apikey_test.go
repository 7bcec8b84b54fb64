package wire_test

import (
	"math"
	"testing"

	"github.com/kcodec/kcodec/wire"
)

func TestAPIKeyString(t *testing.T) {
	for key, want := range map[wire.APIKey]string{
		0:             "Produce",
		7:             "ControlledShutdown",
		11:            "JoinGroup",
		18:            "ApiVersions",
		68:            "ConsumerGroupHeartbeat",
		-1:            "APIKey(-1)",
		math.MaxInt16: "APIKey(32767)",
	} {
		if got := key.String(); got != want {
			t.Errorf("key %d is named %q, want %q", key, got, want)
		}
	}
}

func TestEveryAPIKeyHasItsOwnName(t *testing.T) {
	seen := map[string]bool{"": true}
	for n := math.MinInt16; n <= math.MaxInt16; n++ {
		name := wire.APIKey(n).String()
		if seen[name] {
			t.Fatalf("key %d has the empty or repeated name %q", n, name)
		}
		seen[name] = true
	}
}
