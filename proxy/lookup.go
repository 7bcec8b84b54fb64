package proxy

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A query is what a Session must learn from the broker before it can judge a message. Only one field is
// set: names come only from Metadata requests, whose ids need no lookup.
type query struct {
	ids   []wire.UUID // whose names are not known
	names []string    // the cluster's, of topics that may not exist
	all   bool        // which topics there are
}

func (q *query) isEmpty() bool { return len(q.ids) == 0 && len(q.names) == 0 && !q.all }

// findings is the answer to a query, apart from the names that Topics has learned.
type findings struct {
	refusedIDs map[wire.UUID]wire.ErrorCode // by the broker's own ACLs
	existing   map[string]bool
}

// A lookup is a Session's own Metadata request, while it waits for its response.
type lookup struct {
	version    int16
	ahead      int  // the broker's frames that come before that response
	forRequest bool // the first held request waits for it; otherwise the first held response
}

const (
	lookupCorrelationID = -1 // responses are paired by their order, so a client may use this one too

	metadataIDsSince    = 12 // from this version, a broker finds a topic by its id
	metadataChoiceSince = 4  // and from this one, a request can decline to create topics

	versionUnknown = -1 // of a broker whose ApiVersions response the client has not asked for
)

// request returns the Metadata request for a broker whose newest version is given. A broker that is too
// old for the question is asked for all topics.
func (q *query) request(newest int16) (*kmsg.MetadataRequest, int16) {
	oldestThatAnswers := int16(metadataChoiceSince)
	if len(q.ids) > 0 {
		oldestThatAnswers = metadataIDsSince
	}
	req, version := kmsg.NewMetadataRequest(), min(newest, metadataIDsSince)
	if newest == versionUnknown { // a broker closes the connection at a version that is too new
		version = oldestThatAnswers
	}
	if q.all || version < oldestThatAnswers {
		req.Topics.Valid = version == 0 // which has no null, and takes an empty array for all topics
		return req, version
	}
	req.AllowAutoTopicCreation = false
	slices.SortFunc(q.ids, func(a, b wire.UUID) int { return bytes.Compare(a[:], b[:]) })
	for _, id := range slices.Compact(q.ids) {
		topic := kmsg.AddSome(&req.Topics)
		topic.TopicID, topic.Name = id, wire.Null[string]{}
	}
	slices.Sort(q.names)
	for _, name := range slices.Compact(q.names) {
		kmsg.AddSome(&req.Topics).Name = wire.Some(name)
	}
	return req, version
}

// startLookup asks the broker about what the guard has missed, unless another lookup is under way.
// The caller holds its frame in both cases.
func (s *Session) startLookup(forRequest bool) error {
	if s.lookup != nil {
		return nil
	}
	req, version := s.guard.missing.request(s.newestMetadata)
	h := header.Request{APIVersion: version, CorrelationID: lookupCorrelationID, ClientID: s.clientID.sent}
	var err error
	if s.toBroker.due, err = kcodec.AppendRequest(s.toBroker.due, &h, req); err != nil {
		return fmt.Errorf("looking up topics: %w", err)
	}
	s.lookup = &lookup{version: version, ahead: s.awaited, forRequest: forRequest}
	return nil
}

// readFindings decodes the response to a lookup, and learns from it.
func (s *Session) readFindings(frame []byte, version int16) (*findings, error) {
	h, resp := new(header.Response), new(kmsg.MetadataResponse)
	if _, err := kcodec.DecodeResponse(nil, frame, h, resp, version); err != nil {
		return nil, fmt.Errorf("looking up topics: %w", err)
	}
	if h.CorrelationID != lookupCorrelationID {
		return nil, fmt.Errorf("looking up topics: %w: the response has the correlation id %d", wire.ErrMalformed, h.CorrelationID)
	}
	s.config.Topics.Learn(resp)
	found := &findings{refusedIDs: map[wire.UUID]wire.ErrorCode{}, existing: map[string]bool{}}
	for _, topic := range resp.Topics {
		switch topic.ErrorCode {
		case 0, kmsg.CodeLeaderNotAvailable:
			found.existing[topic.Name.V] = true
		case kmsg.CodeTopicAuthorizationFailed:
			found.refusedIDs[topic.TopicID] = topic.ErrorCode
		}
	}
	return found, nil
}
