package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/parse"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/stream"
	"github.com/kcodec/kcodec/wire"
)

// encodeOptions are the arguments of encode.
type encodeOptions struct {
	requests, responses string // files to write
	body, blob          bool
	file, form          string
}

func parseEncodeOptions(args []string) (*encodeOptions, error) {
	o := new(encodeOptions)
	flags := flag.NewFlagSet("encode", flag.ContinueOnError)
	flags.StringVar(&o.requests, "requests", "", "")
	flags.StringVar(&o.responses, "responses", "", "")
	flags.BoolVar(&o.body, "body", false, "")
	flags.BoolVar(&o.blob, "blob", false, "")
	flags.StringVar(&o.form, "output", "", "")
	var err error
	o.file, err = parseFlags(flags, args)
	switch {
	case err != nil:
		return nil, err
	case (o.requests == "") != (o.responses == ""):
		return nil, usagef("-requests and -responses go together: each names the file to write one direction to")
	case o.requests != "" && o.requests == o.responses:
		return nil, usagef("-requests and -responses take different files; without them, both directions go into one dump")
	case o.body && o.blob || o.requests != "" && (o.body || o.blob):
		return nil, usagef("give only one of -requests, -body and -blob")
	case o.form != "" && o.form != "raw" && o.form != "hex":
		return nil, usagef("-output is raw or hex, not %q", o.form)
	}
	return o, nil
}

// encode writes nothing unless all of the input can be encoded.
func encode(o *encodeOptions, stdin io.Reader, stdout io.Writer) error {
	file, size, err := openFile(o.file, stdin)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := stream.ReadWhole(file, size)
	if err != nil {
		return err
	}
	pieces, err := parse.Pieces(text, parse.Options{Body: o.body, Blob: o.blob, Messages: bodies(), Blobs: blobs()})
	switch {
	case err != nil:
		return err
	case len(pieces) == 0:
		return errEmpty
	case o.requests != "":
		return o.writeTwoFiles(pieces, stdout)
	}

	isOneSide := !slices.ContainsFunc(pieces, func(p parse.Piece) bool { return p.Kind != pieces[0].Kind || p.Stream != pieces[0].Stream })
	switch {
	case isOneSide:
		return o.writePieces(stdout, pieces)
	case o.form == "raw":
		return errors.New("raw bytes cannot tell directions or connections apart, and the input has several; " +
			"leave out -output, or pass -requests FILE -responses FILE")
	}
	return writeDump(stdout, byConnection(pieces))
}

// writePieces writes raw bytes, or a line of hex for each piece.
func (o *encodeOptions) writePieces(out io.Writer, pieces []parse.Piece) error {
	asHex := o.form == "hex" || o.form == "" && isTerminal(out)
	w := bufio.NewWriterSize(out, 64<<10) // it keeps the first error for Flush
	for _, p := range pieces {
		if asHex {
			fmt.Fprintf(w, "%x\n", p.Data)
		} else {
			_, _ = w.Write(p.Data)
		}
	}
	return w.Flush()
}

// isTerminal takes any character device for one.
func isTerminal(out io.Writer) bool {
	f, ok := out.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func (o *encodeOptions) writeTwoFiles(pieces []parse.Piece, stdout io.Writer) error {
	if pieces[0].Kind == parse.Batch {
		return errors.New("the input has record batches, which are neither requests nor responses")
	}
	if n := len(byConnection(pieces)); n > 1 {
		return fmt.Errorf(`the input has %d connections, and two files hold one; pick it by its "stream"`, n)
	}
	write := func(name string, kind parse.Kind) error {
		side := slices.DeleteFunc(slices.Clone(pieces), func(p parse.Piece) bool { return p.Kind != kind })
		if name == "-" {
			return o.writePieces(stdout, side)
		}
		f, err := os.Create(name)
		if err != nil {
			return err
		}
		return errors.Join(o.writePieces(f, side), f.Close())
	}
	if err := write(o.requests, parse.Request); err != nil {
		return err
	}
	return write(o.responses, parse.Response)
}

// byConnection groups frames by their stream, and keeps their order.
func byConnection(pieces []parse.Piece) [][]parse.Piece {
	var connections [][]parse.Piece
	index := make(map[wire.Null[int64]]int)
	for _, p := range pieces {
		k, ok := index[p.Stream]
		if !ok {
			k = len(connections)
			index[p.Stream] = k
			connections = append(connections, nil)
		}
		connections[k] = append(connections[k], p)
	}
	return connections
}

// writeDump writes the form of "tshark -z follow,tcp,raw": a line of hex for each frame, with the
// broker's indented.
func writeDump(out io.Writer, connections [][]parse.Piece) error {
	const rule = "===================================================================\n"
	w := bufio.NewWriterSize(out, 64<<10)
	for _, frames := range connections {
		fmt.Fprint(w, rule+"Follow: tcp,raw\n")
		if number := frames[0].Stream; number.Valid {
			fmt.Fprintf(w, "Filter: tcp.stream eq %d\n", number.V)
		}
		for _, p := range frames {
			if p.Kind == parse.Response {
				fmt.Fprint(w, "\t")
			}
			fmt.Fprintf(w, "%x\n", p.Data)
		}
		fmt.Fprint(w, rule)
	}
	return w.Flush()
}
