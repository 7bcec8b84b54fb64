package pace

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var dawn = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestClockNeverRunsBackwards(t *testing.T) {
	c := NewClock(1)
	c.Set(dawn)
	start := c.Now()
	for _, step := range []struct{ wall, elapsed, setBack time.Duration }{
		{10 * time.Second, 10 * time.Second, 0},
		{9500 * time.Millisecond, 10 * time.Second, 0}, // it has only waited for a lock
		{11 * time.Second, 11 * time.Second, 0},
		{-time.Minute, 11 * time.Second, 71 * time.Second},
		{-59 * time.Second, 12 * time.Second, 0},
	} {
		setBack := c.Set(dawn.Add(step.wall))
		if elapsed := c.Now().Sub(start); elapsed != step.elapsed || setBack != step.setBack {
			t.Errorf("at %v: %v has passed, and it was set back by %v; want %+v", step.wall, elapsed, setBack, step)
		}
	}
	if got := c.Wall(c.After(time.Second)); !got.Equal(dawn.Add(-58 * time.Second)) {
		t.Errorf("a second from now is %v on the driver's clock", got)
	}
	if !c.Wall(Never).IsZero() || !c.Wall(0).IsZero() || Never.Add(time.Second) != Never {
		t.Error("Never or the zero Time is a time")
	}
}

func TestAnOldMonotonicTimeSetsNothingBack(t *testing.T) {
	c, now := NewClock(1), time.Now()
	c.Set(now)
	start := c.Now()
	setBack := c.Set(now.Add(-time.Minute))
	c.Set(now.Add(time.Second))
	if elapsed := c.Now().Sub(start); setBack != 0 || elapsed != time.Second {
		t.Errorf("it was set back by %v, and %v has passed", setBack, elapsed)
	}
}

func TestBackoffDoublesUntilThingsAreCalm(t *testing.T) {
	c := NewClock(1)
	var b Backoff
	var pauses []time.Duration
	for _, gap := range []time.Duration{0, 0, 0, 0, 0, calm - 1, calm} {
		c.now = max(c.now, b.Until()).Add(gap)
		b.FailInStep(c)
		pauses = append(pauses, b.Until().Sub(c.now)/time.Millisecond)
	}
	if want := []time.Duration{50, 100, 200, 400, 800, 800, 50}; !slices.Equal(pauses, want) {
		t.Errorf("the pauses are %d ms, want %d", pauses, want)
	}
	b.Reset()
	b.Fail(c)
	if pause := b.Until().Sub(c.now); pause < firstPause || pause >= firstPause*3/2 {
		t.Errorf("the first pause with jitter is %v", pause)
	}
}

func TestLimiterAllowsABurstAndThenOneASecond(t *testing.T) {
	c := NewClock(1)
	var l Limiter
	uses := 0
	for end := c.After(5 * time.Second); c.now <= end; c.now = max(c.now, l.Until()) {
		l.Use(c)
		uses++
	}
	if uses != burst+5 {
		t.Errorf("%d uses in 5 s", uses)
	}
}

func TestTimersExpireInOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var ts Timers[int]
	timers, times := make([]Timer[int], 50), slices.Repeat([]Time{Never}, 50)
	for range 2000 {
		i := r.IntN(len(timers))
		timers[i].Owner = i
		times[i] = []Time{Never, Time(1 + r.IntN(100))}[min(r.IntN(4), 1)]
		ts.Set(&timers[i], times[i])
		earliest := slices.Min(times)
		if ts.Next() != earliest {
			t.Fatalf("Next = %d, want %d", ts.Next(), earliest)
		}
		now := Time(r.IntN(20))
		owner, ok := ts.Expire(now)
		if ok != (earliest <= now) || ok && times[owner] != earliest {
			t.Fatalf("Expire(%d) = %d, %v, and the earliest is at %d", now, owner, ok, earliest)
		}
		if ok {
			times[owner] = Never
		}
	}
}
