package consumer

import (
	"fmt"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const apiVersions = kmsg.KeyAPIVersions

// lowerHello is the version of ApiVersions to try when a server has hung up on one, as Azure Event Hubs does on v4.
func lowerHello(version int16) int16 {
	switch version {
	case 0:
		return spoken(apiVersions, false).hi
	case 4:
		return 3
	}
	return 0
}

// greet learns the broker's versions.
func (l *link) greet(version int16) {
	req, resp := kmsg.NewAPIVersionsRequest(), kmsg.NewAPIVersionsResponse()
	if l.versions = resp; l.cfg.Versions != nil {
		for key, version := range l.cfg.Versions {
			api := kmsg.Add(&resp.APIKeys)
			api.APIKey, api.MinVersion, api.MaxVersion = key, version, version
		}
		l.authenticate()
		return
	}
	req.ClientSoftwareName, req.ClientSoftwareVersion = "kcodec", "1"
	l.handshake(req, resp, version, func() error {
		switch resp.ErrorCode {
		case kmsg.CodeNone:
			l.authenticate()
			return nil
		case kmsg.CodeUnsupportedVersion: // the refusal tells which version to ask with
			lower, err := kcodec.Negotiate(resp, apiVersions, 0, version-1)
			if err == nil {
				l.greet(lower)
			}
			return err
		}
		return resp.ErrorCode.Err()
	})
}

// handshake sends a request that the connection cannot do without.
func (l *link) handshake(req wire.Request, resp wire.Response, version int16, handle func() error) {
	l.send(req, resp, version, l.patience(), func(err error) {
		if l.conn == 0 {
			return
		}
		if err == nil {
			err = handle()
		}
		if err != nil {
			l.fail(actionOf(req.APIKey(), err), err)
		}
	})
}

// authenticate runs the SASL exchange, if there is one, and opens the link.
func (l *link) authenticate() {
	if l.open = l.cfg.Mechanism == ""; l.open {
		return
	}
	req, resp := kmsg.NewSASLHandshakeRequest(), kmsg.NewSASLHandshakeResponse()
	req.Mechanism = l.cfg.Mechanism
	version, err := l.version(kmsg.KeySASLAuthenticate, false)
	var talk Conversation
	if err == nil {
		talk, err = l.cfg.Authenticate()
	}
	if err != nil {
		l.fail(ActionFail, l.saslError(err))
		return
	}
	l.handshake(req, resp, 1, func() error {
		switch resp.ErrorCode {
		case kmsg.CodeNone:
			return l.converse(talk, version, kmsg.NewSASLAuthenticateResponse())
		case kmsg.CodeIllegalSASLState:
			return l.saslError(fmt.Errorf("%w: the listener does not use SASL", resp.ErrorCode.Err()))
		}
		return l.saslError(fmt.Errorf("%w: the listener offers %q", resp.ErrorCode.Err(), resp.Mechanisms))
	})
}

// converse answers the server's last message, which is in resp.
func (l *link) converse(talk Conversation, version int16, resp *kmsg.SASLAuthenticateResponse) error {
	if err := resp.ErrorCode.Err(); err != nil {
		return l.saslError(fmt.Errorf("%w: %q", err, resp.ErrorMessage.V))
	}
	message, err := talk.Step(string(resp.AuthBytes)) // SCRAM's last step verifies the server
	switch {
	case err != nil:
		return l.saslError(err)
	case talk.Done():
		if l.open, l.renewAt = true, (time.Time{}); resp.SessionLifetimeMs > 0 { // KIP-368
			l.renewAt = l.now.Add(time.Duration(min(resp.SessionLifetimeMs, 1<<40)) * time.Millisecond / 5 * 4)
		}
	default:
		req := kmsg.NewSASLAuthenticateRequest()
		req.AuthBytes = []byte(message)
		l.handshake(req, resp, version, func() error { return l.converse(talk, version, resp) })
	}
	return nil
}

func (l *link) saslError(err error) error {
	return fmt.Errorf("authenticating with %s: %w", l.cfg.Mechanism, err)
}
