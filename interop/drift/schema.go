package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kcodec/kcodec/interop/oracle"
)

// A schema is read here and not by the generator's parser, so that a fault of that parser cannot
// hide a difference.
type schema struct {
	Name, Type            string
	APIKey                literal
	ValidVersions         versions
	FlexibleVersions      versions
	LatestVersionUnstable bool
	Fields, CommonStructs []field
}

type field struct {
	Name, RenamedTo, Type, EntityType          string
	Versions, NullableVersions, TaggedVersions versions
	FlexibleVersions                           *versions
	Tag, Default, Ignorable                    literal
	Fields                                     []field
}

// A literal is a value that schemas write with or without quotes.
type literal string

func (l *literal) UnmarshalJSON(data []byte) error {
	if string(data) != "null" { // which to Kafka is no value, unlike "null" in quotes
		*l = literal(strings.Trim(string(data), `"`))
	}
	return nil
}

// versions is the range [first, end). The zero value is empty.
type versions struct{ first, end int }

func (vs versions) has(v int) bool { return vs.first <= v && v < vs.end }
func (vs versions) empty() bool    { return vs.first >= vs.end }

func (vs versions) String() string {
	if vs.end == vs.first+1 {
		return fmt.Sprintf("v%d", vs.first)
	}
	return fmt.Sprintf("v%d-%d", vs.first, vs.end-1)
}

func (vs *versions) UnmarshalText(text []byte) error {
	s := strings.Replace(strings.TrimSpace(string(text)), "+", "-"+strconv.Itoa(math.MaxInt16), 1)
	if s == "none" {
		return nil
	}
	ends := strings.Split(s, "-")
	first, err := strconv.Atoi(ends[0])
	if err != nil {
		return err
	}
	last, err := strconv.Atoi(ends[len(ends)-1])
	*vs = versions{first, last + 1}
	return err
}

var stringOrComment = regexp.MustCompile(`("(?:\\.|[^"\\])*")|//.*`)

// parse reads schema files, and returns them in the order of their names.
func parse(files map[string][]byte) ([]*schema, error) {
	var list []*schema
	for _, name := range slices.Sorted(maps.Keys(files)) {
		s := new(schema)
		if err := json.Unmarshal(stringOrComment.ReplaceAll(files[name], []byte("$1")), s); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		separateNamesakes(s.Fields)
		separateNamesakes(s.CommonStructs)
		list = append(list, s)
	}
	return list, nil
}

// separateNamesakes gives a renamed field its later name, if Kafka has reused the earlier one.
func separateNamesakes(fields []field) {
	for i := range fields {
		f := &fields[i]
		if f.RenamedTo != "" && slices.ContainsFunc(fields[i+1:], func(other field) bool { return other.Name == f.Name }) {
			f.Name, f.RenamedTo = f.RenamedTo, ""
		}
		separateNamesakes(f.Fields)
	}
}

func loadFolder(dir string) ([]*schema, error) {
	files := make(map[string][]byte)
	for _, folder := range []string{dir, filepath.Join(dir, "header"), filepath.Join(dir, "kraft")} {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if filepath.Ext(e.Name()) != ".json" {
				continue
			}
			if files[e.Name()], err = os.ReadFile(filepath.Join(folder, e.Name())); err != nil {
				return nil, err
			}
		}
	}
	return parse(files)
}

func loadJars(jars []string) ([]*schema, error) {
	all := make(map[string][]byte)
	for _, jar := range jars {
		files, err := oracle.Schemas(jar)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", jar, err)
		}
		if len(files) == 0 {
			return nil, fmt.Errorf("%s holds no schemas under common/message or common/metadata", jar)
		}
		maps.Copy(all, files)
	}
	return parse(all)
}
