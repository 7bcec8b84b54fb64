package main

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A fact is one thing that a schema says about a field at one version.
type fact struct{ field, property string }

// A layout holds what a schema says about a message at one version, however it is spelt.
type layout map[fact]string

// structName matches the name of a struct, which is not on the wire, and which Kafka may change.
var structName = regexp.MustCompile(`[A-Z].*`)

// layout describes a version. Fields that are named in renamed get the name that it gives.
func (s *schema) layout(version int, renamed map[string]string) layout {
	l := layout{{"", "flexible"}: strconv.FormatBool(s.FlexibleVersions.has(version))}
	var walk func(parent string, fields []field)
	walk = func(parent string, fields []field) {
		var order []string
		for _, f := range fields {
			path := strings.TrimPrefix(parent+"."+f.Name, ".")
			path = cmp.Or(renamed[path], path)
			// These two matter most at the versions that lack the field.
			l[fact{path, "default"}] = f.defaultValue()
			if !cmp.Or(f.Versions, f.TaggedVersions).has(version) {
				l[fact{path, "ignorable"}] = string(cmp.Or(f.Ignorable, "false"))
				continue
			}
			l[fact{path, "type"}] = structName.ReplaceAllString(f.Type, "struct")
			l[fact{path, "entityType"}] = cmp.Or(f.EntityType, "none")
			l[fact{path, "nullable"}] = strconv.FormatBool(f.NullableVersions.has(version))
			l[fact{path, "compact"}] = "as the message"
			if f.FlexibleVersions != nil {
				l[fact{path, "compact"}] = strconv.FormatBool(f.FlexibleVersions.has(version))
			}
			l[fact{path, "tag"}] = string(f.Tag)
			if !f.TaggedVersions.has(version) {
				l[fact{path, "tag"}] = "none"
				order = append(order, path[strings.LastIndex(path, ".")+1:])
			}
			walk(path, s.fieldsOf(f))
		}
		l[fact{parent, "order"}] = strings.Join(order, " ")
	}
	walk("", s.Fields)
	return l
}

// dropTaggedNotIn removes the tagged fields that other lacks, and returns their paths.
func (l layout) dropTaggedNotIn(other layout) []string {
	var paths []string
	for f, tag := range l {
		if _, ok := other[f]; !ok && f.property == "tag" && tag != "none" {
			paths = append(paths, f.field)
		}
	}
	for _, path := range paths {
		maps.DeleteFunc(l, func(f fact, _ string) bool { return strings.HasPrefix(f.field+".", path+".") })
	}
	slices.Sort(paths)
	return paths
}

func (s *schema) fieldsOf(f field) []field {
	name := strings.TrimPrefix(f.Type, "[]")
	if i := slices.IndexFunc(s.CommonStructs, func(c field) bool { return c.Name == name }); i >= 0 {
		return s.CommonStructs[i].Fields
	}
	return f.Fields
}

// renames maps the paths of fields that Kafka has renamed to the ones that we keep.
func (s *schema) renames(prefix string, fields []field, names map[string]string) {
	for _, f := range fields {
		if f.RenamedTo != "" {
			names[prefix+f.RenamedTo] = prefix + f.Name
		}
		s.renames(prefix+f.Name+".", s.fieldsOf(f), names)
	}
}

// defaultValue gives each default one spelling.
func (f field) defaultValue() string {
	text := string(f.Default)
	switch {
	case f.Type == "bool":
		return strconv.FormatBool(strings.EqualFold(text, "true"))
	case f.Type == "records":
		return "null"
	case strings.HasPrefix(f.Type, "int"), strings.HasPrefix(f.Type, "uint"):
		if n, err := strconv.ParseInt(cmp.Or(text, "0"), 0, 64); err == nil {
			return strconv.FormatInt(n, 10)
		}
	}
	return cmp.Or(text, "empty")
}
