package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// response handles the broker's answer to the first exchange, and reports false if it must be held.
// found is nil unless a lookup has been made for it.
func (s *Session) response(frame []byte, found *findings) (handled bool) {
	err := s.passResponse(s.exchanges.first(), frame, found)
	if errors.Is(err, errMustWait) {
		return false
	}
	s.fail(err)
	s.heldBytes -= s.exchanges.first().heldBytes
	s.exchanges.drop()
	return true
}

func (s *Session) passResponse(x *exchange, frame []byte, found *findings) error {
	if x.isToken {
		s.toClient.due = append(s.toClient.due, frame...)
		return nil
	}
	reused := s.messages.at(x.key, x.version)
	resp, m := reused.asResponse, reused.response
	if !s.mustRead(x, m.Plan) {
		id, err := kcodec.CorrelationID(frame)
		if err = cmp.Or(err, x.checkID(id)); err == nil {
			s.toClient.due = append(s.toClient.due, frame...)
		}
		return err
	}

	d := s.decoderFor(x)
	_, err := kcodec.DecodeResponse(d, frame, &s.responseHeader, resp, x.version)
	if err = cmp.Or(err, x.checkID(s.responseHeader.CorrelationID)); err != nil {
		return err
	}
	switch resp := resp.(type) {
	case *kmsg.APIVersionsResponse:
		s.limitVersions(resp)
	case *kmsg.SASLHandshakeResponse:
		s.login.handshakeAnswered(resp.ErrorCode)
	}
	if s.guarded {
		if err := s.judgeResponse(x, m, found); err != nil {
			return err
		}
	}
	if fetched, ok := resp.(*kmsg.FetchResponse); ok && s.leavesAlone(x, fetched, m.Plan) {
		s.toClient.due = append(s.toClient.due, frame...)
		return nil
	}
	if err := s.replaceAddresses(m, d.UnsafeStrings); err != nil {
		return err
	}
	s.toClient.due, err = kcodec.AppendResponse(s.toClient.due, &s.responseHeader, resp, x.version)
	return err
}

func (x *exchange) checkID(id int32) error {
	if id == x.correlationID {
		return nil
	}
	return fmt.Errorf("a response: %w: its correlation id is %d, but the oldest request in flight is %d (%v v%d)", wire.ErrMalformed, id, x.correlationID, x.key, x.version)
}

// decoderFor returns the Decoder for the response to x. The policy is not asked about the names in the
// commonest answers, which only repeat those of the request.
func (s *Session) decoderFor(x *exchange) *wire.Decoder {
	isCommon := x.key == kmsg.KeyProduce || x.key == kmsg.KeyOffsetCommit
	if isCommon && (s.guard.names.prefix != "" || !s.guard.names.renames()) {
		return &s.viewer
	}
	return &s.decoder
}

// mustRead reports whether the Session may have to change the response to x, or to learn from it.
func (s *Session) mustRead(x *exchange, p *plan) bool {
	switch {
	case p.has(toHosts) || x.key == kmsg.KeyAPIVersions || x.key == kmsg.KeySASLHandshake:
		return true
	case !s.guarded:
		return false
	case x.denial.judge.rule.reply != echoes:
		return p.has(toJudged)
	}
	hasNames := p.has(toNames) || x.key == kmsg.KeyJoinGroup || x.key == kmsg.KeySyncGroup
	return hasNames && s.guard.names.renames() || x.denial.taken != nil || len(x.withheld) > 0
}

// leavesAlone reports whether a Fetch response that has been judged is as it came, and has no address.
// Copying its frame is then quicker than encoding it. Hiding a topic has set its error code.
func (s *Session) leavesAlone(x *exchange, resp *kmsg.FetchResponse, p *plan) bool {
	isJudgedOnly := !p.has(toNames) && !x.denial.denied && s.config.Policy.EditFetched == nil
	return isJudgedOnly && resp.ErrorCode == 0 && len(resp.NodeEndpoints) == 0
}

// judgeResponse applies the policy to a response.
func (s *Session) judgeResponse(x *exchange, resp message, found *findings) error {
	if resp.Plan.has(toPairs) && x.key != kmsg.KeyCreateTopics { // which makes up an id each time that it only validates
		s.config.Topics.learn(resp)
	}
	s.guard.begin(found)
	cursor := x.denial.hide(resp)
	if !s.guard.missing.isEmpty() {
		return cmp.Or(s.startLookup(false), errMustWait)
	}
	if resp.Plan.has(toOperations) || x.key == kmsg.KeyCreateTopics {
		s.guard.trim(resp)
	}
	if edit := s.config.Policy.EditFetched; edit != nil && resp.Plan.has(toRecords) {
		s.editor.editFetched(resp, edit)
	}
	if err := s.guard.names.renameResponse(resp, x.denial.judge.keyType, cursor); err != nil {
		return err
	}
	cursor.put(resp.Message)
	x.denial.restore(resp)
	if produced, ok := resp.Message.(*kmsg.ProduceResponse); ok {
		x.withheld.restore(produced)
	}
	return nil
}

// limitVersions leaves what the Session can read, and what the policy lets through.
func (s *Session) limitVersions(resp *kmsg.APIVersionsResponse) {
	Clamp(resp)
	if !s.guarded {
		return
	}
	for k := range resp.APIKeys {
		switch api := &resp.APIKeys[k]; api.APIKey {
		case kmsg.KeyMetadata:
			s.newestMetadata = api.MaxVersion
		case kmsg.KeyAddPartitionsToTxn:
			api.MaxVersion = min(api.MaxVersion, lastClientAddPartitions)
		}
	}
	resp.APIKeys = slices.DeleteFunc(resp.APIKeys, func(api kmsg.APIVersionsResponseVersion) bool {
		return !s.guard.offers(api.APIKey) || api.MinVersion > api.MaxVersion
	})
}

func (s *Session) replaceAddresses(resp message, hasViews bool) (err error) {
	resp.Plan.eachAddress(resp.At, -1, func(a address) {
		if err != nil {
			return
		}
		if hasViews {
			*a.host = strings.Clone(*a.host)
		}
		var port int32
		if *a.host, port, err = s.config.Address(a.nodeID, *a.host, a.getPort()); err != nil {
			err = fmt.Errorf("the address of the node %d: %w", a.nodeID, err)
		}
		a.setPort(port)
	})
	return err
}
