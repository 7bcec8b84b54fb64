package consumer

import (
	"fmt"
	"math"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The first versions of Fetch with sessions, and with topic ids in place of names.
const (
	fetchSessionsSince = 7
	fetchTopicIDsSince = 13
)

// A FetchSession is a fetch session (KIP-227) with one broker. The broker remembers the partitions,
// so a request lists only those that have changed, and a response only those with news.
//
// Build each Fetch in full, as if there were no session. Send what Request makes of it, and give
// the response to Handle. Only one request may be in flight. If it gets no response, just call
// Request again, which opens another session.
//
// The zero value is ready to use. A FetchSession must not be copied after its first use.
type FetchSession struct {
	fetchEpochs

	known       map[sessionKey]sessionEntry // the partitions of the last full request
	order, prev []sessionKey                // the same in their order, and those of the request before
	names       map[string]string           // the session's own copies
	round       uint64                      // counts requests

	req, spare *kmsg.FetchRequest // req is the last one returned
	forgotten  numbers[int32]
}

// fetchEpochs counts the requests of a fetch session.
type fetchEpochs struct {
	id, epoch int32 // for the next request; the epoch 0 opens a session, and closes id if there is one
	version   int16
	inDoubt   bool // the last request has no sound response, so the broker's state is not known
}

// begin numbers a request, and reports whether it must list every partition.
func (s *fetchEpochs) begin(req *kmsg.FetchRequest, version int16) (full bool) {
	if s.inDoubt || (version >= fetchTopicIDsSince) != (s.version >= fetchTopicIDsSince) || version < fetchSessionsSince {
		s.epoch = kmsg.SessionEpochInitial
	}
	s.version, s.inDoubt = version, true
	if req.SessionID, req.SessionEpoch = s.id, s.epoch; version < fetchSessionsSince {
		req.SessionID, req.SessionEpoch = 0, kmsg.SessionEpochFinal
	}
	return s.epoch == kmsg.SessionEpochInitial
}

// refused digests the error code of a whole response.
func (s *fetchEpochs) refused(code wire.ErrorCode) (Action, error) {
	if code == kmsg.CodeFetchSessionIDNotFound {
		s.id = 0 // there is nothing to close
	}
	return ActionFor(kmsg.KeyFetch, code), code.Err()
}

// accepted digests a response with no error. A throttled broker answers a full request with no
// partitions, and does not keep the session.
func (s *fetchEpochs) accepted(id int32, answeredAll bool) {
	s.id = id
	if s.inDoubt = id == 0 || s.epoch == kmsg.SessionEpochInitial && !answeredAll; !s.inDoubt {
		s.epoch = s.epoch%math.MaxInt32 + 1 // after the largest comes 1
	}
}

// close makes req the request that frees the session, if there is one.
func (s *fetchEpochs) close(req *kmsg.FetchRequest) bool {
	if s.id == 0 || s.version < fetchSessionsSince {
		return false
	}
	req.Reset()
	req.SessionID, req.SessionEpoch = s.id, kmsg.SessionEpochFinal
	s.id, s.inDoubt = 0, true
	return true
}

// A sessionKey names a partition as the version does: by its topic's name or by its id.
type sessionKey struct {
	topic   string
	topicID wire.UUID
	index   int32
}

type sessionEntry struct {
	asked sessionParameters
	round uint64 // of the last request that wanted the partition
}

// sessionParameters is all that is said of a partition, in a form that == compares.
type sessionParameters struct {
	topic                                   string
	topicID, directoryID                    wire.UUID
	offset, logStartOffset, highWatermark   int64
	leaderEpoch, lastFetchedEpoch, maxBytes int32
}

// Request returns the request to send, at the version, in place of full. It is valid until the
// next call. Full lists every partition that is wanted from the broker, and is not changed: the
// caller may keep it, and update its offsets. A partition that it leaves out is forgotten.
//
// Before v7 there are no sessions, and every request lists all partitions. UnknownTags are not sent.
func (s *FetchSession) Request(full *kmsg.FetchRequest, version int16) *kmsg.FetchRequest {
	if s.known == nil {
		s.known, s.req, s.spare = map[sessionKey]sessionEntry{}, kmsg.NewFetchRequest(), kmsg.NewFetchRequest()
		s.names = map[string]string{}
	}
	if full == s.req { // the caller has built this request in the one that it got last
		s.req, s.spare = s.spare, s.req
	}
	s.order, s.prev = s.prev[:0], s.order
	s.round++

	s.req.Reset()
	topics, forgotten := s.req.Topics, s.req.ForgottenTopicsData
	*s.req = *full
	s.req.Topics, s.req.ForgottenTopicsData = topics, forgotten
	s.req.UnknownTags, s.req.ReplicaState.UnknownTags = nil, nil
	if s.forgotten.begin(s.req); s.begin(s.req, version) {
		clear(s.known)
	}
	for i := range full.Topics {
		t := &full.Topics[i]
		for j := range t.Partitions {
			s.want(t, &t.Partitions[j])
		}
	}
	for _, key := range s.prev {
		if entry, ok := s.known[key]; ok && entry.round != s.round {
			s.forget(key)
		}
	}
	return s.req
}

func (s *FetchSession) key(topic string, topicID wire.UUID, index int32) sessionKey {
	if s.version >= fetchTopicIDsSince {
		return sessionKey{topicID: topicID, index: index}
	}
	return sessionKey{topic: topic, index: index}
}

// want keeps a partition in the session, and lists it unless the broker knows it as it is.
func (s *FetchSession) want(t *kmsg.FetchRequestTopic, p *kmsg.FetchRequestPartition) {
	key := s.key(t.Topic, t.TopicID, p.Partition)
	asked := sessionParameters{
		topicID: t.TopicID, directoryID: p.ReplicaDirectoryID,
		offset: p.FetchOffset, logStartOffset: p.LogStartOffset, highWatermark: p.HighWatermark,
		leaderEpoch: p.CurrentLeaderEpoch, lastFetchedEpoch: p.LastFetchedEpoch, maxBytes: p.PartitionMaxBytes,
	}
	before, ok := s.known[key]
	if asked.topic = before.asked.topic; asked.topic != t.Topic {
		asked.topic = s.own(t.Topic)
	}
	if key = s.key(asked.topic, t.TopicID, p.Partition); !ok || before.asked != asked {
		listed := addFetch(s.req, t.Topic, t.TopicID)
		*listed = *p
		listed.UnknownTags = nil
	}
	s.known[key] = sessionEntry{asked: asked, round: s.round}
	s.order = append(s.order, key)
}

// own returns a copy of a topic's name, which may be a view of a frame.
func (s *FetchSession) own(topic string) string {
	name, ok := s.names[topic]
	if !ok {
		if len(s.names) > 2*len(s.prev)+len(s.order)+64 { // most are of topics that are gone
			clear(s.names)
		}
		name = strings.Clone(topic)
		s.names[name] = name
	}
	return name
}

func (s *FetchSession) forget(key sessionKey) {
	delete(s.known, key)
	addForgotten(s.req, &s.forgotten, key)
}

func addForgotten(req *kmsg.FetchRequest, indexes *numbers[int32], key sessionKey) {
	topics := &req.ForgottenTopicsData
	if n := len(*topics); n == 0 || (*topics)[n-1].Topic != key.topic || (*topics)[n-1].TopicID != key.topicID {
		t := kmsg.Add(topics)
		t.Topic, t.TopicID = key.topic, key.topicID
	}
	t := &(*topics)[len(*topics)-1]
	t.Partitions = indexes.extend(t.Partitions, key.index)
}

// Handle digests the response to the last request. It gives each topic in resp both the name and
// the id that the request had for it. A partition that resp leaves out has nothing new.
//
// If the response as a whole has an error code, or has a partition that was not asked for, Handle
// returns an error and what to do about it, and resp must not be used. The next request then opens
// another session, so [ActionResetSession] asks for nothing but to go on. The error codes of
// partitions are left to the caller: see [ActionFor].
func (s *FetchSession) Handle(resp *kmsg.FetchResponse) (Action, error) {
	if resp.ErrorCode != kmsg.CodeNone {
		return s.refused(resp.ErrorCode)
	}
	s.id = resp.SessionID
	answered := 0
	for i := range resp.Responses {
		t := &resp.Responses[i]
		for j := range t.Partitions {
			key := s.key(t.Topic, t.TopicID, t.Partitions[j].PartitionIndex)
			entry, ok := s.known[key]
			if !ok {
				return ActionResetSession, fmt.Errorf("%w: the Fetch response has partition %d of the topic %q (id %v), which was not asked for",
					wire.ErrMalformed, key.index, key.topic, key.topicID)
			}
			t.Topic, t.TopicID = entry.asked.topic, entry.asked.topicID
			answered++
		}
	}
	s.accepted(resp.SessionID, answered >= len(s.known))
	return ActionNone, nil
}

// CloseRequest returns a request that frees the session on the broker, and the version to send it
// at. Its response is of no interest. The request is nil if there is no session to close.
// A later Request opens another session.
func (s *FetchSession) CloseRequest() (req *kmsg.FetchRequest, version int16) {
	if !s.close(s.req) {
		return nil, 0
	}
	return s.req, s.version
}
