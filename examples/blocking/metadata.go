package blocking

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Leader is the broker that serves a partition.
type Leader struct {
	Addr  string // empty if the partition has no leader just now
	Epoch int32  // counts the partition's leaders; -1 if it is not known
}

// Metadata is what a broker knew of some topics at one time. It never changes.
// A topic that does not exist, or not yet, has no partitions and no id.
type Metadata struct {
	IDs     map[string]wire.UUID // by topic; zero before Kafka 2.8
	Sizes   map[string]int       // the number of partitions, by topic
	Leaders map[consumer.Partition]Leader

	names map[wire.UUID]string
}

// Name returns the name of a topic in a response, which has either its name or its id.
func (md *Metadata) Name(name string, id wire.UUID) string {
	if name != "" {
		return name
	}
	return md.names[id]
}

func (md *Metadata) hasIDs() bool {
	for _, id := range md.IDs {
		if id == (wire.UUID{}) {
			return false
		}
	}
	return true
}

// Metadata asks any broker about one topic or more, and retries until ctx ends. A broker with
// auto.create.topics.enable creates those that are missing, as a producer expects.
func (c *Client) Metadata(ctx context.Context, topics ...string) (*Metadata, error) {
	return c.metadata(ctx, topics, true)
}

// Lookup is like Metadata, but never creates a topic.
func (c *Client) Lookup(ctx context.Context, topics ...string) (*Metadata, error) {
	return c.metadata(ctx, topics, false)
}

func (c *Client) metadata(ctx context.Context, topics []string, create bool) (md *Metadata, err error) {
	err = c.AnyBroker(ctx, func(addr string) error {
		version, err := c.Version(ctx, addr, kmsg.KeyMetadata, nil)
		if err != nil {
			return err
		}
		resp, err := c.askMetadata(ctx, addr, version, topics, create)
		if err != nil {
			return err
		}
		if resp.ErrorCode == kmsg.CodeRebootstrapRequired { // the brokers that we know are stale
			return fmt.Errorf("%w: %w", kmsg.CodeNetworkException.Err(), resp.ErrorCode.Err())
		}
		md, err = c.readMetadata(resp, version, topics)
		return err
	})
	return md, err
}

func (c *Client) askMetadata(ctx context.Context, addr string, version int16, topics []string, create bool) (*kmsg.MetadataResponse, error) {
	req, resp := kmsg.NewMetadataRequest(), kmsg.NewMetadataResponse()
	if version >= 4 {
		req.AllowAutoTopicCreation = create
	} else if !create { // these versions create any topic that is named, so ask for all
		req.Topics.Valid = version == 0 // "all" is an empty list in v0, and null after that
		// The embedded broker takes v0's empty list for "none".
		if err := c.Send(ctx, addr, version, req, resp); err != nil || version > 0 || len(resp.Topics) > 0 {
			return resp, err
		}
	}
	for _, topic := range topics {
		kmsg.AddSome(&req.Topics).Name = wire.Some(topic)
	}
	return resp, c.Send(ctx, addr, version, req, resp)
}

func (c *Client) readMetadata(resp *kmsg.MetadataResponse, version int16, topics []string) (*Metadata, error) {
	if err := resp.ErrorCode.Err(); err != nil {
		return nil, err
	}
	addrs := map[int32]string{}
	for _, b := range resp.Brokers {
		addrs[b.NodeID] = Addr(b.Host, b.Port)
	}
	c.mu.Lock()
	c.brokers = slices.Sorted(maps.Values(addrs))
	c.mu.Unlock()

	md := &Metadata{IDs: map[string]wire.UUID{}, Sizes: map[string]int{}, Leaders: map[consumer.Partition]Leader{}, names: map[wire.UUID]string{}}
	for _, topic := range topics {
		md.IDs[topic], md.Sizes[topic] = wire.UUID{}, 0
	}
	for _, t := range resp.Topics {
		name := t.Name.V
		if _, asked := md.Sizes[name]; !asked && len(topics) > 0 {
			continue
		}
		if t.ErrorCode != kmsg.CodeNone && !t.ErrorCode.Retriable() {
			return nil, fmt.Errorf("topic %q: %w", name, t.ErrorCode.Err())
		}
		md.IDs[name], md.Sizes[name], md.names[t.TopicID] = t.TopicID, len(t.Partitions), name
		// A partition's ErrorCode may be about a follower alone. What counts is whether it has a leader.
		for _, p := range t.Partitions {
			leader := Leader{Addr: addrs[p.LeaderID], Epoch: p.LeaderEpoch}
			if version < 9 { // those brokers give stale epochs during a reassignment
				leader.Epoch = -1
			}
			md.Leaders[consumer.Partition{Topic: name, Index: p.PartitionIndex}] = leader
		}
	}
	return md, nil
}

// Addr returns the address to dial for a broker's host and port.
func Addr(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }
