package cluster

import (
	"bytes"
	"context"
	"fmt"
	"net"

	"github.com/kcodec/kcodec"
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
func dial(ctx context.Context, cfg *Config, addr string) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, cfg.RequestTimeout)
	defer cancel()
	socket, err := cfg.Dial(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	cn := &conn{socket: socket, frames: kcodec.NewReader(socket)}
	cn.header.ClientID = wire.Some(cfg.ClientID)
	if cfg.Versions != nil {
		cn.versions = pinned(cfg.Versions)
	} else if cn.versions, err = cn.askVersions(ctx); err != nil {
		cn.close()
		return nil, fmt.Errorf("asking %s for its versions (before Kafka 0.10 they must be pinned): %w", addr, err)
	}
	return cn, nil
}

// roundTrip sends req and decodes the answer into resp. After an error the conn is of no use.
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
	frame, err := cn.frames.Next()
	if err != nil {
		return err
	}
	// The byte slices of resp point into the frame, and the next borrower of this conn overwrites it.
	frame = bytes.Clone(frame)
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
