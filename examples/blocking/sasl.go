package blocking

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
)

func (cn *conn) authenticate(ctx context.Context, s cluster.SASL) error {
	talk, err := s.Conversation()
	if err != nil {
		return err
	}
	version, err := kcodec.Negotiate(cn.versions, kmsg.KeySASLAuthenticate, 0, 2)
	if err != nil {
		return err
	}
	hello, offer := kmsg.NewSASLHandshakeRequest(), kmsg.NewSASLHandshakeResponse()
	hello.Mechanism = s.Mechanism
	switch err := cn.roundTrip(ctx, 1, hello, offer); {
	case err != nil:
		return err
	case offer.ErrorCode == kmsg.CodeIllegalSASLState:
		return fmt.Errorf("%w: the listener does not use SASL", offer.ErrorCode.Err())
	case offer.ErrorCode != kmsg.CodeNone:
		return fmt.Errorf("%w: the listener offers %q", offer.ErrorCode.Err(), offer.Mechanisms)
	}
	req, resp := kmsg.NewSASLAuthenticateRequest(), kmsg.NewSASLAuthenticateResponse()
	for {
		message, err := talk.Step(string(resp.AuthBytes)) // SCRAM's last step verifies the server
		if err != nil || talk.Done() {
			return err
		}
		req.AuthBytes = []byte(message)
		if err := cn.roundTrip(ctx, version, req, resp); err != nil {
			return err
		}
		if err := resp.ErrorCode.Err(); err != nil {
			return fmt.Errorf("%w: %q", err, resp.ErrorMessage.V)
		}
	}
}

// suspectSASL returns the error for a failed request. A SASL listener answers ApiVersions to anyone,
// and hangs up on any other request without a word. When that has happened a few times, and no
// request has ever been answered, the error is ErrNeedsSASL, which is not retriable.
func (c *Client) suspectSASL(err error) error {
	if hungUp(err) && c.cfg.SASL.Mechanism == "" && !c.answered.Load() && c.hangUps.Add(1) > 3 {
		return fmt.Errorf("the broker closes every connection without an answer: %w", cluster.ErrNeedsSASL)
	}
	return err
}

func hungUp(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) }
