package main

import (
	"fmt"
	"slices"
)

// addFunctions is in each package that has an array of structs.
const addFunctions code = `
// Add appends an element with its defaults to *s, and returns it. The pointer holds until the
// next Add on s. Add writes only into an array that it has made for s; it copies any other first.
// The message's Reset keeps the arrays made since an earlier Reset, so in a loop of Reset and Add
// only the first turn allocates.
func Add[T any, P interface {
	*T
	Reset()
}](s *[]T) *T {
	return impl.Add[T, P](s)
}

// AddSome is [Add] for a nullable array, which it makes valid.
func AddSome[T any, P interface {
	*T
	Reset()
}](s *wire.Null[[]T]) *T {
	s.Valid = true
	return Add[T, P](&s.V)
}
`

// emitAPIs gives the look-ups by API key. They are switches, not tables filled at start-up, so
// only a program that calls NewRequest or NewResponse links every message.
func emitAPIs(units []*unit) code {
	var messages []*message
	for _, u := range units {
		messages = append(messages, u.messages...)
	}
	slices.SortStableFunc(messages, func(a, b *message) int { return a.apiKey - b.apiKey })

	var list, lookups code
	listed := 0
	constructors := map[role]code{}
	for _, m := range messages {
		constructors[m.role] += line("case %d:\nreturn New%s()", m.apiKey, m.root.goName)
		if m.role == roleRequest {
			lookups += line("case %d:\nreturn apis[%d], true", m.apiKey, listed)
			listed++
			list += line("{Key: %d, MinVersion: %d, MaxVersion: %d, FlexibleVersions: %q}, // %s",
				m.apiKey, m.versions.lo, m.versions.hi(), m.flexible, m.name)
		}
	}
	constructor := func(kind string, r role) code {
		return function(fmt.Sprintf("New%s returns the message for an API key, with its defaults, or nil if the package has none.", kind),
			fmt.Sprintf("New%s(key wire.APIKey) wire.%[1]s", kind), line("switch key {")+constructors[r]+line("}\nreturn nil"))
	}
	return constructor("Request", roleRequest) + constructor("Response", roleResponse) +
		function("APIs lists the package's requests in the order of their keys.", "APIs() []wire.API",
			line("return append([]wire.API(nil), apis[:]...)")) +
		function("LookupAPI returns the versions of a request, if the package has it.", "LookupAPI(key wire.APIKey) (wire.API, bool)",
			line("switch key {")+lookups+line("}\nreturn wire.API{}, false")) +
		line("\nvar apis = [...]wire.API{") + list + "}\n"
}
