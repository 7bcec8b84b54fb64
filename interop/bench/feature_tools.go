package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/kcodec/kcodec/kmsg"
)

// The command's encode against peers/jsonkgo, and kjson on messages that are mostly bytes.

func init() {
	records := sizedSource{"records", 11, 4, 1024, "KiB", (*world).produceOfKiB}
	register(
		feature{"command/encode", "encoding/json with kmsg", 256, 5000, "frames", encodeRequests},
		records.feature("kjson/records/marshal", "encoding/json", marshalJSON),
		records.feature("kjson/records/unmarshal", "encoding/json", func(t traffic) job { return unmarshalJSON(t, bytes.Clone) }),
	)
}

// produceOfKiB has one partition. To kjson, its records are any bytes.
func (w *world) produceOfKiB(kib int) message {
	m := kmsg.NewProduceRequest()
	topic := kmsg.Add(&m.TopicData)
	topic.Name = one(w, w.topics).name
	kmsg.Add(&topic.PartitionData).Records = w.blob(kib<<9, 3*kib<<9)
	return m
}

var buildEncodePeer = sync.OnceValue(func() error {
	_, err := output("go", "build", "-o", scratch, "./bench/peers/jsonkgo")
	return err
})

// encodeRequests has each side turn its own JSON of a consumer's requests back into frames.
func encodeRequests(w *world, frames int) (job, error) {
	var t traffic
	for len(t) < frames {
		next := one(w, []struct {
			m       message
			version int16
		}{{w.fetchRequest(), 16}, {w.heartbeat(), 4}, {w.commit(w.members[0], false), 9}})
		b, err := encodeBody(next.m, next.version)
		if err != nil {
			return job{}, err
		}
		t = append(t, b)
	}
	capture, err := commandInput(fmt.Sprint("encoded-", frames), bytes.Join(t.frames(), nil))
	if err != nil {
		return job{}, err
	}
	ours, err := printedBy(capture, "kcodec", "decode")
	if err != nil {
		return job{}, err
	}
	peer, err := printedBy(capture, "kgojson", "requests")
	if err != nil {
		return job{}, err
	}
	return job{
		ours: process(bytes.Clone, "kcodec", "encode", "-output", "raw", ours),
		peer: process(bytes.Clone, "jsonkgo", peer),
	}, buildEncodePeer()
}

// printedBy returns the path of a file with what a program prints for a capture.
func printedBy(capture, program, mode string) (string, error) {
	lines, err := output(filepath.Join(scratch, program), mode, capture)
	if err != nil {
		return "", err
	}
	return commandInput(filepath.Base(capture)+"-"+program, []byte(lines))
}
