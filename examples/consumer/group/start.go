package group

import (
	"fmt"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
)

// findCommitted asks the coordinator where the group has got to, for the cursors that have just
// been assigned. A failure holds up only those.
func (r *round) findCommitted() {
	indexes := map[string][]int32{}
	for _, cur := range r.cursors {
		if cur.Offset == needsCommitted {
			indexes[cur.Topic] = append(indexes[cur.Topic], cur.Index)
		}
	}
	if len(indexes) == 0 {
		return
	}
	offsets, err := r.committedOffsets(indexes)
	if err != nil {
		r.report(fmt.Errorf("reading the committed offsets: %w", err), cluster.Retriable(err))
	}
	for _, o := range offsets {
		switch cur := r.cursor(o.Topic, o.PartitionIndex); {
		case cur == nil || cur.Offset != needsCommitted:
		case o.ErrorCode != kmsg.CodeNone: // its offset of -1 does not mean "none"
			r.refuse(cur, kmsg.KeyOffsetFetch, o.ErrorCode)
		case o.CommittedOffset < 0:
			cur.Offset = needsReset
		default:
			r.advance(cur, nil, o.CommittedOffset, o.CommittedLeaderEpoch)
		}
	}
	for _, cur := range r.cursors {
		cur.failed = cur.failed || cur.Offset == needsCommitted
	}
}

func (r *round) committedOffsets(indexes map[string][]int32) (offsets []kmsg.FetchedOffset, err error) {
	req, resp := kmsg.NewOffsetFetchRequest(), kmsg.NewOffsetFetchResponse()
	err = r.coordinator.Try(r.ctx, kmsg.KeyOffsetFetch, func(addr string) error {
		version, err := r.version(addr, kmsg.KeyOffsetFetch)
		if err != nil {
			return err
		}
		req.SetGroup(version, r.cfg.Group)
		req.RequireStable = version >= 7 // wait for offsets that an open transaction is committing
		for topic, partitions := range indexes {
			req.AddTopic(topic, r.cursor(topic, partitions[0]).topicID, partitions...)
		}
		if err := r.client.Send(r.ctx, addr, version, req, resp); err != nil {
			return err
		}
		offsets, err = resp.AppendOffsets(nil, version, req)
		return err
	})
	return offsets, err
}

// reset asks the leader for an end of the log, for each cursor that has no valid offset.
func (r *round) reset() error {
	req, resp := kmsg.NewListOffsetsRequest(), kmsg.NewListOffsetsResponse()
	timestamp := kmsg.TimestampEarliest
	if r.cfg.Reset == ResetLatest {
		timestamp = kmsg.TimestampLatest
	}
	for _, cur := range r.cursors {
		switch {
		case cur.Offset != needsReset:
		case r.cfg.Reset == ResetNone:
			r.fail(cur, ErrNoOffset, false)
		default:
			consumer.AddListOffsets(req, cur.Partition, timestamp).CurrentLeaderEpoch = r.md.Leaders[cur.Partition].Epoch
		}
	}
	if len(req.Topics) == 0 {
		return nil
	}
	version, err := r.version(r.addr, kmsg.KeyListOffsets)
	if err != nil {
		return err
	}
	if version >= 2 { // older brokers have no transactions
		req.IsolationLevel = r.isolationLevel()
	}
	if err := r.client.Send(r.ctx, r.addr, version, req, resp); err != nil {
		return err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if len(p.OldStyleOffsets) > 0 { // v0
				p.Offset = p.OldStyleOffsets[0]
			}
			switch cur := r.cursor(t.Name, p.PartitionIndex); {
			case cur == nil || cur.Offset != needsReset:
			case p.ErrorCode != kmsg.CodeNone:
				r.refuse(cur, kmsg.KeyListOffsets, p.ErrorCode)
			case p.Offset < 0:
				r.refuse(cur, kmsg.KeyListOffsets, kmsg.CodeOffsetNotAvailable)
			default:
				// This is a position to commit too: a successor must not start from a later "latest".
				r.advance(cur, nil, p.Offset, -1)
			}
		}
	}
	for _, cur := range r.cursors { // one that the response left out must not be asked for again at once
		cur.failed = cur.failed || cur.Offset == needsReset
	}
	return nil
}
