package sim

import (
	"slices"
	"time"

	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// quirks is what the brokers do that the model's do not. It works through the model's two hooks.
type quirks struct {
	loseNext         map[wire.APIKey]bool
	eventHubs        bool
	saslLifetime     time.Duration // 0 for no SASL
	cachesCredential bool          // until it expires, so that each session is shorter than the last
	credentialEnd    time.Time
	throttle         time.Duration // of the next Fetch that has records

	// Where these are set, they have the last word on each request and each answer: see the
	// model's Cluster.OnRequest and OnAnswer.
	intercept func(*model.Call) (taken bool)
	tamper    func(*model.Call)
	// watchAnswer only looks.
	watchAnswer func(*model.Call)
}

func (w *world) onRequest(call *model.Call) (taken bool) {
	connOf(call).app.noteRequest(call)
	key, version := call.Header.APIKey, call.Header.APIVersion
	if w.eventHubs && key == kmsg.KeyAPIVersions && version >= 4 {
		w.notef("ApiVersions", "%s hangs up on ApiVersions v%d", call.Conn.Broker.Host, version)
		call.Conn.HangUp()
		return true
	}
	if w.saslLifetime > 0 && w.guard(call) {
		return true
	}
	return w.intercept != nil && w.intercept(call)
}

// guard is a listener with SASL. It takes the calls that authenticate, and those that come without a session.
func (w *world) guard(call *model.Call) (taken bool) {
	c := connOf(call)
	switch req := call.Request.(type) {
	case *kmsg.APIVersionsRequest:
		return false
	case *kmsg.SASLHandshakeRequest:
		if !c.loggedInAt.IsZero() && w.now().Sub(c.loggedInAt) < time.Second {
			w.violate("%s logs in twice within a second, which Kafka refuses", c.app.name)
		}
		call.Answer(kmsg.NewSASLHandshakeResponse())
	case *kmsg.SASLAuthenticateRequest:
		if string(req.AuthBytes) != "secret" {
			call.Refuse(kmsg.CodeSASLAuthenticationFailed)
			break
		}
		if !w.cachesCredential || !w.credentialEnd.After(w.now()) {
			w.credentialEnd = w.now().Add(w.saslLifetime)
		}
		c.loggedInAt = w.now()
		c.loggedInTo = w.credentialEnd
		call.Answer(&kmsg.SASLAuthenticateResponse{SessionLifetimeMs: max(c.loggedInTo.Sub(w.now()).Milliseconds(), 1)})
	default:
		if c.loggedInTo.After(w.now()) {
			return false
		}
		w.notef("", "%s hangs up on %s, which is not authenticated", call.Conn.Broker.Host, c.app.name)
		call.Conn.HangUp()
	}
	return true
}

func (w *world) onAnswer(call *model.Call) {
	a := connOf(call).app
	a.noteAnswer(call)
	switch resp := call.Response.(type) {
	case *kmsg.FetchResponse:
		if w.throttle > 0 && hasRecords(resp) {
			resp.ThrottleTimeMs = int32(w.throttle.Milliseconds())
			w.throttle = 0
		}
	case *kmsg.OffsetFetchResponse:
		if w.eventHubs {
			omitUncommitted(resp)
		}
	}
	if key := call.Header.APIKey; w.loseNext[key] {
		delete(w.loseNext, key)
		call.Fate = model.Lost
	}
	if w.tamper != nil {
		w.tamper(call)
	}
	if w.watchAnswer != nil {
		w.watchAnswer(call)
	}
	isAsMade := w.tamper == nil && call.Fate == model.Delivered && call.Delay == 0
	if resp, ok := call.Response.(*kmsg.FetchResponse); ok && isAsMade && !a.gone {
		a.checkTurns(call, resp)
	}
	if w.note != nil {
		w.noteCall(call)
	}
}

func hasRecords(resp *kmsg.FetchResponse) bool {
	for _, t := range resp.Responses {
		for _, p := range t.Partitions {
			if len(p.Records) > 0 {
				return true
			}
		}
	}
	return false
}

// omitUncommitted leaves out the partitions that have no offset, as Azure Event Hubs does.
func omitUncommitted(resp *kmsg.OffsetFetchResponse) {
	for i := range resp.Topics {
		t := &resp.Topics[i]
		t.Partitions = slices.DeleteFunc(t.Partitions, func(p kmsg.OffsetFetchResponsePartition) bool { return p.CommittedOffset < 0 })
	}
	for _, group := range resp.Groups {
		for i := range group.Topics {
			t := &group.Topics[i]
			t.Partitions = slices.DeleteFunc(t.Partitions, func(p kmsg.OffsetFetchResponsePartitions) bool { return p.CommittedOffset < 0 })
		}
	}
}
