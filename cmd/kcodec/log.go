package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/render"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/stream"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/record"
)

// A batch, like a legacy message, starts with its offset and the length of the rest.
const (
	batchHeadLen   = 12
	minBatchLength = 14
)

// printLog prints a line for each batch of a record set or a log segment, then one for a tail that
// is cut off or was never written. It stops at damage.
func (d *decoder) printLog(in *stream.Stream) error {
	log := render.Log{Topic: d.topic, Stated: d.topic != ""}
	if !log.Stated && isInMetadataFolder(d.file) {
		log.Topic = kraft.Topic
	}
	for in.Advance() {
		p, _ := in.NextSized(batchHeadLen, minBatchLength)
		d.current = piece{p, secret.Nowhere}
		if cutOff, err := d.printer.Batches(p.Data, &log, d.endLine); cutOff || err != nil {
			d.printTail(in, err)
			break
		}
	}
	return in.Err()
}

// isInMetadataFolder reports whether a file lies where a node keeps KRaft's log.
func isInMetadataFolder(file string) bool {
	path, err := filepath.Abs(file)
	return err == nil && file != "" && file != "-" && filepath.Base(filepath.Dir(path)) == kraft.Topic+"-0"
}

// printTail describes the rest of a log from the current piece on, which is no sound batch.
func (d *decoder) printTail(in *stream.Stream, err error) {
	data := d.current.Data
	if err == nil {
		if size := int64(len(data)) + in.Discard(); d.current.Offset == 0 {
			d.note(data, fmt.Errorf("the %d bytes end inside the first batch, or are no record set", size))
		} else {
			d.printCount("cutOffBytes", size)
		}
		return
	}
	if stream.AllZero(data) { // with log.preallocate, a broker makes a segment at its full size
		if more, atEnd := in.DiscardZeros(); atEnd {
			d.printCount("zeroFilledBytes", int64(len(data))+more)
			return
		}
	}
	d.note(data, err)
	if located := new(record.Error); errors.As(err, &located) {
		located.Position += int(d.current.Offset) // the message counts from the start of the log
	}
}

func (d *decoder) printCount(key string, n int64) {
	d.out.Open('{')
	d.out.Key(key).Int(n)
	d.endLine()
}
