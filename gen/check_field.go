package main

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// entityTypes are the constants of package wire. Another "entityType" is passed over, as a later
// Kafka may add one, and it means nothing to the bytes.
var entityTypes = map[string]string{
	"topicName": "EntityTopicName", "groupId": "EntityGroupID", "transactionalId": "EntityTransactionalID",
	"producerId": "EntityProducerID", "brokerId": "EntityBrokerID",
}

// holdings are the values of "holds" that package proxy acts on. With a mistyped one, a proxy would
// silently pass the field by.
var holdings = strings.Fields(`topicName groupId transactionalId topicId coordinatorKey coordinatorType
	configResourceName configResourceType aclResourceName aclResourceType host port nodeId partition fragment`)

// field returns nil if the field has no usable type.
func (c *checker) field(spec *fieldSpec, depth int) *field {
	at := spec.at
	f := &field{at: at, name: c.name(at, "name", spec.name), about: spec.about.text, tag: -1}
	f.goName = cmp.Or(c.pinnedName(at, "goName", spec.goName), goName(f.name))
	if spec.renamedTo.given() {
		f.renamedTo = c.name(at, "renamedTo", spec.renamedTo)
	}
	if f.entity, f.holds = entityTypes[spec.entityType.text], spec.holds.text; spec.holds.given() && !slices.Contains(holdings, f.holds) {
		c.found.add(at.onLine(spec.holds.line), `"holds" must be one of %s, not %.40q`, strings.Join(holdings, ", "), f.holds)
	}
	f.ignorable = c.boolean(at, "ignorable", spec.ignorable)
	c.fieldVersions(f, spec)
	if !c.required(at, "type", spec.typ) || !c.fieldType(f, spec, depth) {
		return nil
	}
	if spec.goType.given() && !spec.declares {
		c.found.add(at.onLine(spec.goType.line), `"goType" names a struct, and this field declares none`)
	}
	if c.boolean(at, "skim", spec.skim) {
		if !f.array || f.child == nil {
			c.found.add(at.onLine(spec.skim.line), `"skim" is for an array of structs`)
			return nil
		}
		f.child.skim = true
	}
	if !f.nullable.empty() && f.fixed() {
		c.found.add(at.onLine(spec.nullableVersions.line), "the type %s cannot be nullable", f.typ.name)
		f.nullable = span{}
	}
	if f.ownFlex && (f.array || f.typ != typeString && !f.typ.isBytes()) {
		c.found.add(at.onLine(spec.flexibleVersions.line), `only a string or bytes can have "flexibleVersions" of its own`)
	}
	c.fieldDefault(f, spec.def)
	return f
}

func (c *checker) fieldVersions(f *field, spec *fieldSpec) {
	at, before := spec.at, len(*c.found)
	f.tagged = c.openSpan(at, "taggedVersions", spec.taggedVersions)
	if !spec.taggedVersions.given() {
		c.required(at, "versions", spec.versions)
	}
	f.versions = c.span(at, "versions", spec.versions, f.tagged)
	f.nullable = c.span(at, "nullableVersions", spec.nullableVersions, span{})
	if f.compact, f.ownFlex = c.message.flexible, spec.flexibleVersions.given(); f.ownFlex {
		f.compact = c.span(at, "flexibleVersions", spec.flexibleVersions, span{})
	}
	if spec.tag.given() {
		f.tag = c.number(at, "tag", spec.tag, math.MaxInt32)
	}

	switch {
	case len(*c.found) > before:
		if spec.def.text == "null" {
			f.nullable = allVersions // so that the default is not blamed too
		}
	case !f.versions.empty() && f.versions.lo >= c.listed.end:
		c.found.add(at.onLine(spec.versions.line), "its versions, %s, are past the valid versions, %s", f.versions, c.listed)
	case spec.tag.given() && f.tagged.empty():
		c.found.add(at.onLine(spec.tag.line), `it has a "tag" but no "taggedVersions"`)
	case !spec.tag.given() && !f.tagged.empty():
		c.found.add(at.onLine(spec.taggedVersions.line), `it has "taggedVersions" but no "tag"`)
	case !f.versions.covers(f.tagged):
		c.found.add(at.onLine(spec.taggedVersions.line), "it is tagged in versions %s, but exists only in %s", f.tagged, f.versions)
	case !c.message.flexible.and(f.compact).covers(f.tagged):
		c.found.add(at.onLine(spec.taggedVersions.line), "it is tagged in versions %s, but the flexible versions are %s", f.tagged, c.message.flexible.and(f.compact))
	}
}

func (c *checker) fieldType(f *field, spec *fieldSpec, depth int) bool {
	at := spec.at.onLine(spec.typ.line)
	var name string
	name, f.array = strings.CutPrefix(strings.TrimSpace(spec.typ.text), "[]")
	k := slices.IndexFunc(scalars, func(t *scalar) bool { return t.name == name })
	switch {
	case strings.HasPrefix(name, "[]"):
		c.found.add(at, "an array of arrays is not allowed; use an array of structs that hold an array")
		return false
	case k >= 0 && len(spec.fields) > 0:
		c.found.add(at, "the type %s cannot have \"fields\"", name)
		return false
	case k >= 0:
		f.typ = scalars[k]
		f.goType = namedType(f)
		return true
	case c.common[name] != nil && len(spec.fields) == 0:
		f.typ, f.child = typeStruct, c.commonStruct(at, name, depth+1)
		return f.child != nil
	case spec.declares && isName(name) && isUpper(name[0]):
		f.typ, f.child = typeStruct, c.newStruct(at, name, spec.goType)
		unique := c.declare(at, name)
		c.fill(f.child, spec.fields, depth+1)
		return unique
	}
	var known []string
	for _, t := range scalars {
		known = append(known, t.name)
	}
	hint := "; the types are " + strings.Join(known, ", ") + ", and structs, whose names begin with a capital"
	if isName(name) && isUpper(name[0]) {
		hint = `; a struct needs "fields" or an entry in "commonStructs"`
	}
	c.found.add(at, "unknown type %.40q%s", spec.typ.text, cmp.Or(suggestion(name, append(known, slices.Sorted(maps.Keys(c.common))...)), hint))
	return false
}

// namedType picks out error codes and API keys, which Kafka's schemas mark only by their names.
func namedType(f *field) string {
	if f.typ == typeInt16 && !f.array {
		for _, suffix := range []string{"ErrorCode", "APIKey"} {
			if strings.HasSuffix(goName(f.name), suffix) {
				return "wire." + suffix
			}
		}
	}
	return ""
}
