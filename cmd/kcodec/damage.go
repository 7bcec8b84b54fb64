package main

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A damage is an error, and where in the input it lies.
type damage struct {
	at  int
	err error
}

// note keeps an error for report. Its offset counts from the start of part, a view of the input.
func (d *decoder) note(part []byte, err error) {
	at := d.start
	if len(part) > 0 {
		at = int(reflect.ValueOf(part).Pointer() - reflect.ValueOf(d.input).Pointer())
	}
	var inMessage *wire.Error
	var inRecords *record.Error
	if errors.As(err, &inMessage) {
		at += max(inMessage.Offset, 0)
	} else if errors.As(err, &inRecords) {
		at += inRecords.Position
	}
	d.pending, d.damaged = append(d.pending, damage{at, err}), true
}

// report prints the errors noted, after the JSON that came before them.
func (d *decoder) report() {
	if len(d.pending) == 0 {
		return
	}
	_ = d.out.w.Flush() // a failure comes up again at the last Flush
	frame := ""
	if d.frames > 0 {
		frame = fmt.Sprintf("frame %d, ", d.frames)
	}
	maskFrom := d.secretsFrom()
	for _, p := range d.pending {
		fmt.Fprintf(d.stderr, "kcodec: %sinput byte %d (%#[2]x): %v\n%s", frame, p.at, p.err, d.excerpt(p.at, maskFrom))
	}
	d.pending = d.pending[:0]
}

// excerpt shows the rows around input[at] as hexdump -C does, with a mark under that byte.
// It keeps to the current frame, because a neighbour may hold a secret.
func (d *decoder) excerpt(at, maskFrom int) string {
	const width, margin = 16, len("00000000  ")
	var out strings.Builder
	marked := at / width * width
	for first := max(marked-2*width, d.start/width*width); first <= marked+2*width && (first < d.end || first == marked); first += width {
		var digits, text strings.Builder
		for k := first; k < first+width; k++ {
			switch {
			case k < d.start || k >= d.end:
				digits.WriteString("   ")
				text.WriteByte(' ')
			case k >= maskFrom:
				digits.WriteString("** ")
				text.WriteByte('*')
			default:
				fmt.Fprintf(&digits, "%02x ", d.input[k])
				text.WriteString(printable(d.input[k : k+1]))
			}
		}
		fmt.Fprintf(&out, "%08x  %s |%s|\n", first, &digits, &text)
		if first == marked {
			fmt.Fprintf(&out, "%*s^^\n", margin+3*(at-first), "")
		}
	}
	if strings.Contains(out.String(), "** ") && maskFrom < d.end {
		out.WriteString("(** may be part of a SASL secret; -secrets shows it)\n")
	}
	return out.String()
}
