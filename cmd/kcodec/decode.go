package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/render"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/stream"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/wire"
)

// A decoder prints the input of one run.
type decoder struct {
	*options
	stdin  io.Reader
	out    *msgjson.Writer
	stderr io.Writer

	mask    *secret.Mask
	printer *render.Printer
	frames  *frame.Decoder

	connection wire.Null[int64] // tshark's number for the conversation that is being printed
	current    piece
	pending    []damage // found in current
	reported   int
}

// A piece is what is being printed.
type piece struct {
	stream.Piece
	secretFrom int // where in it a secret may start, as package secret has said
}

func decode(o *options, stdin io.Reader, stdout, stderr io.Writer) error {
	d := &decoder{
		options: o, stdin: stdin, stderr: stderr, mask: &secret.Mask{Show: o.secrets},
		out:    &msgjson.Writer{Out: stdout, EscapeInvisible: true, KeepBadBytes: true},
		frames: frame.NewDecoder(),
	}
	d.printer = render.New(d.out, d.mask, d.note)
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

var errBothDirections = errors.New("the input holds both directions of a connection; pass it alone, without flags that say what it is")

func (d *decoder) printTwoFiles() error {
	return d.withInput(d.requests, func(requests input) error {
		return d.withInput(d.responses, func(responses input) error {
			if requests.stream == nil || responses.stream == nil {
				return errBothDirections
			}
			if !requests.stream.Advance() {
				return fmt.Errorf("%s: %w", d.requests, errEmpty)
			}
			d.printConversation(requests.stream, responses.stream, false)
			return nil
		})
	})
}

func (d *decoder) printInput(in input) error {
	switch {
	case in.stream == nil && d.modes() > 0:
		return errBothDirections
	case in.stream == nil:
		for _, c := range in.connections {
			d.printDumped(c)
		}
	case !in.stream.Advance():
		return errEmpty
	case d.records:
		return d.printLog(in.stream)
	case d.response != nil:
		d.printResponses(in.stream)
	case d.body != nil:
		return d.printBody(in.stream)
	case d.blob != nil:
		return d.printBlobs(in.stream)
	default:
		d.printRequests(in.stream, nil)
	}
	return nil
}

// endLine closes an object of the output, and reports the damage that was found inside it.
func (d *decoder) endLine() {
	d.out.Close('}')
	d.out.EndLine()
	d.report()
}
