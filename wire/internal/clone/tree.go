package clone

import (
	"reflect"
	"runtime"

	"github.com/kcodec/kcodec/internal/mem"
)

// A run of at least so many bytes gets an allocation of its own. That one need not be cleared first,
// and a string that is kept from the copy does not keep it alive.
const largeRun = 2048

// A copier holds the memory of one copy of a tree. It first measures the value, and then allocates.
type copier struct {
	few   [8]mem.List // by slot: what is left of the array that such slices are cut from
	more  []mem.List  // the same, for the slots after those
	size  int         // of block
	block []byte      // what is left of the bytes for strings, and for slices with no pointers
}

func (c *copier) array(slot int) *mem.List {
	if slot < len(c.few) {
		return &c.few[slot]
	}
	return &c.more[slot-len(c.few)]
}

// clone returns a new copy of the value at v.
func (t *tree) clone(v mem.Place) mem.Place {
	to := mem.OfPointer(reflect.New(t.t))
	copy(to.Bytes(t.root.size), v.Bytes(t.root.size)) // see detachList
	t.detachFrom(to, v)
	return to
}

// detach replaces all that the value at v shares with its original.
func (t *tree) detach(v mem.Place) { t.detachFrom(v, v) }

func (t *tree) detachFrom(v, original mem.Place) {
	var c copier
	if len(t.slices) > len(c.few) {
		c.more = make([]mem.List, len(t.slices)-len(c.few))
	}
	c.measure(t.root, original, 1)
	for slot, slice := range t.slices {
		if array := c.array(slot); array.Len > 0 {
			array.Make(slice, array.Len)
		}
	}
	if c.size > 0 {
		c.block = make([]byte, c.size)
	}
	c.detach(t.root, v, 1)
	runtime.KeepAlive(original)
}

// measure adds up what the n values from v on need.
func (c *copier) measure(s *shape, v mem.Place, n int) {
	for k := range n {
		v := v.Plus(k * s.size)
		for _, at := range s.texts {
			c.size += blockSize(len(*textAt(v, at)))
		}
		for _, field := range s.lists {
			switch l := listAt(v, field.at); {
			case l.Len == 0:
			case field.slot < 0:
				c.size += blockSize(l.Len * field.element.size)
			default:
				c.array(field.slot).Len += l.Len
				c.measure(field.element, l.First, l.Len)
			}
		}
	}
}

// blockSize is what a run of n bytes takes of the block. Each run is aligned for any type.
func blockSize(n int) int {
	if n >= largeRun {
		return 0
	}
	return (n + 7) &^ 7
}

// detach gives the n values from v on their own strings and slices.
func (c *copier) detach(s *shape, v mem.Place, n int) {
	for k := range n {
		v := v.Plus(k * s.size)
		for _, at := range s.texts {
			if text := textAt(v, at); *text != "" {
				*text = mem.TextOf(c.bytes(mem.BytesOf(*text)))
			} else {
				*text = ""
			}
		}
		for _, field := range s.lists {
			if l := listAt(v, field.at); !l.First.IsNil() {
				c.detachList(l, field)
			}
		}
		for _, at := range s.storages {
			*mem.As[mem.Place](v.Plus(at)) = mem.Place{}
		}
	}
}

func (c *copier) detachList(l *mem.List, field list) {
	size := l.Len * field.element.size
	l.Cap = l.Len
	switch {
	case size == 0:
		l.First = mem.Nothing()
	case field.slot < 0:
		own := c.bytes(l.First.Bytes(size))
		l.First = mem.Of(&own[0])
	default:
		array := c.array(field.slot)
		array.Len -= l.Len
		own := array.At(array.Len, field.element.size)
		// The garbage collector is not told of the pointers that this copies. That is safe, as the
		// original stays alive until detach has replaced each of them.
		copy(own.Bytes(size), l.First.Bytes(size))
		c.detach(field.element, own, l.Len)
		l.First = own
	}
}

// bytes returns a copy of b, which is not empty.
func (c *copier) bytes(b []byte) []byte {
	if len(b) >= largeRun {
		return append([]byte(nil), b...)
	}
	own := c.block[:len(b)]
	copy(own, b)
	c.block = c.block[blockSize(len(b)):]
	return own
}
