package proxy

import (
	"sync"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A queue gives its values out in the order that they came in, and reuses its array.
type queue[T any] struct {
	values []T // those before head have been dropped, and are zero
	head   int
}

func (q *queue[T]) len() int { return len(q.values) - q.head }

// first is valid until the next push or drop.
func (q *queue[T]) first() *T { return &q.values[q.head] }

func (q *queue[T]) push(v T) {
	if len(q.values) == cap(q.values) && q.head >= q.len() {
		n := copy(q.values, q.values[q.head:])
		clear(q.values[n:])
		q.values, q.head = q.values[:n], 0
	}
	q.values = append(q.values, v)
}

func (q *queue[T]) drop() {
	var zero T
	q.values[q.head] = zero
	q.head++
}

// A buffer is bytes that are filled again and again. As in a kcodec.Reader, one of more than 1 MiB is
// released after 32 uses in a row that fill less than a quarter of it.
type buffer struct {
	bytes     []byte
	smallUses int
}

// emptied returns the bytes with no content, for their next use.
func (b *buffer) emptied() []byte {
	const keptSize, maxSmallUses = 1 << 20, 32
	if cap(b.bytes) <= keptSize || len(b.bytes) >= cap(b.bytes)/4 {
		b.smallUses = 0
	} else {
		b.smallUses++
	}
	if b.smallUses >= maxSmallUses {
		return nil
	}
	return b.bytes[:0]
}

// An outbox has the frames for one of the two connections.
type outbox struct {
	due []byte // is appended to under the Session's lock, also while earlier frames are being written

	writing sync.Mutex // is taken before the Session's lock, and guards the fields below
	written buffer     // what the last write has taken
	broken  error      // of a write, after which the stream may end inside a frame
}

// take returns the frames that are due. They are valid until the next call. It needs both locks.
func (o *outbox) take() []byte {
	if len(o.due) == 0 {
		return nil
	}
	o.written.bytes, o.due = o.due, o.written.emptied()
	return o.written.bytes
}

// reused is the messages with which a connection reads one API, with their plans for the version in use.
type reused struct {
	api     wire.API
	version int16

	request, response message
	asRequest         wire.Request  // request.Message
	asResponse        wire.Response // response.Message
}

// A reuse has the messages of each API that a connection has used, by its key.
type reuse []*reused

// at returns the messages of an API, planned for a version, or nil if package kmsg lacks the API.
func (r *reuse) at(key wire.APIKey, version int16) *reused {
	if uint(key) < uint(len(*r)) {
		if m := (*r)[key]; m != nil && m.version == version {
			return m
		}
	}
	return r.plan(key, version)
}

func (r *reuse) plan(key wire.APIKey, version int16) *reused {
	api, known := kmsg.LookupAPI(key)
	if !known {
		return nil
	}
	if missing := int(key) + 1 - len(*r); missing > 0 {
		*r = append(*r, make(reuse, missing)...)
	}
	if (*r)[key] == nil {
		(*r)[key] = &reused{api: api, asRequest: kmsg.NewRequest(key), asResponse: kmsg.NewResponse(key)}
	}
	m := (*r)[key]
	m.version = version
	m.request, m.response = atVersion(m.asRequest, version), atVersion(m.asResponse, version)
	return m
}
