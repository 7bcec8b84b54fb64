// Package parse is the inverse of package render: it turns the JSON that the command prints back into
// bytes. Keys may come in any order. What cannot be written exactly as it is given is refused.
package parse

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/dump"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// Options say what the objects may hold.
type Options struct {
	// Body and Blob say that the objects are no frames or batches, but bare bodies or blobs.
	Body, Blob bool
	// Messages has a value of every message, and Blobs of those that tell their own version.
	Messages, Blobs []wire.Message
}

// A Kind is what an object stands for.
type Kind int

// Requests and responses can be mixed with each other, but not with other kinds.
const (
	Request Kind = iota
	Response
	Batch // or the tail of a log
	Bare  // a body or a blob
)

// A Piece is the bytes that one object stands for.
type Piece struct {
	Kind   Kind
	Stream wire.Null[int64] // tshark's number for the connection of a frame
	Data   []byte
}

type parser struct {
	msgjson.Reader
	options         Options
	messages, blobs map[string]wire.Message // by the schema's name

	pieces []Piece
	log    recordSet // what the batches among the pieces have been so far

	builder record.Builder
	codecs  compress.Codecs
	filler  int64 // bytes that have been made up for the tails of record sets
}

// Pieces reads objects that follow each other, with any spacing, or that stand in arrays.
// It overwrites the lines of text that are remarks. An error starts with the number of its line.
func Pieces(text []byte, o Options) ([]Piece, error) {
	p := &parser{options: o, messages: byName(o.Messages), blobs: byName(o.Blobs)}
	p.builder.Compressor = &p.codecs
	p.Hooks = msgjson.ReadHooks{Text: p.stringField, Bytes: p.bytesField, Extra: p.extraKey}
	p.Reset(text)
	blankRemarks(p.Data())
	for !p.AtEnd() {
		if p.Peek() != '[' {
			p.piece()
			continue
		}
		for more := p.OpenArray(); more; more = p.NextElement() {
			p.piece()
		}
	}
	if err := p.Err(); err != nil {
		return nil, locate(err, p.Data())
	}
	return p.pieces, nil
}

// blankRemarks turns the lines that hex input skips into white space. No line of JSON starts as they do.
func blankRemarks(text []byte) {
	for line := range bytes.Lines(text) {
		line = bytes.TrimLeft(line, " \t\ufeff")
		if len(line) == 0 || !dump.IsRemark(string(line[:min(len(line), len("```"))])) {
			continue
		}
		for k := 0; k < len(line) && line[k] != '\r' && line[k] != '\n'; k++ {
			line[k] = ' '
		}
	}
}

func byName(messages []wire.Message) map[string]wire.Message {
	named := make(map[string]wire.Message, len(messages))
	for _, m := range messages {
		named[m.Schema().Name] = m
	}
	return named
}

// another returns a new message of m's type, for the Reader to set.
func another(m wire.Message) wire.Message {
	return reflect.New(reflect.TypeOf(m).Elem()).Interface().(wire.Message)
}

func locate(err *wire.Error, text []byte) error {
	end := len(bytes.TrimRight(text, " \t\r\n")) // what is missing at the end is missing in the last line
	before := text[:min(max(err.Offset, 0), end)]
	line := 1 + bytes.Count(before, []byte("\n")) + bytes.Count(before, []byte("\r")) - bytes.Count(before, []byte("\r\n"))
	if err.Field == "" {
		return fmt.Errorf("line %d: %w", line, err.Err)
	}
	return fmt.Errorf("line %d: %s: %w", line, err.Field, err.Err)
}

// piece reads one of the outermost objects.
func (p *parser) piece() {
	p.Peek()
	start := p.Start()
	var piece Piece
	switch {
	case p.options.Blob:
		piece = Piece{Kind: Bare, Data: p.blobInPlace()}
	case p.options.Body:
		piece = Piece{Kind: Bare, Data: p.bareBody()}
	case p.isBatch():
		piece = Piece{Kind: Batch, Data: p.appendBatch(nil, &p.log)}
	default:
		piece = p.frame()
	}
	if len(p.pieces) > 0 && (piece.Kind == Batch) != (p.pieces[0].Kind == Batch) {
		p.FailAt(start, errors.New("frames and record batches cannot go into one output"))
	}
	p.pieces = append(p.pieces, piece)
}

// isBatch looks at the first key of the next object. Frames and batches have none in common.
func (p *parser) isBatch() (is bool) {
	p.Revisit(p.Start(), func() {
		is = p.OpenObject() && batchKeys.index(p.Key()) >= 0
	})
	return is
}
