package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// serve answers one client, until the connection ends or has to be closed.
func serve(conn io.ReadWriter) error {
	var c server.Connection
	var out []byte
	frames := kcodec.NewReader(conn)
	for {
		frame, err := frames.Next()
		if err != nil {
			return err
		}
		req, err := c.Decode(frame)
		if err != nil {
			return err
		}
		if out, err = c.AppendResponse(out[:0], answer(&c, req)); err != nil {
			return err
		}
		if _, err := conn.Write(out); err != nil {
			return err
		}
	}
}

// answer is that of a broker which has no topics.
func answer(c *server.Connection, req wire.Request) wire.Response {
	switch req := req.(type) {
	case *kmsg.APIVersionsRequest:
		resp := c.Response().(*kmsg.APIVersionsResponse)
		for _, key := range []wire.APIKey{kmsg.KeyMetadata, kmsg.KeyAPIVersions} {
			api, _ := kmsg.LookupAPI(key)
			offered := kmsg.Add(&resp.APIKeys)
			offered.APIKey, offered.MaxVersion = key, api.MaxVersion
		}
		return resp
	case *kmsg.MetadataRequest:
		resp := c.Response().(*kmsg.MetadataResponse)
		self := kmsg.Add(&resp.Brokers)
		self.NodeID, self.Host, self.Port, self.Rack = 1, "127.0.0.1", 9092, wire.Some("east")
		for _, asked := range req.Topics.V {
			topic := kmsg.Add(&resp.Topics)
			topic.Name, topic.TopicID, topic.ErrorCode = asked.Name, asked.TopicID, kmsg.CodeUnknownTopicOrPartition
		}
		return resp
	}
	return server.ErrorResponse(req, c.Header.APIVersion, kmsg.CodeUnsupportedVersion)
}

// A stream stands for a socket. Its client has written all requests before the server reads one.
type stream struct {
	io.Reader
	io.Writer
}

func Example() {
	req := kmsg.NewMetadataRequest()
	kmsg.AddSome(&req.Topics).Name = wire.Some("orders")
	versions := []int16{0, 13} // the oldest has no racks
	var requests []byte
	for _, version := range versions {
		requests, _ = kcodec.AppendRequest(requests, &header.Request{APIVersion: version}, req)
	}

	var responses bytes.Buffer
	if err := serve(stream{bytes.NewReader(requests), &responses}); !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}

	frames := kcodec.NewReader(&responses)
	for _, version := range versions {
		frame, _ := frames.Next()
		var resp kmsg.MetadataResponse
		if _, err := kcodec.DecodeResponse(nil, frame, new(header.Response), &resp, version); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("v%d: rack %q, %s: %v\n", version, resp.Brokers[0].Rack.V, resp.Topics[0].Name.V, resp.Topics[0].ErrorCode)
	}
	// Output:
	// v0: rack "", orders: UNKNOWN_TOPIC_OR_PARTITION
	// v13: rack "east", orders: UNKNOWN_TOPIC_OR_PARTITION
}

func ExampleErrorResponse() {
	req := kmsg.NewOffsetCommitRequest()
	topic := kmsg.Add(&req.Topics)
	topic.Name = "orders"
	kmsg.Add(&topic.Partitions).PartitionIndex = 3

	resp := server.ErrorResponse(req, 9, kmsg.CodeNotCoordinator).(*kmsg.OffsetCommitResponse)
	partition := resp.Topics[0].Partitions[0]
	fmt.Println(resp.Topics[0].Name, partition.PartitionIndex, partition.ErrorCode)
	// Output: orders 3 NOT_COORDINATOR
}

// A partition is a log in memory.
type partition struct {
	batches [][]byte
	end     int64
}

func (p *partition) append(s *record.Scanner, set []byte, version int16) (baseOffset int64, err error) {
	if err := server.CheckProduce(s, set, version); err != nil {
		return -1, err
	}
	batch := bytes.Clone(s.Batch().Raw) // it was a view of the frame, which the next frame overwrites
	if err := record.SetBaseOffset(batch, p.end); err != nil {
		return -1, err
	}
	baseOffset = p.end
	p.batches = append(p.batches, batch)
	p.end += int64(s.Batch().Count)
	return baseOffset, nil
}

func ExampleCheckProduce() {
	var batch record.Builder
	batch.Add(1_700_000_000_000, nil, []byte("one"))
	batch.Add(1_700_000_000_000, nil, []byte("two"))
	set, err := batch.AppendTo(nil)
	if err != nil {
		log.Fatal(err)
	}
	var p partition
	for _, set := range [][]byte{set, set[:len(set)-1], set} {
		offset, err := p.append(new(record.Scanner), set, 9)
		code, _ := wire.CodeOf(err)
		fmt.Println(offset, code)
	}
	// Output:
	// 0 NONE
	// -1 INVALID_RECORD
	// 2 NONE
}
