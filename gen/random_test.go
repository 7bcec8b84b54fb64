package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A schemaMaker writes valid schemas of shapes that Kafka's own may not have.
type schemaMaker struct {
	*rand.Rand
	last, flexible int // versions; flexible is past last if none is
	structs        int
}

func randomSchema(name string, seed uint64) string {
	s := schemaMaker{Rand: rand.New(rand.NewPCG(seed, 0))}
	s.last = s.IntN(4)
	s.flexible = s.IntN(s.last + 2)
	return fmt.Sprintf(`{"type": "data", "name": %q, "validVersions": "0-%d", "flexibleVersions": "%d+", "fields": [%s],
		"commonStructs": [{"name": "Common", "versions": "0+", "fields": [%s]}]}`, name, s.last, s.flexible, s.fields(0), s.fields(3))
}

func (s *schemaMaker) fields(depth int) string {
	var fields []string
	if depth > 0 {
		// Like Java, we refuse more elements than there are bytes left, so none may be of no bytes.
		fields = append(fields, fmt.Sprintf(`{"name": "First", "type": %q, "versions": "0+"}`, scalars[s.IntN(len(scalars))].name))
	}
	for k := range s.IntN(7) {
		fields = append(fields, s.field(k, depth))
	}
	return strings.Join(fields, ",\n")
}

func (s *schemaMaker) field(k, depth int) string {
	typ := scalars[s.IntN(len(scalars))]
	name, more := typ.name, ""
	switch choice := s.IntN(12); {
	case choice < 3-depth:
		s.structs++
		typ, name = typeStruct, fmt.Sprint("Struct", s.structs)
		more = `, "fields": [` + s.fields(depth+1) + "]"
	case choice == 3 && depth < 2:
		typ, name = typeStruct, "Common"
	case choice > 8:
		typ = []*scalar{typeString, typeInt32, typeBytes}[choice-9]
		name = typ.name
	}
	array := s.IntN(5) == 0 || typ == typeStruct && s.IntN(3) > 0
	if array {
		name = "[]" + name
	}

	if array && typ == typeStruct {
		more += `, "skim": true`
	}

	first := s.IntN(s.last+1) * s.IntN(2)
	versions, tagged := fmt.Sprintf("%d+", first), false
	switch from := max(first, s.flexible) + s.IntN(2); s.IntN(6) {
	case 0:
		versions = fmt.Sprintf("%d-%d", first, first+s.IntN(2))
	case 1:
		tagged, more = true, more+fmt.Sprintf(`, "taggedVersions": "%d+", "tag": %d`, from, 2*k)
	}
	switch choice := s.IntN(8); {
	case (array || typ.size == 0) && choice < 2:
		more += fmt.Sprintf(`, "nullableVersions": "0+", "default": %q`, []string{"", "null"}[choice])
	case (array || typ.size == 0) && choice == 2 && !tagged:
		more += fmt.Sprintf(`, "nullableVersions": "%d"`, s.IntN(s.last+1))
	case !array && typ == typeString && choice == 3 && !tagged:
		more += `, "flexibleVersions": "none"`
	case !array && choice > 5 && (typ == typeString || strings.Contains(typ.name, "int")):
		more += `, "default": "7"`
	}
	return fmt.Sprintf(`{"name": "Field%d", "type": %q, "versions": %q, "ignorable": %t%s}`, k, name, versions, s.IntN(2) == 0, more)
}
