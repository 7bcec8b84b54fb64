package kafkatest_test

import (
	"fmt"
	"net"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// These tests pin what Kafka's source says about several brokers and epochs, and the package's own
// promises. Module interop runs real clients against the package, and compares it with a real broker.

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// A fixture has three brokers, and the topic "t". Broker 0 leads its partitions 0 and 3.
type fixture struct {
	*kafkatest.Cluster
	t *testing.T
}

func inBubble(t *testing.T, test func(t *testing.T, f fixture), options ...kafkatest.Option) {
	synctest.Test(t, func(t *testing.T) {
		c := kafkatest.NewCluster(3, options...)
		defer c.Close()
		check(t, c.CreateTopic("t", 4))
		test(t, fixture{c, t})
	})
}

// write appends a batch for each value.
func (f fixture) write(partition int32, values ...string) {
	f.t.Helper()
	for _, value := range values {
		check(f.t, f.Write("t", partition, value))
	}
}

// A client is one connection.
type client struct {
	t       *testing.T
	conn    net.Conn
	frames  *kcodec.Reader
	topicID wire.UUID // of "t", once metadata has been called
}

func (f fixture) dial(broker int) *client {
	f.t.Helper()
	conn, err := f.Dial(f.t.Context(), "tcp", f.Addrs()[broker])
	check(f.t, err)
	return &client{t: f.t, conn: conn, frames: kcodec.NewReader(conn)}
}

func (c *client) send(req wire.Request, version int16) {
	c.t.Helper()
	frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version, ClientID: wire.Some("me")}, req)
	check(c.t, err)
	_, err = c.conn.Write(frame)
	check(c.t, err)
}

func receive[R wire.Response](c *client, key wire.APIKey, version int16) R {
	c.t.Helper()
	frame, err := c.frames.AppendNext(nil)
	check(c.t, err)
	resp := kmsg.NewResponse(key)
	_, err = kcodec.DecodeResponse(nil, frame, new(header.Response), resp, version)
	check(c.t, err)
	return resp.(R)
}

func call[R wire.Response](c *client, req wire.Request, version int16) R {
	c.t.Helper()
	c.send(req, version)
	return receive[R](c, req.APIKey(), version)
}

// versions returns those of an API from the given one on.
func versions(key wire.APIKey, from int16) (all []int16) {
	api, _ := kmsg.LookupAPI(key)
	for version := from; version <= api.MaxVersion; version++ {
		all = append(all, version)
	}
	return all
}

func (c *client) metadata() *kmsg.MetadataResponse {
	c.t.Helper()
	req := kmsg.NewMetadataRequest()
	kmsg.AddSome(&req.Topics).Name = wire.Some("t")
	resp := call[*kmsg.MetadataResponse](c, req, 12)
	c.topicID = resp.Topics[0].TopicID
	return resp
}

// fetchRequest asks for each partition from the offset, and does not wait.
func (c *client) fetchRequest(offset int64, partitions ...int32) *kmsg.FetchRequest {
	req := kmsg.NewFetchRequest()
	t := kmsg.Add(&req.Topics)
	t.Topic = "t"
	t.TopicID = c.topicID
	for _, index := range partitions {
		p := kmsg.Add(&t.Partitions)
		p.Partition = index
		p.FetchOffset = offset
		p.PartitionMaxBytes = 1 << 20
	}
	return req
}

func (c *client) fetch(req *kmsg.FetchRequest, version int16) []string {
	c.t.Helper()
	return c.gist(call[*kmsg.FetchResponse](c, req, version))
}

// gist gives a line for each partition of a response.
func (c *client) gist(resp *kmsg.FetchResponse) (lines []string) {
	c.t.Helper()
	if resp.ErrorCode != kmsg.CodeNone {
		return []string{resp.ErrorCode.String()}
	}
	for _, t := range resp.Responses {
		for _, p := range t.Partitions {
			line := fmt.Sprint(p.PartitionIndex, ":")
			switch {
			case p.ErrorCode != kmsg.CodeNone:
				line += " " + p.ErrorCode.String()
			case p.DivergingEpoch.EndOffset >= 0:
				line += fmt.Sprintf(" epoch %d ends at %d", p.DivergingEpoch.Epoch, p.DivergingEpoch.EndOffset)
			case p.PreferredReadReplica >= 0:
				line += fmt.Sprint(" ask ", p.PreferredReadReplica)
			}
			var s record.Scanner
			s.Reset(p.Records)
			for _, txn := range p.AbortedTransactions.V {
				s.SkipAborted(txn.ProducerID, txn.FirstOffset)
			}
			for s.Next() {
				line += fmt.Sprintf(" %d=%s", s.Offset(), s.Record().Value)
			}
			check(c.t, s.Err())
			if s.Truncated() {
				line += " ..."
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// commit is from outside the group "g".
func (c *client) commit(partition int32, offset int64, epoch int32) wire.ErrorCode {
	c.t.Helper()
	req := kmsg.NewOffsetCommitRequest()
	req.GroupID = "g"
	t := kmsg.Add(&req.Topics)
	t.Name = "t"
	p := kmsg.Add(&t.Partitions)
	p.PartitionIndex = partition
	p.CommittedOffset = offset
	p.CommittedLeaderEpoch = epoch
	return call[*kmsg.OffsetCommitResponse](c, req, 8).Topics[0].Partitions[0].ErrorCode
}
