package record_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/record"
)

func TestChecksumErrorGivesTheLastOffset(t *testing.T) {
	for name, set := range map[string][]byte{
		"batch":         flip(run(10, 3, -1, 0), 17),
		"message":       flip(message(12, 0, 0, v), 12),
		"wrapper":       flip(message(12, 1, gzipped, deflate(message(0, 1, 0, v))), 12),
		"inner message": message(12, 1, gzipped, deflate(flip(message(0, 1, 0, v), 12))),
	} {
		s := newScanner(guard.Copy(t, set))
		var e *record.ChecksumError
		if s.Next() || !errors.As(s.Err(), &e) || e.LastOffset != 12 || e.Stored^e.Computed != 0x40<<24 || !strings.Contains(s.Err().Error(), "end at offset 12") {
			t.Errorf("%s: error %v", name, s.Err())
		}
		s.IgnoreChecksums = true
		s.Reset(set)
		if got := offsets(s); !strings.HasSuffix(got, "12 -> 13") || s.Err() != nil {
			t.Errorf("%s, with IgnoreChecksums: got %q, error %v", name, got, s.Err())
		}
	}
}

func TestDamageBelowTheAskedOffset(t *testing.T) {
	bad, next := flip(run(0, 3, -1, 0), -1), run(3, 2, -1, 0)
	shrunk := run(0, 3, -1, 0)
	shrunk[26] = 0 // it claims to end at offset 0
	for _, tt := range []struct {
		name    string
		set     []byte
		from    int64
		aborted bool
		want    string // or "" for ErrChecksum
	}{
		{name: "just below", set: join(bad, next), from: 3, want: "3 4 -> 5"},
		{name: "two in a row", set: join(bad, flip(next, -1), run(5, 1, -1, 0)), from: 5, want: "5 -> 6"},
		{name: "legacy", set: join(flip(message(2, 1, 0, v), -1), message(3, 1, 0, v)), from: 3, want: "3 -> 4"},
		{name: "inside a wrapper", set: join(message(2, 1, gzipped, deflate(flip(message(0, 1, 0, v), -1))), next), from: 3, want: "3 4 -> 5"},
		{name: "it claims too much", set: join(flip(run(0, 3, -1, 0), 24), next), from: 4, want: "4 -> 5"},
		{name: "partly wanted", set: join(bad, next), from: 2},
		{name: "it claims too little", set: join(shrunk, next), from: 1},
		{name: "offsets that do not rise", set: join(bad, run(0, 1, -1, 0)), from: 0},
		{name: "nothing follows to prove it", set: bad, from: 3},
		{name: "it may be an abort marker", set: join(flip(marker(2, 1, record.ControlAbort), -1), run(3, 1, 1, transactional)), from: 3, aborted: true},
	} {
		s := newScanner(guard.Copy(t, tt.set))
		s.SkipBelow(tt.from)
		if tt.aborted {
			s.SkipAborted(1, 0)
		}
		if got := offsets(s); got != tt.want || errors.Is(s.Err(), record.ErrChecksum) != (tt.want == "") {
			t.Errorf("%s: got %q, error %v; want %q", tt.name, got, s.Err(), tt.want)
		}
	}
}
