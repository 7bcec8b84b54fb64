package kafkatest_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// batch has one record. It is from producer 1, unless the epoch is -1.
func (c *client) batch(value string, epoch int16, sequence int32) []byte {
	h := record.NewBatch()
	if epoch >= 0 {
		h.ProducerID, h.ProducerEpoch, h.BaseSequence = 1, epoch, sequence
	}
	var b record.Builder
	b.Reset(h)
	b.Add(1000, nil, []byte(value))
	set, err := b.AppendTo(nil)
	check(c.t, err)
	return set
}

func (c *client) produceRequest(set []byte) *kmsg.ProduceRequest {
	req := &kmsg.ProduceRequest{Acks: kmsg.AcksAll, TimeoutMs: 1000}
	t := kmsg.Add(&req.TopicData)
	t.Name = "t"
	t.TopicID = c.topicID
	kmsg.Add(&t.PartitionData).Records = set
	return req
}

// produce returns the offset, or the error code.
func (c *client) produce(set []byte, version int16) string {
	c.t.Helper()
	p := call[*kmsg.ProduceResponse](c, c.produceRequest(set), version).Responses[0].PartitionResponses[0]
	if p.ErrorCode != kmsg.CodeNone {
		return p.ErrorCode.String()
	}
	return fmt.Sprint(p.BaseOffset)
}

func TestProduceAtEveryVersion(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		c := f.dial(0)
		c.metadata()
		want := "0:"
		for offset, version := range versions(kmsg.KeyProduce, 3) {
			value := fmt.Sprint("v", version)
			equal(t, "the offset", c.produce(c.batch(value, -1, -1), version), fmt.Sprint(offset))
			want += fmt.Sprintf(" %d=%s", offset, value)
		}
		equal(t, "the log", c.fetch(c.fetchRequest(0, 0), 12), []string{want})
		equal(t, "a legacy version", c.produce(c.batch("a", -1, -1), 2), "UNSUPPORTED_VERSION")
	})
}

func TestIdempotentProducer(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		c := f.dial(0)
		produce := func(epoch int16, sequence int32) string { return c.produce(c.batch("a", epoch, sequence), 9) }
		for sequence := range int32(6) {
			equal(t, "a new batch", produce(0, sequence), fmt.Sprint(sequence))
		}
		equal(t, "a retry of the fifth last", produce(0, 1), "1")
		equal(t, "a retry of the sixth last", produce(0, 0), "OUT_OF_ORDER_SEQUENCE_NUMBER")
		equal(t, "a gap", produce(0, 7), "OUT_OF_ORDER_SEQUENCE_NUMBER")
		equal(t, "a new epoch that goes on counting", produce(1, 6), "OUT_OF_ORDER_SEQUENCE_NUMBER")
		equal(t, "a new epoch", produce(1, 0), "6")
		equal(t, "the old epoch", produce(0, 6), "INVALID_PRODUCER_EPOCH")

		check(t, f.Truncate("t", 0, 3))
		c = f.dial(1)
		equal(t, "a batch that was truncated", produce(0, 3), "3")
		state, err := f.Partition("t", 0)
		check(t, err)
		equal(t, "the end", state.End, 4)
	})
}

func TestProduceWithoutAcks(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		c := f.dial(0)
		silently := func(set []byte) {
			req := c.produceRequest(set)
			req.Acks = kmsg.AcksNone
			c.send(req, 9)
		}
		silently(c.batch("a", -1, -1))
		equal(t, "the next response", c.fetch(c.fetchRequest(0, 0), 12), []string{"0: 0=a"})

		two := append(c.batch("a", -1, -1), c.batch("b", -1, -1)...)
		equal(t, "two batches", c.produce(two, 9), "INVALID_RECORD")
		silently(two)
		if _, err := c.frames.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("after bad records with acks=0: %v, want the connection closed", err)
		}
	})
}
