package proxy

import (
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// TopicIDs calls fn for each topic id in m. Zero ids and fields that the version lacks are not visited.
//
// Recent versions of Produce, Fetch and other requests give a topic by its id alone. A proxy that
// limits the topics of a client must check these as well as the names.
func TopicIDs(m wire.Message, version int16, fn func(id *wire.UUID)) {
	found := atVersion(m, version)
	if found.Plan == nil {
		return
	}
	found.Plan.each(toIDs, found.At, func(_ *shape, _ mem.Place, _ *step, v layout.Value) {
		if id := v.UUID(); *id != (wire.UUID{}) {
			fn(id)
		}
	})
}
