package sim

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

type session struct {
	id, epoch int32
	entries   []*entry
}

type entry struct {
	topic   string
	topicID wire.UUID
	kmsg.FetchRequestPartition
	toldEnd int64
}

// A fetch is a request that may be waiting for records.
type fetch struct {
	*call
	*kmsg.FetchRequest
	session *session
	full    bool
}

func (b *broker) fetch(c *call, req *kmsg.FetchRequest) {
	s, full := b.sessions[req.SessionID], req.SessionEpoch <= 0
	switch {
	case full:
		delete(b.sessions, req.SessionID)
		if s = new(session); req.SessionEpoch == 0 {
			s.id = int32(b.next())
			b.sessions[s.id] = s
		}
	case s == nil:
		c.refuse(kmsg.CodeFetchSessionIDNotFound)
		return
	case s.epoch != req.SessionEpoch:
		c.refuse(kmsg.CodeInvalidFetchSessionEpoch)
		return
	}
	s.epoch++
	forget := func(topic string, id wire.UUID, index int32) {
		s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool { return e.topic == topic && e.topicID == id && e.Partition == index })
	}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			forget(t.Topic, t.TopicID, p.Partition)
			s.entries = append(s.entries, &entry{t.Topic, t.TopicID, p, -1})
		}
	}
	for _, t := range req.ForgottenTopicsData {
		for _, index := range t.Partitions {
			forget(t.Topic, t.TopicID, index)
		}
	}
	if f := (&fetch{c, req, s, full}); !b.tryFetch(f, len(s.entries) == 0) {
		b.waiting = append(b.waiting, f)
		b.after(milliseconds(req.MaxWaitMs), func() {
			b.waiting = slices.DeleteFunc(b.waiting, func(g *fetch) bool { return g == f && b.tryFetch(f, true) })
		})
	}
}

func (b *broker) retryFetches() {
	b.waiting = slices.DeleteFunc(b.waiting, func(f *fetch) bool { return b.tryFetch(f, false) })
}

// tryFetch answers if there is news, or the time is up.
func (b *broker) tryFetch(f *fetch, timeIsUp bool) bool {
	resp, size, news := kmsg.NewFetchResponse(), 0, false
	var told []*entry
	for _, e := range f.session.entries {
		out := b.read(f, e, size)
		urgent := len(out.Records) > 0 || out.ErrorCode != kmsg.CodeNone || out.DivergingEpoch.EndOffset >= 0 || out.PreferredReadReplica >= 0
		if size, news = size+len(out.Records), news || urgent; urgent || f.full || out.HighWatermark != e.toldEnd {
			t := kmsg.Add(&resp.Responses)
			t.Topic, t.TopicID, t.Partitions, told = e.topic, e.topicID, []kmsg.FetchResponsePartitionData{out}, append(told, e)
		}
	}
	if !news && !timeIsUp {
		return false
	}
	for i, e := range told {
		e.toldEnd = resp.Responses[i].Partitions[0].HighWatermark
	}
	if resp.SessionID = f.session.id; size > 0 {
		resp.ThrottleTimeMs, b.throttle = int32(b.throttle.Milliseconds()), 0
	}
	f.answer(resp)
	return true
}

func (b *broker) read(f *fetch, e *entry, sizeSoFar int) (out kmsg.FetchResponsePartitionData) {
	out.Reset()
	t := b.view().find(e.topic, e.topicID)
	p := t.partition(e.Partition)
	if out.PartitionIndex, out.ErrorCode = e.Partition, b.check(p, e.CurrentLeaderEpoch, true); t == nil && e.topic == "" {
		out.ErrorCode = kmsg.CodeUnknownTopicID
	}
	if out.ErrorCode != kmsg.CodeNone {
		return out
	}
	out.HighWatermark, out.LastStableOffset = p.end, p.end
	near := slices.IndexFunc(b.brokers, func(o *broker) bool { return o.name == f.RackID && !o.down && o.cutOff == nil && o != b })
	switch epoch, end := p.endOf(e.LastFetchedEpoch); {
	case near >= 0 && p.leader == b:
		out.PreferredReadReplica = int32(near)
	case e.FetchOffset < p.start, e.LastFetchedEpoch >= 0 && end < 0:
		out.ErrorCode = kmsg.CodeOffsetOutOfRange
	case e.LastFetchedEpoch >= 0 && (epoch < e.LastFetchedEpoch || end < e.FetchOffset):
		out.DivergingEpoch.Epoch, out.DivergingEpoch.EndOffset = epoch, end
	case e.FetchOffset > p.end:
		out.ErrorCode = kmsg.CodeOffsetOutOfRange
	default:
		p.fill(&out, e.FetchOffset, min(int(e.PartitionMaxBytes), int(f.MaxBytes)-sizeSoFar), sizeSoFar == 0)
	}
	return out
}

// fill cuts the records off at the limit, except the first batch of a response.
func (p *partition) fill(out *kmsg.FetchResponsePartitionData, offset int64, limit int, first bool) {
	for _, b := range p.batches {
		if b.next <= offset {
			continue
		}
		if first && out.Records == nil {
			limit = max(limit, len(b.raw))
		}
		if len(out.Records) >= limit {
			break
		}
		if out.Records = append(out.Records, b.raw[:min(len(b.raw), limit-len(out.Records))]...); b.aborted {
			a := kmsg.AddSome(&out.AbortedTransactions)
			a.ProducerID, a.FirstOffset = 7, b.base
		}
	}
}
