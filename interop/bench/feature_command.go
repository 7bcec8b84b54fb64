package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/kcodec/kcodec/wire"
)

// The command, against peers/kgojson. Each run is a whole process, which writes to the null device.

// commandGroup has the rows whose allocations are made in other processes, and so are not counted.
const commandGroup = "command"

func init() {
	const peer = "kgo with encoding/json"
	register(
		feature{commandGroup + "/segment", peer, 256, 8192, "KiB", printSegment},
		feature{commandGroup + "/requests", peer, 256, 20_000, "frames", printRequests},
	)
}

// scratch is a folder that is removed when the benchmark ends.
var scratch string

// buildCommands puts both programs into scratch.
var buildCommands = sync.OnceValue(func() error {
	_, err := output("go", "build", "-o", scratch, "github.com/kcodec/kcodec/cmd/kcodec", "./bench/peers/kgojson")
	return err
})

// commandInput writes a file for the programs to read, and returns its path.
func commandInput(name string, data []byte) (string, error) {
	if err := buildCommands(); err != nil {
		return "", err
	}
	path := filepath.Join(scratch, name)
	return path, os.WriteFile(path, data, 0o666)
}

// process is the side that runs a program. Its result is what describe makes of each line of output.
func process(describe func(line []byte) []byte, program string, args ...string) side {
	program = filepath.Join(scratch, program)
	return side{
		run: func() { must(exec.Command(program, args...).Run()) },
		result: sync.OnceValue(func() (all []byte) {
			printed, err := output(program, args...)
			must(err)
			for line := range bytes.Lines([]byte(printed)) {
				all = append(all, describe(line)...)
			}
			return all
		}),
	}
}

func printSegment(w *world, kib int) (job, error) {
	var segment []byte
	for len(segment) < kib<<10 {
		shape := one(w, commonShapes)
		segment = append(segment, (&builderWriter{batches: shape.batches(w.Uint64())}).write()...)
	}
	path, err := commandInput(fmt.Sprint("segment-", kib), segment)
	return job{
		ours: process(describeBatchLine, "kcodec", "decode", "-records", path),
		peer: process(describeBatchLine, "kgojson", "records", path),
	}, err
}

func describeBatchLine(line []byte) []byte {
	var batch struct {
		BaseOffset int64
		Records    []struct {
			Offset, Timestamp int64
			Key, Value        string
			Headers           []struct{ Key, Value string }
		}
	}
	must(json.Unmarshal(line, &batch))
	return fmt.Append(nil, batch)
}

// printRequests has a consumer's requests: Fetch, Heartbeat and OffsetCommit.
func printRequests(w *world, frames int) (job, error) {
	var t traffic
	for _, src := range []source{
		generated("fetch", 16, (*world).fetchRequest),
		generated("heartbeat", 4, (*world).heartbeat),
		generated("commit", 9, func(w *world) message { return w.commit(w.members[0], false) }),
	} {
		bodies, err := src.make(w)
		if err != nil {
			return job{}, err
		}
		t = append(t, bodies...)
	}
	var capture []byte
	choices := t.frames()
	for range frames {
		capture = append(capture, one(w, choices)...)
	}
	path, err := commandInput(fmt.Sprint("requests-", frames), capture)
	ours := describeRequestLine(func(b *body, text []byte) []byte { return appendOurs(nil, b.oursFromJSON(text), b.version) })
	peer := describeRequestLine(func(b *body, text []byte) []byte { return b.franzFromJSON(text).AppendTo(nil) })
	return job{
		ours: process(ours, "kcodec", "decode", path),
		peer: process(peer, "kgojson", "requests", path),
	}, err
}

// describeRequestLine gives a line's header, and the bytes that encode makes of its body.
func describeRequestLine(encode func(b *body, text []byte) []byte) func([]byte) []byte {
	return func(line []byte) []byte {
		var frame struct {
			Header struct {
				RequestAPIKey, RequestAPIVersion int16
				CorrelationID                    int32
				ClientID                         string
			}
			Body json.RawMessage
		}
		must(json.Unmarshal(line, &frame))
		b := body{messageType: messageType{wire.APIKey(frame.Header.RequestAPIKey), true}, version: frame.Header.RequestAPIVersion}
		return fmt.Append(encode(&b, frame.Body), frame.Header)
	}
}
