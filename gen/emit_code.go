package main

import (
	"fmt"
	"strings"
)

// code is lines of Go, each ending in a newline.
type code string

func line(format string, args ...any) code { return code(fmt.Sprintf(format, args...) + "\n") }

func ifThen(condition string, body code) code { return line("if %s {", condition) + body + "}\n" }

// function declares a function, with a comment unless doc is empty.
func function(doc, signature string, body code) code {
	return "\n" + comment(doc) + line("func %s {", signature) + body + "}\n"
}

// oneLiner is function for a body that gofmt may leave on the line of the signature.
func oneLiner(doc, signature, body string) code {
	return "\n" + comment(doc) + line("func %s { %s }", signature, body)
}

// A test is a condition that holds if any of its terms does.
type test []string

func (t test) String() string {
	if len(t) > 2 {
		return strings.Join(t, " ||\n")
	}
	return strings.Join(t, " || ")
}

// when narrows t to the cases in which a single term holds too. An empty one always does.
func (t test) when(term string) test {
	switch {
	case term == "":
		return t
	case len(t) == 1:
		return test{term + " && " + t[0]}
	}
	return test{term + " && (" + t.String() + ")"}
}

// A scope is the function that is being printed. Its statements ask it for scratch variables and
// for a way out, and it then declares what they have used.
type scope struct {
	exported bool // it is Decode or AppendTo, which has more to do after a failure

	usesBytes, usesCount, jumps bool
}

// bytes names the variable for a window of the buffer.
func (fn *scope) bytes() string { fn.usesBytes = true; return "b" }

// count names the variable for an array's count.
func (fn *scope) count() string { fn.usesCount = true; return "n" }

const returnFailed code = "return impl.Failed\n"

func (fn *scope) fail() code { return fn.giveUp("impl.Failed") }

// giveUp leaves the fields. result is an expression whose value is impl.Failed.
func (fn *scope) giveUp(result string) code {
	if fn.jumps = fn.exported; fn.jumps {
		return line("i = %s\ngoto done", result)
	}
	return line("return %s", result)
}

// locals declares the scratch variables. Call it after the statements have been made.
func (fn *scope) locals() code {
	var c code
	if fn.usesBytes {
		c += line("var b []byte")
	}
	if fn.usesCount {
		c += line("var n int")
	}
	return c
}

// enclose puts what the statements need before and after them.
func (fn *scope) enclose(statements code) code {
	if fn.jumps {
		statements += line("done:")
	}
	return fn.locals() + statements
}
