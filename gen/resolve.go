package main

import "slices"

// resolve works out the versions in which each struct of a message is used, and drops the fields
// and structs that no stable version has.
func resolve(m *message) {
	m.root.versions = m.versions
	for _, s := range usersFirst(m.root) {
		if s.versions.empty() {
			continue
		}
		m.structs = append(m.structs, s)
		s.fields = slices.DeleteFunc(s.fields, func(f *field) bool { return !f.versions.overlaps(s.versions) })
		for _, f := range s.fields {
			used := f.versions.and(s.versions)
			if !f.nullable.overlaps(used) {
				f.nullable = span{}
			}
			if !f.tagged.overlaps(used) {
				f.tagged = span{}
			}
			if f.pair != nil && !f.pair.versions.overlaps(s.versions) {
				f.pair = nil
			}
			if child := f.child; child != nil {
				child.versions = child.versions.hull(used)
				child.usedBy = append(child.usedBy, s.goName+"."+f.goName)
				child.element = child.element || f.array
				child.single = child.single || !f.array
			}
		}
	}
}

// usersFirst lists the structs below root in the order of their fields, except that a common
// struct comes after all that use it.
func usersFirst(root *structure) []*structure {
	var order []*structure
	seen := map[*structure]bool{}
	var visit func(*structure)
	visit = func(s *structure) {
		if s == nil || seen[s] {
			return
		}
		seen[s] = true
		for _, f := range slices.Backward(s.fields) {
			visit(f.child)
		}
		order = append(order, s)
	}
	visit(root)
	slices.Reverse(order)
	return order
}
