package main

import (
	"github.com/kcodec/kcodec/cmd/kcodec/internal/blob"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/stream"
	"github.com/kcodec/kcodec/internal/framing"
	"github.com/kcodec/kcodec/kmsg"
)

// printBody prints the body that is all of the input.
func (d *decoder) printBody(in *stream.Stream) (err error) {
	if d.current.Piece, err = in.Whole(); err != nil {
		return err
	}
	rest, err := d.body.Decode(nil, d.current.Data, d.version)
	d.current.secretFrom = secret.InMessage(d.body)
	if err != nil {
		d.note(d.current.Data, err)
		return nil
	}
	d.out.Open('{')
	d.printer.Message(d.body, d.version, rest)
	d.endLine()
	return nil
}

// printBlobs prints the blob that is all of the input, or each entry of a .txnindex file.
func (d *decoder) printBlobs(in *stream.Stream) (err error) {
	if d.current.Piece, err = in.Whole(); err != nil {
		return err
	}
	d.current.secretFrom = secret.InMessage(d.blob)
	_, isIndex := d.blob.(*kmsg.AbortedTxn)
	for rest := d.current.Data; len(rest) > 0; {
		b, err := blob.Decode(nil, rest, d.blob)
		if err != nil {
			d.note(rest, err)
			return nil
		}
		size := len(rest)
		if isIndex {
			size = framing.PrefixLen + b.Message.EncodedSize(b.Version)
		}
		d.out.Open('{')
		d.printer.Blob(b, rest[:size], nil)
		d.endLine()
		rest = rest[size:]
	}
	return nil
}
