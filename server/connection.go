package server

import (
	"fmt"
	"reflect"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Connection decodes the requests of one client, and encodes their responses. It keeps one request
// and one response for each API, so once it is warm neither step allocates.
//
// For each frame, call Decode and then AppendResponse. The zero value is ready. A Connection serves
// one goroutine at a time, and must not be copied.
type Connection struct {
	_ noCopy

	// Decoder has the options and limits of decoding.
	Decoder wire.Decoder
	// Header is that of the last request. It has the version to answer at.
	Header header.Request

	apis    []*reused // by API key; nil until the client uses the API
	current *reused   // of the last request; nil if that could not be decoded
	arena   layout.Arena
	answer  header.Response
}

// reused is the messages of one API.
type reused struct {
	request  wire.Request
	response wire.Response // nil until Response is called

	// fitted is for the copy of a response that needs Fit, and is zero between calls. It is made for the first.
	fitted      wire.Response
	fittedValue reflect.Value // what it points to
}

// noCopy makes go vet refuse a copy.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

// Decode returns the request in a frame. After an error, close the connection, as a broker does.
//
// The request and its slices are valid until the next call of Decode, and its byte slices no longer
// than the frame. Its strings are safe to keep. [wire.Clone] copies any other part that must last.
//
// An ApiVersions request that is too new for package kmsg is no error. It is returned empty, and
// AppendResponse then tells the client which version to ask with.
func (c *Connection) Decode(frame []byte) (wire.Request, error) {
	c.current = nil
	body, err := kcodec.DecodeRequestHeader(&c.Decoder, frame, &c.Header)
	if err != nil {
		return nil, err
	}
	api, err := c.api(c.Header.APIKey)
	if err != nil {
		return nil, err
	}
	if c.asksTooNew(api) {
		api.request.Reset()
	} else if _, err := framing.DecodeTail(&c.Decoder, frame, body, api.request, c.Header.APIVersion); err != nil {
		return nil, err
	}
	c.current = api
	return api.request, nil
}

// api returns the messages of an API, and makes them at its first use.
func (c *Connection) api(key wire.APIKey) (*reused, error) {
	if key >= 0 && int(key) < len(c.apis) && c.apis[key] != nil {
		return c.apis[key], nil
	}
	req := kmsg.NewRequest(key)
	if req == nil {
		return nil, fmt.Errorf("a request: %w: package kmsg lacks the API key %d", wire.ErrVersion, key)
	}
	if missing := int(key) + 1 - len(c.apis); missing > 0 {
		c.apis = append(c.apis, make([]*reused, missing)...)
	}
	c.apis[key] = &reused{request: req}
	return c.apis[key], nil
}

// asksTooNew reports whether the header is that of an ApiVersions request which kmsg cannot read.
func (c *Connection) asksTooNew(api *reused) bool {
	return c.Header.APIKey == kmsg.KeyAPIVersions && c.Header.APIVersion > api.request.Schema().MaxVersion
}

// Response returns the connection's response for the API of the last request, with its defaults, or
// nil if Decode has failed. Filling it in with kmsg.Add reuses its arrays. It is valid until the next
// call of Response.
func (c *Connection) Response() wire.Response {
	switch {
	case c.current == nil:
		return nil
	case c.current.response == nil:
		c.current.response = c.current.request.NewResponse()
	default:
		c.current.response.Reset()
	}
	return c.current.response
}

// AppendResponse appends the frame that answers the last request with resp, which may be any response
// of that API. It encodes resp as [Fit] would leave it, but does not change it.
//
// A Produce request with Acks 0 gets no response, so nothing is appended. If resp has an error code
// then, that is returned as an error: closing the connection is how a broker tells the producer.
func (c *Connection) AppendResponse(dst []byte, resp wire.Response) ([]byte, error) {
	if c.current == nil {
		return dst, fmt.Errorf("a response: %w: no request has been decoded", wire.ErrMalformed)
	}
	if produce, ok := c.current.request.(*kmsg.ProduceRequest); ok && produce.Acks == kmsg.AcksNone {
		return dst, unacknowledgedError(resp)
	}
	version := c.Header.APIVersion
	if c.asksTooNew(c.current) {
		resp = ErrorResponse(c.current.request, version, kmsg.CodeUnsupportedVersion)
	}
	if resp == nil || resp.APIKey() != c.Header.APIKey {
		return dst, fmt.Errorf("a response: %w: %T does not answer a %v request", wire.ErrMalformed, resp, c.Header.APIKey)
	}
	c.answer.CorrelationID = c.Header.CorrelationID
	m := fitPlans.For(resp, version)
	if m.Plan == nil || m.Plan.fits(m.At) {
		return kcodec.AppendResponse(dst, &c.answer, resp, version)
	}

	// Fitting a shallow copy leaves resp the arrays that Add has made, for its next use.
	fitted := c.current.copyOf(m.Message)
	m.Plan.fit(mem.OfAny(fitted), &c.arena)
	dst, err := kcodec.AppendResponse(dst, &c.answer, fitted, version)
	c.current.fittedValue.SetZero()
	c.arena.Rewind()
	return dst, err
}

// copyOf returns a shallow copy of a generated response.
func (r *reused) copyOf(resp wire.Message) wire.Response {
	original := reflect.ValueOf(resp).Elem()
	if r.fitted == nil || r.fittedValue.Type() != original.Type() {
		r.fittedValue = reflect.New(original.Type()).Elem()
		r.fitted = r.fittedValue.Addr().Interface().(wire.Response)
	}
	r.fittedValue.Set(original)
	return r.fitted
}

// unacknowledgedError returns the first error in the response to a Produce request with Acks 0.
func unacknowledgedError(resp wire.Response) error {
	produced, ok := fitPlans.For(resp, 0).Message.(*kmsg.ProduceResponse)
	if !ok {
		return nil
	}
	for t := range produced.Responses {
		partitions := produced.Responses[t].PartitionResponses
		for k := range partitions {
			if err := partitions[k].ErrorCode.Err(); err != nil {
				return fmt.Errorf("a Produce request with acks=0 has failed: %w", err)
			}
		}
	}
	return nil
}
