package model

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// maxFetchBytes is the default of a broker's fetch.max.bytes.
const maxFetchBytes = 55 << 20

// A fetch is a request that may be waiting for records.
type fetch struct {
	call    *Call
	req     *kmsg.FetchRequest
	broker  *Broker
	session *session
	epoch   int32 // of the session once this request was applied

	readings []reading // of the partitions that the broker knew when the request came, in the session's order
	unknown  []reading // of the others. They come last, and do not cut the wait short
	timer    *Timer
}

func (b *Broker) fetch(c *Call, req *kmsg.FetchRequest) {
	s, code := b.sessionFor(req, c.Header.APIVersion)
	if s == nil {
		c.Answer(&kmsg.FetchResponse{ErrorCode: code})
		return
	}
	if req.IsolationLevel == kmsg.IsolationReadUncommitted {
		b.cluster.readUncommitted = true
	}
	f := &fetch{call: c, req: req, broker: b, session: s, epoch: s.epoch}
	f.resolve()
	if isReady := f.read(); isReady || req.MaxWaitMs <= 0 || len(f.readings) == 0 {
		f.answer()
		return
	}
	b.waiting = append(b.waiting, f)
	f.timer = b.cluster.clock.After(milliseconds(req.MaxWaitMs), f.expire)
}

// resolve sorts the session's partitions into the known and the unknown.
func (f *fetch) resolve() {
	var missing []reading // Kafka finds them after the unknown ids
	view := f.broker.view()
	f.readings = make([]reading, 0, len(f.session.entries))
	for _, e := range f.session.entries {
		if e.topic == "" && view.byID[e.key.id] != nil {
			e.topic = view.byID[e.key.id].Name
		}
		switch {
		case e.topic == "" && f.session.usesIDs:
			f.unknown = append(f.unknown, unknown(e, kmsg.CodeUnknownTopicID))
		case view.topics[e.topic].Partition(e.key.index) == nil:
			missing = append(missing, unknown(e, kmsg.CodeUnknownTopicOrPartition))
		default:
			f.readings = append(f.readings, reading{entry: e})
		}
	}
	f.unknown = append(f.unknown, missing...)
}

// read fills the readings afresh, and reports whether they are worth an answer before the time is up.
func (f *fetch) read() (isReady bool) {
	room := min(int(f.req.MaxBytes), maxFetchBytes)
	size, available := 0, 0
	for i := range f.readings {
		r := &f.readings[i]
		*r = f.readPartition(r.entry, room-size, size == 0)
		size += r.size
		available += min(r.available, int(r.entry.asked.PartitionMaxBytes))
		isReady = isReady || r.isUrgent()
	}
	return isReady || max(size, available) >= int(f.req.MinBytes)
}

func (b *Broker) wakeFetches() {
	var ready []*fetch
	b.waiting = slices.DeleteFunc(b.waiting, func(f *fetch) bool {
		isReady := f.read()
		if isReady {
			ready = append(ready, f)
		}
		return isReady
	})
	for _, f := range ready {
		f.timer.Stop()
		f.answer()
	}
}

func (f *fetch) expire() {
	b := f.broker
	b.waiting = slices.DeleteFunc(b.waiting, func(other *fetch) bool { return other == f })
	f.read()
	f.answer()
}

// answer sends the readings. In a session, a partition without news is left out.
func (f *fetch) answer() {
	s := f.session
	resp := &kmsg.FetchResponse{SessionID: s.id}
	if s.epoch != f.epoch { // a later request has come on another connection
		resp.ErrorCode = kmsg.CodeInvalidFetchSessionEpoch
		f.call.Answer(resp)
		return
	}
	full := isFull(f.req) || s.id == 0
	for _, readings := range [][]reading{f.readings, f.unknown} {
		for i := range readings {
			r := &readings[i]
			if !full && !r.isNews() {
				continue
			}
			r.entry.toldEnd = r.end
			r.entry.toldStart = r.start
			r.entry.movesBack = !full && r.size > 0
			f.report(resp, r)
		}
	}
	s.rotate()
	f.call.Answer(resp)
}

// report adds a partition to the response. Neighbours from one topic share its entry.
func (f *fetch) report(resp *kmsg.FetchResponse, r *reading) {
	key := r.entry.key
	last := len(resp.Responses) - 1
	if last < 0 || resp.Responses[last].Topic != key.name || resp.Responses[last].TopicID != key.id {
		resp.Responses = append(resp.Responses, kmsg.FetchResponseFetchableTopicResponse{Topic: key.name, TopicID: key.id})
		last++
	}
	var out kmsg.FetchResponsePartitionData
	out.Reset()
	out.PartitionIndex = key.index
	out.ErrorCode = r.code
	out.HighWatermark = r.end
	out.LastStableOffset = r.stable
	out.LogStartOffset = r.start
	out.PreferredReadReplica = r.preferred
	out.DivergingEpoch.Epoch = r.diverging.epoch
	out.DivergingEpoch.EndOffset = r.diverging.offset
	out.Records = r.records()
	out.AbortedTransactions = wire.Null[[]kmsg.FetchResponseAbortedTransaction]{}
	if r.listsAborted {
		out.AbortedTransactions = wire.Some(r.abortedTransactions())
	}
	leaderHasMoved := r.code == kmsg.CodeNotLeaderOrFollower || r.code == kmsg.CodeFencedLeaderEpoch
	if leaderHasMoved && f.call.Header.APIVersion >= fetchHintsSince {
		hintToConsumer(f.call.Conn, resp, &out, r.partition)
	}
	resp.Responses[last].Partitions = append(resp.Responses[last].Partitions, out)
}

func hintToConsumer(conn *Conn, resp *kmsg.FetchResponse, out *kmsg.FetchResponsePartitionData, p *Partition) {
	if p == nil {
		return
	}
	out.CurrentLeader.LeaderID = p.leaderID()
	out.CurrentLeader.LeaderEpoch = p.Epoch
	leader := p.Leader
	isLeader := func(e kmsg.FetchResponseNodeEndpoint) bool { return e.NodeID == leader.ID }
	if leader != nil && !slices.ContainsFunc(resp.NodeEndpoints, isLeader) {
		endpoint := kmsg.FetchResponseNodeEndpoint{NodeID: leader.ID, Host: conn.hostOf(leader), Port: leader.Port, Rack: leader.rack()}
		resp.NodeEndpoints = append(resp.NodeEndpoints, endpoint)
	}
}
