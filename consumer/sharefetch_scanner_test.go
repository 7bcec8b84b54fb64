package consumer_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

func TestShareScanner(t *testing.T) {
	h := record.NewBatch()
	h.BaseOffset, h.ProducerID, h.ProducerEpoch, h.Transactional, h.Control = 2, 1, 0, true, true
	var b record.Builder
	b.Reset(h)
	b.AddMarker(0, record.ControlCommit, 0)
	marker, err := b.AppendTo(nil)
	if err != nil {
		t.Fatal(err)
	}
	damaged := shareBatch(2, 3)
	damaged[len(damaged)-2] ^= 1

	for _, tt := range []struct {
		name      string
		set       []byte
		acquired  []int64
		delivered string // offset/delivery count
		sent      string
		err       error
	}{
		{name: "part of a batch", set: shareBatch(0, 1, 2, 3, 4, 5), acquired: []int64{1, 2, 4, 4},
			delivered: " 1/1 2/1 4/2", sent: " a0[1-2 accept][4-4 accept]"},
		{name: "none acquired", set: shareBatch(0, 1)},
		{name: "compacted", set: shareBatch(2, 5), acquired: []int64{0, 7},
			delivered: " 2/1 5/1", sent: " a0[0-1 gap][2-2 accept][3-4 gap][5-5 accept][6-7 gap]"},
		{name: "no records", acquired: []int64{3, 4, 8, 9}, sent: " a0[3-4 gap][8-9 gap]"},
		{name: "transaction marker", set: slices.Concat(shareBatch(1), marker, shareBatch(3)), acquired: []int64{1, 3},
			delivered: " 1/1 3/1", sent: " a0[1-1 accept][2-2 gap][3-3 accept]"},
		{name: "damaged batch", set: slices.Concat(shareBatch(1), damaged, shareBatch(4, 6)), acquired: []int64{1, 6},
			delivered: " 1/1 4/1 6/1", sent: " a0[1-1 accept][2-3 release][4-4 accept][5-5 gap][6-6 accept]", err: record.ErrChecksum},
		{name: "cut-off batch", set: slices.Concat(shareBatch(1), shareBatch(2, 3)[:40]), acquired: []int64{1, 3},
			delivered: " 1/1", sent: " a0[1-1 accept][2-3 release]"},
		{name: "overlapping ranges", set: shareBatch(0, 1, 2, 3), acquired: []int64{0, 2, 1, 3},
			delivered: " 0/1 1/1 2/1 3/2", sent: " a0[0-3 accept]"},
		{name: "ranges out of order are never called gaps", set: shareBatch(0, 1, 2, 3), acquired: []int64{2, 3, 0, 1},
			delivered: " 2/1 3/1", sent: " a0[2-3 accept]"},
		{name: "absurd ranges", set: shareBatch(1), acquired: []int64{math.MinInt64, -5, 9, 0, 1, math.MaxInt64},
			delivered: " 1/3", sent: " a0[1-1 accept][2-9223372036854775807 gap]"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			m := newShareMember(t)
			m.nextFetch(shareA0)
			scanner, err := m.Handle(shareResponse(shareA0, guard.Copy(t, tt.set), acquiredRange(tt.acquired...)), &m.records)
			if err != nil {
				t.Fatal(err)
			}
			delivered := ""
			for scanner.Next() {
				delivered += fmt.Sprintf(" %d/%d", m.records.Record().Offset, scanner.DeliveryCount())
				m.acknowledge(scanner.Partition(), kmsg.AcknowledgeAccept, m.records.Record().Offset)
			}
			if delivered != tt.delivered || !errors.Is(scanner.Err(), tt.err) {
				t.Errorf("delivered %q with the error %v, want %q and %v", delivered, scanner.Err(), tt.delivered, tt.err)
			}
			m.wantFetch("epoch 1"+tt.sent, shareA0)
		})
	}
}

func TestShareScannerStoppedEarlyMakesNoGaps(t *testing.T) {
	m := newShareMember(t)
	m.nextFetch(shareA0)
	scanner, err := m.Handle(shareResponse(shareA0, shareBatch(0, 1, 2), acquiredRange(0, 2)), &m.records)
	if err != nil || !scanner.Next() || scanner.Acknowledge(kmsg.AcknowledgeAccept) != nil {
		t.Fatal("no first record", err)
	}
	m.wantFetch("epoch 1 a0[0-0 accept]", shareA0)
}

// A gap is never delivered again, so no damage that can be detected may turn a record into one.
func TestShareScannerLosesNothingToDamage(t *testing.T) {
	batches := [][]byte{shareBatch(0, 1), shareBatch(2, 3), shareBatch(4, 5)}
	set := slices.Concat(batches...)
	for bit := range 8 * len(set) {
		if bit/8%len(batches[0]) < 8 { // no checksum covers a batch's base offset
			continue
		}
		damaged := slices.Clone(set)
		damaged[bit/8] ^= 1 << (bit % 8)
		for damaged := range guard.Sides(damaged) {
			m := newShareMember(t)
			m.nextFetch(shareA0)
			offsets, _ := m.receive(shareResponse(shareA0, damaged, acquiredRange(0, 5)))
			m.acknowledge(shareA0, kmsg.AcknowledgeRelease, offsets...)
			if got := m.nextFetch(shareA0); got != "epoch 1 a0[0-5 release]" {
				t.Fatalf("bit %d: %s", bit, got)
			}
		}
	}
}
