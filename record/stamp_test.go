package record_test

import (
	"bytes"
	"errors"
	"math"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

func TestSetters(t *testing.T) {
	batch := guard.Copy(t, run(0, 2, 9, transactional))
	if err := errors.Join(record.SetBaseOffset(batch, 40), record.SetLeaderEpoch(batch, 8), record.SetLogAppendTime(batch, 777)); err != nil {
		t.Fatal(err)
	}
	s := newScanner(batch)
	if b := s.Batch(); !s.Next() || describe(s.Record()) != `40@777 null="v"` || b.PartitionLeaderEpoch != 8 || !b.Transactional {
		t.Errorf("record %s in %+v, error %v", describe(s.Record()), b, s.Err())
	}
}

func TestSettersRefuse(t *testing.T) {
	good := run(0, 2, -1, 0)
	check := func(name string, input []byte, cause error, set func([]byte) error) {
		t.Helper()
		batch := guard.Copy(t, input)
		if err := set(batch); !errors.Is(err, cause) || !bytes.Equal(batch, input) {
			t.Errorf("%s: error %v, and the bytes %x; want %v", name, err, batch, cause)
		}
	}
	for _, set := range []func([]byte) error{
		func(b []byte) error { return record.SetBaseOffset(b, 1) },
		func(b []byte) error { return record.SetLeaderEpoch(b, 1) },
		func(b []byte) error { return record.SetLogAppendTime(b, 1) },
	} {
		check("no bytes", nil, wire.ErrTruncated, set)
		check("cut off", good[:len(good)-1], wire.ErrTruncated, set)
		check("two batches", join(good, good), wire.ErrMalformed, set)
		check("short header", join(int64(10), int32(14), int32(0), int8(2), [9]byte{}), wire.ErrMalformed, set)
		check("legacy", message(0, 1, 0, v), errors.ErrUnsupported, set)
	}
	check("negative offset", good, wire.ErrMalformed, func(b []byte) error { return record.SetBaseOffset(b, -1) })
	check("last offset overflows", good, wire.ErrMalformed, func(b []byte) error { return record.SetBaseOffset(b, math.MaxInt64) })
	check("damage", flip(good, -1), record.ErrChecksum, func(b []byte) error { return record.SetLogAppendTime(b, 1) })
}
