package journal

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Printable returns err with a text that is safe to print. Brokers choose the names of topics, hosts
// and members, and a control character in one could forge a log line or command a terminal.
func Printable(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	isHidden := func(r rune) bool { return !strconv.IsPrint(r) }
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isHidden) {
		return err
	}
	quoted := strconv.Quote(text)
	return &escaped{text: strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`), cause: err}
}

type escaped struct {
	text  string
	cause error
}

func (e *escaped) Error() string { return e.text }
func (e *escaped) Unwrap() error { return e.cause }
