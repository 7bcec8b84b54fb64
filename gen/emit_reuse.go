package main

import "fmt"

// emitReuse gives the small methods that the struct's users need of it.
func emitReuse(s *structure) code {
	var c code
	if s.element {
		seal := line("impl.Seal(&m.UnknownTags, k)")
		if s.leaf() {
			seal = line("impl.SealLeaf(&m.UnknownTags)")
		}
		distrust := test{"!impl.Unseal(&m.UnknownTags, k)"}
		for _, slice := range innerSlices(s, "m") {
			distrust = append(distrust, "len("+slice+") != 0")
		}
		c += function("retire readies m, at index k, to wait in spare capacity.",
			fmt.Sprintf("(m *%s) retire(k int)", s.goName), line("m.Reset()")+seal) +
			function("revive takes m out of spare capacity, and drops slices that another element may share.",
				fmt.Sprintf("(m *%s) revive(k int)", s.goName), ifThen(distrust.String(), line("*m = %s{}", s.goName)))
	}
	if s.element && !s.leaf() {
		c += function("shelve is retire for Decode, which needs no defaults.", fmt.Sprintf("(m *%s) shelve(k int)", s.goName), shelveFields(s))
	}
	if s.single {
		c += predicate(s, "isDefault", "isDefault reports whether every field has its default.", "", isSet)
	}
	if underNull(s) {
		c += predicate(s, "isBlank", "isBlank reports whether m is as Reset or an empty literal leaves it.", "m.isDefault() || ", isNonZero)
	}
	return c
}

func shelveFields(s *structure) code {
	var c code
	for _, f := range s.fields {
		switch v := content(f); {
		case f.fixed():
		case f.array && f.child != nil && f.child.leaf():
			c += dropViews(f.child, v, v+"[j]", "0") + line("%s = %[1]s[:0]", v)
		case f.array && f.child != nil:
			c += line("impl.Truncate(&%s, 0, (*%s).shelve)", v, f.child.goName)
		default:
			c += resetField(f)
		}
	}
	return c + line("impl.Clear(&m.UnknownTags)\nimpl.Seal(&m.UnknownTags, k)")
}

// dropViews keeps the leaves of slice, from an index on, from holding an old src alive. It is not
// worth a loop for nullable strings alone, which are mostly empty.
func dropViews(s *structure, slice, element, from string) code {
	var c code
	needed := false
	for _, f := range s.fields {
		if !f.fixed() {
			c += line("%s = %s", contentIn(element, f), f.typ.zero)
			needed = needed || !f.wrapped()
		}
	}
	if !needed {
		return ""
	}
	return line("for j := %s; j < len(%s); j++ { // these may view an old src", from, slice) + c + "}\n"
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

// innerSlices lists the slices that the struct at path owns, less its own UnknownTags.
func innerSlices(s *structure, path string) []string {
	var all []string
	for _, f := range s.fields {
		if at := contentIn(path, f); f.array {
			all = append(all, at)
		} else if f.child != nil {
			all = append(append(all, innerSlices(f.child, at)...), at+".UnknownTags")
		}
	}
	return all
}
