package main

import (
	"regexp"
	"strings"
)

// initialisms spells the words of keys and codes that Go writes in capitals.
var initialisms = map[string]string{
	"Acls": "ACLs", "Api": "API", "Id": "ID", "Ids": "IDs", "Isr": "ISR", "Sasl": "SASL",
}

// word matches one word of a name in CamelCase or in UPPER_CASE.
var word = regexp.MustCompile(`[A-Z][a-z0-9]+|[A-Z0-9]+`)

// goName turns "InitProducerId" into "InitProducerID", and "UNKNOWN_MEMBER_ID" into "UnknownMemberID".
func goName(name string) string {
	var b strings.Builder
	for _, w := range word.FindAllString(name, -1) {
		w = w[:1] + strings.ToLower(w[1:])
		if initialism, ok := initialisms[w]; ok {
			w = initialism
		}
		b.WriteString(w)
	}
	return b.String()
}
