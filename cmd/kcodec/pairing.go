package main

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A pairing finds the responses of a conversation by their correlation ids.
//
// A broker answers in order, so as a rule the next frame is the right one, and nothing is held.
// But a capture may start or end between a request and its response, which [kcodec.InFlight] takes
// for a broken connection. So the frames that are passed over are kept for later requests.
type pairing struct {
	in *stream

	passed     map[int32][]piece // in order, since a client may repeat an id
	passedSize int

	err  error // that ended in
	last piece // where it did
}

func newPairing(in *stream) *pairing { return &pairing{in: in, passed: map[int32][]piece{}} }

func correlationID(response []byte) int32 {
	return int32(binary.BigEndian.Uint32(response[sizeLen:]))
}

// next reads a frame of at least minLen bytes.
func (p *pairing) next(minLen int) (frame piece, ok bool) {
	if p.err != nil {
		return piece{}, false
	}
	if frame, p.err = p.in.nextFrame(); p.err == nil && len(frame.data) < minLen {
		p.err = fmt.Errorf("%w: the frame is too short for a correlation id", wire.ErrTruncated)
	}
	if p.err != nil {
		p.last = ofAnyAPI(frame)
	}
	return frame, p.err == nil
}

// ofAnyAPI marks a frame that may answer any request, one for secrets too.
func ofAnyAPI(frame piece) piece {
	frame.secretFrom = min(frame.secretFrom, sizeLen)
	return frame
}

// take returns the first unclaimed response with the id. It is valid until the next call.
func (p *pairing) take(id int32) (piece, bool) {
	if frames := p.passed[id]; len(frames) > 0 {
		frame := frames[0]
		if frames[0], p.passed[id] = (piece{}), frames[1:]; len(frames) == 1 {
			delete(p.passed, id)
		}
		p.passedSize -= len(frame.data)
		return frame, true
	}
	for p.passedSize < maxHeld {
		frame, ok := p.next(responseHeadLen)
		if !ok {
			break
		}
		other := correlationID(frame.data)
		if other == id {
			return frame, true
		}
		frame.data = bytes.Clone(frame.data)
		p.passed[other] = append(p.passed[other], ofAnyAPI(frame))
		p.passedSize += len(frame.data)
	}
	return piece{}, false
}

// settle takes note of whether the response that was taken last had the size of its body.
func (p *pairing) settle(exact bool) {
	p.in.nearSecret = !exact || p.in.nearSecret && (len(p.passed) > 0 || p.err != nil)
}

// token returns the broker's answer to a bare SASL token. The last token of GSSAPI gets none, and
// the next frame then answers one of the requests that follow.
func (p *pairing) token(requests *stream) (piece, bool) {
	const maxUnanswered = 1 << 16 // Produce requests with acks=0 in a row
	p.in.nearSecret = true
	if request, response := requests.peekFrame(requestHeadLen), p.in.peekFrame(responseHeadLen); request != nil && response != nil {
		_, known := kmsg.LookupAPI(apiKey(request))
		if known && uint32(correlationID(response))-binary.BigEndian.Uint32(request[requestHeadLen-4:]) < maxUnanswered {
			return piece{}, false
		}
	}
	return p.next(sizeLen)
}

// unclaimed yields, in order, the responses that have not been taken.
func (p *pairing) unclaimed() iter.Seq[piece] {
	return func(yield func(piece) bool) {
		frames := slices.Concat(slices.Collect(maps.Values(p.passed))...)
		slices.SortFunc(frames, func(a, b piece) int { return cmp.Compare(a.frame, b.frame) })
		for _, frame := range frames {
			if !yield(frame) {
				return
			}
		}
		for {
			if frame, ok := p.next(responseHeadLen); !ok || !yield(frame) {
				return
			}
		}
	}
}
