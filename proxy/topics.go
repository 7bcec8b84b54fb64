package proxy

import (
	"strings"
	"sync"

	"github.com/kcodec/kcodec/wire"
)

// Topics maps topic ids to names, for the versions that give a topic by its id alone. The zero
// value is ready, and many connections may share one.
//
// It never forgets: an id names one topic for good, and records of a deleted topic may still be on
// their way. Each topic costs its name and about 100 bytes.
type Topics struct {
	mu    sync.RWMutex
	names map[wire.UUID]string
}

// Learn notes each topic that resp gives by both its id and its name, as Metadata and CreateTopics
// responses do. Pass it every response. If you rename topics, it learns the names that resp has at
// the time of the call.
func (t *Topics) Learn(resp wire.Response) {
	w := walk{version: anyVersion, wanted: isTopicID, visit: func(n node, k int) {
		// An entry with an error can echo a pair that the client made up, as in DeleteTopics.
		if id := pointer[wire.UUID](&n, k); id != nil && *id != (wire.UUID{}) && n.scope.topic != "" && !n.failed() {
			t.add(*id, n.scope.topic)
		}
	}}
	w.message(resp)
}

func (t *Topics) add(id wire.UUID, name string) {
	if known, _ := t.Name(id); known == name {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.names == nil {
		t.names = map[wire.UUID]string{}
	}
	t.names[id] = strings.Clone(name) // which may be a view of the frame
}

// Name returns the name of a topic, if it has been learned. A nil *Topics knows none.
func (t *Topics) Name(id wire.UUID) (name string, ok bool) {
	if t == nil {
		return "", false
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	name, ok = t.names[id]
	return name, ok
}
