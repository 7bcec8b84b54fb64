package main

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/segmentio/kafka-go/protocol"
	_ "github.com/segmentio/kafka-go/protocol/joingroup" // each registers its messages
	_ "github.com/segmentio/kafka-go/protocol/leavegroup"
	_ "github.com/segmentio/kafka-go/protocol/metadata"
	_ "github.com/segmentio/kafka-go/protocol/offsetcommit"
	_ "github.com/segmentio/kafka-go/protocol/syncgroup"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/wire"
)

// kafkaGo compares whole frames, which is all that kafka-go's protocol package offers, at the
// newest version that it has. It cannot reuse a message. Its Fetch also parses the records, which
// is another job, so that workload is left out.
func kafkaGo(s *suite) (report, error) {
	var names []string
	var decodes, encodes []match
	for _, w := range workloads {
		if w.decodeOnly || !s.wants(w.name) {
			continue
		}
		m := w.build(1)
		f := &framed{m: m, version: min(w.version, protocol.ApiKey(m.APIKey()).MaxVersion())}
		if err := f.check(); err != nil {
			return nil, fmt.Errorf("%s v%d: %w", w.name, f.version, err)
		}
		names = append(names, w.name+" v"+strconv.Itoa(int(f.version)))
		decodes = append(decodes, s.match(func() { must(f.decode()) }, func() { must(f.peerDecode()) }))
		encodes = append(encodes, s.match(func() { must(f.encode()) }, func() { must(f.peerEncode()) }))
	}
	return func() []*table {
		t := newTable("One frame repeated, against kafka-go", "Workload", "Decode", "Encode", "Allocs (kcodec / kafka-go): decode", "encode")
		var decode, encode column
		for k, name := range names {
			t.add(name, decode.add(decodes[k]), encode.add(encodes[k]), allocsCell(decodes[k]), allocsCell(encodes[k]))
		}
		t.summarize(0, decode, encode)
		s.results["kafka-go reused"], s.results["kafka-go encode"] = decode, encode
		return []*table{t}
	}, nil
}

// A framed is a message as a frame, with what both sides need to read and write it.
type framed struct {
	m       message
	version int16
	frame   []byte

	decoder  wire.Decoder
	request  header.Request
	response header.Response
	buf      []byte

	peer   protocol.Message
	source bytes.Reader
	out    bytes.Buffer
}

// check passes the message through kafka-go, and then makes sure that kcodec writes the same frame.
// The first step is needed because kafka-go cannot tell an empty string from null.
func (f *framed) check() error {
	f.request = header.Request{APIVersion: f.version, CorrelationID: 7, ClientID: wire.Some("billing-1")}
	f.response.CorrelationID = 7
	for _, step := range []func() error{
		f.encode, func() error { f.frame = bytes.Clone(f.buf); return nil }, f.peerDecode,
		f.peerEncode, func() error { f.frame = bytes.Clone(f.out.Bytes()); return nil }, f.decode,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	size := len(f.buf)
	if err := f.encode(); err != nil {
		return err
	}
	if !bytes.Equal(f.buf, f.frame) || len(f.frame) != size {
		return fmt.Errorf("kafka-go writes other bytes")
	}
	return nil
}

func (f *framed) encode() (err error) {
	if m, ok := f.m.(wire.Request); ok {
		f.buf, err = kcodec.AppendRequest(f.buf[:0], &f.request, m)
	} else {
		f.buf, err = kcodec.AppendResponse(f.buf[:0], &f.response, f.m.(wire.Response), f.version)
	}
	return err
}

func (f *framed) decode() (err error) {
	if m, ok := f.m.(wire.Request); ok {
		_, err = kcodec.DecodeRequest(&f.decoder, f.frame, &f.request, m)
	} else {
		_, err = kcodec.DecodeResponse(&f.decoder, f.frame, &f.response, f.m.(wire.Response), f.version)
	}
	return err
}

func (f *framed) peerEncode() error {
	f.out.Reset()
	if _, ok := f.m.(wire.Request); ok {
		return protocol.WriteRequest(&f.out, f.version, 7, "billing-1", f.peer)
	}
	return protocol.WriteResponse(&f.out, f.version, 7, f.peer)
}

func (f *framed) peerDecode() (err error) {
	f.source.Reset(f.frame)
	if _, ok := f.m.(wire.Request); ok {
		_, _, _, f.peer, err = protocol.ReadRequest(&f.source)
	} else {
		_, f.peer, err = protocol.ReadResponse(&f.source, protocol.ApiKey(f.m.APIKey()), f.version)
	}
	return err
}
