package kmsg_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestLimitFalseCounts(t *testing.T) {
	for _, tt := range []struct {
		m       wire.Message
		version int16
		in      string
	}{
		{new(kmsg.MetadataResponse), 0, "7fffffff 00000000"},
		{new(kmsg.MetadataResponse), 12, "00000000 8080808008 00000000"},
		{new(kmsg.DeleteGroupsRequest), 0, "7fffffff 0000"},
		{new(kmsg.ConsumerProtocolAssignment), 0, "00000001 0000 7fffffff 00000000"},
		{new(kmsg.ConsumerProtocolAssignment), 0, "00000001 0000 40000001 00000000 ffffffff"}, // times 4, it wraps 32 bits
		{new(kmsg.ListGroupsRequest), 3, "ffffffff07 0000"},
		{new(kmsg.MetadataResponse), 0, "00010000" + strings.Repeat("00", 1<<16)}, // a byte for each, but they need ten
	} {
		var err error
		src := msgtest.Hex(tt.in)
		if n := msgtest.Allocated(func() { _, err = tt.m.Decode(nil, src, tt.version) }); !errors.Is(err, wire.ErrTruncated) || n > 1<<20 {
			t.Errorf("%.40s: %v, after allocating %d bytes", tt.in, err, n)
		}
	}
}

func TestLimitMaxMemory(t *testing.T) {
	// Each topic takes 3 bytes here, and 80 or more in memory.
	manyTopics := func(n int) []byte {
		return append(binary.AppendUvarint(make([]byte, 4), uint64(n+1)), append(bytes.Repeat([]byte{1, 1, 0}, n), 0)...)
	}
	for _, tt := range []struct {
		m       wire.Message
		version int16
		src     []byte
		limit   int
		field   string
	}{
		{new(kmsg.OffsetCommitResponse), 8, manyTopics(8_000_000), 0, "Topics"},
		{new(kmsg.OffsetCommitResponse), 8, manyTopics(1000), 10_000, "Topics"},
		{new(kmsg.HeartbeatRequest), 0, msgtest.Hex("0001 'g' 00000000 0100" + strings.Repeat("78", 256)), 200, "MemberID"},
		{new(kmsg.ListGroupsRequest), 3, msgtest.Hex("64" + strings.Repeat("0000", 100)), 1000, "UnknownTags"},
	} {
		var err error
		d := wire.Decoder{MaxMemory: tt.limit}
		n := msgtest.Allocated(func() { _, err = tt.m.Decode(&d, tt.src, tt.version) })
		var located *wire.Error
		if !errors.Is(err, wire.ErrTooLarge) || !errors.As(err, &located) || located.Field != tt.field || n > 1<<16 {
			t.Errorf("limit %d: %v, after allocating %d bytes; want a refusal at %s", tt.limit, err, n, tt.field)
		}
		// The limit is for each call, and a refusal leaves nothing behind.
		for range 100 {
			if _, err := new(kmsg.OffsetCommitResponse).Decode(&d, manyTopics(1), 8); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestLimitMillionTags(t *testing.T) {
	const count = 1_000_000
	src := binary.AppendUvarint(nil, count)
	for key := range uint64(count) {
		src = append(binary.AppendUvarint(src, (count-key)/2), 0) // descending, and each twice
	}
	var m kmsg.ListGroupsRequest
	var err error
	if n := msgtest.Allocated(func() { _, err = m.Decode(nil, src, 3) }); err != nil || len(m.UnknownTags) != count/2+1 || n > 33*count {
		t.Fatalf("%d tags, %v, after allocating %d bytes", len(m.UnknownTags), err, n)
	}
	if out, err := m.AppendTo(nil, 3); err != nil || len(out) != m.EncodedSize(3) {
		t.Errorf("AppendTo gives %d bytes, %v", len(out), err)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestLimitMemoryIsLinear(t *testing.T) {
	perByte := func(topics int) float64 {
		counts := make([]int, topics)
		for k := range counts {
			counts[k] = 32
		}
		src, err := addTopics(kmsg.NewMetadataResponse(), false, counts...).AppendTo(nil, 12)
		n := msgtest.Allocated(func() { _, err = new(kmsg.MetadataResponse).Decode(new(wire.Decoder), src, 12) })
		if err != nil {
			t.Fatal(err)
		}
		return float64(n) / float64(len(src))
	}
	if small, large := perByte(100), perByte(1000); large > 1.2*small {
		t.Errorf("%.1f bytes of memory for each on the wire, but %.1f at ten times the size", small, large)
	}
}
