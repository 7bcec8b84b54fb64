package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/kcodec/kcodec/internal/textfile"
)

// An input is what a file holds: one stream of bytes, or else connections with both directions.
type input struct {
	stream        *stream
	conversations []conversation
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

// readInput leaves raw bytes in r, to be read a piece at a time. Hex is read whole.
func readInput(r io.Reader, size int64, form string) (input, error) {
	s := &stream{r: bufio.NewReaderSize(r, 64<<10), size: size}
	_, err := s.r.Peek(len("\ufeff"))
	s.keep(err)
	head, _ := s.r.Peek(s.r.Buffered())
	if form == "raw" || form == "" && !isText(textfile.UTF8(head)) {
		return input{stream: s}, s.err
	}
	all, err := s.whole()
	if err != nil {
		return input{}, err
	}
	text := textfile.UTF8(all.data)
	if form == "" && !isText(text) {
		return input{stream: streamOf(all.data)}, nil
	}
	in, err := parseText(string(text), maxHeld)
	if err != nil {
		return input{}, fmt.Errorf("reading hex: %w (for raw bytes, pass -input raw)", err)
	}
	return in, nil
}

var errEmpty = errors.New("the input is empty")

// isText tells hex from raw bytes, whose sizes, counts and versions are full of control characters
// and 0xff.
func isText(data []byte) bool {
	return !slices.ContainsFunc(data, func(c byte) bool { return c < ' ' && (c < '\t' || c > '\r') || c == 0xff })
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
