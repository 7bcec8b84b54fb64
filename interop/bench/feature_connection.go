package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kcodec/kcodec"
)

// What a connection needs around its frames. franz-go exports none of it, so the peers are written
// here as its client does the same.

func init() {
	register(
		feature{"reader/next", "bufio and io.ReadFull", 100, 100_000, "bytes a frame", readFrames},
		feature{"reader/first-frame", "io.ReadFull", 1000, 1_000_000, "bytes", readFirstFrame},
		feature{"in-flight", "a mutex and a slice", 1, 64, "requests at once", pairResponses},
	)
}

func (w *world) frame(size int) []byte {
	return kbin.AppendBytes(nil, w.blob(size-size/2, size+size/2))
}

// readSized reads a frame into buf, which grows to what the frame claims.
func readSized(r io.Reader, buf []byte) []byte {
	buf = slices.Grow(buf[:0], 4)[:4]
	_, err := io.ReadFull(r, buf)
	must(err)
	size := int(binary.BigEndian.Uint32(buf))
	buf = slices.Grow(buf, size)[:4+size]
	_, err = io.ReadFull(r, buf[4:])
	must(err)
	return buf
}

func readFrames(w *world, size int) (job, error) {
	var data []byte
	frames := max((256<<10)/size, 8)
	for range frames {
		data = append(data, w.frame(size)...)
	}
	var stream bytes.Reader
	reader := kcodec.NewReader(&stream)
	ours := func(out *transcript) {
		stream.Reset(data)
		for range frames {
			frame, err := reader.Next()
			must(err)
			out.add(frame)
		}
	}
	buffered := bufio.NewReader(&stream)
	var buf []byte
	peer := func(out *transcript) {
		stream.Reset(data)
		for range frames {
			buf = readSized(buffered, buf)
			out.add(buf)
		}
	}
	return job{transcribed(ours), transcribed(peer), frames}, nil
}

func readFirstFrame(w *world, size int) (job, error) {
	data := kbin.AppendBytes(nil, w.blob(size, size))
	ours := func(out *transcript) {
		frame, err := kcodec.NewReader(bytes.NewReader(data)).Next()
		must(err)
		out.add(frame)
	}
	peer := func(out *transcript) { out.add(readSized(bytes.NewReader(data), nil)) }
	return job{ours: transcribed(ours), peer: transcribed(peer)}, nil
}

// A waitingQueue is the peer of kcodec.InFlight.
type waitingQueue struct {
	mu      sync.Mutex
	waiting []waitingRequest
}

type waitingRequest struct {
	key, version  int16
	correlationID int32
}

func (q *waitingQueue) add(frame []byte) {
	r := kbin.Reader{Src: frame[4:]}
	request := waitingRequest{r.Int16(), r.Int16(), r.Int32()}
	must(r.Complete())
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, request)
}

func (q *waitingQueue) match(frame []byte) waitingRequest {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 || q.waiting[0].correlationID != int32(binary.BigEndian.Uint32(frame[4:])) {
		must(errors.New("the response answers no request"))
	}
	oldest := q.waiting[0]
	q.waiting = q.waiting[1:]
	return oldest
}

func pairResponses(w *world, atOnce int) (job, error) {
	requestBodies, requestErr := heartbeats.traffic(w, 1)
	responseBodies, responseErr := heartbeatResps.traffic(w, 1)
	if err := errors.Join(requestErr, responseErr); err != nil {
		return job{}, err
	}
	requests, responses := requestBodies.frames(), responseBodies.frames()

	inFlight := new(kcodec.InFlight[struct{}])
	ours := func(out *transcript) {
		for first := 0; first < len(requests); first += atOnce {
			for _, frame := range requests[first : first+atOnce] {
				_, err := inFlight.Add(frame, struct{}{})
				must(err)
			}
			for _, frame := range responses[first : first+atOnce] {
				p, err := inFlight.Match(frame)
				must(err)
				out.addHeader(p.CorrelationID, "")
			}
		}
	}
	queue := new(waitingQueue)
	peer := func(out *transcript) {
		for first := 0; first < len(requests); first += atOnce {
			for _, frame := range requests[first : first+atOnce] {
				queue.add(frame)
			}
			for _, frame := range responses[first : first+atOnce] {
				out.addHeader(queue.match(frame).correlationID, "")
			}
		}
	}
	return job{transcribed(ours), transcribed(peer), len(requests)}, nil
}
