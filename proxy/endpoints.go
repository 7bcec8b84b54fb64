package proxy

import (
	"math"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/wire"
)

// Endpoints calls fn for each address of a broker or a controller in m. Null values, empty hosts and
// fields that the version lacks are not visited. nodeID is -1 where the message gives none.
//
// The controllers' messages have ports of 16 bits, of which fn sees a copy. A port that does not fit
// is stored as 0. The copy is allocated only if the compiler cannot see which function fn is.
func Endpoints(m wire.Message, version int16, fn func(nodeID int32, host *string, port *int32)) {
	// This function is small enough to be inlined, which keeps wide on the stack.
	addresses(m, version, func(a address) {
		if a.port != nil {
			fn(a.nodeID, a.host, a.port)
			return
		}
		wide := int32(*a.narrowPort)
		fn(a.nodeID, a.host, &wide)
		if wide < 0 || wide > math.MaxUint16 {
			wide = 0
		}
		*a.narrowPort = uint16(wide)
	})
}

// An address points into a message. One of its two ports is nil.
type address struct {
	nodeID     int32
	host       *string
	port       *int32
	narrowPort *uint16
}

func addresses(m wire.Message, version int16, fn func(address)) {
	w := walk{version: int(version), wanted: isHost, visit: func(n node, k int) {
		a := address{n.scope.nodeID, pointer[string](&n, k), sibling[int32](&n, holdsPort), sibling[uint16](&n, holdsPort)}
		if a.host != nil && *a.host != "" && (a.port != nil || a.narrowPort != nil) {
			fn(a)
		}
	}}
	w.message(m)
}

func isHost(f *layout.Field) bool { return f.Holds == holdsHost }
