package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Schemas are JSON with comments, and mistakes in them need line numbers; encoding/json gives
// neither.

type jsonKind int

const (
	jsonAbsent jsonKind = iota
	jsonNull
	jsonBool
	jsonNumber
	jsonString
	jsonArray
	jsonObject
)

func (k jsonKind) String() string {
	return [...]string{"nothing", "null", "a boolean", "a number", "a string", "an array", "an object"}[k]
}

// A value is a JSON value. The zero value stands for a key that is not there.
type value struct {
	kind    jsonKind
	line    int
	text    string // of a string, or the spelling of another scalar
	items   []value
	members []member // in order, repeated keys too
}

func (v value) given() bool { return v.kind != jsonAbsent }

type member struct {
	key  string
	line int
	value
}

type syntaxError struct {
	line int
	what string
}

// maxJSONDepth bounds the recursion. It leaves room for the checker's own, clearer limit.
const maxJSONDepth = 4 * maxNesting

type jsonParser struct {
	rest string
	line int
	err  *syntaxError // the first; rest is empty after it
}

func parseJSON(text string) (value, *syntaxError) {
	p := jsonParser{rest: text, line: 1}
	v := p.value(0)
	p.skipSpace()
	if p.rest != "" {
		p.expected("the end of the file")
	}
	return v, p.err
}

func (p *jsonParser) fail(what string) {
	if p.err == nil {
		p.err = &syntaxError{p.line, what}
	}
	p.rest = ""
}

func (p *jsonParser) expected(what string) {
	found := "the end of the file"
	if p.rest != "" {
		r, _ := utf8.DecodeRuneInString(p.rest)
		found = fmt.Sprintf("%q", r)
	}
	p.fail("expected " + what + ", found " + found)
}

func (p *jsonParser) advance(n int) string {
	passed := p.rest[:n]
	p.line += strings.Count(passed, "\n")
	p.rest = p.rest[n:]
	return passed
}

func (p *jsonParser) skipSpace() {
	for {
		p.advance(len(p.rest) - len(strings.TrimLeft(p.rest, " \t\n\u00a0")))
		switch {
		case strings.HasPrefix(p.rest, "//"):
			comment, _, _ := strings.Cut(p.rest, "\n")
			p.advance(len(comment))
		case strings.HasPrefix(p.rest, "/*"):
			comment, _, closed := strings.Cut(p.rest[2:], "*/")
			if !closed {
				p.fail("a comment that never ends")
				return
			}
			p.advance(len(comment) + 4)
		default:
			return
		}
	}
}

// accept passes over the token if it comes next.
func (p *jsonParser) accept(token string) bool {
	p.skipSpace()
	rest, ok := strings.CutPrefix(p.rest, token)
	p.rest = rest
	return ok
}

func (p *jsonParser) value(depth int) value {
	p.skipSpace()
	v := value{line: p.line}
	switch {
	case depth > maxJSONDepth:
		p.fail(fmt.Sprintf("nested too deeply; structs may be nested %d deep", maxNesting))
	case p.accept("{"):
		v.kind = jsonObject
		p.list("}", func() { v.members = append(v.members, p.member(depth)) })
	case p.accept("["):
		v.kind = jsonArray
		p.list("]", func() { v.items = append(v.items, p.value(depth+1)) })
	case strings.HasPrefix(p.rest, `"`):
		v.kind, v.text = jsonString, p.quoted()
	default:
		v.kind, v.text = p.word()
	}
	return v
}

// list reads items up to the closing token. A comma after the last one does no harm.
func (p *jsonParser) list(closing string, item func()) {
	for p.err == nil && !p.accept(closing) {
		item()
		if !p.accept(",") && !strings.HasPrefix(p.rest, closing) {
			p.expected("',' or '" + closing + "'")
		}
	}
}

func (p *jsonParser) member(depth int) member {
	if !strings.HasPrefix(p.rest, `"`) {
		p.expected("a key in double quotes")
		return member{}
	}
	m := member{line: p.line, key: p.quoted()}
	if !p.accept(":") {
		p.expected("':'")
	}
	m.value = p.value(depth + 1)
	return m
}

func (p *jsonParser) quoted() string {
	for i := 1; i < len(p.rest) && p.rest[i] != '\n'; i++ {
		switch p.rest[i] {
		case '\\':
			i++
		case '"':
			var s string
			literal := strings.ReplaceAll(p.advance(i+1), "\t", `\t`)
			if err := json.Unmarshal([]byte(literal), &s); err != nil {
				p.fail(err.Error())
			}
			return s
		}
	}
	p.fail("a string that does not end on its line")
	return ""
}

// word reads a number, a boolean or null.
func (p *jsonParser) word() (jsonKind, string) {
	n := strings.IndexAny(p.rest, ",:{}[]/\" \t\n\u00a0")
	if n < 0 {
		n = len(p.rest)
	}
	switch word := p.advance(n); {
	case word == "":
		p.expected("a value")
	case word == "null":
		return jsonNull, word
	case word == "true" || word == "false":
		return jsonBool, word
	case json.Valid([]byte(word)):
		return jsonNumber, word
	default:
		p.fail(fmt.Sprintf("%.40q is not a JSON value; text needs double quotes", word))
	}
	return jsonAbsent, ""
}
