package main

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// The first stage: a schema's JSON becomes a spec. It checks the syntax, the keys and the shape of
// their values, and leaves what the values mean to the second stage.

type messageSpec struct {
	at                                              place
	name, kind, about, apiKey, goName, straightLine value
	validVersions, flexibleVersions, lastUnstable   value
	fields                                          []*fieldSpec
	commonStructs                                   []*structSpec
}

type structSpec struct {
	at                            place
	name, about, versions, goType value
	fields                        []*fieldSpec
}

type fieldSpec struct {
	at                                                           place
	name, typ, about, def, tag, ignorable                        value
	versions, nullableVersions, taggedVersions, flexibleVersions value
	goName, goType, replaces, renamedTo                          value
	entityType, holds, skim                                      value
	declares                                                     bool // it has the key "fields"
	fields                                                       []*fieldSpec
}

type parser struct {
	file  string
	found *problems
}

// parse returns nil if nothing more can be checked.
func parse(src source, found *problems) *messageSpec {
	p := parser{src.path, found}
	root, err := parseJSON(src.text)
	if err != nil {
		found.add(place{src.path, err.line, "syntax"}, "%s", err.what)
		return nil
	}
	m := &messageSpec{at: p.place(root, "", strings.TrimSuffix(filepath.Base(src.path), filepath.Ext(src.path)))}
	var fields, commonStructs value
	if !p.object(root, m.at, map[string]*value{
		"name": &m.name, "type": &m.kind, "about": &m.about, "apiKey": &m.apiKey, "goName": &m.goName, "straightLine": &m.straightLine,
		"validVersions": &m.validVersions, "flexibleVersions": &m.flexibleVersions, "latestVersionUnstable": &m.lastUnstable,
		"fields": &fields, "commonStructs": &commonStructs,
		"listeners": nil, "deprecatedVersions": nil, "headerVersions": nil,
	}) {
		return nil
	}
	m.fields = p.fields(fields, "")
	for _, item := range commonStructs.items {
		s := &structSpec{at: p.place(item, "", "commonStructs")}
		var own value
		if p.object(item, s.at, map[string]*value{
			"name": &s.name, "about": &s.about, "versions": &s.versions, "goType": &s.goType, "fields": &own,
			"deprecatedVersions": nil,
		}) {
			s.fields = p.fields(own, s.at.field+".")
			m.commonStructs = append(m.commonStructs, s)
		}
	}
	return m
}

func (p parser) fields(list value, prefix string) []*fieldSpec {
	var fields []*fieldSpec
	for _, item := range list.items {
		f := &fieldSpec{at: p.place(item, prefix, "(unnamed)")}
		var own value
		if p.object(item, f.at, map[string]*value{
			"name": &f.name, "type": &f.typ, "about": &f.about, "default": &f.def, "tag": &f.tag, "ignorable": &f.ignorable,
			"versions": &f.versions, "nullableVersions": &f.nullableVersions, "taggedVersions": &f.taggedVersions,
			"flexibleVersions": &f.flexibleVersions, "goName": &f.goName, "goType": &f.goType, "replaces": &f.replaces,
			"renamedTo": &f.renamedTo, "fields": &own, "entityType": &f.entityType, "holds": &f.holds, "skim": &f.skim,
			"mapKey": nil, "zeroCopy": nil,
		}) {
			f.declares, f.fields = own.given(), p.fields(own, f.at.field+".")
			fields = append(fields, f)
		}
	}
	return fields
}

// place names an object by its "name", if that can be printed.
func (p parser) place(object value, prefix, fallback string) place {
	var name string
	for _, m := range object.members {
		if m.key == "name" && isName(m.text) {
			name = m.text
		}
	}
	return place{p.file, object.line, prefix + cmp.Or(name, fallback)}
}

// object stores the members of v by their keys. A key that maps to nil is Kafka's, and means
// nothing to a codec. Of a repeated key the last counts, as it does for Kafka's generator.
func (p parser) object(v value, at place, keys map[string]*value) bool {
	if v.kind != jsonObject {
		p.found.add(at, "expected an object, found %s", v.kind)
		return false
	}
	for _, m := range v.members {
		target, known := keys[m.key]
		wantsArray := m.key == "fields" || m.key == "commonStructs"
		switch {
		case !known:
			p.found.add(at.onLine(m.line), "unknown key %.40q%s", m.key, suggestion(m.key, slices.Sorted(maps.Keys(keys))))
		case target == nil, m.kind == jsonNull && m.key != "default":
		case wantsArray && m.kind != jsonArray:
			p.found.add(at.onLine(m.line), "%q must be an array, not %s", m.key, m.kind)
		case !wantsArray && m.kind >= jsonArray && m.key != "entityType": // which is never a mistake; see entityTypes
			p.found.add(at.onLine(m.line), "%q must be a single value, not %s", m.key, m.kind)
		default:
			*target = m.value
		}
	}
	return true
}
