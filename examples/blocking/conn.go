package blocking

import (
	"context"
	"fmt"
	"net"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A conn is a connection to a broker, with one request in flight at most.
type conn struct {
	socket   net.Conn
	frames   *kcodec.Reader
	decoder  wire.Decoder
	header   header.Request
	buf      []byte
	versions *kmsg.APIVersionsResponse // what the broker speaks
}

// dial connects, and learns the broker's versions: they can change with every restart.
func dial(ctx context.Context, cfg *cluster.Config, addr string) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, cfg.RequestTimeout)
	defer cancel()
	socket, err := cfg.Dial(ctx, "tcp", addr)
	if hungUp(err) {
		return nil, fmt.Errorf("%s closed the connection during the handshake (the listener may not use TLS): %w", addr, err)
	} else if err != nil {
		return nil, err
	}
	cn := &conn{socket: socket, frames: kcodec.NewReader(socket)}
	cn.header.ClientID = wire.Some(cfg.ClientID)
	cn.decoder.NullAsEmpty = true // Azure Event Hubs and the embedded broker send null bytes where Kafka allows none
	if cfg.Versions != nil {
		cn.versions = pinned(cfg.Versions)
	} else if cn.versions, err = cn.askVersions(ctx); err != nil {
		cn.close()
		return nil, fmt.Errorf("asking %s for its versions (the listener may need TLS; before Kafka 0.10 they must be pinned): %w", addr, err)
	}
	if cfg.SASL.Mechanism != "" {
		if err := cn.authenticate(ctx, cfg.SASL); err != nil {
			cn.close()
			return nil, fmt.Errorf("authenticating to %s as %q with %s: %w", addr, cfg.SASL.User, cfg.SASL.Mechanism, err)
		}
	}
	return cn, nil
}

// roundTrip sends req, and decodes the answer into resp. After an error the conn is of no use.
func (cn *conn) roundTrip(ctx context.Context, version int16, req wire.Request, resp wire.Response) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, cn.close) // ends a blocked read or write
	err := cn.exchange(version, req, resp)
	if !stop() {
		return ctx.Err()
	}
	return err
}

func (cn *conn) exchange(version int16, req wire.Request, resp wire.Response) (err error) {
	cn.header.APIVersion = version
	cn.header.CorrelationID++
	if cn.buf, err = kcodec.AppendRequest(cn.buf[:0], &cn.header, req); err != nil {
		return err
	}
	if _, err := cn.socket.Write(cn.buf); err != nil {
		return err
	}
	// Not Next: the byte slices of resp point into the frame, and must outlive this conn's next use.
	frame, err := cn.frames.AppendNext(nil)
	if err != nil {
		return err
	}
	var h header.Response
	if _, err := kcodec.DecodeResponse(&cn.decoder, frame, &h, resp, version); err != nil {
		return err
	}
	if h.CorrelationID != cn.header.CorrelationID {
		return fmt.Errorf("got the answer to request %d, not to %d", h.CorrelationID, cn.header.CorrelationID)
	}
	return nil
}

func (cn *conn) close() { _ = cn.socket.Close() }
