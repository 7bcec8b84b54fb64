package fetch

import (
	"math/rand/v2"
	"testing"
)

func TestABufferWastesAtMostAFifth(t *testing.T) {
	lastClass, lastSize := classOf(1)
	for n := smallestBuffer + 1; n < 1<<30; n += 1 + n/1000 {
		class, size := classOf(n)
		if size < n || fitsInto(size) > n || class >= sizeClasses {
			t.Fatalf("%d bytes get class %d, of %d bytes", n, class, size)
		}
		if sameClass, _ := classOf(size); sameClass != class || (class == lastClass) != (size == lastSize) || class-lastClass > 1 {
			t.Fatalf("class %d has %d bytes, after class %d with %d", class, size, lastClass, lastSize)
		}
		lastClass, lastSize = class, size
	}
}

func TestMemoryKeepsItsBooks(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	m := memory{limit: 10_000}
	var out []*chunk
	for range 5000 {
		if n := 1 + r.IntN(2000); m.hasRoomFor(n) && r.IntN(2) == 0 {
			out = append(out, m.take(n))
			if ch := out[len(out)-1]; cap(ch.data) < n || len(ch.data) > 0 {
				t.Fatalf("%d bytes get a chunk of %d, with %d in use", n, cap(ch.data), len(ch.data))
			}
		} else if len(out) > 0 {
			out[0].data = append(out[0].data, 1)
			[]func(*chunk){m.abandon, m.recycle, m.recycle}[r.IntN(3)](out[0])
			out = out[1:]
		}
		used, spare := 0, 0
		for _, ch := range out {
			used += cap(ch.data)
		}
		for _, chunks := range m.free {
			for _, ch := range chunks {
				spare += cap(ch.data)
			}
		}
		if used != m.used || spare != m.spare || used+spare > m.limit {
			t.Fatalf("%d bytes are used and %d spare, and the books say %d and %d", used, spare, m.used, m.spare)
		}
	}
}

func TestSparesAreKeptOnlyWhileTheTrafficNeedsThem(t *testing.T) {
	m := memory{limit: 1 << 30}
	ch := m.take(2 * alwaysSpare)
	m.recycle(ch)
	m.shrink()
	if m.take(2*alwaysSpare-1000) != ch {
		t.Error("a chunk that is in demand is not used again")
	}
	m.recycle(ch)
	m.shrink()
	m.shrink()
	if m.spare != 0 {
		t.Errorf("%d bytes are kept with no traffic", m.spare)
	}
	m.keepNoSpares()
	m.recycle(m.take(100))
	if m.spare != 0 {
		t.Errorf("%d bytes are kept after closing", m.spare)
	}
}
