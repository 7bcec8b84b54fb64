package kmsg_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Each gives a message with that many inner elements in each outer one, and its version.
var nestings = map[string]func(sizes []int) (wire.Message, int16){
	"straight-line": func(sizes []int) (wire.Message, int16) {
		return addTopics(kmsg.NewMetadataResponse(), false, sizes...), 12
	},
	"tables": func(sizes []int) (wire.Message, int16) {
		m := kmsg.NewDescribeGroupsResponse()
		for _, n := range sizes {
			kmsg.Add(&m.Groups).Members = make([]kmsg.DescribeGroupsResponseDescribedGroupMember, n)
		}
		return m, 5
	},
	"unknown tags": func(sizes []int) (wire.Message, int16) {
		m := kmsg.NewJoinGroupResponse()
		for _, n := range sizes {
			kmsg.Add(&m.Members).UnknownTags = tags(descending(uint32(3 * n))...)
		}
		return m, 9
	},
}

func encoded(t *testing.T, m wire.Message, version int16) []byte {
	t.Helper()
	src, err := m.AppendTo(nil, version)
	if err != nil {
		t.Fatal(err)
	}
	return src
}

// heldBy returns by how much the heap shrinks when m lets go of its slices.
func heldBy(m *wire.Message) int64 {
	before := liveHeap()
	*m = msgtest.New(*m)
	return before - liveHeap()
}

func TestLimitWhatAReusedMessageHolds(t *testing.T) {
	for name, build := range nestings {
		sizes := slices.Concat(slices.Repeat([]int{500}, 3), slices.Repeat([]int{50}, 27), slices.Repeat([]int{3}, 270))
		m, version := build(sizes)
		var bodies [][]byte
		for r := rand.New(rand.NewPCG(1, 2)); len(bodies) < 40; {
			r.Shuffle(len(sizes), func(a, b int) { sizes[a], sizes[b] = sizes[b], sizes[a] })
			m, _ = build(sizes)
			bodies = append(bodies, encoded(t, m, version))
		}
		m = msgtest.New(m)
		if _, err := m.Decode(nil, bodies[0], version); err != nil {
			t.Fatal(err)
		}
		bound := 1<<20 + 4*heldBy(&m)

		for _, tt := range []struct {
			d         *wire.Decoder
			turns, in int // in is the number of bytes cut off each body
		}{{new(wire.Decoder), 40, 0}, {new(wire.Decoder), 25, 0}, {nil, 40, 0}, {new(wire.Decoder), 40, 1}} {
			for _, src := range bodies[:tt.turns] {
				if _, err := m.Decode(tt.d, src[:len(src)-tt.in], version); (err != nil) != (tt.in > 0) {
					t.Fatal(err)
				}
				if tt.in == 0 && !slices.Equal(encoded(t, m, version), src) {
					t.Fatalf("%s: the value is not the one that was sent", name)
				}
			}
			if held := heldBy(&m); held > bound {
				t.Errorf("%s: after %d bodies cut by %d, it holds %d bytes; the bound is %d", name, tt.turns, tt.in, held, bound)
			}
		}
		runtime.KeepAlive(bodies)
	}
}

func TestTrafficWithinTheBoundAllocatesNothing(t *testing.T) {
	for name, build := range nestings {
		// Small messages that grow a slot must not make it forget the large ones.
		var bodies [][]byte
		m, version := build(nil)
		for _, sizes := range [][]int{{20_000}, {1, 20_000}, {1, 1, 5}, {1, 1, 1, 9}, {}} {
			m, _ = build(sizes)
			bodies = append(bodies, encoded(t, m, version))
		}
		d := new(wire.Decoder)
		if n := testing.AllocsPerRun(1, func() {
			for _, src := range bodies {
				if _, err := m.Decode(d, src, version); err != nil {
					t.Fatal(err)
				}
			}
		}); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func TestMessagesNeedNotBeOnTheHeap(t *testing.T) {
	src := encoded(t, kmsg.NewDescribeGroupsResponse(), 5)
	buf := make([]byte, 100)
	if n := testing.AllocsPerRun(5, func() {
		var byTable kmsg.DescribeGroupsResponse
		var straight kmsg.OffsetCommitResponse
		d := wire.Decoder{UnsafeStrings: true}
		byTable.Reset()
		_, err1 := byTable.Decode(&d, src, 5)
		_, err2 := straight.Decode(nil, src, 8)
		_, err3 := byTable.AppendTo(buf[:0], 5)
		_, err4 := straight.AppendTo(buf[:0], 8)
		if err1 != nil || err2 != nil || err3 != nil || err4 != nil {
			t.Fatal(err1, err2, err3, err4)
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
