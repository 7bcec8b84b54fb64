package main

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A damage is an error, and where in the current piece it lies.
type damage struct {
	at   int
	err  error
	hint string
}

// note keeps an error for report. Its offset counts from the start of part. If part is no view of
// the current piece, because it was decompressed, the error is put at the start of the piece.
func (d *decoder) note(part []byte, err error) { d.noteWithHint(part, err, "") }

func (d *decoder) noteWithHint(part []byte, err error, hint string) {
	at := 0
	if start := reflect.ValueOf(part).Pointer() - reflect.ValueOf(d.current.Data).Pointer(); len(part) > 0 && start < uintptr(len(d.current.Data)) {
		at = min(int(start)+offsetOf(err), len(d.current.Data))
	}
	d.pending = append(d.pending, damage{at, err, hint})
}

func offsetOf(err error) int {
	var inMessage *wire.Error
	var inRecords *record.Error
	switch {
	case errors.As(err, &inMessage):
		return max(inMessage.Offset, 0)
	case errors.As(err, &inRecords):
		return inRecords.Position
	}
	return 0
}

// maxExcerpts is how many errors come with their bytes. Each takes a search for secrets.
const maxExcerpts = 20

// report prints the errors noted.
func (d *decoder) report() {
	for _, p := range d.pending {
		d.reported++
		if d.printer.SawKRaft() {
			d.current.secretFrom = 0
		}
		text, excerpt := d.mask.Error(secret.Damage{Piece: d.current.Piece, From: d.current.secretFrom, At: p.at, Err: p.err}, d.reported <= maxExcerpts)
		d.printError("%sinput byte %d (%#[2]x): %s", d.place(), d.current.Offset+int64(p.at), text)
		if p.hint != "" {
			fmt.Fprintf(d.stderr, "(%s)\n", p.hint)
		}
		fmt.Fprint(d.stderr, excerpt)
	}
	d.pending = d.pending[:0]
}

// place names the current frame, if the input has frames.
func (d *decoder) place() (s string) {
	if d.connection.Valid {
		s = fmt.Sprintf("stream %d, ", d.connection.V)
	}
	if d.current.Direction != "" {
		s += d.current.Direction + " "
	}
	if d.current.Frame > 0 {
		s += fmt.Sprintf("frame %d, ", d.current.Frame)
	}
	return s
}

// printError prints a line on standard error, after the JSON that came before it.
func (d *decoder) printError(format string, args ...any) {
	_ = d.out.Flush() // a failure comes up again at the last Flush
	printLine(d.stderr, fmt.Sprintf(format, args...))
}

// printLine prints an error. Names of files, arguments and text from the wire can be in it, so it
// escapes whatever a terminal would obey.
func printLine(stderr io.Writer, message string) {
	var safe strings.Builder
	for len(message) > 0 {
		r, size := utf8.DecodeRuneInString(message)
		char := message[:size]
		message = message[size:]
		if msgjson.Invisible(r) || r == utf8.RuneError {
			char = strings.Trim(strconv.QuoteToASCII(char), `"`)
		}
		safe.WriteString(char)
	}
	fmt.Fprintf(stderr, "kcodec: %s\n", &safe)
}
