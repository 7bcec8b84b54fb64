package session_test

import (
	"slices"
	"testing"

	"github.com/kcodec/kcodec/consumer/internal/session"
	"github.com/kcodec/kcodec/kmsg"
)

func TestNumbersReuseMemoryOnlyForTheSameRequest(t *testing.T) {
	var numbers session.Numbers[int32]
	first, second := kmsg.NewFetchRequest(), kmsg.NewFetchRequest()
	numbers.Begin(first)
	kept := numbers.Extend(nil, 1)
	numbers.Begin(second)
	numbers.Extend(nil, 2)
	if !slices.Equal(kept, []int32{1}) {
		t.Errorf("the first request now has %v", kept)
	}
	allocations := testing.AllocsPerRun(10, func() {
		numbers.Begin(second)
		numbers.Extend(nil, 3)
	})
	if allocations != 0 {
		t.Errorf("filling the same request again allocates %v times", allocations)
	}
}
