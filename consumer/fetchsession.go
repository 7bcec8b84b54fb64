package consumer

import (
	"fmt"
	"math"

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
	id, epoch int32 // for the next request; the epoch 0 opens a session, and closes id if there is one
	version   int16
	inDoubt   bool // the last request has no sound response, so the broker's state is not known

	known       map[sessionKey]sessionEntry // the partitions of the last full request
	order, prev []sessionKey                // the same in their order, and those of the request before
	round       uint64                      // counts requests

	req, spare *kmsg.FetchRequest // req is the last one returned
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
	if s.inDoubt || (version >= fetchTopicIDsSince) != (s.version >= fetchTopicIDsSince) || version < fetchSessionsSince {
		s.epoch = kmsg.SessionEpochInitial
	}
	if s.known == nil {
		s.known, s.req, s.spare = map[sessionKey]sessionEntry{}, kmsg.NewFetchRequest(), kmsg.NewFetchRequest()
	}
	if full == s.req { // the caller has built this request in the one that it got last
		s.req, s.spare = s.spare, s.req
	}
	if s.epoch == kmsg.SessionEpochInitial {
		clear(s.known)
	}
	s.version, s.inDoubt = version, true
	s.order, s.prev = s.prev[:0], s.order
	s.round++

	s.req.Reset()
	topics, forgotten := s.req.Topics, s.req.ForgottenTopicsData
	*s.req = *full
	s.req.Topics, s.req.ForgottenTopicsData = topics, forgotten
	s.req.UnknownTags, s.req.ReplicaState.UnknownTags = nil, nil // or the next Reset would clear full's
	if s.req.SessionID, s.req.SessionEpoch = s.id, s.epoch; version < fetchSessionsSince {
		s.req.SessionID, s.req.SessionEpoch = 0, kmsg.SessionEpochFinal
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
		topic: t.Topic, topicID: t.TopicID, directoryID: p.ReplicaDirectoryID,
		offset: p.FetchOffset, logStartOffset: p.LogStartOffset, highWatermark: p.HighWatermark,
		leaderEpoch: p.CurrentLeaderEpoch, lastFetchedEpoch: p.LastFetchedEpoch, maxBytes: p.PartitionMaxBytes,
	}
	if before, ok := s.known[key]; !ok || before.asked != asked {
		listed := addFetch(s.req, t.Topic, t.TopicID)
		*listed = *p
		listed.UnknownTags = nil
	}
	s.known[key] = sessionEntry{asked: asked, round: s.round}
	s.order = append(s.order, key)
}

func (s *FetchSession) forget(key sessionKey) {
	delete(s.known, key)
	topics := &s.req.ForgottenTopicsData
	if n := len(*topics); n == 0 || (*topics)[n-1].Topic != key.topic || (*topics)[n-1].TopicID != key.topicID {
		t := kmsg.Add(topics)
		t.Topic, t.TopicID = key.topic, key.topicID
	}
	t := &(*topics)[len(*topics)-1]
	t.Partitions = append(t.Partitions, key.index)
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
		if resp.ErrorCode == kmsg.CodeFetchSessionIDNotFound {
			s.id = 0 // there is nothing to close
		}
		return ActionFor(kmsg.KeyFetch, resp.ErrorCode), resp.ErrorCode.Err()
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
	// A throttled broker answers a full request with no partitions, and does not keep the session.
	incomplete := s.epoch == kmsg.SessionEpochInitial && answered < len(s.known)
	if s.inDoubt = s.id == 0 || incomplete; !s.inDoubt {
		s.epoch = s.epoch%math.MaxInt32 + 1 // after the largest comes 1
	}
	return ActionNone, nil
}

// CloseRequest returns a request that frees the session on the broker, and the version to send it
// at. Its response is of no interest. The request is nil if there is no session to close.
// A later Request opens another session.
func (s *FetchSession) CloseRequest() (req *kmsg.FetchRequest, version int16) {
	if s.id == 0 || s.version < fetchSessionsSince {
		return nil, 0
	}
	s.req.Reset()
	s.req.SessionID, s.req.SessionEpoch = s.id, kmsg.SessionEpochFinal
	s.id, s.inDoubt = 0, true
	return s.req, s.version
}
