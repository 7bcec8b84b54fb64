package kmsg_test

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A field's old string may be a view of the very buffer that now holds the new one.
func TestSafeStringsAfterUnsafeOnes(t *testing.T) {
	src := msgtest.Hex("02 'a' 02 02 'b' 00 00 00")
	var m kmsg.LeaveGroupRequest
	d := wire.Decoder{UnsafeStrings: true}
	for _, unsafe := range []bool{true, false, true, false} {
		d.UnsafeStrings, src[1], src[4] = unsafe, 'a', 'b'
		if _, err := m.Decode(&d, src, 4); err != nil {
			t.Fatal(err)
		}
		src[1], src[4] = 'x', 'y'
		if got, want := m.GroupID+m.Members[0].MemberID, map[bool]string{true: "xy", false: "ab"}[unsafe]; got != want {
			t.Errorf("UnsafeStrings %t: %q, want %q", unsafe, got, want)
		}
	}
}

// The table compares in overlapping words, so each byte of each length must count.
func TestStringsThatDifferInOneByte(t *testing.T) {
	var d wire.Decoder
	for n := 1; n <= 130; n++ {
		for at := range n {
			usual := slices.Repeat([]byte{'a'}, n)
			other := slices.Clone(usual)
			other[at] = 'b'
			for _, version := range []int16{3, 4} {
				for _, s := range []string{string(usual), string(usual), string(usual), string(other)} {
					var got kmsg.LeaveGroupRequest
					decodeFrom(t, &got, &kmsg.LeaveGroupRequest{GroupID: s, Members: []kmsg.LeaveGroupRequestMemberIdentity{{MemberID: string(usual)}, {}}}, &d, version)
					group := got.GroupID
					decodeFrom(t, &got, &kmsg.LeaveGroupRequest{Members: []kmsg.LeaveGroupRequestMemberIdentity{{MemberID: s}, {}}}, &d, version)
					if group != s || got.Members[0].MemberID != s {
						t.Fatalf("%q came back as %q and %q", s, group, got.Members[0].MemberID)
					}
				}
			}
		}
	}
}

func TestCopiesOfADecoderWorkAlone(t *testing.T) {
	for _, limit := range []int{0, 200} { // the second leaves no room for a table
		d := wire.Decoder{MaxMemory: limit}
		decodeFrom(t, new(kmsg.HeartbeatRequest), &kmsg.HeartbeatRequest{GroupID: "a warm group"}, &d, 4)
		first, second := d, d
		var group sync.WaitGroup
		for k, d := range []*wire.Decoder{&d, &first, &second} {
			group.Go(func() {
				var got, want []string
				for j := range 20_000 {
					m := kmsg.HeartbeatRequest{GroupID: fmt.Sprint("group ", j/2, " of ", k)}
					src, _ := m.AppendTo(nil, 4)
					want = append(want, m.GroupID)
					_, _ = m.Decode(d, src, 4)
					got = append(got, m.GroupID)
				}
				if !slices.Equal(got, want) {
					t.Errorf("MaxMemory %d: strings have changed", limit)
				}
			})
		}
		group.Wait()
	}
}

// A day of commits, one every five seconds, each with metadata that never comes again.
func TestLimitStringsThatNeverRepeat(t *testing.T) {
	sent := kmsg.NewOffsetCommitRequest()
	sent.GroupID, sent.MemberID = "billing", "billing-1-6f1c2a3e-5b7d-4c89-a0e1-2f3d4c5b6a79"
	topic := kmsg.Add(&sent.Topics)
	topic.Name = "orders"
	partition := kmsg.Add(&topic.Partitions)
	d, m := new(wire.Decoder), kmsg.NewOffsetCommitRequest()
	before := liveHeap()
	for k := range 17_280 {
		partition.CommittedMetadata = wire.Some(fmt.Sprintf("%012d", k))
		decodeFrom(t, m, sent, d, 9)
		if k%480 == 479 {
			if held := liveHeap() - before; held > 256<<10 {
				t.Fatalf("after %d commits, the Decoder holds %d bytes", k+1, held)
			}
		}
	}
	runtime.KeepAlive(d)
}

func TestStringsThatRepeatCostNothing(t *testing.T) {
	for _, tt := range []struct{ messages, each, turns int }{{1, 10_000, 2}, {10, 1000, 3}, {10_000, 1, 12}} {
		var bodies [][]byte
		for k := range tt.messages {
			sent := kmsg.NewMetadataResponse()
			for j := range tt.each {
				kmsg.Add(&sent.Topics).Name = wire.Some(fmt.Sprint("team.service.events-", k*tt.each+j))
			}
			bodies = append(bodies, encoded(t, sent, 12))
		}
		d, m := new(wire.Decoder), kmsg.NewMetadataResponse()
		turn := func() {
			for _, src := range bodies {
				_, _ = m.Decode(d, src, 12)
			}
		}
		for range tt.turns {
			turn()
		}
		if n := allocations(turn); n != 0 || len(m.Topics) != tt.each {
			t.Errorf("%d responses of %d topics: %d allocations", tt.messages, tt.each, n)
		}
	}
}

func TestLimitEndlessNewStrings(t *testing.T) {
	for _, tt := range []struct{ length, count int }{{8, 300_000}, {46, 300_000}, {4000, 30_000}} {
		var d wire.Decoder
		var m kmsg.SASLHandshakeRequest
		src := binary.BigEndian.AppendUint16(nil, uint16(tt.length))
		src = append(src, make([]byte, tt.length)...)
		before, most := liveHeap(), int64(0)
		for k := range tt.count {
			binary.BigEndian.PutUint64(src[2:], uint64(k))
			if _, err := m.Decode(&d, src, 0); err != nil || m.Mechanism != string(src[2:]) {
				t.Fatalf("string %d: %.20q, %v", k, m.Mechanism, err)
			}
			if k%(tt.count/20) == 0 {
				most = max(most, liveHeap()-before)
			}
		}
		if most > 512<<10 {
			t.Errorf("strings of %d bytes: the Decoder held %d bytes", tt.length, most)
		}

		// When strings repeat again, it learns them.
		groups := kmsg.NewDeleteGroupsRequest()
		for k := range 1000 {
			groups.GroupsNames = append(groups.GroupsNames, fmt.Sprintf("group-%040d", k))
		}
		src, err := groups.AppendTo(nil, 2)
		decode := func() { _, err = groups.Decode(&d, src, 2) }
		for range 20 {
			decode()
		}
		if n := testing.AllocsPerRun(1, decode); n != 0 || err != nil {
			t.Errorf("after strings of %d bytes: %v allocations, %v", tt.length, n, err)
		}
	}
}

// The table passes over the first burst of new strings on a connection, but not over the second.
func TestABurstOfNewStringsIsLearnedWhenItComesAgain(t *testing.T) {
	groups := kmsg.NewDeleteGroupsRequest()
	for k := range 500 {
		groups.GroupsNames = append(groups.GroupsNames, fmt.Sprintf("group-%040d", k))
	}
	src, m, d := encoded(t, groups, 2), kmsg.NewDeleteGroupsRequest(), new(wire.Decoder)
	decodeFrom(t, new(kmsg.APIVersionsRequest), &kmsg.APIVersionsRequest{ClientSoftwareName: "test"}, d, 3)
	decode := func() {
		if _, err := m.Decode(d, src, 2); err != nil || !slices.Equal(m.GroupsNames, groups.GroupsNames) {
			t.Fatalf("got %.80q, %v", m.GroupsNames, err)
		}
	}
	// The text takes 23 kB and the array 8 kB. A table that learned it all would take 64 kB more.
	if n := msgtest.Allocated(decode); n > 45_000 {
		t.Errorf("the first decode takes %d bytes", n)
	}
	decode()
	if n := allocations(decode); n != 0 {
		t.Errorf("the third decode makes %d allocations", n)
	}
}

// A table that only takes samples must go on finding what it knows, and learn what begins to repeat.
func TestStringsAreLearnedAfterAnyNumberThatNeverRepeat(t *testing.T) {
	var d wire.Decoder
	var m kmsg.SASLHandshakeRequest
	src := append([]byte{0, 200}, make([]byte, 200)...)
	decode := func(serial int) {
		binary.BigEndian.PutUint64(src[100:], uint64(serial)) // both ends stay the same
		if _, err := m.Decode(&d, src, 0); err != nil || m.Mechanism != string(src[2:]) {
			t.Fatalf("string %d: %v", serial, err)
		}
	}
	for phase := range 8 {
		for k := range 20_000 {
			decode(phase*20_000 + k)
		}
		repeat := func() {
			for k := range 100 {
				decode(-1 - phase*100 - k)
			}
		}
		for range 10 {
			repeat()
		}
		if n := allocations(repeat); n != 0 {
			t.Errorf("after %d strings: %d allocations", (phase+1)*20_000, n)
		}
	}
}
