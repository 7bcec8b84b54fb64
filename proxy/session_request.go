package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/internal/refusal"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

var (
	// errMustWait says that a frame is to be held, and handled again later. Nothing has been done with it.
	errMustWait = errors.New("the frame must wait")

	errUnacknowledged = errors.New("a Produce request with acks=0 was refused, in whole or in part; only closing the connection tells the producer")
)

// request handles a frame of the client, and reports false if it must be held. found is nil unless a
// lookup has been made for it.
func (s *Session) request(frame []byte, found *findings) (handled bool) {
	err := s.passRequest(frame, found)
	if errors.Is(err, errMustWait) {
		return false
	}
	if err != nil {
		s.exchanges.push(exchange{err: err})
		s.ending = true
	}
	return true
}

func (s *Session) passRequest(frame []byte, found *findings) error {
	switch {
	case s.login.awaitsHandshake:
		return errMustWait
	case s.login.tokensLeft > 0:
		s.passToken(frame)
		return nil
	}
	h := &s.requestHeader
	body, err := kcodec.DecodeRequestHeader(&s.viewer, frame, h)
	if err != nil {
		return err
	}
	m := s.messages.at(h.APIKey, h.APIVersion)
	x := exchange{key: h.APIKey, version: h.APIVersion, correlationID: h.CorrelationID}
	x.denial.judge = judge{authority: &s.guard, rule: &open, topics: s.config.Topics, version: x.version, inSession: true}
	switch {
	case x.key == kmsg.KeyAPIVersions && x.version > m.api.MaxVersion: // the client asks again
		return s.refuse(&x, new(kmsg.APIVersionsRequest), kmsg.CodeUnsupportedVersion)
	case m == nil || x.version < m.api.MinVersion || x.version > m.api.MaxVersion:
		return fmt.Errorf("a request: %w: %v v%d is not offered", wire.ErrVersion, x.key, x.version)
	}
	s.clientID.replace(&h.ClientID, s.config.ClientID)

	isJudged := s.guarded && !ruleOf(x.key).open
	if !isJudged && x.key != kmsg.KeyProduce && x.key != kmsg.KeySASLHandshake {
		return s.passBody(&x, body, true)
	}
	req := m.asRequest
	if _, err := framing.DecodeTail(&s.decoder, frame, body, req, x.version); err != nil {
		return err
	}
	if handshake, ok := req.(*kmsg.SASLHandshakeRequest); ok {
		return s.passHandshake(&x, handshake, body)
	}
	if !isJudged {
		return s.passBody(&x, body, getsAnswer(req))
	}
	return s.judgeRequest(&x, m, found)
}

func getsAnswer(req wire.Request) bool {
	produce, ok := req.(*kmsg.ProduceRequest)
	return !ok || produce.Acks != kmsg.AcksNone
}

// judgeRequest applies the policy to a request, and sends what is left of it.
func (s *Session) judgeRequest(x *exchange, m *reused, found *findings) error {
	req := m.asRequest
	rule := ruleFor(req, x.version)
	s.guard.begin(found)
	if code := s.guard.admit(req, rule); code != 0 {
		return s.refuse(x, req, code)
	}
	if listing, ok := req.(*kmsg.DescribeTopicPartitionsRequest); ok && len(listing.Topics) == 0 {
		isEmpty := s.guard.nameAllTopics(listing)
		if isEmpty {
			return s.answer(x, req.NewResponse())
		}
	}
	shareFetch, isShareFetch := req.(*kmsg.ShareFetchRequest)
	if isShareFetch {
		s.shared.addDenied(shareFetch)
	}
	x.denial.judge.rule = rule
	answer := x.denial.deny(m.request)
	if !s.guard.missing.isEmpty() {
		return cmp.Or(s.startLookup(true), errMustWait)
	}
	if metadata, ok := req.(*kmsg.MetadataRequest); ok && found != nil && x.version >= metadataChoiceSince {
		s.guard.limitCreation(metadata)
	}
	if isShareFetch && answer == nil {
		s.shared.noteDenied(shareFetch, x.denial.taken)
	}
	if produce, ok := req.(*kmsg.ProduceRequest); ok && answer == nil && s.config.Policy.EditProduced != nil {
		x.withheld = s.editor.editProduced(produce, s.config.Policy.EditProduced)
		if len(x.withheld) > 0 && len(produce.TopicData) == 0 {
			answer = x.ownResponse()
		}
	}

	var err error
	switch {
	case answer == nil:
		err = s.send(x, m)
	case getsAnswer(req):
		err = s.answer(x, answer)
	}
	if err == nil && !getsAnswer(req) && (x.denial.denied || x.withheld.hasError()) {
		return errUnacknowledged
	}
	return err
}

// ownResponse answers a Produce request of which nothing is left for the broker.
func (x *exchange) ownResponse() wire.Response {
	resp := kmsg.NewProduceResponse()
	x.denial.restore(atVersion(resp, x.version))
	x.withheld.restore(resp)
	return resp
}

// send renames a request that has been judged, and passes it on. It is always encoded again, so the
// broker cannot read anything into its bytes that the policy has not seen.
func (s *Session) send(x *exchange, m *reused) error {
	req := m.asRequest
	if code := s.guard.names.renameRequest(m.request); code != 0 {
		return s.refuse(x, req, code)
	}
	var err error
	if s.toBroker.due, err = kcodec.AppendRequest(s.toBroker.due, &s.requestHeader, req); err != nil {
		return err
	}
	if getsAnswer(req) {
		s.await(x)
	}
	return nil
}

// passBody passes a request on with the body that it came with.
func (s *Session) passBody(x *exchange, body []byte, answered bool) (err error) {
	if s.toBroker.due, err = kcodec.AppendRawRequest(s.toBroker.due, &s.requestHeader, body); err != nil {
		return err
	}
	if answered {
		s.await(x)
	}
	return nil
}

// await notes that the broker will answer.
func (s *Session) await(x *exchange) {
	if x.denial.taken != nil || len(x.withheld) > 0 { // the request may be small now, so the broker does not hold the client back
		x.heldBytes = x.denial.taken.size(x.version) + x.withheld.size(x.version)
		s.countHeld(x.heldBytes)
	}
	s.exchanges.push(*x)
	s.awaited++
}

func (s *Session) refuse(x *exchange, req wire.Request, code wire.ErrorCode) error {
	return s.answer(x, refusal.Whole(req, x.version, code))
}

// answer puts the Session's own response in line for the client.
func (s *Session) answer(x *exchange, resp wire.Response) error {
	frame, err := kcodec.AppendResponse(nil, &header.Response{CorrelationID: x.correlationID}, resp, x.version)
	if err != nil {
		return err
	}
	s.exchanges.push(exchange{answer: frame})
	s.countHeld(heldSize(frame))
	return nil
}

// A clientID is the last one that the client has used, and what was sent in its place.
type clientID struct {
	own, sent wire.Null[string]
}

// replace puts in *id, which is a view of the frame, a copy or what rename makes of that.
func (c *clientID) replace(id *wire.Null[string], rename func(string) string) {
	if *id != c.own || rename != nil && !c.sent.Valid {
		c.own = wire.Null[string]{V: strings.Clone(id.V), Valid: id.Valid}
		c.sent = c.own
		if rename != nil {
			c.sent = wire.Some(rename(c.own.V))
		}
	}
	*id = c.sent
}
