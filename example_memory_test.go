package kcodec_test

import (
	"bytes"
	"fmt"
	"io"
	"log"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// syncRequests returns a stream of two frames, of the oldest and the newest version.
func syncRequests() io.Reader {
	var stream []byte
	for k, group := range []string{"billing", "payroll"} {
		m := kmsg.NewSyncGroupRequest()
		m.GroupID = group
		kmsg.Add(&m.Assignments).Assignment = []byte("for " + group)
		var err error
		if stream, err = kcodec.AppendRequest(stream, &header.Request{APIVersion: []int16{0, 5}[k]}, m); err != nil {
			log.Fatal(err)
		}
	}
	return bytes.NewReader(stream)
}

// Each message is handled before the next frame is read, and a clone of it is kept.
func Example_processInPlace() {
	reader := kcodec.NewReader(syncRequests())
	var d wire.Decoder
	var h header.Request
	var req kmsg.SyncGroupRequest
	cache := map[string]*kmsg.SyncGroupRequest{}
	for range 2 {
		frame, err := reader.Next()
		if err == nil {
			_, err = kcodec.DecodeRequest(&d, frame, &h, &req)
		}
		if err != nil {
			log.Fatal(err)
		}

		if !wire.Equal(cache[req.GroupID], &req) {
			kept := wire.Clone(&req)
			cache[kept.GroupID] = kept
		}
	}
	fmt.Printf("%s\n", cache["billing"].Assignments[0].Assignment)
	// Output: for billing
}

// A job owns its frame and its message, so the next frame can be read while a worker has it.
func Example_handToWorkers() {
	type job struct {
		frame  []byte
		header header.Request
		req    kmsg.SyncGroupRequest
	}
	reader := kcodec.NewReader(syncRequests())
	var d wire.Decoder
	free, work := make(chan *job, 2), make(chan *job)
	free <- new(job)
	free <- new(job)
	go func() {
		defer close(work)
		for range 2 {
			var err error
			j := <-free
			if j.frame, err = reader.AppendNext(j.frame[:0]); err == nil {
				_, err = kcodec.DecodeRequest(&d, j.frame, &j.header, &j.req)
			}
			if err != nil {
				log.Fatal(err)
			}
			work <- j // the worker sends it back to free
		}
	}()
	for j := range work {
		fmt.Printf("%s\n", j.req.Assignments[0].Assignment)
		free <- j
	}
	// Output:
	// for billing
	// for payroll
}
