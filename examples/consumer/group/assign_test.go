package group

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/wire"
)

func TestAssignRanges(t *testing.T) {
	t0, both := []string{"t0"}, []string{"t0", "t1"}
	for _, tt := range []struct {
		name    string
		members []*member
		sizes   map[string]int
		want    string
	}{
		{"the first get one more", []*member{{id: "c", topics: t0}, {id: "a", topics: t0}, {id: "b", topics: t0}},
			map[string]int{"t0": 8}, "a t0[0 1 2]; b t0[3 4 5]; c t0[6 7]"},
		{"more members than partitions", []*member{{id: "b", topics: both}, {id: "a", topics: both}},
			map[string]int{"t0": 1, "t1": 0}, "a t0[0]; b"},
		{"each topic among its own readers", []*member{{id: "a", topics: t0}, {id: "b", topics: both}},
			map[string]int{"t0": 3, "t1": 2}, "a t0[0 1]; b t0[2] t1[0 1]"},
		{"ids sort as text", []*member{{id: "consumer-2-x", topics: t0}, {id: "consumer-10-x", topics: t0}},
			map[string]int{"t0": 2}, "consumer-10-x t0[0]; consumer-2-x t0[1]"},
		{"static members first", []*member{{id: "a", topics: t0}, {id: "b", instanceID: wire.Some("2"), topics: t0}, {id: "c", instanceID: wire.Some("1"), topics: t0}},
			map[string]int{"t0": 3}, "c t0[0]; b t0[1]; a t0[2]"},
	} {
		assignRanges(tt.members, tt.sizes)
		var got []string
		for _, m := range tt.members {
			line := m.id
			for _, run := range m.assignment.AssignedPartitions {
				line += fmt.Sprintf(" %s%v", run.Topic, run.Partitions)
			}
			got = append(got, line)
		}
		if got := strings.Join(got, "; "); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}
