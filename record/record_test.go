package record_test

import (
	"testing"

	"github.com/kcodec/kcodec/record"
)

func TestControlTypeNames(t *testing.T) {
	for kind, want := range map[record.ControlType]string{
		-1: "ControlType(-1)", 0: "abort", 1: "commit", 2: "leader_change", 3: "snapshot_header",
		4: "snapshot_footer", 5: "kraft_version", 6: "kraft_voters", 7: "ControlType(7)",
	} {
		if got := kind.String(); got != want {
			t.Errorf("type %d is %q, want %q", kind, got, want)
		}
	}
}
