package record_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

func ExampleBuilder() {
	b := record.Builder{Compressor: new(compress.Codecs)}
	h := record.NewBatch()
	h.Compression = record.Zstd
	b.Reset(h)
	b.Add(1700000000000, []byte("order-1"), []byte("paid"), record.Header{Key: []byte("trace"), Value: []byte("a1")})
	b.Add(1700000000005, []byte("order-2"), nil) // a tombstone
	set, err := b.AppendTo(nil)
	if err != nil {
		log.Fatal(err)
	}

	s := record.Scanner{Decompressor: new(compress.Codecs)}
	for s.Reset(set); s.Next(); {
		r := s.Record()
		fmt.Printf("%d %s %q\n", r.Offset, r.Key, r.Value)
	}
	if err := s.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 order-1 "paid"
	// 1 order-2 ""
}

// fetched returns a partition with two committed records, then an aborted transaction of producer 7,
// as the oldest version with transactions and the newest give it.
func fetched() (partitions []*kmsg.FetchResponsePartitionData) {
	resp := kmsg.NewFetchResponse()
	p := kmsg.Add(&kmsg.Add(&resp.Responses).Partitions)
	p.Records = join(run(40, 2, -1, 0), run(42, 1, 7, transactional), marker(43, 7, record.ControlAbort))
	aborted := kmsg.AddSome(&p.AbortedTransactions)
	aborted.ProducerID, aborted.FirstOffset = 7, 42
	for _, version := range []int16{4, msgtest.Newest} {
		partitions = append(partitions, &msgtest.Decoded(resp, version).Responses[0].Partitions[0])
	}
	return partitions
}

// A consumer reads one partition of a Fetch response, with read_committed.
func ExampleScanner() {
	for _, partition := range fetched() {
		position := int64(41)

		s := record.Scanner{Decompressor: new(compress.Codecs)} // keep it from one fetch to the next
		s.Reset(partition.Records)
		s.SkipBelow(position)
		for _, t := range partition.AbortedTransactions.V {
			s.SkipAborted(t.ProducerID, t.FirstOffset)
		}
		for s.Next() {
			r := s.Record()
			fmt.Printf("%d: %s\n", r.Offset, r.Value)
		}
		if next, ok := s.NextOffset(); ok {
			position = next
		}
		if err := s.Err(); err != nil {
			log.Fatal(err)
		}

		fmt.Println("fetch next from", position)
	}
	// Output:
	// 41: v
	// fetch next from 44
	// 41: v
	// fetch next from 44
}

func ExampleScanner_NextBatch() {
	for _, partition := range fetched() {
		s := record.Scanner{ControlRecords: true}
		for s.Reset(partition.Records); s.NextBatch(); {
			b := s.Batch()
			fmt.Printf("offsets %d-%d, producer %d\n", b.BaseOffset, b.LastOffset, b.ProducerID)
			for b.Control && s.NextInBatch() {
				fmt.Println(s.Record().ControlType())
			}
		}
	}
	// Output:
	// offsets 40-41, producer -1
	// offsets 42-42, producer 7
	// offsets 43-43, producer 7
	// abort <nil>
	// offsets 40-41, producer -1
	// offsets 42-42, producer 7
	// offsets 43-43, producer 7
	// abort <nil>
}

// A Set keeps the records of a fetch, so that other goroutines can process them.
func ExampleSet() {
	s := record.Scanner{Decompressor: new(compress.Codecs)}
	var set record.Set
	for _, partition := range fetched() {
		s.Reset(partition.Records)
		if err := s.AppendAll(&set); err != nil {
			log.Fatal(err)
		}
	}
	done := make(chan *record.Set)
	go func() {
		fmt.Println(len(set.Records), "records, from offset", set.Records[0].Offset)
		done <- &set
	}()
	(<-done).Reset() // the set and the fetched bytes may be reused from here on
	// Output: 6 records, from offset 40
}

// A proxy masks the values of a fetched set, and drops one record.
func ExampleRewriter() {
	for _, partition := range fetched() {
		codecs := new(compress.Codecs)
		w := record.Rewriter{Decompressor: codecs, Compressor: codecs}
		set, err := w.Append(nil, partition.Records, func(_ *record.Batch, r *record.Record) (keep bool, err error) {
			r.Value = []byte("***")
			return r.Offset != 41, nil
		})
		if err != nil {
			log.Fatal(err)
		}

		var s record.Scanner
		for s.Reset(set); s.Next(); {
			fmt.Printf("%d: %s\n", s.Record().Offset, s.Record().Value)
		}
	}
	// Output:
	// 40: ***
	// 42: ***
	// 40: ***
	// 42: ***
}

// A test broker appends a produced batch to its log.
func ExampleSetBaseOffset() {
	var b record.Builder
	b.Add(1700000000000, nil, []byte("paid"))
	batch, err := b.AppendTo(nil)
	if err != nil {
		log.Fatal(err)
	}

	err = errors.Join(record.SetBaseOffset(batch, 40), record.SetLeaderEpoch(batch, 3), record.SetLogAppendTime(batch, 1700000000009))
	if err != nil {
		log.Fatal(err)
	}

	var s record.Scanner
	for s.Reset(batch); s.Next(); {
		fmt.Println(s.Record().Offset, s.Batch().PartitionLeaderEpoch, s.Record().Timestamp)
	}
	// Output: 40 3 1700000000009
}
