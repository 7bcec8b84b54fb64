package proxy

import (
	"strings"
	"sync"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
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

	// hidden has the denied topics that a paging cursor has stopped at, by the token that stands for each.
	hidden map[string]string
}

// Learn notes each topic that resp gives by both its id and its name, as Metadata and CreateTopics
// responses do. Pass it every response. If you rename topics, it learns the names that resp has at
// the time of the call.
func (t *Topics) Learn(resp wire.Response) {
	if m := atAnyVersion(resp); m.Plan != nil {
		t.learn(m)
	}
}

func (t *Topics) learn(resp message) {
	resp.Plan.each(toPairs, resp.At, func(holder *shape, at mem.Place, _ *step, v layout.Value) {
		// An entry with an error can echo a pair that the client made up, as in DeleteTopics.
		id, name := *v.UUID(), holder.topicNameAt(at)
		if id != (wire.UUID{}) && name != "" && !holder.failedAt(at) {
			t.add(id, name)
		}
	})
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
