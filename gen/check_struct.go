package main

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kcodec/kcodec/internal/jsonkey"
)

// Limits on a message's shape. Kafka's own nest at most 5 deep and have fewer than 40 fields.
const (
	maxNesting = 32
	maxFields  = 1000 // of a struct, with those of the structs that it holds by value
)

// An extent is the size of a struct, as the limits count it.
type extent struct{ depth, fields int }

// structs checks the message's fields and all the structs below them.
func (c *checker) structs(spec *messageSpec) {
	for _, s := range spec.commonStructs {
		c.span(s.at, "versions", s.versions, span{})
		if name := c.name(s.at, "name", s.name); c.declare(s.at, name) {
			c.common[name] = s
		}
	}
	c.fill(c.message.root, spec.fields, 0)
	for _, name := range slices.Sorted(maps.Keys(c.common)) {
		c.commonStruct(c.common[name].at, name, 1) // one that is not used may have mistakes too
	}
}

func (c *checker) declare(at place, name string) bool {
	if first, ok := c.declared[name]; ok {
		c.found.add(at, "the struct %s is declared twice (first at line %d); to share one, list it in \"commonStructs\"", name, first.line)
		return false
	}
	c.declared[name] = at
	return true
}

func (c *checker) newStruct(at place, name string, pinned value) *structure {
	s := &structure{at: at, message: c.message}
	s.goName = cmp.Or(c.pinnedName(at, "goType", pinned), structName(c.message.root.goName, name))
	return s
}

// commonStruct returns nil if the struct holds itself.
func (c *checker) commonStruct(user place, name string, depth int) *structure {
	s, begun := c.built[name]
	if begun {
		if s == nil {
			c.found.add(user, "the struct %s holds itself", name)
		}
		return s
	}
	spec := c.common[name]
	s = c.newStruct(spec.at, name, spec.goType)
	s.about = spec.about.text
	c.built[name] = nil
	c.fill(s, spec.fields, depth)
	c.built[name] = s
	return s
}

// fill gives s its fields, and leaves out those too broken to work with.
func (c *checker) fill(s *structure, specs []*fieldSpec, depth int) {
	if depth > maxNesting {
		c.found.add(s.at, "structs are nested more than %d deep", maxNesting)
		return
	}
	var size extent
	var kept []*fieldSpec
	for _, spec := range specs {
		f := c.field(spec, depth)
		if f == nil {
			continue
		}
		inner := c.extents[f.child]
		if size.fields++; f.isStruct() {
			size.fields += inner.fields
		}
		switch {
		case f.child != nil && depth+1+inner.depth > maxNesting && inner.depth > 0 && !spec.declares:
			c.found.add(f.at, "structs are nested more than %d deep", maxNesting)
			continue
		case size.fields > maxFields:
			c.found.add(f.at, "the struct has more than %d fields", maxFields)
			return
		case f.child != nil:
			size.depth = max(size.depth, inner.depth+1)
		}
		s.fields, kept = append(s.fields, f), append(kept, spec)
	}
	c.extents[s] = size
	c.checkSiblings(s, kept)
}

// checkSiblings applies the rules between the fields of a struct. specs are those of s.fields.
func (c *checker) checkSiblings(s *structure, specs []*fieldSpec) {
	names, tags := map[string]*field{}, map[int]*field{}
	for _, f := range s.fields {
		key := jsonkey.Of(f.name) // which must be unique too
		other := cmp.Or(names[f.goName], names[key])
		switch {
		case other != nil && !tookNameOf(f, other):
			c.found.add(f.at, "the name collides with %s (line %d)", other.name, other.at.line)
		case slices.Contains(reservedNames(s), f.goName):
			c.found.add(f.at, "the name collides with the generated %s; choose another with \"goName\"", f.goName)
		}
		names[f.goName], names[key] = f, f
		if f.tag < 0 {
			continue
		}
		if other := tags[f.tag]; other != nil {
			c.found.add(f.at, "tag %d is repeated: %s (line %d) has it too", f.tag, other.name, other.at.line)
		}
		tags[f.tag] = f
	}
	for k, spec := range specs {
		if spec.replaces.given() {
			c.pair(s, s.fields[k], spec.replaces)
		}
	}
}

// tookNameOf reports whether Kafka renamed an earlier field, to give its name to f in other versions.
func tookNameOf(f, earlier *field) bool {
	return earlier.renamedTo != "" && earlier.goName != f.goName && earlier.versions.and(f.versions) == span{}
}

func reservedNames(s *structure) []string {
	names := []string{"UnknownTags", "Reset"}
	if s == s.message.root {
		names = append(names, "Schema", "EncodedSize", "AppendTo", "Decode")
		switch s.message.role {
		case roleRequest:
			names = append(names, "APIKey", "NewResponse")
		case roleResponse:
			names = append(names, "APIKey", "NewRequest")
		}
	}
	return names
}

func (c *checker) pair(s *structure, f *field, replaces value) {
	at := f.at.onLine(replaces.line)
	k := slices.IndexFunc(s.fields, func(o *field) bool { return o.name == replaces.text && o != f })
	switch {
	case k < 0:
		c.found.add(at, "\"replaces\" names %.40q, which is no other field of this struct", replaces.text)
	case f.pair != nil || s.fields[k].pair != nil:
		c.found.add(at, "a field can be in only one \"replaces\" pair")
	default:
		f.pair, f.replaces, s.fields[k].pair = s.fields[k], true, f
	}
}
