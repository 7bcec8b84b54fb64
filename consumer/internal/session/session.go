// Package session is the client's side of a fetch session (KIP-227): what the broker knows, and so
// what the next request has to tell it.
package session

import (
	"math"

	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// sessionsSince is the first version of Fetch with sessions.
const sessionsSince = 7

// A Topic has a name and an id, of which a version sends one.
type Topic struct {
	Name string
	ID   wire.UUID
}

// A Session keeps a note of type T with each partition. The zero value is ready to use.
//
// For each request call Begin, then Want and Forget. For its response call Find for each partition
// and then Accepted, or else Refused.
type Session[T any] struct {
	id, epoch int32 // for the next request; the epoch 0 opens a session, and closes id if there is one
	version   int16 // of the last request
	inDoubt   bool  // the last request has no sound response, so the broker's state is not known

	known     map[key]*Entry[T] // what the broker has been told
	spare     []*Entry[T]
	first     *Entry[T] // that the last request has wanted
	last      *Entry[T] // that was wanted; nil at the start of a request
	forgotten Numbers[int32]
}

// An Entry is a partition that the broker has been told of.
type Entry[T any] struct {
	Topic Topic
	Note  T

	index int32
	told  parameters
	// after is the entry that was wanted next, as a rule again in the next request. It is only a guess,
	// which spares the map: it may have been retired or used for another partition since.
	after   *Entry[T]
	isKnown bool
}

// A key names a partition as the version does: by its topic's name or by its id.
type key struct {
	topic Topic
	index int32
}

// parameters is all that is said of a partition, in a form that == compares.
type parameters struct {
	directoryID                             wire.UUID
	offset, logStartOffset, highWatermark   int64
	leaderEpoch, lastFetchedEpoch, maxBytes int32
}

// Begin numbers a request, and reports whether it must list every partition.
func (s *Session[T]) Begin(req *kmsg.FetchRequest, version int16) (isFull bool) {
	namesDiffer := (version >= conn.FetchByIDSince) != s.isByID()
	if s.inDoubt || namesDiffer || version < sessionsSince {
		s.epoch = kmsg.SessionEpochInitial
	}
	s.version = version
	s.inDoubt = true
	s.last = nil
	s.forgotten.Begin(req)
	req.SessionID = s.id
	req.SessionEpoch = s.epoch
	if version < sessionsSince {
		req.SessionID = 0
		req.SessionEpoch = kmsg.SessionEpochFinal
	}
	if s.epoch != kmsg.SessionEpochInitial {
		return false
	}
	s.forgetAll()
	return true
}

// BeginAlone is Begin for a full request that asks the broker to keep no session.
func (s *Session[T]) BeginAlone(req *kmsg.FetchRequest, version int16) {
	s.Restart()
	s.Begin(req, version)
	req.SessionID = 0
	req.SessionEpoch = kmsg.SessionEpochFinal
}

// Restart makes the next request open another session.
func (s *Session[T]) Restart() { s.inDoubt = true }

// Want keeps a partition in the session, and lists it in req unless the broker knows it as it is.
// The session keeps the topic's name, which must not be a view of a frame.
func (s *Session[T]) Want(req *kmsg.FetchRequest, topic Topic, p *kmsg.FetchRequestPartition, note T) {
	told := parameters{
		directoryID: p.ReplicaDirectoryID,
		offset:      p.FetchOffset, logStartOffset: p.LogStartOffset, highWatermark: p.HighWatermark,
		leaderEpoch: p.CurrentLeaderEpoch, lastFetchedEpoch: p.LastFetchedEpoch, maxBytes: p.PartitionMaxBytes,
	}
	link := s.nextLink()
	e := *link
	isSame := e.is(topic, p.Partition)
	if !isSame {
		e = s.entry(topic, p.Partition)
		isSame = e.is(topic, p.Partition)
		*link = e
	}
	s.last = e
	e.Note = note
	if isSame && e.told == told {
		return
	}
	e.Topic = topic
	e.index = p.Partition
	e.told = told
	e.isKnown = true
	listed := AddPartition(req, topic)
	*listed = *p
	listed.UnknownTags = nil
}

// nextLink returns where the guess at the next entry is kept.
func (s *Session[T]) nextLink() **Entry[T] {
	if s.last == nil {
		return &s.first
	}
	return &s.last.after
}

func (e *Entry[T]) is(topic Topic, index int32) bool {
	return e != nil && e.index == index && e.isKnown && e.Topic == topic
}

// entry returns that of a partition, which is empty if the broker has not been told of it.
func (s *Session[T]) entry(topic Topic, index int32) *Entry[T] {
	k := s.keyOf(topic, index)
	e := s.known[k]
	if e == nil {
		e = s.newEntry()
		s.known[k] = e
	}
	return e
}

// Forget takes a partition out of the session, if it is in it.
func (s *Session[T]) Forget(req *kmsg.FetchRequest, topic Topic, index int32) {
	k := s.keyOf(topic, index)
	e := s.known[k]
	if e == nil {
		return
	}
	delete(s.known, k)
	s.retire(e)

	topics := &req.ForgottenTopicsData
	if n := len(*topics); n == 0 || k.topic != (Topic{(*topics)[n-1].Topic, (*topics)[n-1].TopicID}) {
		t := kmsg.Add(topics)
		t.Topic = k.topic.Name
		t.TopicID = k.topic.ID
	}
	t := &(*topics)[len(*topics)-1]
	t.Partitions = s.forgotten.Extend(t.Partitions, index)
}

// Find returns a partition of the session, or nil. It is valid until the next request begins.
func (s *Session[T]) Find(topic Topic, index int32) *Entry[T] { return s.known[s.keyOf(topic, index)] }

// Accepted takes the session id of a response with no error, and the number of its partitions. It
// returns false if a full request was not answered in full: so a throttled broker answers, and it
// does not keep the session.
func (s *Session[T]) Accepted(id int32, answered int) bool {
	isWhole := s.epoch != kmsg.SessionEpochInitial || answered >= len(s.known)
	s.id = id
	s.inDoubt = id == 0 || !isWhole
	if !s.inDoubt {
		s.epoch = s.epoch%math.MaxInt32 + 1 // after the largest comes 1
	}
	return isWhole
}

// Refused takes the error code of a whole response.
func (s *Session[T]) Refused(code wire.ErrorCode) {
	if code == kmsg.CodeFetchSessionIDNotFound {
		s.id = 0 // there is nothing to close
	}
}

// IsOpen reports whether the broker may be keeping a session.
func (s *Session[T]) IsOpen() bool { return s.id != 0 && s.version >= sessionsSince }

// Close makes req the request that frees an open session, and returns the version to send it at.
func (s *Session[T]) Close(req *kmsg.FetchRequest) (version int16) {
	req.Reset()
	req.SessionID = s.id
	req.SessionEpoch = kmsg.SessionEpochFinal
	s.id = 0
	s.inDoubt = true
	return s.version
}

func (s *Session[T]) isByID() bool { return s.version >= conn.FetchByIDSince }

func (s *Session[T]) keyOf(topic Topic, index int32) key {
	if s.isByID() {
		return key{Topic{ID: topic.ID}, index}
	}
	return key{Topic{Name: topic.Name}, index}
}

func (s *Session[T]) forgetAll() {
	if s.known == nil {
		s.known = map[key]*Entry[T]{}
	}
	for _, e := range s.known {
		s.retire(e)
	}
	clear(s.known)
}

func (s *Session[T]) retire(e *Entry[T]) {
	*e = Entry[T]{}
	s.spare = append(s.spare, e)
}

func (s *Session[T]) newEntry() *Entry[T] {
	n := len(s.spare)
	if n == 0 {
		return new(Entry[T])
	}
	e := s.spare[n-1]
	s.spare = s.spare[:n-1]
	return e
}

// AddPartition adds an entry to the end of req, and lists its topic again if another has come in between.
func AddPartition(req *kmsg.FetchRequest, topic Topic) *kmsg.FetchRequestPartition {
	if n := len(req.Topics); n == 0 || topic != (Topic{req.Topics[n-1].Topic, req.Topics[n-1].TopicID}) {
		t := kmsg.Add(&req.Topics)
		t.Topic = topic.Name
		t.TopicID = topic.ID
	}
	return kmsg.Add(&req.Topics[len(req.Topics)-1].Partitions)
}
