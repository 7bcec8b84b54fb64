package kcodec_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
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
		// A bit of appends says which call reads each time, so the two also finish each other's frames.
		for appends := range 8 {
			r, calls := kcodec.NewReader(deliver(bytes.NewReader(bytes.Join(frames, nil)))), 0
			once := func() ([]byte, error) {
				if calls++; appends>>(calls%3)&1 == 0 {
					return r.Next()
				}
				dst := append(make([]byte, 0, 10), "kept"...)
				out, err := r.AppendNext(dst)
				if !bytes.HasPrefix(out, []byte("kept")) || err != nil && (len(out) != len(dst) || &out[0] != &dst[0]) {
					t.Fatalf("%s: AppendNext returned %.10q, %v", name, out, err)
				}
				return slices.Clip(out[len(dst):]), err
			}
			next := func() ([]byte, error) {
				for {
					if got, err := once(); !errors.Is(err, os.ErrDeadlineExceeded) {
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
		{"00010000 aa", 0, wire.ErrTruncated, "after 5 of 65540 bytes"},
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
		appendNext := func() ([]byte, error) { return r.AppendNext(nil) }
		for _, next := range []func() ([]byte, error){appendNext, r.Next, r.Next, appendNext} {
			_, err := next()
			wantError(t, err, tt.sentinel, tt.text)
			if errors.Is(err, io.EOF) {
				t.Errorf("%s: EOF inside a frame", tt.stream)
			}
		}
	}
	_, err := kcodec.NewReader(silent{}).Next()
	wantError(t, err, io.ErrNoProgress, "")
}

func TestReaderGrowsWithWhatArrives(t *testing.T) {
	for _, next := range []func(*kcodec.Reader) ([]byte, error){
		(*kcodec.Reader).Next,
		func(r *kcodec.Reader) ([]byte, error) { return r.AppendNext(nil) },
	} {
		r := kcodec.NewReader(bytes.NewReader(append(msgtest.Hex("7ffffff0"), make([]byte, 100_000)...)))
		r.MaxFrameSize = 1<<31 - 1
		var err error
		if n := msgtest.Allocated(func() { _, err = next(r) }); n > 500_000 || !errors.Is(err, wire.ErrTruncated) {
			t.Errorf("a claim of 2 GiB and 100 kB took %d bytes, and gave %v", n, err)
		}
	}
}

func TestReaderHoldsAtMostSixteenTimesWhatArrives(t *testing.T) {
	for _, claimed := range []int{5000, 70_000, 1 << 20, 3_000_000} {
		whole := zeroFrame(claimed)
		for arrived := 4; arrived < claimed; arrived += arrived/2 + 1 {
			r := kcodec.NewReader(bytes.NewReader(whole[:arrived]))
			var err error
			// Beside the last buffer, this counts the earlier ones and the error.
			if n := msgtest.Allocated(func() { _, err = r.Next() }); int(n) > 18*arrived+16_000 || !errors.Is(err, wire.ErrTruncated) {
				t.Errorf("%d of %d bytes took %d, and gave %v", arrived, claimed, n, err)
			}
		}
	}
}

func TestAFirstLargeFrameIsAllocatedAboutOnce(t *testing.T) {
	for _, size := range []int{300_000, 1 << 20, 1<<20 + 1, 3_000_000} {
		r := kcodec.NewReader(bytes.NewReader(zeroFrame(size)))
		var err error
		if n := msgtest.Allocated(func() { _, err = r.Next() }); int(n) > size*5/4 || err != nil {
			t.Errorf("a frame of %d bytes took %d, and gave %v", size, n, err)
		}
	}
}

func zeroFrame(size int) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(size)), make([]byte, size)...)
}

func TestAppendNextReadsStraightIntoDst(t *testing.T) {
	stream := slices.Concat(zeroFrame(2<<20), zeroFrame(10), zeroFrame(5000))
	r, dst := kcodec.NewReader(&endless{b: stream}), make([]byte, 0, len(stream))
	readAll := func() (err error) {
		for dst = dst[:0]; len(dst) < len(stream) && err == nil; {
			dst, err = r.AppendNext(dst)
		}
		return err
	}
	if n := msgtest.Allocated(func() { check(t, readAll()) }); n > 100_000 || !bytes.Equal(dst, stream) {
		t.Errorf("the Reader took %d bytes of its own, and gave %d of %d", n, len(dst), len(stream))
	}
	allocatesNothing(t, "AppendNext", readAll)
}

func TestAppendNextNeverReturnsTheReadersBuffer(t *testing.T) {
	r := kcodec.NewReader(iotest.OneByteReader(bytes.NewReader(slices.Concat(frame("'one'"), frame("'two'"), frame("'six'")))))
	first, err := r.Next()
	check(t, err)
	kept, err := r.AppendNext(first[:0])
	check(t, err)
	if _, err := r.Next(); err != nil || !bytes.Equal(kept, frame("'two'")) {
		t.Errorf("the kept frame became %q, %v", kept, err)
	}
}

func TestReaderReleasesALargeBuffer(t *testing.T) {
	const large = 9 << 20
	r := kcodec.NewReader(&endless{b: append(zeroFrame(large), slices.Repeat(frame("'small'"), 1000)...)})
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	for k := range 1001 {
		got, err := r.Next()
		check(t, err)
		if k > 0 && !bytes.Equal(got, frame("'small'")) {
			t.Fatalf("frame %d = %.20q", k, got)
		}
		if k == 32 {
			if held := heap() - before; held > 1<<20 {
				t.Errorf("32 frames after a large one, the Reader holds %d bytes", held)
			}
		}
	}
}

func TestReaderKeepsABufferThatItNeeds(t *testing.T) {
	r := kcodec.NewReader(&endless{b: append(zeroFrame(2<<20), slices.Repeat(frame("'small'"), 31)...)})
	allocatesNothing(t, "one large frame in 32", func() (err error) {
		for k := 0; k < 32 && err == nil; k++ {
			_, err = r.Next()
		}
		return err
	})
}
