package conn

import (
	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A new connection learns the broker's versions, authenticates, and passes the gate, in that order.

const newestHello = 4

// lowerHello is the version of ApiVersions to try when a server has hung up on one, as Azure Event
// Hubs does on v4. After the lowest comes the newest, since the cause may have been another.
func lowerHello(version int16) int16 {
	switch version {
	case 0:
		return newestHello
	case 4:
		return 3
	}
	return 0
}

func (l *Link) opened() {
	l.arrived()
	l.state = greeting
	if l.pool.cfg.Versions == nil {
		l.greet(l.pool.helloVersion)
		return
	}
	l.versions = kmsg.NewAPIVersionsResponse()
	for key, version := range l.pool.cfg.Versions {
		api := kmsg.Add(&l.versions.APIKeys)
		api.APIKey = key
		api.MinVersion = version
		api.MaxVersion = version
	}
	l.authenticate()
	notify(l.watcher.Changed)
}

func (l *Link) greet(version int16) {
	req := kmsg.NewAPIVersionsRequest()
	req.ClientSoftwareName = "kcodec"
	req.ClientSoftwareVersion = "1"
	resp := kmsg.NewAPIVersionsResponse()
	l.handshake(req, resp, version, func() error {
		switch resp.ErrorCode {
		case kmsg.CodeNone:
			l.versions = resp
			l.authenticate()
			return nil
		case kmsg.CodeUnsupportedVersion: // the refusal tells which version to ask with
			lower, err := kcodec.Negotiate(resp, kmsg.KeyAPIVersions, 0, version-1)
			if err == nil {
				l.greet(lower)
			}
			return err
		}
		return resp.ErrorCode.Err()
	})
}

// handshake sends a request that the connection cannot do without. Unless next sends another or
// opens the link, it returns an error.
func (l *Link) handshake(req wire.Request, resp wire.Response, version int16, next func() error) {
	done := func(error) {
		if err := next(); err != nil {
			l.fail(action.Of(req.APIKey(), err), err)
		}
	}
	if err := l.write(Call{Request: req, Response: resp, Done: done}, version); err != nil {
		l.fail(action.Fail, err)
	}
}

// passGate opens the link, once the broker has shown that it is of the right cluster. An address may
// have gone to another since it was learnt, whose topics and groups can have the same names.
func (l *Link) passGate() {
	gate := l.pool.gate
	req := kmsg.NewMetadataRequest()
	version, err := l.Version(kmsg.KeyMetadata, false)
	needsNone := l.isUngated || l.admitted || gate == nil
	if needsNone || err != nil || !gate.Probe(req, version) {
		l.state = open
		return
	}
	resp := kmsg.NewMetadataResponse()
	l.handshake(req, resp, version, func() error {
		if err := gate.Admit(resp); err != nil {
			l.fail(action.Retry, err)
			return nil
		}
		l.admitted = true
		l.state = open
		return nil
	})
}
