package stream

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/dump"
	"github.com/kcodec/kcodec/internal/textfile"
)

// Read returns what a file holds: one stream of bytes, or else connections with both directions.
// It leaves raw bytes in r, to be read a piece at a time, and reads hex whole. The size is 0 if it is
// not known. The form is "raw", "hex", or "" to tell by the content.
func Read(r io.Reader, size int64, form string) (*Stream, []dump.Connection, error) {
	s := &Stream{r: bufio.NewReaderSize(r, 64<<10), size: size}
	_, err := s.r.Peek(len("\ufeff"))
	s.keep(err)
	head, _ := s.r.Peek(s.r.Buffered())
	if form == "raw" || form == "" && !isText(textfile.UTF8(head)) {
		return s, nil, s.err
	}
	all, err := s.Whole()
	if err != nil {
		return nil, nil, err
	}
	text := textfile.UTF8(all.Data)
	if form == "" && !isText(text) {
		return Of(dump.Side{Data: all.Data}), nil, nil
	}
	switch d, err := dump.Parse(string(text), MaxHeld); {
	case err != nil:
		return nil, nil, fmt.Errorf("reading hex: %w (for raw bytes, pass -input raw)", err)
	case d.Connections != nil:
		return nil, d.Connections, nil
	default:
		return Of(dump.Side{Data: d.Data}), nil, nil
	}
}

// isText tells hex from raw bytes, whose sizes, counts and versions are full of control characters
// and 0xff.
func isText(data []byte) bool {
	return !slices.ContainsFunc(data, func(c byte) bool { return c < ' ' && (c < '\t' || c > '\r') || c == 0xff })
}

// ReadWhole returns all of a file, up to [MaxHeld]. The size is 0 if it is not known.
func ReadWhole(r io.Reader, size int64) ([]byte, error) {
	all, err := (&Stream{r: bufio.NewReader(r), size: size}).Whole()
	return all.Data, err
}
