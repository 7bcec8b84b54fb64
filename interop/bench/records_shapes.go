package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"

	"github.com/kcodec/kcodec/record"
)

// A recordRange is a range of counts or lengths, both ends included.
type recordRange struct{ least, most int }

func (r recordRange) pick(random *rand.Rand) int { return r.least + random.IntN(r.most-r.least+1) }

// A recordShape describes the batches of one kind of traffic.
type recordShape struct {
	name                    string
	records, value, headers recordRange
}

var (
	recordShapes = []recordShape{
		{"single", recordRange{1, 1}, recordRange{50, 400}, recordRange{0, 0}},
		{"few", recordRange{1, 8}, recordRange{50, 400}, recordRange{0, 2}},
		{"16k", recordRange{40, 80}, recordRange{50, 400}, recordRange{0, 3}},
		{"tiny", recordRange{200, 600}, recordRange{8, 30}, recordRange{0, 0}},
		{"large", recordRange{4, 16}, recordRange{500, 12_000}, recordRange{1, 3}},
	}
	// commonShapes are also timed compressed: a producer with little to send, and one that fills its batches.
	commonShapes = recordShapes[1:3]
)

// shapedSetSize is how many bytes of uncompressed batches a shape fills.
const shapedSetSize = 256 << 10

// batches makes the records of a set. Three keys in four have 8-36 bytes, and the rest are null.
// Header values have 8-70 bytes. Records are 0-3 ms apart.
func (shape recordShape) batches(seed uint64) (batches [][]record.Record) {
	random := rand.New(rand.NewPCG(seed, 3))
	headerKeys := []string{"traceparent", "content-type", "source"}
	offset, now := int64(5_000_000), int64(1_700_000_000_000)
	var sizer record.Builder
	for size := 0; size < shapedSetSize; size += sizer.Size() {
		sizer.Reset(record.NewBatch())
		batch := make([]record.Record, shape.records.pick(random))
		for i := range batch {
			r := &batch[i]
			r.Offset, r.Timestamp, r.Value = offset, now, eventText(random, shape.value.pick(random))
			if random.IntN(4) > 0 {
				r.Key = hexText(random, recordRange{8, 36}.pick(random))
			}
			for _, key := range headerKeys[:shape.headers.pick(random)] {
				r.Headers = append(r.Headers, record.Header{Key: []byte(key), Value: hexText(random, recordRange{8, 70}.pick(random))})
			}
			sizer.Add(r.Timestamp, r.Key, r.Value, r.Headers...)
			offset, now = offset+1, now+random.Int64N(4)
		}
		batches = append(batches, batch)
	}
	return batches
}

// eventText is JSON with random numbers, so that it compresses about as well as real events.
func eventText(random *rand.Rand, size int) []byte {
	var text []byte
	states := []string{"created", "paid", "packed", "shipped", "returned"}
	for len(text) < size {
		text = fmt.Appendf(text, `{"order":%d,"customer":%d,"cents":%d,"state":%q,"currency":"EUR","note":"left at the front door"}`,
			7_000_000+random.IntN(1000), random.IntN(1_000_000), random.IntN(100_000), states[random.IntN(len(states))])
	}
	return bytes.Clone(text[:size]) // without spare capacity between the records
}

func hexText(random *rand.Rand, size int) []byte {
	text := make([]byte, size)
	for i := range text {
		text[i] = "0123456789abcdef"[random.IntN(16)]
	}
	return text
}

// uniformBatch is the best case: 1,000 records a millisecond apart, each with a key of 16 bytes,
// a value of 100 and one header.
func uniformBatch(seed uint64) [][]record.Record {
	random := rand.New(rand.NewPCG(seed, 2))
	records := make([]record.Record, 1000)
	for i := range records {
		records[i] = record.Record{
			Offset:    int64(i),
			Timestamp: 1_700_000_000_000 + int64(i),
			Key:       fmt.Appendf(nil, "customer%08d", random.IntN(1_000_000)),
			Value:     eventText(random, 100),
			Headers:   []record.Header{{Key: []byte("trace"), Value: hexText(random, 8)}},
		}
	}
	return [][]record.Record{records}
}
