package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/dump"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/stream"
)

// An input is what a file holds: one stream of bytes, or else connections with both directions.
type input struct {
	stream      *stream.Stream
	connections []dump.Connection
}

var errEmpty = errors.New("the input is empty")

// withInput keeps a file open while use reads it.
func (d *decoder) withInput(name string, use func(input) error) error {
	file, size, err := openFile(name, d.stdin)
	if err != nil {
		return err
	}
	defer file.Close()
	var in input
	in.stream, in.connections, err = stream.Read(flushingReader{file, d.out.Flush}, size, d.form)
	if err != nil && d.requests != "" {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err != nil {
		return err
	}
	return use(in)
}

// openFile opens a file, or stdin for "" and "-". size is 0 if it is not known.
func openFile(name string, stdin io.Reader) (r io.ReadCloser, size int64, err error) {
	f, _ := stdin.(*os.File)
	r = io.NopCloser(stdin)
	if name != "" && name != "-" {
		if f, err = os.Open(name); err != nil {
			return nil, 0, err
		}
		r = f
	}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	return r, size, nil
}

// A flushingReader prints what has been decoded before it waits for more of a pipe.
type flushingReader struct {
	io.Reader
	flush func() error
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.flush(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
