package fifo

import (
	"slices"
	"testing"
)

func TestQueueKeepsItsOrderAndStopsAllocating(t *testing.T) {
	var q Queue[int]
	pushed, popped := 0, 0
	turn := func() {
		for q.Len() < 5 {
			q.Push(pushed)
			pushed++
		}
		if want := []int{popped, popped + 1, popped + 2, popped + 3, popped + 4}; !slices.Equal(q.All(), want) || q.Peek() != popped {
			t.Fatalf("the queue has %v, from %d on", q.All(), popped)
		}
		for range 2 {
			if v, ok := q.Pop(); !ok || v != popped {
				t.Fatalf("Pop = %d, %v, want %d", v, ok, popped)
			}
			popped++
		}
	}
	for range 1000 {
		turn()
	}
	if cap(q.items) > 32 {
		t.Errorf("five items take room for %d", cap(q.items))
	}
	if _, ok := new(Queue[int]).Pop(); ok {
		t.Error("an empty queue has an item")
	}
}
