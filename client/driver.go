package client

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
)

// A machine is a consumer without I/O, as far as its driver is concerned.
type machine interface {
	Output(now time.Time) (consumer.Output, bool)
	Deadline() time.Time
	Opened(now time.Time, conn consumer.ConnID)
	Received(now time.Time, conn consumer.ConnID, frame []byte)
	Failed(now time.Time, conn consumer.ConnID, err error)
}

// A driver gives a machine its sockets, its timer and its lock.
//
// It has no loop of its own. Whichever goroutine has news for the machine also carries out what follows
// from it, so a worker gets its next records without waking another goroutine.
type driver struct {
	core   machine
	dialer dialer
	logger *slog.Logger
	// react takes the machine's events. It runs with the lock held whenever Output has been emptied, and
	// must not block. It returns true if it has changed the machine, and is then called again.
	react func(now time.Time) bool

	sockets sync.WaitGroup // a goroutine for each connection

	mu       sync.Mutex // guards core, the fields below, and all that react uses
	conns    map[consumer.ConnID]conn
	timer    *time.Timer   // nil until the first deadline
	deadline time.Time     // what timer is set for; zero if it is not set
	logs     []slog.Record // to write once the lock is released, as a log handler may block
	writers  int           // goroutines that are writing logs
	written  sync.Cond     // on mu, for writers to reach 0
}

// A conn is the way to the goroutine that serves a connection.
type conn struct {
	frames chan []byte // a connection has one request in flight, so a send never blocks
	hangUp context.CancelFunc
}

func newDriver(core machine, dialer dialer, logger *slog.Logger, react func(now time.Time) bool) *driver {
	d := &driver{core: core, dialer: dialer, logger: logger, react: react, conns: map[consumer.ConnID]conn{}}
	d.written.L = &d.mu
	return d
}

// call lets f use the machine, and then carries out what follows.
func (d *driver) call(f func(now time.Time)) {
	d.lock()
	defer d.unlock()
	now := time.Now()
	f(now)
	d.settle(now)
}

// wake makes react run.
func (d *driver) wake() { d.call(func(time.Time) {}) }

// lock is for asking the machine a question. Whoever changes it calls settle before unlock.
func (d *driver) lock() { d.mu.Lock() }

func (d *driver) unlock() {
	logs := d.logs
	if len(logs) == 0 {
		d.mu.Unlock()
		return
	}
	d.logs = nil
	d.writers++
	d.mu.Unlock()
	defer d.noteWritten()
	for _, entry := range logs {
		_ = d.logger.Handler().Handle(context.Background(), entry) // as in slog.Logger, there is nobody to tell
	}
}

func (d *driver) noteWritten() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.writers--
	d.written.Broadcast()
}

// log needs the lock.
func (d *driver) log(level slog.Level, message string, attrs ...slog.Attr) {
	if !d.logger.Enabled(context.Background(), level) {
		return
	}
	entry := slog.NewRecord(time.Now(), level, message, 0)
	entry.AddAttrs(attrs...)
	d.logs = append(d.logs, entry)
}

// settle runs the machine and react until neither has more to do. It needs the lock.
func (d *driver) settle(now time.Time) {
	d.emptyOutput(now)
	for d.react(now) {
		d.emptyOutput(now)
	}
	d.setTimer(now)
}

func (d *driver) emptyOutput(now time.Time) {
	for {
		o, ok := d.core.Output(now)
		if !ok {
			return
		}
		switch o.Kind {
		case consumer.OutputDial:
			d.dial(o.Conn, o.Addr)
		case consumer.OutputWrite:
			d.conns[o.Conn].frames <- o.Frame
		case consumer.OutputHangUp:
			d.conns[o.Conn].hangUp()
			delete(d.conns, o.Conn)
		case consumer.OutputLog:
			d.log(o.Level, o.Message, o.Attrs...)
		}
	}
}

func (d *driver) setTimer(now time.Time) {
	deadline := d.core.Deadline()
	switch {
	case deadline.Equal(d.deadline):
	case deadline.IsZero():
		d.timer.Stop()
	case d.timer == nil:
		d.timer = time.AfterFunc(deadline.Sub(now), d.timerFired)
	default:
		d.timer.Reset(deadline.Sub(now))
	}
	d.deadline = deadline
}

func (d *driver) timerFired() {
	d.call(func(time.Time) { d.deadline = time.Time{} })
}

// wait returns when the last connection has ended, and the last log has been written. Call it once the
// machine has closed.
func (d *driver) wait() {
	d.sockets.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.writers > 0 {
		d.written.Wait()
	}
}

func (d *driver) dial(id consumer.ConnID, addr string) {
	ctx, hangUp := context.WithCancel(context.Background())
	frames := make(chan []byte, 1)
	d.conns[id] = conn{frames: frames, hangUp: hangUp}
	d.sockets.Go(func() {
		err := d.serve(ctx, id, addr, frames)
		d.call(func(now time.Time) { d.core.Failed(now, id, err) }) // the machine ignores it after a hang-up
	})
}

// serve writes each request and reads its response, until that fails or ctx ends.
func (d *driver) serve(ctx context.Context, id consumer.ConnID, addr string, frames <-chan []byte) error {
	socket, closeSocket, err := d.dialer.open(ctx, addr)
	if err != nil {
		return err
	}
	defer closeSocket()
	d.call(func(now time.Time) { d.core.Opened(now, id) })

	responses := kcodec.NewReader(socket)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case request := <-frames:
			if _, err := socket.Write(request); err != nil {
				return err
			}
		}
		response, err := responses.Next()
		if err != nil {
			return err
		}
		d.call(func(now time.Time) { d.core.Received(now, id, response) })
	}
}
