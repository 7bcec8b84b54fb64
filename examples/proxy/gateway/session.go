package gateway

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// A session is a client's connection, and the one to its broker. Each has a goroutine that reads it.
type session struct {
	*Gateway
	client, broker net.Conn
	flight         kcodec.InFlight[exchange]

	writing  sync.Mutex // to the client; it also guards rewriter
	rewriter record.Rewriter
}

type exchange struct {
	req    wire.Request
	denial *proxy.Denial
	answer wire.Response // if the proxy gives it
}

// serve returns the error that has ended either connection, and closes the other.
func (g *Gateway) serve(client net.Conn, brokers []string) (err error) {
	defer client.Close()
	codecs := new(compress.Codecs)
	s := &session{Gateway: g, client: client, rewriter: record.Rewriter{Decompressor: codecs, Compressor: codecs}}
	for k := 0; s.broker == nil; k++ {
		if k == len(brokers) {
			return err
		}
		s.broker, err = (&net.Dialer{Timeout: 5 * time.Second}).DialContext(g.ctx, "tcp", brokers[k])
	}
	ctx, end := context.WithCancelCause(g.ctx)
	context.AfterFunc(ctx, func() { client.Close(); s.broker.Close() })
	g.running.Go(func() { end(eachFrame(s.broker, s.response)) })
	end(eachFrame(client, s.request))
	return context.Cause(ctx)
}

func eachFrame(from net.Conn, handle func(frame []byte) error) error {
	for reader := kcodec.NewReader(from); ; {
		frame, err := reader.Next()
		if err == nil {
			err = handle(frame)
		}
		if err != nil {
			return err
		}
	}
}

// request passes a request on, or answers it. Like a broker, it gives up on one that it cannot read.
func (s *session) request(frame []byte) error {
	var h header.Request
	var x exchange
	_, err := kcodec.DecodeRequestHeader(nil, frame, &h)
	if x.req = kmsg.NewRequest(h.APIKey); err != nil || x.req == nil {
		return errors.Join(errors.New("an unknown request"), err)
	}
	if _, err = kcodec.DecodeRequest(nil, frame, &h, x.req); h.APIKey == kmsg.KeyAPIVersions && errors.Is(err, wire.ErrVersion) {
		x.answer = server.ErrorResponse(x.req, h.APIVersion, kmsg.CodeUnsupportedVersion) // the client asks again
	} else if err != nil {
		return err
	} else if err := s.tenant.toCluster(x.req, h.APIVersion); err != nil {
		x.answer = server.ErrorResponse(x.req, h.APIVersion, kmsg.CodeInvalidRequest)
	} else if code := refusal(x.req); code != 0 {
		x.answer = server.ErrorResponse(x.req, h.APIVersion, code)
	} else {
		x.denial, x.answer = proxy.Deny(x.req, h.APIVersion, &s.tenant.topics, s.tenant.verdict(x.req))
	}
	if x.answer != nil {
		s.log.Warn("refused a request", "client", s.client.RemoteAddr(), "api", h.APIKey)
		s.writing.Lock()
		defer s.writing.Unlock()
		if answered, err := s.flight.AddLocal(frame, x); !answered {
			return errors.Join(errors.New("with acks=0, only closing tells the producer"), err)
		}
		return s.writeLocal()
	}
	h.ClientID = wire.Some(s.tenant.prefix + h.ClientID.V)
	if frame, err = kcodec.AppendRequest(nil, &h, x.req); err == nil {
		_, err = s.flight.Add(frame, x)
	}
	if err == nil {
		_, err = s.broker.Write(frame)
	}
	return err
}

func (s *session) response(frame []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	p, err := s.flight.Match(frame)
	if err != nil {
		return err
	}
	resp := p.Value.req.NewResponse()
	if _, err := kcodec.DecodeResponse(nil, frame, new(header.Response), resp, p.APIVersion); err != nil {
		return err
	}
	p.Value.denial.Merge(resp)
	if err := s.write(p, resp); err != nil {
		return err
	}
	return s.writeLocal()
}

func (s *session) writeLocal() (err error) {
	for p, ok := s.flight.PopLocal(); ok && err == nil; p, ok = s.flight.PopLocal() {
		err = s.write(p, p.Value.answer)
	}
	return err
}

func (s *session) write(p kcodec.Pending[exchange], resp wire.Response) error {
	err := s.tenant.toClient(resp, p.APIVersion, &s.rewriter)
	proxy.Endpoints(resp, p.APIVersion, func(_ int32, host *string, port *int32) { // on the host that this client reached
		ours, listenErr := s.portFor(net.JoinHostPort(*host, strconv.Itoa(int(*port))))
		*host, *port, err = s.client.LocalAddr().(*net.TCPAddr).IP.String(), ours, errors.Join(err, listenErr)
	})
	if err != nil {
		s.log.Warn("withheld a response", "client", s.client.RemoteAddr(), "api", p.APIKey, "err", err)
		resp = server.ErrorResponse(p.Value.req, p.APIVersion, kmsg.CodeUnknownServerError)
		_ = s.tenant.toClient(resp, p.APIVersion, &s.rewriter) // it has only the request's names
	}
	frame, err := kcodec.AppendResponse(nil, &header.Response{CorrelationID: p.CorrelationID}, resp, p.APIVersion)
	if err == nil {
		_, err = s.client.Write(frame)
	}
	return err
}
