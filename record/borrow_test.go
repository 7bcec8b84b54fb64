package record_test

import (
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/kcodec/kcodec/record"
)

func fiveFromOffsetTen(t *testing.T) []byte {
	t.Helper()
	header := record.NewBatch()
	header.BaseOffset = 10
	var b record.Builder
	b.Reset(header)
	for range 5 {
		b.Add(1, nil, []byte("ab"), record.Header{Key: []byte("k"), Value: []byte("v")})
	}
	set, err := b.AppendTo(nil)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestASetCopiesBorrowedBytes(t *testing.T) {
	set := fiveFromOffsetTen(t)
	var s record.Scanner
	var kept record.Set
	s.Borrow(set, 7)
	if err := s.AppendAll(&kept); err != nil || len(kept.Records) != 5 {
		t.Fatalf("AppendAll gave %d records and %v", len(kept.Records), err)
	}
	clear(set)
	for _, r := range kept.Records {
		if string(r.Value) != "ab" || string(r.Headers[0].Value) != "v" {
			t.Errorf("offset %d has changed with the set: %q %q", r.Offset, r.Value, r.Headers)
		}
	}
	if loan, next, _ := s.Loan(); loan != 7 || next != 15 {
		t.Errorf("Loan = %d, %d, want 7, 15", loan, next)
	}
	s.Reset(nil)
	if loan, _, _ := s.Loan(); loan != 0 {
		t.Errorf("the loan %d has outlived Reset", loan)
	}
}

func TestLoanPassesTheRecordsBeforeAMalformedOne(t *testing.T) {
	const headerSize, recordSize, atValueLength = 61, 13, 5
	for bad := range 5 {
		set := fiveFromOffsetTen(t)
		set[headerSize+bad*recordSize+atValueLength] = 0x7e
		binary.BigEndian.PutUint32(set[17:], crc32.Checksum(set[21:], crc32.MakeTable(crc32.Castagnoli)))
		var s record.Scanner
		s.Borrow(set, 1)
		given := 0
		for s.Next() {
			given++
		}
		_, next, ok := s.Loan()
		if s.Err() == nil || given != bad || ok != (bad > 0) || ok && next != int64(10+bad) {
			t.Errorf("record %d is malformed: %d were given, Loan has %d, %v, and the error is %v", bad, given, next, ok, s.Err())
		}
	}
}
