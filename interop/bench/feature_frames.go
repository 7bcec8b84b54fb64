package main

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kbin"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/wire"
)

// Whole frames, with buffers and messages reused on both sides. kmsg has a function only for writing
// a request; the other headers are handled as kgo and kfake do it, with kbin.

func init() {
	for _, src := range []sizedSource{heartbeats, commits} {
		register(
			src.feature("frame/"+src.name+"/write-request", "kmsg", writeRequests),
			src.feature("frame/"+src.name+"/read-request", "kmsg", readRequests),
		)
	}
	for _, src := range []sizedSource{heartbeatResps, fetchResponses} {
		register(
			src.feature("frame/"+src.name+"/write-response", "kmsg", writeResponses),
			src.feature("frame/"+src.name+"/read-response", "kmsg", readResponses),
		)
	}
}

const frameClientID = "billing-consumer-1"

// decodedAs returns the traffic's messages in the types of both codecs.
func decodedAs[Ours, Franz any](t traffic) (ms []Ours, fs []Franz) {
	for k := range t {
		m, f := t[k].decoded()
		ms, fs = append(ms, m.(Ours)), append(fs, f.(Franz))
	}
	return ms, fs
}

// frames returns each body in a frame, with its index as the correlation id.
func (t traffic) frames() (frames [][]byte) {
	formatter := franz.NewRequestFormatter(franz.FormatterClientID(frameClientID))
	for k := range t {
		_, f := t[k].decoded()
		if t[k].request {
			frames = append(frames, formatter.AppendRequest(nil, f.(franz.Request), int32(k)))
		} else {
			frames = append(frames, appendFranzResponse(nil, f.(franz.Response), int32(k)))
		}
	}
	return frames
}

func writeRequests(t traffic) job {
	ms, fs := decodedAs[wire.Request, franz.Request](t)
	h := &header.Request{APIVersion: t[0].version, ClientID: wire.Some(frameClientID)}
	formatter := franz.NewRequestFormatter(franz.FormatterClientID(frameClientID))
	var buf []byte
	ours := func(out *transcript) {
		for k, m := range ms {
			var err error
			h.CorrelationID = int32(k)
			buf, err = kcodec.AppendRequest(buf[:0], h, m)
			must(err)
			out.add(buf)
		}
	}
	peer := func(out *transcript) {
		for k, f := range fs {
			buf = formatter.AppendRequest(buf[:0], f, int32(k))
			out.add(buf)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(t)}
}

func writeResponses(t traffic) job {
	ms, fs := decodedAs[wire.Response, franz.Response](t)
	h, version := new(header.Response), t[0].version
	var buf []byte
	ours := func(out *transcript) {
		for k, m := range ms {
			var err error
			h.CorrelationID = int32(k)
			buf, err = kcodec.AppendResponse(buf[:0], h, m, version)
			must(err)
			out.add(buf)
		}
	}
	peer := func(out *transcript) {
		for k, f := range fs {
			buf = appendFranzResponse(buf[:0], f, int32(k))
			out.add(buf)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(t)}
}

func appendFranzResponse(dst []byte, m franz.Response, correlationID int32) []byte {
	start := len(dst)
	dst = kbin.AppendInt32(append(dst, 0, 0, 0, 0), correlationID)
	if m.IsFlexible() {
		dst = append(dst, 0)
	}
	dst = m.AppendTo(dst)
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

func (t *transcript) addHeader(correlationID int32, clientID string) {
	if t != nil {
		t.bytes = append(kbin.AppendInt32(t.bytes, correlationID), clientID...)
	}
}

func readRequests(t traffic) job {
	frames := t.frames()
	d, h := new(wire.Decoder), new(header.Request)
	m, f := t[0].newOurs().(wire.Request), t[0].newFranz().(franz.Request)
	ours := func(out *transcript) {
		for _, frame := range frames {
			_, err := kcodec.DecodeRequest(d, frame, h, m)
			must(err)
			out.addHeader(h.CorrelationID, h.ClientID.V)
			out.addOurs(m, h.APIVersion)
		}
	}
	peer := func(out *transcript) {
		for _, frame := range frames {
			r := kbin.Reader{Src: frame[4:]}
			r.Int16() // the API key
			f.SetVersion(r.Int16())
			correlationID, clientID := r.Int32(), r.NullableString()
			if f.IsFlexible() {
				franz.SkipTags(&r)
			}
			must(r.Complete())
			must(f.ReadFrom(r.Src))
			out.addHeader(correlationID, *clientID)
			out.addFranz(f)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(t)}
}

func readResponses(t traffic) job {
	frames, version := t.frames(), t[0].version
	d, h := new(wire.Decoder), new(header.Response)
	m, f := t[0].newOurs().(wire.Response), t[0].newFranz().(franz.Response)
	ours := func(out *transcript) {
		for _, frame := range frames {
			_, err := kcodec.DecodeResponse(d, frame, h, m, version)
			must(err)
			out.addHeader(h.CorrelationID, "")
			out.addOurs(m, version)
		}
	}
	peer := func(out *transcript) {
		for _, frame := range frames {
			r := kbin.Reader{Src: frame[4:]}
			correlationID := r.Int32()
			if f.IsFlexible() {
				franz.SkipTags(&r)
			}
			must(r.Complete())
			must(f.ReadFrom(r.Src))
			out.addHeader(correlationID, "")
			out.addFranz(f)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(t)}
}
