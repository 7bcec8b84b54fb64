package group

import (
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
)

// committedOffsets returns where the group has got to in g's partitions, for those that it has read.
func (c *Consumer) committedOffsets(g *generation) (map[cluster.Partition]int64, error) {
	indexes := map[string][]int32{}
	for _, p := range g.assigned {
		indexes[p.Topic] = append(indexes[p.Topic], p.Index)
	}
	committed := map[cluster.Partition]int64{}
	req, resp := kmsg.NewOffsetFetchRequest(), kmsg.NewOffsetFetchResponse()
	return committed, c.coordinator.call(g.ctx, func(addr string) error {
		md, err := c.refreshMetadata(g) // on each try, for a topic's id may be what was wrong
		if err != nil {
			return err
		}
		version, err := c.client.Version(g.ctx, addr, kmsg.KeyOffsetFetch, md)
		if err != nil {
			return err
		}
		req.SetGroup(version, c.cfg.Group)
		req.RequireStable = version >= 7 // wait for offsets that an open transaction is committing
		for topic, partitions := range indexes {
			req.AddTopic(topic, md.IDs[topic], partitions...)
		}
		if err := c.client.Send(g.ctx, addr, version, req, resp); err != nil {
			return err
		}
		offsets, err := resp.AppendOffsets(nil, version, req)
		for _, o := range offsets {
			partition := cluster.Partition{Topic: o.Topic, Index: o.PartitionIndex}
			if o.ErrorCode != kmsg.CodeNone { // its offset of -1 does not mean "none"
				return fmt.Errorf("reading the committed offset of %v: %w", partition, o.ErrorCode.Err())
			}
			if o.CommittedOffset >= 0 {
				committed[partition] = o.CommittedOffset
			}
		}
		return err
	})
}

func (c *Consumer) refreshMetadata(g *generation) (*cluster.Metadata, error) {
	var topics []string
	for _, p := range g.assigned {
		topics = append(topics, p.Topic)
	}
	md, err := c.client.Metadata(g.ctx, slices.Compact(topics)...)
	if err == nil {
		g.metadata.Store(md)
	}
	return md, err
}

// The timestamps that stand for the two ends of a log in ListOffsets.
const (
	latestTimestamp   = -1
	earliestTimestamp = -2
)

// reset asks the leader for an offset for each cursor that has none.
func (r *round) reset() error {
	version, err := r.client.Version(r.g.ctx, r.addr, kmsg.KeyListOffsets, nil)
	if err != nil {
		return err
	}
	req, resp := kmsg.NewListOffsetsRequest(), kmsg.NewListOffsetsResponse()
	req.ReplicaID = -1 // a consumer; the default, 0, is the id of a broker
	if version >= 2 {  // older brokers have no transactions
		req.IsolationLevel = r.isolationLevel()
	}
	// A topic may be listed only once, so gather its partitions.
	topics := map[string]int{}
	for _, cur := range r.cursors {
		if cur.offset != noOffset {
			continue
		}
		if r.cfg.Reset == ResetNone {
			r.fail(cur, ErrNoOffset)
			continue
		}
		if _, ok := topics[cur.Topic]; !ok {
			topics[cur.Topic] = len(req.Topics)
			kmsg.Add(&req.Topics).Name = cur.Topic
		}
		p := kmsg.Add(&req.Topics[topics[cur.Topic]].Partitions)
		p.PartitionIndex, p.CurrentLeaderEpoch, p.Timestamp = cur.Index, r.md.Leaders[cur.Partition].Epoch, earliestTimestamp
		if r.cfg.Reset == ResetLatest {
			p.Timestamp = latestTimestamp
		}
	}
	if len(req.Topics) == 0 {
		return nil
	}
	if err := r.client.Send(r.g.ctx, r.addr, version, req, resp); err != nil {
		return err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if len(p.OldStyleOffsets) > 0 { // v0
				p.Offset = p.OldStyleOffsets[0]
			}
			switch cur := r.cursor(t.Name, p.PartitionIndex); {
			case cur == nil:
			case p.ErrorCode != kmsg.CodeNone:
				r.fail(cur, p.ErrorCode.Err())
			case p.Offset < 0:
				r.fail(cur, kmsg.CodeOffsetNotAvailable.Err())
			default:
				// Now it has a position: a successor must not start from a later "latest".
				r.advance(cur, p.Offset, nil)
			}
		}
	}
	return nil
}
