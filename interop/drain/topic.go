package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/interop/brokers"
	"github.com/kcodec/kcodec/record"
)

const (
	valueSize = 100
	batchSize = 16 << 10 // the default batch.size of Java's producer
)

// A tally is all that is done with a record: it is counted, and both ends of its value are read.
type tally struct {
	count int
	sum   uint64
}

func (t *tally) add(value []byte) {
	t.count++
	t.sum += binary.LittleEndian.Uint64(value) + binary.LittleEndian.Uint64(value[len(value)-8:])
}

// fill creates a topic, and writes seeded JSON values to it with franz-go's producer.
func fill(ctx context.Context, addr, topic string, codec record.Compression) (written tally, err error) {
	compression := kgo.NoCompression()
	if codec == record.LZ4 {
		compression = kgo.Lz4Compression()
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.AllowAutoTopicCreation(), kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(batchSize), kgo.ProducerBatchCompression(compression),
		kgo.ProducerLinger(time.Second))
	if err != nil {
		return written, err
	}
	defer client.Close()
	random, states := rand.New(rand.NewPCG(1, 2)), []string{"created", "paid", "shipped", "returned"}
	var failure kgo.FirstErrPromise
	for i := range *records {
		value := fmt.Appendf(nil, `{"order":%d,"customer":"c-%06d","state":%q,"cents":%d,"trace":"%016x%016x"}`,
			i, random.IntN(1e6), states[random.IntN(len(states))], random.IntN(1e5), random.Uint64(), random.Uint64())
		value = append(value[:valueSize-2], `"}`...)
		written.add(value)
		client.Produce(ctx, &kgo.Record{Partition: int32(i % brokers.Partitions), Value: value}, failure.Promise())
	}
	if err := client.Flush(ctx); err != nil {
		return written, err
	}
	return written, failure.Err()
}
