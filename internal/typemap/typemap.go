// Package typemap remembers what has been worked out for a Go type.
package typemap

import (
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/kcodec/kcodec/internal/mem"
)

// A Map holds one value for each type. The zero value is ready to use, by many goroutines at once.
type Map[V any] struct {
	all sync.Map // from reflect.Type to *entry[V]

	// recent is in front of all, whose Load hashes an interface. Add asks for each array that it makes.
	recent [256]atomic.Pointer[entry[V]]
}

type entry[V any] struct {
	key   mem.Place // of the type's descriptor
	value V
}

// Get returns the value for t. If there is none yet it calls describe, which may call Get for other types.
func (m *Map[V]) Get(t reflect.Type, describe func(reflect.Type) V) V {
	key := mem.OfAny(t)
	slot := &m.recent[uint32(key.Address())*0x9e3779b1>>24]
	if e := slot.Load(); e != nil && e.key == key {
		return e.value
	}
	found, ok := m.all.Load(t)
	if !ok {
		found, _ = m.all.LoadOrStore(t, &entry[V]{key, describe(t)})
	}
	e := found.(*entry[V])
	slot.Store(e)
	return e.value
}
