package client_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// An answerer decides the response to a request, which forward gets from the broker. With nil, the
// connection is closed.
type answerer func(req wire.Request, forward func() wire.Response) wire.Response

// behind returns the option that puts a front before the broker, with an answerer for each connection.
// The front speaks TLS if it has a configuration for it.
func (w *world) behind(secure *tls.Config, newAnswerer func() answerer) func(*client.Config) {
	return func(cfg *client.Config) {
		cfg.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
			broker, err := w.Dial(ctx, network, addr)
			if err != nil {
				return nil, err
			}
			near, far := net.Pipe()
			if secure != nil {
				far = tls.Server(far, secure)
			}
			go w.serveFront(far, broker, newAnswerer())
			return near, nil
		}
	}
}

// changing returns the option that lets change edit each response of a type.
func changing[R wire.Response](w *world, change func(R)) func(*client.Config) {
	return w.behind(nil, func() answerer {
		return func(_ wire.Request, forward func() wire.Response) wire.Response {
			resp := forward()
			if r, ok := resp.(R); ok {
				change(r)
			}
			return resp
		}
	})
}

func (w *world) serveFront(socket, broker net.Conn, answer answerer) {
	defer socket.Close()
	defer broker.Close()
	requests, responses := kcodec.NewReader(socket), kcodec.NewReader(broker)
	for {
		frame, err := requests.Next()
		if err != nil {
			return
		}
		var h header.Request
		_, err = kcodec.DecodeRequestHeader(nil, frame, &h)
		w.report(err)
		req := kmsg.NewRequest(h.APIKey)
		_, err = kcodec.DecodeRequest(nil, frame, &h, req)
		w.report(err)

		resp := answer(req, func() wire.Response {
			if _, err := broker.Write(frame); err != nil {
				return nil
			}
			frame, err := responses.Next()
			if err != nil {
				return nil
			}
			resp := req.NewResponse()
			_, err = kcodec.DecodeResponse(nil, bytes.Clone(frame), new(header.Response), resp, h.APIVersion)
			w.report(err)
			return resp
		})
		if resp == nil {
			return
		}
		frame, err = kcodec.AppendResponse(nil, &header.Response{CorrelationID: h.CorrelationID}, resp, h.APIVersion)
		w.report(err)
		if _, err := socket.Write(frame); err != nil {
			return
		}
	}
}

func (w *world) report(err error) {
	if err != nil {
		w.t.Error(err)
	}
}
