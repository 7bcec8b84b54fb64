package main

import "fmt"

// emitPredicates gives the small methods that the encoders of the struct's users need.
func emitPredicates(s *structure) code {
	var c code
	if s.single {
		c += predicate(s, "isDefault", "isDefault reports whether every field has its default.", "", isSet)
	}
	if underNull(s) {
		c += predicate(s, "isBlank", "isBlank reports whether m is as Reset or an empty literal leaves it.", "m.isDefault() || ", isNonZero)
	}
	return c
}

func predicate(s *structure, name, doc, shortcut string, differs func(*field) test) code {
	var terms test
	for _, f := range s.fields {
		terms = append(terms, differs(f)...)
	}
	return function(doc, fmt.Sprintf("(m *%s) %s() bool", s.goName, name),
		line("differs := %s", append(terms, "len(m.UnknownTags) != 0"))+line("return %s!differs", shortcut))
}

// underNull reports whether s is held by value in a wire.Null, directly or not.
func underNull(s *structure) bool {
	under := map[*structure]bool{}
	for _, user := range s.message.structs {
		for _, f := range user.fields {
			if f.isStruct() && (f.wrapped() || under[user]) {
				under[f.child] = true
			}
		}
	}
	return under[s]
}
