package main

import (
	"strings"
	"unicode"
)

const commentWidth = 92

// comment wraps text into // lines. Whatever a schema says stays a comment: line breaks and
// other characters that do not print become spaces, and no line can read as a directive.
func comment(text string) code {
	var b strings.Builder
	width := 0
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		// Only a letter or a digit may begin a line, as gofmt acts on a line that begins "+build".
		first := []rune(word)[0]
		if width == 0 || width+len(word) > commentWidth && (unicode.IsLetter(first) || unicode.IsDigit(first)) {
			if width > 0 {
				b.WriteByte('\n')
			}
			b.WriteString("//")
			width = 0
		}
		b.WriteString(" " + word)
		width += 1 + len(word)
	}
	if width > 0 {
		b.WriteByte('\n')
	}
	return code(b.String())
}

// describe makes a doc sentence of a Go name and a description, or returns "" if there is none.
// A description in lower case continues the name; Kafka's own mostly begin with an article.
func describe(name, about string) string {
	if about = strings.TrimSpace(about); about == "" {
		return ""
	}
	if !strings.ContainsAny(about[len(about)-1:], ".?!") {
		about += "."
	}
	first, rest, _ := strings.Cut(about, " ")
	switch article := strings.ToLower(first); {
	case article == "the" || article == "a" || article == "an":
		return name + " is " + article + " " + rest
	case unicode.IsLower([]rune(first)[0]):
		return name + " " + about
	}
	return name + ": " + about
}

// versionsPhrase gives "versions 0-4" or "version 3".
func versionsPhrase(s span) string {
	if s.lo == s.hi() {
		return "version " + s.String()
	}
	return "versions " + s.String()
}

func capitalized(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
