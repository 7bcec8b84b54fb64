package main

import (
	"bytes"
	"errors"
	"fmt"

	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A message is a request or a response.
type message interface {
	wire.Message
	APIKey() wire.APIKey
}

// franzMessage is what franz-go's requests and responses have in common.
type franzMessage interface {
	SetVersion(int16)
	ReadFrom([]byte) error
	UnsafeReadFrom([]byte) error
	AppendTo([]byte) []byte
}

// A messageType is the request or the response of an API.
type messageType struct {
	key     wire.APIKey
	request bool
}

// A body is an encoded message.
type body struct {
	messageType
	version int16
	bytes   []byte
}

// encodeBody returns the body of m, once it has passed check.
func encodeBody(m message, version int16) (b body, err error) {
	b.key, b.version = m.APIKey(), version
	_, b.request = m.(wire.Request)
	if b.bytes, err = m.AppendTo(nil, version); err != nil {
		return b, err
	}
	return b, b.check()
}

// check makes sure that both codecs, in each string mode, read the body and write it again.
func (b *body) check() error {
	for _, d := range []*wire.Decoder{nil, {}, {UnsafeStrings: true}} {
		if err := b.checkOurs(d, b.newOurs()); err != nil {
			return err
		}
	}
	for _, read := range []func(franzMessage, []byte) error{franzMessage.ReadFrom, franzMessage.UnsafeReadFrom} {
		m := b.newFranz()
		if err := read(m, b.bytes); err != nil {
			return fmt.Errorf("franz-go: %w", err)
		}
		if !bytes.Equal(m.AppendTo(nil), b.bytes) {
			return errors.New("franz-go writes other bytes")
		}
	}
	return nil
}

func (b *body) checkOurs(d *wire.Decoder, m wire.Message) error {
	if _, err := m.Decode(d, b.bytes, b.version); err != nil {
		return err
	}
	again, err := m.AppendTo(nil, b.version)
	if err == nil && !bytes.Equal(again, b.bytes) {
		return errors.New("kcodec does not write what it read")
	}
	return err
}

func (b *body) newOurs() wire.Message {
	if b.request {
		return kmsg.NewRequest(b.key)
	}
	return kmsg.NewResponse(b.key)
}

func (b *body) newFranz() (m franzMessage) {
	if b.request {
		m = franz.RequestForKey(int16(b.key)).(franzMessage)
	} else {
		m = franz.ResponseForKey(int16(b.key)).(franzMessage)
	}
	m.SetVersion(b.version)
	return m
}

// decoded returns the body as a message of each codec.
func (b *body) decoded() (wire.Message, franzMessage) {
	m, f := b.newOurs(), b.newFranz()
	_, err := m.Decode(nil, b.bytes, b.version)
	must(errors.Join(err, f.ReadFrom(b.bytes)))
	return m, f
}
