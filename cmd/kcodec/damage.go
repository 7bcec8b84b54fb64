package main

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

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
	if start := reflect.ValueOf(part).Pointer() - reflect.ValueOf(d.current.data).Pointer(); len(part) > 0 && start < uintptr(len(d.current.data)) {
		at = min(int(start)+offsetOf(err), len(d.current.data))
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
		maskFrom, excerpt := d.current.secretFrom, ""
		if d.reported++; d.reported <= maxExcerpts && len(d.current.data) > 0 {
			maskFrom = d.maskFrom(p.at)
			excerpt = d.excerpt(p.at, maskFrom)
		}
		if maskFrom <= p.at && maskFrom < len(d.current.data) && !d.secrets {
			p.err = withoutNumbers(p.err)
		}
		if d.printError("%sinput byte %d (%#[2]x): %v", d.place(), d.current.offset+int64(p.at), p.err); p.hint != "" {
			fmt.Fprintf(d.stderr, "(%s)\n", p.hint)
		}
		fmt.Fprint(d.stderr, excerpt)
	}
	d.pending = d.pending[:0]
}

// withoutNumbers drops the size, length or count that an error quotes, which may be bytes of a secret.
func withoutNumbers(err error) error {
	if errors.As(err, new(badSize)) {
		return fmt.Errorf("frame: %w: the size does not fit the bytes that are left", wire.ErrMalformed)
	}
	var located *wire.Error
	if !errors.As(err, &located) {
		return err
	}
	bare := *located
	for errors.Unwrap(bare.Err) != nil {
		bare.Err = errors.Unwrap(bare.Err)
	}
	return &bare
}

// place names the current frame, if the input has frames.
func (d *decoder) place() (s string) {
	if d.connection.Valid {
		s = fmt.Sprintf("stream %d, ", d.connection.V)
	}
	if d.current.direction != "" {
		s += d.current.direction + " "
	}
	if d.current.frame > 0 {
		s += fmt.Sprintf("frame %d, ", d.current.frame)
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
		if message = message[size:]; msgjson.Invisible(r) || r == utf8.RuneError {
			char = strings.Trim(strconv.QuoteToASCII(char), `"`)
		}
		safe.WriteString(char)
	}
	fmt.Fprintf(stderr, "kcodec: %s\n", &safe)
}

// excerpt shows the rows around a byte of the current piece as hexdump -C does, with a mark under
// that byte. It keeps to the piece, because a neighbour may hold a secret.
func (d *decoder) excerpt(at, maskFrom int) string {
	const width, margin = 16, len("00000000  ")
	data := d.current.data
	column := int((d.current.offset + int64(at)) % width)
	marked, masked := at-column, false
	var out strings.Builder
	for first := marked - 2*width; first <= marked+2*width; first += width {
		if first != marked && (first+width <= 0 || first >= len(data)) {
			continue
		}
		var digits, text strings.Builder
		for k := first; k < first+width; k++ {
			switch {
			case k < 0 || k >= len(data):
				digits.WriteString("   ")
				text.WriteByte(' ')
			case k >= maskFrom:
				digits.WriteString("** ")
				text.WriteByte('*')
				masked = true
			default:
				fmt.Fprintf(&digits, "%02x ", data[k])
				text.WriteString(printable(data[k : k+1]))
			}
		}
		fmt.Fprintf(&out, "%08x  %s |%s|\n", d.current.offset+int64(first), &digits, &text)
		if first == marked {
			fmt.Fprintf(&out, "%*s^^\n", margin+3*column, "")
		}
	}
	if masked {
		out.WriteString("(** may be part of a secret; -secrets shows it)\n")
	}
	return out.String()
}
