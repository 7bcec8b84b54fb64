package main

import (
	"fmt"
	"strings"
)

// emitSchema gives the message's table and schema. They are static data, so they need no code at
// start-up, and the linker drops them with the message.
func emitSchema(m *message) code {
	var c code
	if !m.straightLine {
		c = line("\nvar %s = tabledriven.Codec{Schema: &%s, Message: (*%s)(nil)}", tableVar(m), schemaVar(m), m.root.goName)
	}
	c += line("\nvar %s = wire.Schema{", schemaVar(m)) +
		line("Name: %q, MinVersion: %d, MaxVersion: %d, FlexibleVersions: %q,", m.name, m.versions.lo, m.versions.hi(), m.flexible)
	if m.role != roleData {
		c += line("APIKey: wire.Null[wire.APIKey]{V: %d, Valid: true},", m.apiKey)
	}
	if m.recordType >= 0 {
		c += line("RecordType: wire.Null[int16]{V: %d, Valid: true},", m.recordType)
	}
	c += line("Fields: %s,\n}", fieldList(m.root))
	for _, s := range m.structs[1:] {
		c += line("\nvar %s = %s", fieldsVar(s), fieldList(s))
	}
	return c
}

func fieldList(s *structure) code {
	c := line("[]wire.Field{")
	for _, f := range s.fields {
		parts := []string{fmt.Sprintf("Name: %q, GoName: %q, Type: wire.Type%s", f.name, f.goName, f.typ.title)}
		add := func(when bool, part string) {
			if when {
				parts = append(parts, part)
			}
		}
		add(f.renamedTo != "", fmt.Sprintf("RenamedTo: %q", f.renamedTo))
		if f.pair != nil {
			add(f.replaces, fmt.Sprintf("Replaces: %q", f.pair.goName))
		}
		add(f.array, "Array: true")
		add(true, fmt.Sprintf("Versions: %q", f.versions))
		add(!f.nullable.empty(), fmt.Sprintf("NullableVersions: %q", f.nullable))
		add(!f.tagged.empty(), fmt.Sprintf("TaggedVersions: %q, Tag: %d", f.tagged, f.tag))
		add(f.ownFlex, fmt.Sprintf("FlexibleVersions: %q", f.compact))
		add(f.ignorable, "Ignorable: true")
		add(f.entity != "", "EntityType: wire."+f.entity)
		add(f.holds != "", fmt.Sprintf("Holds: %q", f.holds))
		add(f.def.text != "", fmt.Sprintf("Default: %q", f.def.text))
		if f.child != nil {
			add(true, "Fields: "+fieldsVar(f.child))
		}
		c += line("{%s},", strings.Join(parts, ", "))
	}
	return c + "}"
}
