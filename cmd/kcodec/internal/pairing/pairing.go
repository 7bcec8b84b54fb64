// Package pairing finds the responses of a conversation by their correlation ids.
//
// A broker answers in order, so as a rule the next frame is the right one, and nothing is held.
// But a capture may start or end between a request and its response, which kcodec.InFlight takes
// for a broken connection. So the frames that are passed over are kept for later requests.
package pairing

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/stream"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Responses are what a broker sent on one connection.
type Responses struct {
	in *stream.Stream

	passed     map[int32][]stream.Piece // in order, since a client may repeat an id
	passedSize int

	err  error        // that ended in
	last stream.Piece // where it did
}

// New returns the responses in a stream.
func New(in *stream.Stream) *Responses { return &Responses{in: in, passed: map[int32][]stream.Piece{}} }

// next reads a frame of at least minLen bytes.
func (r *Responses) next(minLen int) (p stream.Piece, ok bool) {
	for r.err == nil {
		if p, r.err = r.in.NextFrame(); r.err == nil && len(p.Data) >= minLen {
			return p, true
		}
		r.last = p
		if r.err == nil && !p.Cut {
			r.err = fmt.Errorf("%w: the frame is too short for a correlation id", wire.ErrTruncated)
		}
	}
	return stream.Piece{}, false
}

// Take returns the first unclaimed response with the id, which is valid until the next call.
// passed says that it came before a response that has been taken.
func (r *Responses) Take(id int32) (p stream.Piece, passed, ok bool) {
	if frames := r.passed[id]; len(frames) > 0 {
		p = frames[0]
		frames[0] = stream.Piece{}
		r.passed[id] = frames[1:]
		if len(frames) == 1 {
			delete(r.passed, id)
		}
		r.passedSize -= len(p.Data)
		return p, true, true
	}
	for r.passedSize < stream.MaxHeld {
		if p, ok = r.next(frame.ResponseHeadLen); !ok {
			break
		}
		other := frame.ResponseID(p.Data)
		if other == id {
			return p, false, true
		}
		p.Data = bytes.Clone(p.Data)
		r.passed[other] = append(r.passed[other], p)
		r.passedSize += len(p.Data)
	}
	return stream.Piece{}, false, false
}

// InStep reports whether the next frame is the one after the response that was taken last.
func (r *Responses) InStep() bool { return len(r.passed) == 0 && r.err == nil }

// Token returns the broker's answer to a bare SASL token. The last token of GSSAPI gets none, and
// the next frame then answers one of the requests that follow.
func (r *Responses) Token(requests *stream.Stream) (stream.Piece, bool) {
	const maxUnanswered = 1 << 16 // Produce requests with acks=0 in a row
	if request, response := requests.PeekFrame(frame.RequestHeadLen), r.in.PeekFrame(frame.ResponseHeadLen); request != nil && response != nil {
		_, known := kmsg.LookupAPI(frame.APIKey(request))
		if known && uint32(frame.ResponseID(response)-frame.RequestID(request)) < maxUnanswered {
			return stream.Piece{}, false
		}
	}
	return r.next(frame.SizeLen)
}

// Unclaimed yields, in order, the responses that have not been taken.
func (r *Responses) Unclaimed() iter.Seq[stream.Piece] {
	return func(yield func(stream.Piece) bool) {
		frames := slices.Concat(slices.Collect(maps.Values(r.passed))...)
		slices.SortFunc(frames, func(a, b stream.Piece) int { return cmp.Compare(a.Frame, b.Frame) })
		for _, p := range frames {
			if !yield(p) {
				return
			}
		}
		for {
			if p, ok := r.next(frame.ResponseHeadLen); !ok || !yield(p) {
				return
			}
		}
	}
}

// End returns the error that ended the responses, which is io.EOF if they were all read, and the
// piece that it is about.
func (r *Responses) End() (stream.Piece, error) { return r.last, r.err }
