package main

import (
	"cmp"
	"fmt"
	"strings"
)

// emitTypes declares the message's structs.
func emitTypes(m *message) code {
	var c code
	for _, s := range m.structs {
		c += "\n" + structDoc(s) + line("type %s struct {", s.goName)
		c += line("_ struct{} // forces keyed literals, as Kafka adds fields")
		for _, f := range s.fields {
			c += "\n" + comment(describe(f.goName, f.about)) + comment(fieldFacts(s, f)) + line("%s %s", f.goName, goTypeOf(f))
		}
		if s == m.root {
			c += "\n" + comment(m.storageField()+" is for Decode's own use.") + line("%s wire.Storage `json:\"-\"`", m.storageField())
		}
		tags := "UnknownTags must stay empty: no version of this struct has tagged fields."
		if !s.flexible().empty() {
			tags = "UnknownTags holds the tagged fields that the schema does not name. " + capitalized(docVersions(m, s.flexible())) + "."
		}
		c += "\n" + comment(tags) + line("UnknownTags []wire.Tag\n}")
	}
	return c
}

func structDoc(s *structure) code {
	m := s.message
	if s != m.root {
		use := "the type of"
		if !s.single {
			use = "an element of"
		}
		doc := comment(fmt.Sprintf("%s is %s [%s].", s.goName, use, strings.Join(s.usedBy, "] and [")))
		if s.about != "" {
			doc += "//\n" + comment(describe("It", s.about))
		}
		return doc
	}
	facts := capitalized(versionsPhrase(m.versions))
	if !s.flexible().empty() {
		facts += fmt.Sprintf(", flexible from %d", s.flexible().lo)
	}
	if m.role != roleData {
		facts = fmt.Sprintf("API key %d. %s", m.apiKey, facts)
	}
	return comment(cmp.Or(describe(s.goName, s.about), s.goName+" is the message of the schema "+m.name+".")) + "//\n" +
		comment(fmt.Sprintf("%s. Start from [New%s], which applies the defaults.", facts, s.goName))
}

// docVersions leaves a range open if it reaches the newest version.
func docVersions(m *message, s span) string {
	if s.end == m.versions.end {
		s.end = openEnd
	}
	return versionsPhrase(s)
}

// fieldFacts gives the field's versions, and its default where that is not plain from its type.
func fieldFacts(s *structure, f *field) string {
	m, used := s.message, f.versions.and(s.versions)
	facts := []string{capitalized(docVersions(m, used))}
	switch {
	case used == s.versions:
	case f.pair != nil && f.ignorable:
		facts[0] += "; dropped in the others, if " + f.pair.goName + " is set"
	case f.ignorable && f.holdsCode():
		facts[0] += "; dropped in the others, if their fields have the same error code"
	case f.ignorable:
		facts[0] += "; dropped in the others"
	default:
		facts[0] += "; must be unset in the others"
	}
	qualified := func(fact string, in span) {
		switch in = in.and(used); in {
		case span{}:
		case used:
			facts = append(facts, fact)
		default:
			facts = append(facts, fact+" in "+docVersions(m, in))
		}
	}
	qualified(fmt.Sprintf("Tag %d", f.tag), f.tagged)
	qualified("Nullable", f.nullable)
	switch {
	case f.def.literal != "":
		facts = append(facts, "Default "+f.def.literal)
	case f.nullable.empty():
	case f.def.null:
		facts = append(facts, "Default null")
	default:
		facts = append(facts, "Default empty, not null")
	}
	if f.renamedTo != "" {
		facts = append(facts, "Later releases of Kafka call it "+f.renamedTo)
	}
	return strings.Join(facts, ". ") + "."
}

func goTypeOf(f *field) string {
	t := cmp.Or(f.goType, f.typ.goType)
	if f.child != nil {
		t = f.child.goName
	}
	if f.array {
		t = "[]" + t
	}
	if f.wrapped() {
		t = "wire.Null[" + t + "]"
	}
	return t
}

// ref is the expression for the field of m, and content for what a wire.Null holds of it.
func ref(f *field) string     { return "m." + f.goName }
func content(f *field) string { return contentIn("m", f) }

// contentIn is content for a field of the struct at path.
func contentIn(path string, f *field) string {
	if f.wrapped() {
		return path + "." + f.goName + ".V"
	}
	return path + "." + f.goName
}
