package main

import "strings"

// Files that serve the whole package.
const (
	addFile  = "add" + generatedSuffix
	apisFile = "apis" + generatedSuffix
)

// checkNames finds the declarations and the files that would have the same name.
func checkNames(units []*unit, found *problems) {
	const generator = "the generator's own"
	owners := map[string]string{"Add": generator, "AddSome": generator, addFile: generator, apisFile: generator}
	if len(requestsOf(units)) > 1 {
		for _, name := range strings.Fields("NewRequest NewResponse APIs LookupAPI") {
			owners[name] = generator
		}
	}
	claim := func(s *structure, names ...string) bool {
		for _, name := range names {
			if owner, taken := owners[name]; taken {
				key := "goType"
				if s == s.message.root {
					key = "goName"
				}
				found.add(s.at, "the Go name %s collides with %s; choose another with %q", name, owner, key)
				return false
			}
			owners[name] = "that of " + s.at.field + " (" + s.at.String() + ")"
		}
		return true
	}
	for _, u := range units {
		distinct := true
		for _, m := range u.messages {
			if !claim(m.root, m.root.goName, "New"+m.root.goName, schemaVar(m), tableVar(m)) {
				distinct = false
				continue
			}
			for _, s := range m.structs[1:] {
				claim(s, s.goName, fieldsVar(s))
			}
		}
		if distinct {
			claim(u.messages[0].root, u.file)
		}
	}
}

func requestsOf(units []*unit) []*message {
	var requests []*message
	for _, u := range units {
		if m := u.messages[0]; m.role == roleRequest {
			requests = append(requests, m)
		}
	}
	return requests
}

func schemaVar(m *message) string   { return unexported(m.root.goName) + "Schema" }
func tableVar(m *message) string    { return unexported(m.root.goName) + "Table" }
func fieldsVar(s *structure) string { return unexported(s.goName) + "Fields" }
