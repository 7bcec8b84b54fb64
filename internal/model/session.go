package model

import (
	"math"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A partitionKey is a partition as a request names it: by its topic's name, or by its topic's id.
type partitionKey struct {
	name  string
	id    wire.UUID
	index int32
}

// A session is the partitions of a Fetch, and what the client has been told of them. A Fetch
// without a session has one too, which the broker does not keep.
type session struct {
	id       int32 // 0 unless the broker keeps it
	epoch    int32 // that the next request must have
	usesIDs  bool
	lastUsed time.Time

	entries []*entry // in the order in which they are read
	byKey   map[partitionKey]*entry
}

type entry struct {
	key   partitionKey
	topic string // its name, which stays once the id has been resolved; empty until then
	asked kmsg.FetchRequestPartition

	toldEnd, toldStart int64 // the high watermark and the log's start in the last response
	movesBack          bool  // only while a response is being built
}

// The first versions of Fetch in which followers serve consumers, and in which topics have ids.
const followerReadsSince, fetchByIDSince = 11, 13

// sessionIdleTime is how long a session must go unused before a new one may take its place.
const sessionIdleTime = 2 * time.Minute

func isFull(req *kmsg.FetchRequest) bool {
	return req.SessionEpoch == kmsg.SessionEpochInitial || req.SessionEpoch == kmsg.SessionEpochFinal
}

// sessionFor applies a request to its session, or makes a new one.
func (b *Broker) sessionFor(req *kmsg.FetchRequest, version int16) (*session, wire.ErrorCode) {
	usesIDs := version >= fetchByIDSince
	s := b.sessions[req.SessionID]
	switch {
	case isFull(req):
		delete(b.sessions, req.SessionID)
		s = &session{usesIDs: usesIDs, epoch: kmsg.SessionEpochInitial, byKey: map[partitionKey]*entry{}}
	case s == nil:
		return nil, kmsg.CodeFetchSessionIDNotFound
	case s.epoch != req.SessionEpoch:
		return nil, kmsg.CodeInvalidFetchSessionEpoch
	case s.usesIDs != usesIDs:
		return nil, kmsg.CodeFetchSessionTopicIDError
	}
	s.epoch = s.epoch%math.MaxInt32 + 1
	s.lastUsed = b.cluster.clock.Now()
	s.update(req)
	if !isFull(req) {
		s.forget(req)
	}
	switch {
	case req.SessionEpoch == kmsg.SessionEpochInitial:
		b.keep(s)
	case len(s.entries) == 0: // that ends the session, and the request is served as if it had none
		delete(b.sessions, s.id)
		s.id = 0
		s.update(req)
	}
	return s, kmsg.CodeNone
}

// keep gives a session an id, if there is room for it.
func (b *Broker) keep(s *session) {
	if len(b.sessions) >= b.cluster.MaxFetchSessions {
		for id, other := range b.sessions {
			if s.lastUsed.Sub(other.lastUsed) > sessionIdleTime {
				delete(b.sessions, id)
			}
		}
	}
	if len(b.sessions) >= b.cluster.MaxFetchSessions {
		return
	}
	for s.id == 0 || b.sessions[s.id] != nil {
		s.id = b.cluster.rand.Int32()
	}
	b.sessions[s.id] = s
}

// update leaves a known partition in its place, and puts a new one last.
func (s *session) update(req *kmsg.FetchRequest) {
	for _, t := range req.Topics {
		for _, asked := range t.Partitions {
			key := partitionKey{t.Topic, t.TopicID, asked.Partition}
			e := s.byKey[key]
			if e == nil {
				e = &entry{key: key, topic: t.Topic, toldEnd: -1, toldStart: -1}
				s.byKey[key] = e
				s.entries = append(s.entries, e)
			}
			e.asked = asked
		}
	}
}

func (s *session) forget(req *kmsg.FetchRequest) {
	for _, t := range req.ForgottenTopicsData {
		for _, index := range t.Partitions {
			delete(s.byKey, partitionKey{t.Topic, t.TopicID, index})
		}
	}
	if len(s.byKey) < len(s.entries) {
		s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool { return s.byKey[e.key] == nil })
	}
}

// rotate puts the partitions that have just had records last, so that the others get their turn.
func (s *session) rotate() {
	var served []*entry
	kept := s.entries[:0]
	for _, e := range s.entries {
		if e.movesBack {
			e.movesBack = false
			served = append(served, e)
		} else {
			kept = append(kept, e)
		}
	}
	s.entries = append(kept, served...)
}
