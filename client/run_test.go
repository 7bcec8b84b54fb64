package client_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
)

var errHandler = errors.New("the database is down")

func TestBatchesAreBoundedAndCommitted(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(7, 0)
		var d diary
		m := w.member(withBatchesOf(3)).start(d.handle)
		time.Sleep(time.Second)
		must(t, m.stop())
		d.want(t, "orders-0 0..2", "orders-0 3..5", "orders-0 6..6")
		w.wantCommitted(7)
		w.wantEmptyGroup(1)
	})
}

func TestAFailedBatchCountsOnlyAsFarAsItIsMarked(t *testing.T) {
	for _, tt := range []struct {
		name string
		fail func() error
		want string
	}{
		{"error", func() error { return errHandler }, "handling orders-0: the database is down"},
		{"panic", func() error { panic(errHandler) }, "panic: the database is down"},
		{"Goexit", func() error { runtime.Goexit(); return nil }, "Goexit"},
	} {
		for marked := range 3 {
			t.Run(fmt.Sprint(tt.name, " after ", marked), func(t *testing.T) {
				inWorld(t, 2, func(t *testing.T, w *world) {
					w.fill(12, 0)
					w.fill(4, 1)
					m := w.member(withBatchesOf(4), withWorkers(2)).start(func(_ context.Context, b *client.Batch) error {
						switch {
						case b.Partition.Index == 1: // it is still at work when the other fails
							time.Sleep(3 * time.Second)
						case b.Records[0].Offset == 4:
							time.Sleep(time.Second)
							for i := range marked {
								b.Mark(i)
							}
							return tt.fail()
						}
						return nil
					})
					err := m.wait()
					if err == nil || !strings.Contains(err.Error(), tt.want) || errors.Is(err, errHandler) == (tt.name == "Goexit") {
						t.Errorf("Run: %v, want %q", err, tt.want)
					}
					var panicked *client.PanicError
					hasStack := errors.As(err, &panicked) && strings.Contains(string(panicked.Stack), "run_test.go")
					if hasStack != (tt.name == "panic") {
						t.Errorf("Run: %v, want a PanicError with the handler's stack", err)
					}
					w.wantCommitted(int64(4+marked), 4)
					w.wantEmptyGroup(2)
				})
			})
		}
	}
}

func TestASlowPartitionHoldsUpNothing(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.fill(4, 0)
		var d diary
		m := w.member(withWorkers(2), d.hooks).start(func(ctx context.Context, b *client.Batch) error {
			if b.Partition.Index == 0 {
				b.Mark(1)
				time.Sleep(20 * time.Minute) // longer than every timeout
			}
			return ctx.Err()
		})
		for range 10 {
			time.Sleep(time.Minute)
			w.fill(1, 1, 2)
		}
		time.Sleep(time.Minute)
		w.wantCommitted(2, 10, 10)
		time.Sleep(10 * time.Minute)
		w.wantCommitted(4, 10, 10)
		d.want(t, "assigned [orders-0 orders-1 orders-2]")
		must(t, m.stop())
	})
}

func TestWorkersLimitThePartitionsThatAreHandledAtOnce(t *testing.T) {
	for workers, want := range map[int]int32{0: 1, 3: 3, 100: 5} {
		inWorld(t, 5, func(t *testing.T, w *world) {
			w.fill(4, 0, 1, 2, 3, 4)
			var running atomic.Int32
			m := w.member(withWorkers(workers), withBatchesOf(1)).start(func(context.Context, *client.Batch) error {
				running.Add(1)
				defer running.Add(-1)
				time.Sleep(10 * time.Second)
				return nil
			})
			time.Sleep(15 * time.Second)
			if got := running.Load(); got != want {
				t.Errorf("with Workers at %d, %d handlers run, want %d", workers, got, want)
			}
			must(t, m.stop())
		})
	}
}

func TestPartitionsTakeTurns(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		for range 50 {
			w.fill(1, 0, 1)
		}
		m := w.member(withBatchesOf(1)).start(func(context.Context, *client.Batch) error {
			time.Sleep(time.Second)
			return nil
		})
		time.Sleep(19*time.Second + 900*time.Millisecond)
		must(t, m.stop())
		w.wantCommitted(10, 10)
	})
}

func TestTheEndOfRunLetsHandlersFinish(t *testing.T) {
	type key struct{}
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(6, 0)
		var d diary
		m := w.member(withBatchesOf(2), d.hooks)
		m.ctx = context.WithValue(m.ctx, key{}, "traced")
		m.start(func(ctx context.Context, b *client.Batch) error {
			m.cancel()
			time.Sleep(15 * time.Second)
			d.add("%v, %v", ctx.Value(key{}), ctx.Err())
			return d.handle(ctx, b)
		})
		must(t, m.wait())
		d.want(t, "assigned [orders-0]", "traced, <nil>", "orders-0 0..1", "revoked [orders-0]")
		w.wantCommitted(2)
	})
}

func TestAHandlerIsCancelledWhenTheTimeToCloseIsNearlyUp(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(6, 0)
		m := w.member().start(func(ctx context.Context, b *client.Batch) error {
			<-ctx.Done()
			b.Mark(2)
			return ctx.Err()
		})
		time.Sleep(time.Second)
		start := time.Now()
		must(t, m.stop())
		if took := time.Since(start); took < 20*time.Second || took > 21*time.Second {
			t.Errorf("closing took %v, want 20 s", took)
		}
		w.wantCommitted(3)
	})
}

func TestAHandlerThatIgnoresItsContextDoesNotKeepTheMemberInItsGroup(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.fill(6, 0, 1)
		m := w.member(withWorkers(2), func(cfg *client.Config) { cfg.AutoCommitInterval = time.Hour })
		m.start(func(_ context.Context, b *client.Batch) error {
			if b.Partition.Index == 0 {
				b.Mark(0)
				time.Sleep(5 * time.Minute)
			}
			return nil
		})
		time.Sleep(time.Second)
		m.cancel()
		time.Sleep(30 * time.Second)
		w.wantCommitted(1, 6)
		w.wantEmptyGroup(2)
		if !m.isRunning() {
			t.Error("Run has returned before its handler")
		}
		if err := m.wait(); err == nil || !strings.Contains(err.Error(), "orders-0") {
			t.Errorf("Run: %v, want to hear that orders-0 was lost", err)
		}
		w.wantCommitted(1, 6)
	})
}

func TestRunTellsOfAFailedLastCommit(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		m := w.member(func(cfg *client.Config) { cfg.AutoCommitInterval = time.Hour }).start(ignore)
		time.Sleep(time.Second)
		w.fill(1, 0)
		time.Sleep(time.Second)
		must(t, w.Kill(0))
		start := time.Now()
		if err := m.stop(); err == nil || time.Since(start) > 30*time.Second {
			t.Errorf("Run returned %v after %v, want an error within 30 s", err, time.Since(start))
		}
	})
}

func TestARefusedAutomaticCommitEndsRun(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(1, 0)
		m := w.member(changing(w, func(resp *kmsg.OffsetCommitResponse) {
			resp.Topics[0].Partitions[0].ErrorCode = kmsg.CodeTopicAuthorizationFailed
		}))
		if err := m.start(ignore).wait(); !errors.Is(err, kmsg.CodeTopicAuthorizationFailed.Err()) {
			t.Errorf("Run: %v, want TOPIC_AUTHORIZATION_FAILED", err)
		}
	})
}

func TestFailuresThatMayPassAreLogged(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.fill(1, 0)
		mended := time.Now().Add(2 * time.Minute)
		var d diary
		m := w.member(func(cfg *client.Config) {
			cfg.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
				if time.Now().Before(mended) {
					return nil, errors.New("the tunnel is down")
				}
				return w.Dial(ctx, network, addr)
			}
		}).start(d.handle)
		time.Sleep(3 * time.Minute)
		must(t, m.stop())
		d.want(t, "orders-0 0..0")
		if log := m.log.String(); !strings.Contains(log, "the tunnel is down") || !strings.Contains(log, "stalled") {
			t.Error("the failures and the stall were not logged")
		}
	})
}

// A garbledConn spoils the correlation id of the next response while the switch is on.
type garbledConn struct {
	net.Conn
	isOn *atomic.Bool
}

func (c garbledConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if n >= 8 && c.isOn.Swap(false) {
		b[4] ^= 0x40
	}
	return n, err
}

func TestAGarbledResponseIsLogged(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var isOn atomic.Bool
		m := w.member(func(cfg *client.Config) {
			cfg.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
				socket, err := w.Dial(ctx, network, addr)
				return garbledConn{Conn: socket, isOn: &isOn}, err
			}
		}).start(ignore)
		time.Sleep(time.Second)
		isOn.Store(true)
		time.Sleep(time.Second)
		w.fill(1, 0)
		time.Sleep(5 * time.Second)
		must(t, m.stop())
		w.wantCommitted(1)
		if !strings.Contains(m.log.String(), "malformed") {
			t.Error("the response was not logged")
		}
	})
}

// A statsWriter is a log that asks the consumer about itself.
type statsWriter struct {
	m     *member
	lines atomic.Int32
}

func (s *statsWriter) Write(line []byte) (int, error) {
	s.m.Stats()
	s.lines.Add(1)
	return len(line), nil
}

func TestALogHandlerMayUseTheConsumer(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var log statsWriter
		log.m = w.member(func(cfg *client.Config) { cfg.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
		log.m.start(ignore)
		time.Sleep(time.Second)
		must(t, log.m.stop())
		if log.lines.Load() == 0 {
			t.Error("nothing was logged")
		}
	})
}

// A slowHandler is a log handler that takes a second for each entry, and notes its message.
type slowHandler struct {
	slog.Handler
	messages *diary
}

func (h slowHandler) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h slowHandler) Handle(_ context.Context, entry slog.Record) error {
	time.Sleep(time.Second)
	h.messages.add("%s", entry.Message)
	return nil
}

func TestRunReturnsAfterItsLastLog(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var d diary
		m := w.member(func(cfg *client.Config) { cfg.Logger = slog.New(slowHandler{cfg.Logger.Handler(), &d}) }).start(ignore)
		time.Sleep(time.Minute)
		must(t, w.Hang(0))
		_ = m.stop() // the timer ends it
		atReturn := d.String()
		time.Sleep(time.Minute)
		if !strings.Contains(atReturn, "leaving failed") || d.String() != atReturn {
			t.Errorf("when Run returned, it had logged:\n%s\nand later:\n%v", atReturn, &d)
		}
	})
}

func TestNewRefusesWhatCannotWork(t *testing.T) {
	for want, spoil := range map[string]func(*client.Config){
		"brokers":          func(cfg *client.Config) { cfg.Brokers = nil },
		"group":            func(cfg *client.Config) { cfg.Group = "" },
		"Workers":          func(cfg *client.Config) { cfg.Workers = -1 },
		"CloseTimeout":     func(cfg *client.Config) { cfg.CloseTimeout = -1 },
		"MaxBufferedBytes": func(cfg *client.Config) { cfg.MaxBufferedBytes = -1 },
		"negative":         func(cfg *client.Config) { cfg.MaxPollRecords = -1 },
		"zero byte":        func(cfg *client.Config) { cfg.SASL = client.Plain("a\x00b", "c") },
		"is empty":         func(cfg *client.Config) { cfg.SASL = client.ScramSHA256("alice", "") },
		"token source":     func(cfg *client.Config) { cfg.SASL = client.OAuthBearer(nil) },
		"either SASL":      func(cfg *client.Config) { cfg.SASL, cfg.Mechanism = client.Plain("a", "b"), "GSSAPI" },
	} {
		cfg := client.Config{Config: consumer.Config{Brokers: []string{"127.0.0.1:1"}, Group: "g", Topics: []string{"t"}}}
		spoil(&cfg)
		if _, err := client.New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one about %q", err, want)
		}
	}
}

func TestMisuseIsAnError(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		used := w.member().start(ignore)
		time.Sleep(time.Second)
		whileRunning := used.Run(t.Context(), ignore)
		must(t, used.stop())
		for want, err := range map[string]error{
			"only once":       whileRunning,
			"make another":    used.Run(t.Context(), ignore),
			"is closed":       used.Commit(t.Context()),
			"handler is nil":  w.member().Run(t.Context(), nil),
			"nothing to read": w.member(func(cfg *client.Config) { cfg.Topics = nil }).Run(t.Context(), ignore),
			"before Run":      w.member().Commit(t.Context()),
			"not assigned":    w.member().Pause(orders(0)),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("error %v, want one with %q", err, want)
			}
		}
	})
}
