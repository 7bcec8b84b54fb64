package consumer

import (
	"log/slog"
	"strconv"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/journal"
	"github.com/kcodec/kcodec/consumer/internal/pace"
)

// A ConnID names a connection. None is used twice, and calls about one that has been hung up are ignored.
type ConnID uint64

// An Output is something for the driver to do.
type Output struct {
	Kind OutputKind
	Conn ConnID

	Addr  string // to dial
	Frame []byte // to write; it stays unchanged until the response has been received

	Level   slog.Level // to log at
	Message string
	Attrs   []slog.Attr
}

// An OutputKind says what to do.
type OutputKind uint8

// The kinds of [Output].
const (
	OutputDial   = OutputKind(conn.Dial)   // connect to Addr, and call Opened or Failed
	OutputWrite  = OutputKind(conn.Write)  // write Frame, read one frame, and call Received or Failed
	OutputHangUp = OutputKind(conn.HangUp) // close the connection, or stop dialling; it comes once for each Dial
	OutputLog    = OutputHangUp + 1        // a failure that is retried, or a change that an operator wants to see
)

// String returns the kind's name without "Output", such as "Dial".
func (k OutputKind) String() string {
	return nameOf(k, "OutputKind", "", "Dial", "Write", "HangUp", "Log")
}

// nameOf returns the name at the index k, or else the type and the number.
func nameOf[K ~uint8](k K, typeName string, names ...string) string {
	if int(k) < len(names) && names[k] != "" {
		return names[k]
	}
	return typeName + "(" + strconv.Itoa(int(k)) + ")"
}

// A network is the parts that any kind of consumer stands on, and its side of the driver's contract.
type network struct {
	clock   *pace.Clock
	journal *journal.Journal
	pool    *conn.Pool
	cluster *cluster.Cluster
}

func newNetwork(connections conn.Config, metadata cluster.Config, seed uint64) network {
	clock := pace.NewClock(seed)
	j := journal.New(clock)
	pool := conn.NewPool(connections, clock, j)
	return network{clock: clock, journal: j, pool: pool, cluster: cluster.New(metadata, clock, j, pool)}
}

func (n *network) setTime(now time.Time) {
	if setBack := n.clock.Set(now); setBack > 0 {
		n.journal.Log(slog.LevelWarn, "the clock has been set back; going on from there", slog.Duration("by", setBack))
	}
}

func (n *network) hasOutput() bool { return n.journal.HasLines() || n.pool.HasOrders() }

func (n *network) takeOutput() (Output, bool) {
	if line, ok := n.journal.TakeLine(); ok {
		return Output{Kind: OutputLog, Level: line.Level, Message: line.Message, Attrs: line.Attrs}, true
	}
	order, ok := n.pool.TakeOrder()
	return Output{Kind: OutputKind(order.Kind), Conn: ConnID(order.Conn), Addr: order.Addr, Frame: order.Frame}, ok
}
