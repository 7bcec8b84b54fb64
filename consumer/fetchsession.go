package consumer

import (
	"fmt"
	"strings"

	"github.com/kcodec/kcodec/consumer/internal/session"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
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
	session session.Session[uint64] // notes the last round that wanted each partition
	round   uint64                  // counts requests

	wanted, before []sessionPartition // of the last request, and of the one before it
	names          map[string]string  // the session's own copies

	req, spare *kmsg.FetchRequest // req is the last one returned
}

type sessionPartition struct {
	topic session.Topic
	index int32
}

// Request returns the request to send, at the version, in place of full. It is valid until the
// next call. Full lists every partition that is wanted from the broker, and is not changed: the
// caller may keep it, and update its offsets. A partition that it leaves out is forgotten.
//
// Before v7 there are no sessions, and every request lists all partitions. UnknownTags are not sent.
func (s *FetchSession) Request(full *kmsg.FetchRequest, version int16) *kmsg.FetchRequest {
	s.copyHead(full)
	s.wanted, s.before = s.before[:0], s.wanted
	s.round++
	s.session.Begin(s.req, version)
	for i := range full.Topics {
		t := &full.Topics[i]
		topic := session.Topic{Name: s.own(t.Topic), ID: t.TopicID}
		for j := range t.Partitions {
			s.session.Want(s.req, topic, &t.Partitions[j], s.round)
			s.wanted = append(s.wanted, sessionPartition{topic, t.Partitions[j].Partition})
		}
	}
	for i, p := range s.before {
		isStillWanted := i < len(s.wanted) && s.wanted[i] == p // as a rule, which spares the search
		if isStillWanted {
			continue
		}
		if e := s.session.Find(p.topic, p.index); e != nil && e.Note != s.round {
			s.session.Forget(s.req, p.topic, p.index)
		}
	}
	return s.req
}

// copyHead makes s.req a copy of full with no partitions.
func (s *FetchSession) copyHead(full *kmsg.FetchRequest) {
	if s.req == nil {
		s.req = kmsg.NewFetchRequest()
		s.spare = kmsg.NewFetchRequest()
		s.names = map[string]string{}
	}
	if full == s.req { // the caller has built this request in the one that it got last
		s.req, s.spare = s.spare, s.req
	}
	s.req.Reset()
	topics, forgotten := s.req.Topics, s.req.ForgottenTopicsData
	*s.req = *full
	s.req.Topics = topics
	s.req.ForgottenTopicsData = forgotten
	s.req.UnknownTags = nil
	s.req.ReplicaState.UnknownTags = nil
}

// own returns a copy of a topic's name, which may be a view of a frame.
func (s *FetchSession) own(topic string) string {
	name, ok := s.names[topic]
	if ok {
		return name
	}
	mostAreGone := len(s.names) > 2*len(s.before)+len(s.wanted)+64
	if mostAreGone {
		clear(s.names)
	}
	name = strings.Clone(topic)
	s.names[name] = name
	return name
}

// Handle digests the response to the last request. It gives each topic in resp both the name and
// the id that the request had for it. A partition that resp leaves out has nothing new.
//
// If the response as a whole has an error code, or has a partition that was not asked for, Handle
// returns an error and what to do about it, and resp must not be used. The next request then opens
// another session, so [ActionResetSession] asks for nothing but to go on. The error codes of
// partitions are left to the caller: see [ActionFor].
func (s *FetchSession) Handle(resp *kmsg.FetchResponse) (Action, error) {
	if code := resp.ErrorCode; code != kmsg.CodeNone {
		s.session.Refused(code)
		return ActionFor(kmsg.KeyFetch, code), code.Err()
	}
	answered := 0
	for i := range resp.Responses {
		t := &resp.Responses[i]
		for j := range t.Partitions {
			index := t.Partitions[j].PartitionIndex
			e := s.session.Find(session.Topic{Name: t.Topic, ID: t.TopicID}, index)
			if e == nil {
				s.session.Accepted(resp.SessionID, answered) // so that the next request closes it
				s.session.Restart()
				return ActionResetSession, fmt.Errorf("%w: the Fetch response has partition %d of the topic %q (id %v), which was not asked for",
					wire.ErrMalformed, index, t.Topic, t.TopicID)
			}
			t.Topic = e.Topic.Name
			t.TopicID = e.Topic.ID
			answered++
		}
	}
	s.session.Accepted(resp.SessionID, answered)
	return ActionNone, nil
}

// CloseRequest returns a request that frees the session on the broker, and the version to send it
// at. Its response is of no interest. The request is nil if there is no session to close.
// A later Request opens another session.
func (s *FetchSession) CloseRequest() (req *kmsg.FetchRequest, version int16) {
	if !s.session.IsOpen() {
		return nil, 0
	}
	return s.req, s.session.Close(s.req)
}
