package proxy

import (
	"math"

	"github.com/kcodec/kcodec/internal/mem"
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
		wide := a.getPort()
		fn(a.nodeID, a.host, &wide)
		a.setPort(wide)
	})
}

// An address points into a message. One of its two ports is nil.
type address struct {
	nodeID     int32
	host       *string
	port       *int32
	narrowPort *uint16
}

func (a address) getPort() int32 {
	if a.port != nil {
		return *a.port
	}
	return int32(*a.narrowPort)
}

func (a address) setPort(port int32) {
	switch {
	case a.port != nil:
		*a.port = port
	case port < 0 || port > math.MaxUint16:
		*a.narrowPort = 0
	default:
		*a.narrowPort = uint16(port)
	}
}

func addresses(m wire.Message, version int16, fn func(address)) {
	if found := atVersion(m, version); found.Plan != nil {
		found.Plan.eachAddress(found.At, -1, fn)
	}
}

// eachAddress takes the id of the node that the structs around the one at m are about.
func (s *shape) eachAddress(m mem.Place, nodeID int32, fn func(address)) {
	if s.nodeID != nil {
		nodeID = *s.nodeID.ValueAt(m).Int32()
	}
	for k := range s.routes[toHosts] {
		st := &s.routes[toHosts][k]
		values := st.values(m)
		for i := range values.Len {
			at := values.At(i, st.field.Size)
			if st.inner != nil {
				st.inner.eachAddress(at, nodeID, fn)
			} else if host := st.field.ValueIn(at).Text(); *host != "" {
				fn(s.addressAt(m, nodeID, host))
			}
		}
	}
}

func (s *shape) addressAt(m mem.Place, nodeID int32, host *string) address {
	if s.port.Type == wire.TypeUint16 {
		return address{nodeID: nodeID, host: host, narrowPort: s.port.ValueAt(m).Bits16()}
	}
	return address{nodeID: nodeID, host: host, port: s.port.ValueAt(m).Int32()}
}
