package brokers

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// appendLegacy appends a message of magic 0 with no key, which package record does not write.
func appendLegacy(set []byte, codec record.Compression, value []byte) []byte {
	message := []byte{0, byte(codec), 0xff, 0xff, 0xff, 0xff}
	message = append(binary.BigEndian.AppendUint32(message, uint32(len(value))), value...)
	set = binary.BigEndian.AppendUint64(set, 0)
	set = binary.BigEndian.AppendUint32(set, uint32(4+len(message)))
	return append(binary.BigEndian.AppendUint32(set, crc32.ChecksumIEEE(message)), message...)
}

func produceRequest(p consumer.Partition, id wire.UUID, records []byte) *kmsg.ProduceRequest {
	req := kmsg.NewProduceRequest()
	req.Acks, req.TimeoutMs = -1, 30_000
	topic := kmsg.Add(&req.TopicData)
	topic.Name, topic.TopicID = p.Topic, id
	partition := kmsg.Add(&topic.PartitionData)
	partition.Index, partition.Records = p.Index, records
	return req
}

func produceCode(resp *kmsg.ProduceResponse) wire.ErrorCode {
	return resp.Responses[0].PartitionResponses[0].ErrorCode
}

// produceLegacy writes to a broker from before record batches.
func (k *kafka) produceLegacy(ctx context.Context, p consumer.Partition, codec record.Compression, values []string) error {
	var set []byte
	for _, value := range values {
		set = appendLegacy(set, record.Uncompressed, []byte(value))
	}
	if codec != record.Uncompressed {
		packed, err := new(compress.Codecs).Compress(nil, set, codec)
		if err != nil {
			return err
		}
		set = appendLegacy(nil, codec, packed)
	}
	var client grouptest.Client
	return client.Retry(ctx, func() error {
		resp := kmsg.NewProduceResponse()
		if err := client.Send(ctx, k.Addr, 0, produceRequest(p, wire.UUID{}, set), resp); err != nil {
			return err
		}
		return produceCode(resp).Err()
	})
}

func (p *probe) produce(version int16) {
	records := appendLegacy(nil, record.Uncompressed, []byte("probe"))
	if version >= 3 {
		var batch record.Builder
		batch.Add(time.Now().UnixMilli(), nil, []byte("probe"))
		var err error
		records, err = batch.AppendTo(nil)
		grouptest.Check(p.t, err)
	}
	p.Write(1, 2)
	resp := succeed(p.conn, version, produceRequest(p.Partition(1), p.topicID, records), produceCode)
	equal(p.t, "the partition", resp.Responses[0].PartitionResponses[0].Index, 1)
	equal(p.t, "the offset", resp.Responses[0].PartitionResponses[0].BaseOffset, 2)
	p.checkLog(p.newest(kmsg.KeyFetch), append(p.Written, "probe"))
}

// droppedProduce checks a version that Kafka 4 lists, for the sake of librdkafka, and does not serve.
func (p *probe) droppedProduce(version int16) {
	req := produceRequest(p.Partition(1), p.topicID, appendLegacy(nil, record.Uncompressed, []byte("probe")))
	if answer, err := p.exchange(p.frame(version, req)); !errors.Is(err, io.EOF) {
		p.t.Errorf("got %x, %v; want the connection closed", answer, err)
	}
}

// fetch reads each codec. Up to v3 the broker converts to the legacy formats, where LZ4 of magic 0
// has the wrong header checksum.
func (p *probe) fetch(version int16) {
	codecs := []record.Compression{record.Uncompressed, record.Gzip, record.Snappy}
	if p.k.Release.AtLeast("0.11") {
		codecs = append(codecs, record.LZ4)
	}
	if version >= 10 {
		codecs = append(codecs, record.Zstd)
	}
	for _, codec := range codecs {
		p.WriteValues(1, codec, strings.Repeat(codec.String(), 50), "and more")
	}
	p.checkLog(version, p.Written)
}

// checkLog fetches partition 1, and compares its values.
func (p *probe) checkLog(version int16, want []string) {
	p.t.Helper()
	req := kmsg.NewFetchRequest()
	topic := kmsg.Add(&req.Topics)
	topic.Topic, topic.TopicID = p.Topic, p.topicID
	asked := kmsg.Add(&topic.Partitions)
	asked.Partition, asked.PartitionMaxBytes = 1, 1<<20
	var got []string
	for len(got) < len(want) { // a broker that converts may send a part
		asked.FetchOffset = int64(len(got))
		resp := succeed(p.conn, version, req, func(r *kmsg.FetchResponse) wire.ErrorCode { return r.Responses[0].Partitions[0].ErrorCode })
		partition := resp.Responses[0].Partitions[0]
		equal(p.t, "the high watermark", partition.HighWatermark, int64(len(want)))
		s := record.Scanner{Decompressor: new(compress.Codecs)}
		s.Reset(partition.Records)
		for s.Next() {
			equal(p.t, "a record's offset", s.Record().Offset, int64(len(got)))
			got = append(got, string(s.Record().Value))
		}
		if s.Err() != nil || len(got) == int(asked.FetchOffset) {
			p.t.Fatalf("no progress from offset %d, or error %v, in %x", asked.FetchOffset, s.Err(), partition.Records)
		}
	}
	if !slices.Equal(got, want) {
		p.t.Errorf("fetched %q, want %q", got, want)
	}
}

func (p *probe) listOffsets(version int16) {
	p.Write(1, 3)
	req := kmsg.NewListOffsetsRequest()
	req.ReplicaID, req.TimeoutMs = -1, 30_000
	topic := kmsg.Add(&req.Topics)
	topic.Name = p.Topic
	asked := kmsg.Add(&topic.Partitions)
	asked.PartitionIndex, asked.Timestamp = 1, -1
	resp := succeed(p.conn, version, req, func(r *kmsg.ListOffsetsResponse) wire.ErrorCode { return r.Topics[0].Partitions[0].ErrorCode })
	got := resp.Topics[0].Partitions[0]
	if version == 0 {
		got.Offset = got.OldStyleOffsets[0]
	}
	equal(p.t, "the end of the log", got.Offset, 3)
}

func (p *probe) offsetForLeaderEpoch(version int16) {
	p.Write(1, 3)
	req := kmsg.NewOffsetForLeaderEpochRequest()
	req.ReplicaID = -1
	topic := kmsg.Add(&req.Topics)
	topic.Topic = p.Topic
	kmsg.Add(&topic.Partitions).Partition = 1
	resp := succeed(p.conn, version, req, func(r *kmsg.OffsetForLeaderEpochResponse) wire.ErrorCode { return r.Topics[0].Partitions[0].ErrorCode })
	equal(p.t, "the partition", resp.Topics[0].Partitions[0].Partition, 1)
	equal(p.t, "the end of epoch 0", resp.Topics[0].Partitions[0].EndOffset, 3)
}
