package proxy

import (
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/wire"
)

// TopicIDs calls fn for each topic id in m. Zero ids and fields that the version lacks are not visited.
//
// Recent versions of Produce, Fetch and other requests give a topic by its id alone. A proxy that
// limits the topics of a client must check these as well as the names.
func TopicIDs(m wire.Message, version int16, fn func(id *wire.UUID)) {
	visit := func(id *wire.UUID) {
		if *id != (wire.UUID{}) {
			fn(id)
		}
	}
	w := walk{version: int(version), wanted: isTopicID, visit: func(n node, k int) { each(&n, k, visit) }}
	w.message(m)
}

func isTopicID(f *layout.Field) bool { return holds(f) == holdsTopicID }
