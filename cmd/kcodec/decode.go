package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// A decoder prints the input of one run.
type decoder struct {
	*options
	stdin  io.Reader
	out    *msgjson.Writer
	stderr io.Writer

	strings     wire.Decoder
	scanner     record.Scanner
	coordinator kmsg.CoordinatorRecord

	connection wire.Null[int64] // tshark's number for the conversation that is being printed
	current    piece
	pending    []damage // found in current
	reported   int
}

func decode(o *options, stdin io.Reader, stdout, stderr io.Writer) error {
	d := &decoder{
		options: o, stdin: stdin, stderr: stderr,
		strings: wire.Decoder{UnsafeStrings: true}, // a message is printed before its bytes are overwritten
		scanner: record.Scanner{Decompressor: new(compress.Codecs), ControlRecords: true},
	}
	d.out = &msgjson.Writer{Out: stdout, EscapeInvisible: true, Hook: d}
	var err error
	if o.requests != "" {
		err = d.printTwoFiles()
	} else {
		err = d.withInput(o.file, d.printInput)
	}
	d.report()
	if flushErr := d.out.Flush(); flushErr != nil {
		return flushErr
	}
	if err == nil && d.reported > 0 {
		return errReported
	}
	return err
}

// withInput keeps a file open while use reads it.
func (d *decoder) withInput(name string, use func(input) error) error {
	file, size, err := openFile(name, d.stdin)
	if err != nil {
		return err
	}
	defer file.Close()
	in, err := readInput(flushingReader{file, d.out.Flush}, size, d.form)
	if err != nil && d.requests != "" {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err != nil {
		return err
	}
	return use(in)
}

var errBothDirections = errors.New("the input holds both directions of a connection; pass it alone, without flags that say what it is")

func (d *decoder) printTwoFiles() error {
	return d.withInput(d.requests, func(requests input) error {
		return d.withInput(d.responses, func(responses input) error {
			if requests.stream == nil || responses.stream == nil {
				return errBothDirections
			}
			if !requests.stream.advance() {
				return fmt.Errorf("%s: %w", d.requests, errEmpty)
			}
			d.printConversation(conversation{requests: requests.stream, responses: responses.stream})
			return nil
		})
	})
}

func (d *decoder) printInput(in input) error {
	switch {
	case in.stream == nil && d.modes() > 0:
		return errBothDirections
	case in.stream == nil:
		for _, c := range in.conversations {
			d.printDumped(c)
		}
	case !in.stream.advance():
		return errEmpty
	case d.records:
		return d.printLog(in.stream)
	case d.response != nil:
		d.printResponses(in.stream)
	case d.blob != nil || d.body != nil:
		return d.printOneMessage(in.stream)
	default:
		d.printRequests(in.stream, nil)
	}
	return nil
}

// printOneMessage prints the body or the blob that is all of the input.
func (d *decoder) printOneMessage(in *stream) (err error) {
	if d.current, err = in.whole(); err != nil {
		return err
	}
	m, version, data := d.body, d.version, d.current.data
	var rest []byte
	if m != nil {
		rest, err = m.Decode(&d.strings, data, version)
	} else {
		m = d.blob
		version, err = decodeBlob(data, m)
	}
	if holdsSecrets(m.Schema().Fields) {
		d.current.secretFrom = 0
	}
	if err != nil {
		d.note(data, err)
		return nil
	}
	d.out.Open('{')
	d.printMessage(m, version, rest, nil)
	d.endLine()
	return nil
}

// endLine closes an object of the output, and reports the damage that was found inside it.
func (d *decoder) endLine() {
	d.out.Close('}')
	d.out.EndLine()
	d.report()
}
