package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

func batchOf(values ...[]byte) []byte {
	var b record.Builder
	for _, value := range values {
		b.Add(0, nil, value)
	}
	return must(b.AppendTo(nil))
}

// allocated returns how many bytes decoding a file allocates in all.
func allocated(t *testing.T, content []byte, flags ...string) int {
	t.Helper()
	args := append([]string{"decode", tempFile(t, content)}, flags...)
	var before, after runtime.MemStats
	var stderr strings.Builder
	runtime.ReadMemStats(&before)
	if code := run(args, nil, io.Discard, &stderr); code != 0 {
		t.Fatalf("exit code %d: %s", code, &stderr)
	}
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestMemoryFollowsTheLargestPiece(t *testing.T) {
	const size, slack = 8 << 20, 2 << 20
	batch := batchOf(bytes.Repeat([]byte{0xff}, size/256), bytes.Repeat([]byte("a"), size/256))
	produce := func(set []byte) *kmsg.ProduceRequest {
		m := kmsg.NewProduceRequest()
		kmsg.Add(&kmsg.Add(&m.TopicData).PartitionData).Records = set
		return m
	}
	log, frames := bytes.Repeat(batch, 128), bytes.Repeat(requestFrame(produce(batch), 7), 128)
	for name, tt := range map[string]struct{ got, limit int }{
		"a log":       {allocated(t, log, "-records"), slack},
		"many frames": {allocated(t, frames), slack},
		"one frame":   {allocated(t, requestFrame(produce(log), 7)), size + slack},
		"a body":      {allocated(t, must(produce(log).AppendTo(nil, 7)), "-body", "ProduceRequest", "-version", "7"), size + slack},
	} {
		if tt.got > tt.limit {
			t.Errorf("%s of %d bytes allocates %d, want at most %d", name, size, tt.got, tt.limit)
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestAFrameIsPrintedBeforeThePipeEnds(t *testing.T) {
	var stdout, stderr strings.Builder
	var printedEarly string
	frame := msgtest.Hex(heartbeat)
	pipe := io.MultiReader(iotest.OneByteReader(bytes.NewReader(frame)), readerFunc(func([]byte) (int, error) {
		printedEarly = stdout.String()
		return 0, errors.New("the pipe broke")
	}))
	if code := run([]string{"decode"}, pipe, &stdout, &stderr); code != 1 || printedEarly != heartbeatJSON || !strings.Contains(stderr.String(), "the pipe broke") {
		t.Errorf("exit code %d; printed %q before the end, then %q", code, printedEarly, &stderr)
	}
}

func TestTailsOfALog(t *testing.T) {
	batch, zeros := batchOf([]byte("v")), make([]byte, 200_000)
	for _, tt := range []struct {
		name string
		log  [][]byte
		code int
		want string
	}{
		{"preallocated", [][]byte{batch, zeros}, 0, "]}\n" + `{"zeroFilledBytes":200000}` + "\n"},
		{"never written", [][]byte{zeros[:12]}, 0, `{"zeroFilledBytes":12}`},
		{"too few zeros to tell", [][]byte{batch, zeros[:11]}, 0, `{"cutOffBytes":11}`},
		{"cut off", [][]byte{batch, batch[:30]}, 0, `{"cutOffBytes":30}`},
		{"a length past the limit", [][]byte{batch, zeros[:8], {0x7f}, zeros}, 0, `{"cutOffBytes":200009}`},
		{"a hole", [][]byte{batch, zeros, batch}, 1, fmt.Sprintf("input byte %d (%#[1]x): batch at offset 0: byte %[1]d: malformed", len(batch))},
		{"half written", [][]byte{batch, batch[:40], zeros}, 1, "checksum"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			command(t, slices.Concat(tt.log...), "decode -records").expect(t, tt.code, tt.want)
		})
	}
}

func TestOnlyTheFirstErrorsComeWithBytes(t *testing.T) {
	damaged := batchOf([]byte("v"))
	damaged[len(damaged)-2]++
	m := kmsg.NewProduceRequest()
	kmsg.Add(&kmsg.Add(&m.TopicData).PartitionData).Records = damaged
	r := command(t, bytes.Repeat(requestFrame(m, 7), 3*maxExcerpts), "decode")
	if errs, excerpts := strings.Count(r.stderr, "kcodec: "), strings.Count(r.stderr, "^^"); errs != 3*maxExcerpts || excerpts != maxExcerpts {
		t.Errorf("%d errors with %d excerpts, want %d with %d", errs, excerpts, 3*maxExcerpts, maxExcerpts)
	}
}
