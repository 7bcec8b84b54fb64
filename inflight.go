package kcodec

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// InFlight pairs the responses of one connection with the requests that wait for them. A broker
// answers in the order of the requests, and does not answer a Produce request with acks=0.
//
// T is what the caller keeps with each request, such as a callback; use struct{} for nothing.
// The zero value is ready to use. It is safe for concurrent use, so one goroutine may write
// requests while another reads responses. It allocates only when more requests wait than ever before.
type InFlight[T any] struct {
	mu       sync.Mutex
	ring     []waiting[T] // its length is 0 or a power of two
	first, n int

	// These read the headers that are not plain.
	decoder wire.Decoder
	header  header.Request
}

// A Pending is a request that waits for its response. APIKey and APIVersion say how to decode that.
type Pending[T any] struct {
	APIKey        wire.APIKey
	APIVersion    int16
	CorrelationID int32
	Value         T // as given to [InFlight.Add]
}

// A waiting is a request in the ring. With local as a fifth field, the compiler would no longer keep a
// Pending in registers.
type waiting[T any] struct {
	Pending[T]
	local bool // it was given to AddLocal
}

// Add notes a request frame, and reports whether the broker will answer it. If not, or after an
// error, nothing is noted. Call Add before writing the frame, as the response may come at once.
//
// The request may be of any API and version, but for a Produce request that is newer than package
// kmsg: its acks cannot be read, so it is refused with wire.ErrVersion.
func (f *InFlight[T]) Add(requestFrame []byte, value T) (answered bool, err error) {
	return f.add(requestFrame, value, false)
}

// AddLocal is Add for a request that the caller answers itself, and does not pass on. It keeps the
// answer's place among the broker's: write the answer when [InFlight.PopLocal] returns it.
func (f *InFlight[T]) AddLocal(requestFrame []byte, value T) (answered bool, err error) {
	return f.add(requestFrame, value, true)
}

func (f *InFlight[T]) add(requestFrame []byte, value T, local bool) (answered bool, err error) {
	key, version := peekAPI(requestFrame)
	body, isPlain := plainRequestBody(requestFrame, shippedHeaderVersion(key, version))
	if !isPlain {
		body, err = f.anyRequestBody(requestFrame)
		if err != nil {
			return false, err
		}
	}
	if key == kmsg.KeyProduce {
		if acks, err := produceAcks(requestFrame, body, version); err != nil || acks == 0 {
			return false, err
		}
	}
	id := int32(binary.BigEndian.Uint32(requestFrame[sizeLen+4:]))

	f.mu.Lock()
	if f.n == len(f.ring) {
		f.grow()
	}
	last := &f.ring[(f.first+f.n)&(len(f.ring)-1)]
	last.Pending = Pending[T]{key, version, id, value}
	last.local = local
	f.n++
	f.mu.Unlock()
	return true, nil
}

// anyRequestBody returns the body of a frame whose header need not be plain.
func (f *InFlight[T]) anyRequestBody(frame []byte) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.header.Reset() // lets go of its views of the frame
	f.decoder.UnsafeStrings = true
	return DecodeRequestHeader(&f.decoder, frame, &f.header)
}

// grow doubles the ring, which is full.
func (f *InFlight[T]) grow() {
	ring := make([]waiting[T], max(2*f.n, 8))
	moved := copy(ring, f.ring[f.first:])
	copy(ring[moved:], f.ring[:f.first])
	f.ring, f.first = ring, 0
}

// Match removes and returns the request that a response frame answers, which must be the oldest.
// Any other correlation id is refused with wire.ErrMalformed, and nothing is removed.
func (f *InFlight[T]) Match(responseFrame []byte) (p Pending[T], err error) {
	id, err := CorrelationID(responseFrame)
	if err != nil {
		return p, err
	}
	f.mu.Lock()
	if f.n > 0 && !f.ring[f.first].local && f.ring[f.first].CorrelationID == id {
		p = f.pop()
	} else {
		err = f.mismatch(id)
	}
	f.mu.Unlock()
	return p, err
}

// mismatch says why a response with the id does not answer the oldest request.
func (f *InFlight[T]) mismatch(id int32) error {
	var err error
	if f.n == 0 {
		err = fmt.Errorf("%w: is %d, but no request waits for a response", wire.ErrMalformed, id)
	} else if p := &f.ring[f.first]; p.local {
		err = fmt.Errorf("%w: is %d, but the local answer to %d comes first; call PopLocal", wire.ErrMalformed, id, p.CorrelationID)
	} else {
		err = fmt.Errorf("%w: is %d, but the oldest request in flight is %d (%v v%d)", wire.ErrMalformed, id, p.CorrelationID, p.APIKey, p.APIVersion)
	}
	return &wire.Error{Message: "ResponseHeader", Field: "CorrelationID", Offset: sizeLen, Err: err}
}

// PopLocal removes and returns the oldest request, if that was given to AddLocal. After each AddLocal
// and each Match, call it until ok is false. Hold one lock over those calls and the writes of their answers.
func (f *InFlight[T]) PopLocal() (p Pending[T], ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.n == 0 || !f.ring[f.first].local {
		return p, false
	}
	return f.pop(), true
}

// Pop removes and returns the oldest request, if there is one. When a connection fails, call it
// until ok is false to fail or retry the requests that got no response.
func (f *InFlight[T]) Pop() (p Pending[T], ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.n == 0 {
		return p, false
	}
	return f.pop(), true
}

// Len returns the number of requests that wait for a response.
func (f *InFlight[T]) Len() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.n
}

func (f *InFlight[T]) pop() (p Pending[T]) {
	oldest := &f.ring[f.first]
	p, oldest.Value = oldest.Pending, p.Value // the ring lets go of the value
	f.first, f.n = (f.first+1)&(len(f.ring)-1), f.n-1
	return p
}

// produceAcks reads the acks of a Produce body, without decoding its topics. From version 3 a
// nullable transactional id comes before them.
func produceAcks(frame, body []byte, version int16) (int16, error) {
	fail := func(field string, err error) (int16, error) {
		return 0, &wire.Error{Message: "ProduceRequest", Version: version, Field: field, Offset: len(frame) - len(body), Err: err}
	}
	api, _ := kmsg.LookupAPI(kmsg.KeyProduce)
	var at uint64
	switch {
	case version < api.MinVersion || version > api.MaxVersion:
		return fail("", fmt.Errorf("%w: the known versions are %d to %d", wire.ErrVersion, api.MinVersion, api.MaxVersion))
	case api.FlexibleVersions.Has(version):
		lengthPlusOne, n := binary.Uvarint(body[:min(len(body), binary.MaxVarintLen32)])
		if n <= 0 {
			return fail("TransactionalID", fmt.Errorf("%w: its length does not end", wire.ErrMalformed))
		}
		at = uint64(n) + max(lengthPlusOne, 1) - 1
	case version >= 3 && len(body) >= 2:
		at = 2 + uint64(max(int16(binary.BigEndian.Uint16(body)), 0))
	}
	if at+2 > uint64(len(body)) {
		return fail("", fmt.Errorf("%w: the body ends before Acks", wire.ErrTruncated))
	}
	return int16(binary.BigEndian.Uint16(body[at:])), nil
}
