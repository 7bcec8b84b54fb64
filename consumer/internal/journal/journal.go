// Package journal collects what the parts of a consumer have to tell people: log lines, and the
// errors that need a person.
package journal

import (
	"log/slog"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/fifo"
	"github.com/kcodec/kcodec/consumer/internal/pace"
)

const (
	// maxWarnings limits the warnings of one second, since one failure can hit every partition.
	maxWarnings = 50
	// maxErrors limits the errors that wait for the application.
	maxErrors = 16
)

// A Line is one line for the driver's log.
type Line struct {
	Level   slog.Level
	Message string
	Attrs   []slog.Attr
}

// A Journal holds lines and errors until they are taken.
type Journal struct {
	clock *pace.Clock

	lines     fifo.Queue[Line]
	secondEnd pace.Time
	warnings  int // since the second began, those that were left out included

	errors  fifo.Queue[error]
	unheard map[string]bool // the texts of the errors that the application has yet to see; at most maxErrors
}

// New returns an empty journal.
func New(clock *pace.Clock) *Journal {
	return &Journal{clock: clock, unheard: map[string]bool{}}
}

// Log adds a line.
func (j *Journal) Log(level slog.Level, message string, attrs ...slog.Attr) {
	if level == slog.LevelWarn {
		if j.clock.Reached(j.secondEnd) {
			j.secondEnd = j.clock.After(time.Second)
			j.warnings = 0
		}
		j.warnings++
		if j.warnings == maxWarnings+1 {
			j.lines.Push(Line{Level: level, Message: "leaving out the other warnings of this second"})
		}
		if j.warnings > maxWarnings {
			return
		}
	}
	j.lines.Push(Line{Level: level, Message: message, Attrs: attrs})
}

// Warn logs an error.
func (j *Journal) Warn(message string, err error) {
	j.Log(slog.LevelWarn, message, slog.Any("err", Printable(err)))
}

// Report tells the application of an error, unless the same is waiting for it.
func (j *Journal) Report(err error) {
	if len(j.unheard) == maxErrors || j.unheard[err.Error()] {
		return
	}
	j.unheard[err.Error()] = true
	j.errors.Push(Printable(err))
}

// Trouble logs a failure that another try may mend, and reports any other.
func (j *Journal) Trouble(a action.Action, err error) {
	if a == action.Fail {
		j.Report(err)
		return
	}
	j.Warn("will try again", err)
}

// Heard notes that the application has seen all errors, so that the same may be reported again.
func (j *Journal) Heard() {
	if len(j.unheard) > 0 {
		clear(j.unheard)
	}
}

// HasLines reports whether TakeLine would return one.
func (j *Journal) HasLines() bool { return j.lines.Len() > 0 }

// TakeLine returns the oldest line, if there is one.
func (j *Journal) TakeLine() (Line, bool) { return j.lines.Pop() }

// TakeError returns the oldest error, or nil.
func (j *Journal) TakeError() error {
	err, _ := j.errors.Pop()
	return err
}
