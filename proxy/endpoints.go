package proxy

import (
	"math"
	"sync"

	"github.com/kcodec/kcodec/wire"
)

// Endpoints calls fn for each address of a broker or a controller in m. Null values, empty hosts and
// fields that the version lacks are not visited. nodeID is -1 where the message gives none.
//
// The controllers' messages have ports of 16 bits. A port that does not fit one is stored as 0.
func Endpoints(m wire.Message, version int16, fn func(nodeID int32, host *string, port *int32)) {
	w := walk{version: int(version), wanted: isHost, visit: func(n node, k int) {
		host := pointer[string](n.field(k))
		if host == nil || *host == "" {
			return
		}
		if port := sibling[int32](&n, holdsPort); port != nil {
			fn(n.scope.nodeID, host, port)
		} else if narrow := sibling[uint16](&n, holdsPort); narrow != nil {
			port := widePorts.Get().(*int32)
			*port = int32(*narrow)
			if fn(n.scope.nodeID, host, port); *port < 0 || *port > math.MaxUint16 {
				*port = 0
			}
			*narrow = uint16(*port)
			widePorts.Put(port)
		}
	}}
	w.message(m)
}

// widePorts lends the int32 that fn sees in place of a uint16. A local variable would escape to
// the heap. Nothing is kept in it from one call to the next.
var widePorts = sync.Pool{New: func() any { return new(int32) }}

func isHost(f *wire.Field) bool { return f.Holds == holdsHost }
