package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf16"
)

// maxInput is the size of a whole log segment. It holds for what a hex dump expands to as well.
const maxInput = 1 << 30

// readInput returns the bytes that the file, or stdin, holds or spells out in hex.
func readInput(file, form string, stdin io.Reader) ([]byte, error) {
	if file != "" && file != "-" {
		f, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		stdin = f
	}
	data, err := io.ReadAll(io.LimitReader(stdin, maxInput+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxInput {
		return nil, errors.New("the input is larger than 1 GiB")
	}
	if form != "raw" {
		if text := toUTF8(data); form == "hex" || isText(text) {
			if data, err = parseHex(string(text), maxInput); err != nil {
				return nil, fmt.Errorf("reading hex: %w (for raw bytes, pass -input raw)", err)
			}
		}
	}
	if len(data) == 0 {
		return nil, errors.New("the input is empty")
	}
	return data, nil
}

// toUTF8 drops a byte-order mark, and converts the UTF-16 that Windows tools write.
func toUTF8(data []byte) []byte {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	default:
		return bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	units := make([]uint16, len(data)/2-1)
	for k := range units {
		units[k] = order.Uint16(data[2+2*k:])
	}
	return []byte(string(utf16.Decode(units)))
}

// isText tells hex from raw bytes, whose sizes, counts and versions are full of control characters
// and 0xff.
func isText(data []byte) bool {
	return !slices.ContainsFunc(data, func(c byte) bool { return c < ' ' && (c < '\t' || c > '\r') || c == 0xff })
}
