package journal

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/pace"
)

func count(j *Journal) (lines, errs int) {
	for j.HasLines() {
		j.TakeLine()
		lines++
	}
	for j.TakeError() != nil {
		errs++
	}
	return lines, errs
}

func TestWarningsAreLimitedForEachSecond(t *testing.T) {
	clock := pace.NewClock(1)
	j := New(clock)
	for second := range int64(2) {
		clock.Set(time.Unix(second+1, 0))
		for range 1000 {
			j.Trouble(action.Retry, io.EOF)
		}
		j.Log(slog.LevelError, "always")
		if lines, errs := count(j); lines != maxWarnings+2 || errs != 0 {
			t.Errorf("%d lines and %d errors", lines, errs)
		}
	}
}

func TestAnErrorIsReportedOnceUntilItIsHeard(t *testing.T) {
	j := New(pace.NewClock(1))
	for _, c := range []struct{ kinds, want int }{{3, 3}, {100, maxErrors}, {3, 3}} {
		for i := range 200 {
			j.Trouble(action.Fail, fmt.Errorf("error %d", i%c.kinds))
		}
		if _, errs := count(j); errs != c.want {
			t.Errorf("%d of %d kinds are reported, want %d", errs, c.kinds, c.want)
		}
		j.Heard()
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`topic "é": EOF`:       `topic "é": EOF`,
		"\"a\x1b[2J\nb\": EOF": `"a\x1b[2J\nb": EOF`,
		"\xff\u202e: EOF":      `\xff\u202e: EOF`,
	} {
		err := Printable(fmt.Errorf("%s%w", text[:len(text)-3], io.EOF))
		if err.Error() != want || !errors.Is(err, io.EOF) {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}
