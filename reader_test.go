package kcodec_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/wire"
)

// A stutterer times out at every other read, with or without bytes.
type stutterer struct {
	io.Reader
	reads int
}

func (s *stutterer) Read(p []byte) (n int, err error) {
	if s.reads++; s.reads%4 != 1 {
		n, err = s.Reader.Read(p[:min(len(p), 1+s.reads%7)])
	}
	if s.reads%2 == 1 && err == nil {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

func TestReaderLosesNothing(t *testing.T) {
	frames := [][]byte{frame("'one'"), frame(""), frame(strings.Repeat("abcdef", 7000)), frame("'last'")}
	for name, deliver := range map[string]func(io.Reader) io.Reader{
		"at once":           func(r io.Reader) io.Reader { return r },
		"byte by byte":      iotest.OneByteReader,
		"EOF with the data": iotest.DataErrReader,
		"with timeouts":     func(r io.Reader) io.Reader { return &stutterer{Reader: r} },
	} {
		r := kcodec.NewReader(deliver(bytes.NewReader(bytes.Join(frames, nil))))
		next := func() ([]byte, error) {
			for {
				if got, err := r.Next(); !errors.Is(err, os.ErrDeadlineExceeded) {
					return got, err
				}
			}
		}
		for k, want := range frames {
			if got, err := next(); err != nil || !bytes.Equal(got, want) || cap(got) != len(got) {
				t.Fatalf("%s: frame %d has %d bytes, capacity %d, %v; want %d", name, k, len(got), cap(got), err, len(want))
			}
		}
		if _, err := next(); err != io.EOF { //nolint:errorlint // callers compare it so
			t.Errorf("%s: at the end: %v", name, err)
		}
	}
}

type silent struct{}

func (silent) Read([]byte) (int, error) { return 0, nil }

func TestReaderRefusals(t *testing.T) {
	for _, tt := range []struct {
		stream   string
		limit    int
		sentinel error
		text     string
	}{
		{"0000", 0, io.ErrUnexpectedEOF, "after 2 of 4 bytes"},
		{"00000003 aa", 0, wire.ErrTruncated, "after 5 of 7 bytes"},
		{"00000003 aaaaaa", 2, wire.ErrTooLarge, "MaxFrameSize is 2"},
		{"06400001", 0, wire.ErrTooLarge, "MaxFrameSize is 104857600"},
		{"7fffffff", 0, wire.ErrTooLarge, ""},
		{"80000000", 0, wire.ErrMalformed, ""},
		{"'HTTP/1.1'", 0, wire.ErrTooLarge, "HTTP"},
		{"16030100 f5", 0, wire.ErrTooLarge, "TLS"},
		{"15030300 02 0250", 1 << 30, wire.ErrTruncated, "TLS"},
	} {
		r := kcodec.NewReader(bytes.NewReader(msgtest.Hex(tt.stream)))
		r.MaxFrameSize = tt.limit
		for range 2 {
			_, err := r.Next()
			if wantError(t, err, tt.sentinel, tt.text); errors.Is(err, io.EOF) {
				t.Errorf("%s: EOF inside a frame", tt.stream)
			}
		}
	}
	_, err := kcodec.NewReader(silent{}).Next()
	wantError(t, err, io.ErrNoProgress, "")
}

func TestReaderGrowsWithWhatArrives(t *testing.T) {
	r := kcodec.NewReader(bytes.NewReader(append(msgtest.Hex("7ffffff0"), make([]byte, 100_000)...)))
	r.MaxFrameSize = 1<<31 - 1
	var err error
	if n := msgtest.Allocated(func() { _, err = r.Next() }); n > 500_000 || !errors.Is(err, wire.ErrTruncated) {
		t.Errorf("a claim of 2 GiB and 100 kB took %d bytes, and gave %v", n, err)
	}
}
