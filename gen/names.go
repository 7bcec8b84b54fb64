package main

import (
	"regexp"
	"slices"
	"strings"
)

// The rules here decide users' Go names. A change to them breaks programs.

var (
	namePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,199}$`)
	wordPattern = regexp.MustCompile(`[A-Z]+[a-z0-9]*|[a-z0-9]+`)

	initialisms = strings.Fields(`ACL API CPU CRC DNS HTTP HTTPS ID IP ISR JSON RPC SASL SQL SSL TCP TLS TTL UDP UID URI URL UUID XML`)
)

func isName(s string) bool { return namePattern.MatchString(s) }

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

// words splits a name at its capitals: "APIKeys" is API and Keys, but "TopicIDs" ends in IDs.
func words(name string) []string {
	var out []string
	for _, w := range wordPattern.FindAllString(name, -1) {
		tail := strings.TrimLeft(w, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
		if caps := len(w) - len(tail); caps > 1 && tail != "" && tail != "s" && tail[0] > '9' {
			out, w = append(out, w[:caps-1]), w[caps-1:]
		}
		out = append(out, w)
	}
	return out
}

// goName exports a schema's name, with Go's initialisms.
func goName(name string) string {
	var b strings.Builder
	for _, w := range words(name) {
		upper := strings.ToUpper(w)
		switch singular := strings.TrimSuffix(upper, "S"); {
		case slices.Contains(initialisms, upper):
			b.WriteString(upper)
		case slices.Contains(initialisms, singular):
			b.WriteString(singular + "s")
		default:
			b.WriteString(upper[:1] + w[1:])
		}
	}
	return b.String()
}

// structName is the message's Go name, then the struct's, less the words that both begin with.
func structName(message, name string) string {
	outer, inner := words(message), words(goName(name))
	shared := 0
	for shared < min(len(outer), len(inner)-1) && outer[shared] == inner[shared] {
		shared++
	}
	return message + strings.Join(inner[shared:], "")
}

func unexported(name string) string {
	first := words(name)[0]
	return strings.ToLower(first) + name[len(first):]
}

func fileName(name string) string {
	return strings.ToLower(strings.Join(words(name), "_")) + generatedSuffix
}
