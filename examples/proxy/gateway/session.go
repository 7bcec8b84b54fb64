package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// A session is a client's connection, and the one to its broker. Like a broker, it finishes each
// request before it reads the next, so its own refusals keep their place among the responses.
type session struct {
	*Gateway
	client, broker         net.Conn
	fromClient, fromBroker *kcodec.Reader
	decoder                wire.Decoder
	rewriter               record.Rewriter
	buf                    []byte
}

// serve always ends with an error. Closing the connection is how Kafka itself refuses a request
// that it cannot answer.
func (g *Gateway) serve(client net.Conn, brokerAddr string) error {
	defer client.Close()
	broker, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(g.ctx, "tcp", brokerAddr)
	if err != nil {
		return err
	}
	defer broker.Close()
	defer context.AfterFunc(g.ctx, func() { client.Close(); broker.Close() })()

	codecs := new(compress.Codecs)
	s := &session{
		Gateway: g, client: client, broker: broker, fromClient: kcodec.NewReader(client), fromBroker: kcodec.NewReader(broker),
		rewriter: record.Rewriter{Decompressor: codecs, Compressor: codecs},
	}
	for err == nil {
		err = s.exchange()
	}
	return err
}

// exchange serves one request.
func (s *session) exchange() error {
	frame, err := s.fromClient.Next()
	if err != nil {
		return err
	}
	var h header.Request
	body, err := kcodec.DecodeRequestHeader(&s.decoder, frame, &h)
	if err != nil {
		return err
	}
	resp, err := s.answer(&h, body)
	if err != nil {
		return fmt.Errorf("%v v%d: %w", h.APIKey, h.APIVersion, err)
	} else if resp == nil {
		return nil
	}
	if s.buf, err = kcodec.AppendResponse(s.buf[:0], &header.Response{CorrelationID: h.CorrelationID}, resp, h.APIVersion); err != nil {
		return err
	}
	_, err = s.client.Write(s.buf)
	return err
}

// answer returns the response for the client, or nil if the request has none.
func (s *session) answer(h *header.Request, body []byte) (wire.Response, error) {
	if !slices.Contains(allowed, h.APIKey) {
		return nil, errors.New("this API cannot be kept to one tenant")
	}
	req := kmsg.NewRequest(h.APIKey)
	if newest := req.Schema().MaxVersion; h.APIKey == kmsg.KeyAPIVersions && h.APIVersion > newest {
		// The client is newer than the proxy, and asks again when it is told so.
		offer := kmsg.APIVersionsResponseVersion{APIKey: h.APIKey, MaxVersion: newest}
		return &kmsg.APIVersionsResponse{ErrorCode: kmsg.CodeUnsupportedVersion, APIKeys: []kmsg.APIVersionsResponseVersion{offer}}, nil
	}
	if _, err := req.Decode(&s.decoder, body, h.APIVersion); err != nil {
		return nil, err
	}
	if resp := refusal(req); resp != nil {
		s.log.Warn("refused a request", "client", s.client.RemoteAddr(), "api", h.APIKey)
		return resp, nil
	}
	if err := s.tenant.toCluster(req, h.APIVersion); err != nil {
		return nil, err
	}
	h.ClientID = wire.Some(s.tenant.prefix + h.ClientID.V)
	resp, err := s.forward(h, req)
	if resp == nil {
		return nil, err
	}
	return resp, errors.Join(s.tenant.toClient(resp, h.APIVersion, &s.rewriter), s.mapAddresses(resp, h.APIVersion))
}

// forward returns the broker's response, or nil if there is none.
func (s *session) forward(h *header.Request, req wire.Request) (_ wire.Response, err error) {
	if s.buf, err = kcodec.AppendRequest(s.buf[:0], h, req); err != nil {
		return nil, err
	}
	if _, err := s.broker.Write(s.buf); err != nil {
		return nil, err
	}
	if produce, ok := req.(*kmsg.ProduceRequest); ok && produce.Acks == kmsg.AcksNone {
		return nil, nil
	}
	frame, err := s.fromBroker.Next()
	if err != nil {
		return nil, fmt.Errorf("reading from the broker: %v", err) //nolint:errorlint // this EOF is worth logging
	}
	var got header.Response
	resp := req.NewResponse()
	if _, err := kcodec.DecodeResponse(&s.decoder, frame, &got, resp, h.APIVersion); err != nil {
		return nil, err
	}
	if got.CorrelationID != h.CorrelationID {
		return nil, fmt.Errorf("the broker answered request %d, not %d", got.CorrelationID, h.CorrelationID)
	}
	return resp, nil
}

// mapAddresses points each broker's address at the proxy, on the host that this client reached.
func (s *session) mapAddresses(resp wire.Response, version int16) (err error) {
	proxy.Endpoints(resp, version, func(_ int32, host *string, port *int32) {
		ours, listenErr := s.portFor(net.JoinHostPort(*host, strconv.Itoa(int(*port))))
		*host, *port, err = s.client.LocalAddr().(*net.TCPAddr).IP.String(), ours, errors.Join(err, listenErr)
	})
	return err
}
