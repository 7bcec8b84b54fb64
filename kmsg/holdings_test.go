package kmsg_test

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"weak"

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

// shuffled returns bodies that have the same elements in other places.
func shuffled(t *testing.T, build func([]int) (wire.Message, int16)) (bodies [][]byte) {
	sizes := slices.Concat(slices.Repeat([]int{500}, 3), slices.Repeat([]int{50}, 27), slices.Repeat([]int{3}, 270))
	for r := rand.New(rand.NewPCG(1, 2)); len(bodies) < 20; {
		r.Shuffle(len(sizes), func(a, b int) { sizes[a], sizes[b] = sizes[b], sizes[a] })
		m, version := build(sizes)
		bodies = append(bodies, encoded(t, m, version))
	}
	return bodies
}

func TestLimitWhatAReusedMessageHolds(t *testing.T) {
	for name, build := range nestings {
		m, version := build(nil)
		bodies := shuffled(t, build)
		if _, err := m.Decode(nil, bodies[0], version); err != nil {
			t.Fatal(err)
		}
		bound := 2 * heldBy(&m)
		for cut := range 2 {
			for _, src := range bodies {
				if _, err := m.Decode(nil, src[:len(src)-cut], version); (err != nil) != (cut > 0) {
					t.Fatal(err)
				}
			}
			if held := heldBy(&m); held > bound+bound*int64(cut) {
				t.Errorf("%s: after bodies cut by %d, it holds %d bytes; the bound is %d", name, cut, held, bound)
			}
		}
		runtime.KeepAlive(bodies)
	}
}

func TestWarmReuseAllocatesNothing(t *testing.T) {
	for name, build := range nestings {
		m, version := build(nil)
		bodies := shuffled(t, build)
		for _, sizes := range [][]int{{20_000}, {1, 20_000}, {1, 1, 5}, {}} {
			m, _ = build(sizes)
			bodies = append(bodies, encoded(t, m, version))
		}
		for edit, between := range map[string]func(){
			"nothing": func() {},
			"Reset":   m.Reset,
			"[:0]":    func() { arraysOf(rootOf(m))[0].SetLen(0) },
		} {
			d, most := new(wire.Decoder), uint64(0)
			for turn := range 2 {
				for _, src := range bodies {
					between()
					if n := allocations(func() { _, _ = m.Decode(d, src, version) }); turn == 1 {
						most = max(most, n)
					}
				}
			}
			if most != 0 {
				t.Errorf("%s, with %s between decodes: %d allocations", name, edit, most)
			}
		}
	}
}

// allocations counts those of one call of f.
func allocations(f func()) uint64 {
	warmUp := true
	return uint64(testing.AllocsPerRun(1, func() {
		if !warmUp {
			f()
		}
		warmUp = false
	}))
}

// The second decode makes the message's Storage.
func TestWarmingUpAllocatesLittle(t *testing.T) {
	for name, build := range nestings {
		m, version := build(slices.Repeat([]int{10}, 1000))
		src, d := encoded(t, m, version), &wire.Decoder{UnsafeStrings: true}
		if n := allocations(func() { _, _ = m.Decode(d, src, version) }); n > 60 {
			t.Errorf("%s: %d allocations", name, n)
		}
	}
}

// What a large message has left behind is never visited again, so it costs the small ones no time.
func TestSmallDecodesLeaveTheRestOfTheStorageAlone(t *testing.T) {
	for name, build := range nestings {
		m, version := build(slices.Repeat([]int{10}, 100))
		large := encoded(t, m, version)
		small, _ := build([]int{1, 1})
		for range 3 {
			_, _ = m.Decode(nil, large, version)
		}
		arrays := arraysOf(rootOf(m))
		last := arrays[slices.IndexFunc(arrays, func(v reflect.Value) bool { return v.Len() == 100 })].Index(99)
		decodeFrom(t, m, small, nil, version)
		watched := last.FieldByName("UnknownTags").Addr().Interface().(*[]wire.Tag)
		*watched = tags(1)
		for _, array := range arraysOf(rootOf(m)) {
			if array.Len() > 0 { // as slices.DeleteFunc does
				array.Index(array.Len() - 1).SetZero()
				array.SetLen(array.Len() - 1)
			}
		}
		src, d := encoded(t, small, version), &wire.Decoder{UnsafeStrings: true}
		if n := allocations(func() { _, _ = m.Decode(d, src, version) }); n > 0 || len(*watched) != 1 {
			t.Errorf("%s: %d allocations, and the spare element has the tags %v", name, n, *watched)
		}
	}
}

func TestOldFramesAreLetGo(t *testing.T) {
	d := &wire.Decoder{UnsafeStrings: true}
	for _, sent := range []wire.Message{
		&kmsg.SyncGroupRequest{UnknownTags: tags(1), Assignments: []kmsg.SyncGroupRequestAssignment{{UnknownTags: tags(2)}, {MemberID: "m", Assignment: []byte{1}}}},
		&kmsg.DescribeGroupsResponse{Groups: []kmsg.DescribeGroupsResponseDescribedGroup{{GroupID: "g", Members: []kmsg.DescribeGroupsResponseDescribedGroupMember{{MemberMetadata: []byte{1}}}}}},
	} {
		for name, next := range map[string]func(wire.Message){
			"Reset":           wire.Message.Reset,
			"a smaller body":  func(m wire.Message) { decodeFrom(t, m, msgtest.New(m), d, 5) },
			"a failed Decode": func(m wire.Message) { _, _ = m.Decode(d, nil, 5) },
		} {
			for decodes := range 4 {
				m, frame := msgtest.New(sent), append(make([]byte, 0, 100), encoded(t, sent, 5)...)
				for range decodes + 1 {
					if _, err := m.Decode(d, frame, 5); err != nil {
						t.Fatal(err)
					}
				}
				old := weak.Make(&frame[0])
				next(m)
				runtime.GC()
				if old.Value() != nil {
					t.Errorf("%s holds its frame after %d decodes and %s", m.Schema().Name, decodes+1, name)
				}
				runtime.KeepAlive(m)
			}
		}
	}
}

func TestEncodingLeavesAMessageOnTheStack(t *testing.T) {
	buf := make([]byte, 100)
	if n := testing.AllocsPerRun(5, func() {
		var byTable kmsg.ExpireDelegationTokenResponse
		var straight kmsg.HeartbeatResponse
		byTable.Reset()
		_, err1 := byTable.AppendTo(buf[:0], 2)
		_, err2 := straight.AppendTo(buf[:0], 3)
		if err1 != nil || err2 != nil {
			t.Fatal(err1, err2)
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// docs/memory.md gives this number.
func TestThreeDecodesWarmAMessage(t *testing.T) {
	for _, m := range msgtest.All() {
		version := m.Schema().MaxVersion
		msgtest.Fill(m, version, 1)
		checkWarmAfter(t, 3, m, version)
	}
	for _, partitions := range []int{1, 10, 100, 200, 300, 1000, 20_000} {
		checkWarmAfter(t, 3, addTopics(kmsg.NewMetadataResponse(), false, partitions, partitions/2), 12)
	}
	// The skimming loop leaves the last element to the general one, so its replicas are cut twice.
	one := addTopics(kmsg.NewMetadataResponse(), false, 1)
	one.Topics[0].Partitions[0].ReplicaNodes, one.Topics[0].Partitions[0].ISRNodes = make([]int32, 4), make([]int32, 4)
	checkWarmAfter(t, 3, one, 7)
}

func checkWarmAfter(t *testing.T, decodes int, sent wire.Message, version int16) {
	t.Helper()
	src, m, d := encoded(t, sent, version), msgtest.New(sent), new(wire.Decoder)
	decode := func() { _, _ = m.Decode(d, src, version) }
	for range decodes {
		decode()
	}
	if n := allocations(decode); n != 0 {
		t.Errorf("%s of %d bytes: %d allocations after %d decodes", m.Schema().Name, len(src), n, decodes)
	}
}
