package grouptest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A Client sends a test's own requests to plain listeners, each on a connection of its own.
type Client struct {
	Addrs    []string
	Versions map[wire.APIKey]int16 // for a broker that has no ApiVersions
}

// lastByName is the last version that calls a topic by its name, of the APIs that later use its id.
var lastByName = map[wire.APIKey]int16{kmsg.KeyProduce: 12, kmsg.KeyOffsetCommit: 9, kmsg.KeyOffsetFetch: 9}

// Addr returns the address to dial for a broker's host and port.
func Addr(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// Send sends req to the broker at addr, and decodes the answer into resp.
func (c *Client) Send(ctx context.Context, addr string, version int16, req wire.Request, resp wire.Response) error {
	frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version, ClientID: wire.Some("test")}, req)
	if err != nil {
		return err
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if _, err := socket.Write(frame); err != nil {
		return err
	}
	frame, err = kcodec.NewReader(socket).Next()
	if err != nil {
		return fmt.Errorf("%v to %s: %w", req.APIKey(), addr, err)
	}
	decoder := wire.Decoder{NullAsEmpty: true} // kfake sends null bytes where Kafka allows none
	_, err = kcodec.DecodeResponse(&decoder, frame, new(header.Response), resp, version)
	return err
}

// Version returns the broker's highest version of a request that names its topics.
func (c *Client) Version(ctx context.Context, addr string, key wire.APIKey) (int16, error) {
	if c.Versions != nil {
		return c.Versions[key], nil
	}
	offered := kmsg.NewAPIVersionsResponse()
	if err := c.Send(ctx, addr, 0, kmsg.NewAPIVersionsRequest(), offered); err != nil {
		return 0, err
	}
	highest, isLimited := lastByName[key]
	if !isLimited {
		highest = math.MaxInt16
	}
	return kcodec.Negotiate(offered, key, 0, highest)
}

// Call is Send at the version that [Client.Version] picks.
func (c *Client) Call(ctx context.Context, addr string, req wire.Request, resp wire.Response) error {
	version, err := c.Version(ctx, addr, req.APIKey())
	if err != nil {
		return err
	}
	return c.Send(ctx, addr, version, req, resp)
}

// Retry calls try again while it fails with a retriable code or a broken connection, until ctx ends.
func (c *Client) Retry(ctx context.Context, try func() error) error {
	for {
		err := try()
		code, isCode := wire.CodeOf(err)
		isBroken := errors.As(err, new(net.Error)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		mayPass := isBroken || isCode && code.Retriable()
		if !mayPass || ctx.Err() != nil {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// AnyBroker is Retry with the address of each broker in turn.
func (c *Client) AnyBroker(ctx context.Context, ask func(addr string) error) error {
	turn := -1
	return c.Retry(ctx, func() error {
		turn++
		return ask(c.Addrs[turn%len(c.Addrs)])
	})
}

// Coordinator returns the address of a group's coordinator.
func (c *Client) Coordinator(ctx context.Context, group string) (found string, err error) {
	err = c.AnyBroker(ctx, func(addr string) error {
		version, err := c.Version(ctx, addr, kmsg.KeyFindCoordinator)
		if err != nil {
			return err
		}
		req, resp := kmsg.NewFindCoordinatorRequest(), kmsg.NewFindCoordinatorResponse()
		req.SetKey(version, group)
		if err := c.Send(ctx, addr, version, req, resp); err != nil {
			return err
		}
		broker, err := resp.Coordinator(version, group)
		found = Addr(broker.Host, broker.Port)
		return err
	})
	return found, err
}

// Metadata is what a broker knows of some topics. One that does not exist has no partitions and no id.
type Metadata struct {
	IDs     map[string]wire.UUID // zero before Kafka 2.8
	Sizes   map[string]int
	Leaders map[consumer.Partition]Leader
}

// A Leader is the broker that serves a partition.
type Leader struct {
	Addr  string // empty if there is none
	Epoch int32
}

// Metadata asks about a topic, which a broker creates if it is missing.
func (c *Client) Metadata(ctx context.Context, topic string) (*Metadata, error) {
	return c.metadata(ctx, func(req *kmsg.MetadataRequest, _ int16) {
		kmsg.AddSome(&req.Topics).Name = wire.Some(topic)
	})
}

// AllTopics asks about every topic, and so creates none.
func (c *Client) AllTopics(ctx context.Context) (*Metadata, error) {
	return c.metadata(ctx, func(req *kmsg.MetadataRequest, version int16) {
		req.Topics.Valid = version == 0 // "all" is an empty list in v0, and null after that
	})
}

func (c *Client) metadata(ctx context.Context, fill func(req *kmsg.MetadataRequest, version int16)) (*Metadata, error) {
	resp := kmsg.NewMetadataResponse()
	err := c.AnyBroker(ctx, func(addr string) error {
		version, err := c.Version(ctx, addr, kmsg.KeyMetadata)
		if err != nil {
			return err
		}
		req := kmsg.NewMetadataRequest()
		fill(req, version)
		return c.Send(ctx, addr, version, req, resp)
	})
	md := &Metadata{IDs: map[string]wire.UUID{}, Sizes: map[string]int{}, Leaders: map[consumer.Partition]Leader{}}
	for _, topic := range resp.Topics {
		md.IDs[topic.Name.V] = topic.TopicID
		md.Sizes[topic.Name.V] = len(topic.Partitions)
		for _, p := range topic.Partitions {
			leader := Leader{Epoch: p.LeaderEpoch}
			if i := slices.IndexFunc(resp.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == p.LeaderID }); i >= 0 {
				leader.Addr = Addr(resp.Brokers[i].Host, resp.Brokers[i].Port)
			}
			md.Leaders[consumer.Partition{Topic: topic.Name.V, Index: p.PartitionIndex}] = leader
		}
	}
	return md, err
}

// Produce writes one batch to a partition. It is not idempotent, so a retry may write the batch twice.
func (c *Client) Produce(ctx context.Context, p consumer.Partition, batch *record.Builder) error {
	records, err := batch.AppendTo(nil)
	if err != nil {
		return err
	}
	req, resp := kmsg.NewProduceRequest(), kmsg.NewProduceResponse()
	req.Acks = -1
	req.TimeoutMs = 30_000
	topic := kmsg.Add(&req.TopicData)
	topic.Name = p.Topic
	partition := kmsg.Add(&topic.PartitionData)
	partition.Index = p.Index
	partition.Records = records
	return c.Retry(ctx, func() error {
		md, err := c.Metadata(ctx, p.Topic)
		if err != nil {
			return err
		}
		if md.Leaders[p].Addr == "" {
			return kmsg.CodeLeaderNotAvailable.Err()
		}
		if err := c.Call(ctx, md.Leaders[p].Addr, req, resp); err != nil {
			return err
		}
		return resp.Responses[0].PartitionResponses[0].ErrorCode.Err()
	})
}
