package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// withFields has its fields from line 2 on.
func withFields(fields ...string) string {
	return `{"type": "request", "apiKey": 1, "name": "ARequest", "validVersions": "0-3", "flexibleVersions": "2+", "fields": [` +
		"\n" + strings.Join(fields, ",\n") + "]}"
}

func mistakes(schemas ...string) string {
	var sources []source
	for k, text := range schemas {
		sources = append(sources, newSource(string(rune('a'+k))+".json", []byte(text)))
	}
	if _, err := generate(sources, options{pkg: "p"}); err != nil {
		return err.Error()
	}
	return ""
}

func TestFieldMistakes(t *testing.T) {
	for _, tt := range [][2]string{
		{`"type": "int33", "versions": "0+"`, `unknown type "int33"; did you mean "int32"?`},
		{`"type": "[]Thing", "versions": "0+"`, `unknown type "[]Thing"; a struct needs "fields" or an entry in "commonStructs"`},
		{`"type": "[][]int8", "versions": "0+"`, `an array of arrays is not allowed; use an array of structs that hold an array`},
		{`"versions": "0+"`, `"type" is missing`},
		{`"type": "int8"`, `"versions" is missing`},
		{`"type": "string", "versions": "0+", "nullableVersion": "0+"`, `unknown key "nullableVersion"; did you mean "nullableVersions"?`},
		{`"type": "int8", "versions": "3-1"`, `"versions" has the bad version range "3-1"; write "3", "0-4", "5+" or "none", with versions up to 32767`},
		{`"type": "int8", "versions": "9+"`, `its versions, 9+, are past the valid versions, 0-3`},
		{`"type": "int8", "versions": "0+", "nullableVersions": "0+"`, `the type int8 cannot be nullable`},
		{`"type": "int8", "versions": "0+", "default": 128`, `the default "128" is not a valid int8`},
		{`"type": "uint16", "versions": "0+", "default": "-1"`, `the default "-1" is not a valid uint16`},
		{`"type": "int32", "versions": "0+", "default": "1; panic()"`, `the default "1; panic()" is not a valid int32`},
		{`"type": "bool", "versions": "0+", "default": "yes"`, `the default "yes" is not a valid bool`},
		{`"type": "float64", "versions": "0+", "default": "NaN"`, `the default "NaN" is not a valid float64`},
		{`"type": "uuid", "versions": "0+", "default": "AAAA"`, `the default "AAAA" is not a valid uuid`},
		{`"type": "string", "versions": "0+", "default": 5`, `the default "5" is not a valid string`},
		{`"type": "bytes", "versions": "0+", "default": "x"`, `the default of an array, a struct or bytes can only be null, not "x"`},
		{`"type": "string", "versions": "0+", "nullableVersions": "1+", "default": "null"`, `the default is null, but the field is not nullable in all its versions`},
		{`"type": "int8", "versions": "0+", "default": [1]`, `"default" must be a single value, not an array`},
		{`"type": "int8", "versions": "2+", "tag": 0`, `it has a "tag" but no "taggedVersions"`},
		{`"type": "int8", "taggedVersions": "2+"`, `it has "taggedVersions" but no "tag"`},
		{`"type": "int8", "taggedVersions": "0+", "tag": 0`, `it is tagged in versions 0+, but the flexible versions are 2+`},
		{`"type": "int8", "taggedVersions": "2-3", "tag": 0`, `"taggedVersions" must be "none" or have no end, as in "2+"`},
		{`"type": "int8", "taggedVersions": "2+", "tag": -1`, `"tag" must be a whole number from 0 to 2147483647, not "-1"`},
		{`"type": "int8", "versions": "0+", "flexibleVersions": "none"`, `only a string or bytes can have "flexibleVersions" of its own`},
		{`"type": "int8", "versions": "0+", "ignorable": "maybe"`, `"ignorable" must be true or false, not "maybe"`},
		{`"type": "int8", "versions": "0+", "goName": "Decode"`, `the name collides with the generated Decode; choose another with "goName"`},
		{`"type": "int8", "versions": "0+", "goName": "X int; Y"`, `"goName" must be a letter, then up to 199 letters and digits, not "X int; Y"`},
		{`"type": "int8", "versions": "0+", "skim": true`, `"skim" is for an array of structs`},
		{`"type": "string", "versions": "0+", "holds": "topic"`, `"holds" must be one of ` + strings.Join(holdings, ", ") + `, not "topic"`},
		{`"type": "int8", "versions": "0+", "replaces": "Y"`, `"replaces" names "Y", which is no other field of this struct`},
		{`"type": "S", "versions": "0+", "fields": [], "goType": "Add"`, `the Go name Add collides with the generator's own; choose another with "goType"`},
	} {
		if got, want := mistakes(withFields(`{"name": "X", `+tt[0]+`}`)), "a.json:2: X: "+tt[1]; got != want {
			t.Errorf("%s\n got %s\nwant %s", tt[0], got, want)
		}
	}
}

func TestAllMistakesInOneRun(t *testing.T) {
	got := mistakes(
		withFields(
			`{"name": "TopicId", "type": "uuid", "taggedVersions": "2+", "tag": 0}`,
			`{"name": "TopicID", "type": "uuid", "taggedVersions": "2+", "tag": 0}`,
			`{"name": "List", "type": "[]Item", "versions": "0+", "fields": [`+"\n"+`{"name": "In", "versions": "0+",`+"\n"+`"type": "strnig"}]}`),
		`{"type": "response", "apiKey": 1, "name": "AResponse", "validVersions": "0-2", "flexibleVersions": "2+"}`,
		"{\n\"name\": \"C\"\n\"fields\": []}",
		`{"type": "data", "name": "ARequest", "validVersions": "0", "flexibleVersions": "none"}`,
		`{"type": "date", "name": "E", "validVersions": "0+", "commonStructs": [{"name": "Loop", "fields": [{"name": "Next", "type": "Loop", "versions": "0+"}]}]}`,
	)
	want := `a.json:3: TopicID: the name collides with TopicId (line 2)
a.json:3: TopicID: tag 0 is repeated: TopicId (line 2) has it too
a.json:6: List.In: unknown type "strnig"; did you mean "string"?
b.json:1: AResponse: the valid versions are 0-2, but those of ARequest are 0-3
c.json:3: syntax: expected ',' or '}', found '"'
d.json:1: ARequest: the Go name ARequest collides with that of ARequest (a.json:1); choose another with "goName"
e.json:1: E: the type "date" is none of coordinator-key, coordinator-value, data, header, metadata, request, response
e.json:1: E: "validVersions" must name the last version, as in "0-3"
e.json:1: E: "flexibleVersions" is missing
e.json:1: Loop.Next: the struct Loop holds itself`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAbsurdShapes(t *testing.T) {
	nested := func(depth int) string {
		field := `{"name": "X", "type": "int8", "versions": "0+"}`
		for k := range depth {
			field = fmt.Sprintf(`{"name": "X", "type": "[]S%d", "versions": "0+", "fields": [%s]}`, k, field)
		}
		return withFields(field)
	}
	// Each common struct holds the next one twice.
	doubling := func(depth int, prefix string) string {
		var structs string
		for k := range depth {
			structs += fmt.Sprintf(`{"name": "S%d", "fields": [{"name": "A", "type": "%sS%d", "versions": "0+"}, {"name": "B", "type": "%[2]sS%d", "versions": "0+"}]},`, k, prefix, k+1)
		}
		return strings.TrimSuffix(withFields(`{"name": "X", "type": "S0", "versions": "0+"}`), "}") +
			fmt.Sprintf(`, "commonStructs": [%s {"name": "S%d"}]}`, structs, depth)
	}
	for name, tt := range map[string][2]string{
		"at the limit":      {nested(maxNesting), ""},
		"past the limit":    {nested(maxNesting + 1), "nested more than 32 deep"},
		"far past":          {nested(1000), "nested too deeply"},
		"brackets":          {strings.Repeat("[", 1<<20), "nested too deeply"},
		"doubling arrays":   {doubling(30, "[]"), ""},
		"doubling by value": {doubling(30, ""), "more than 1000 fields"},
		"a long chain":      {doubling(500, "[]"), "nested more than 32 deep"},
	} {
		if got := mistakes(tt[0]); !strings.Contains(got, tt[1]) || tt[1] == "" && got != "" {
			t.Errorf("%s: got %.300q, want %q", name, got, tt[1])
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"GroupId": "GroupID", "ApiKeys": "APIKeys", "SessionTimeoutMs": "SessionTimeoutMs", "topicIds": "TopicIDs",
		"IsrNodes": "ISRNodes", "Identity": "Identity", "KRaftVersion": "KRaftVersion", "ELR": "ELR", "Acls": "ACLs", "Is": "Is",
	} {
		if got := goName(name); got != want {
			t.Errorf("goName(%q) = %q, want %q", name, got, want)
		}
	}
	for _, tt := range [][3]string{
		{"OffsetCommitRequest", "OffsetCommitRequestTopic", "OffsetCommitRequestTopic"},
		{"FetchRequest", "FetchTopic", "FetchRequestTopic"},
		{"FetchResponse", "FetchableTopicResponse", "FetchResponseFetchableTopicResponse"},
		{"VoteRequest", "Vote", "VoteRequestVote"},
	} {
		if got := structName(tt[0], tt[1]); got != tt[2] {
			t.Errorf("structName(%q, %q) = %q, want %q", tt[0], tt[1], got, tt[2])
		}
	}
}
