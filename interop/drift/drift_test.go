package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/interop/oracle"
)

func TestShippedSchemasMatchKafka(t *testing.T) {
	var compared []string
	for _, release := range []string{oracle.Newest, oracle.Legacy} {
		r, err := run(t.Context(), "../../schemas", release, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, difference := range r.differences {
			t.Errorf("%s: %s", release, difference)
		}
		compared = append(compared, r.compared...)
		t.Logf("%s: %d versions of %d messages, %d API keys, %d error codes", release, len(r.compared), r.messages, r.keys, r.codes)
	}

	// Between them, the two releases cover all that Kafka has a schema file for.
	for _, m := range append(msgtest.All(), msgtest.Metadata()...) {
		s := m.Schema()
		inJavaSource := strings.HasSuffix(s.Name, "AssignorUserData") || strings.HasPrefix(s.Name, "ConnectProtocol")
		for v := s.MinVersion; v <= s.MaxVersion && !inJavaSource; v++ {
			if version := fmt.Sprintf("%s v%d", s.Name, v); !slices.Contains(compared, version) {
				t.Error("not compared:", version)
			}
		}
	}
}

const shipped = `{"apiKey": 7, "type": "request", "name": "R", "validVersions": "0-2", "flexibleVersions": "2+", "fields": [
	{"name": "Old", "type": "int8", "versions": "0"},
	{"name": "A", "type": "int32", "versions": "0+"}, {"name": "Epoch", "renamedTo": "Gen", "type": "int32", "versions": "0+"},
	{"name": "Max", "type": "int32", "versions": "1+", "default": "255", "ignorable": true},
	{"name": "Topics", "type": "[]Topic", "versions": "0+"},
	{"name": "Rack", "type": "string", "versions": "2+", "taggedVersions": "2+", "tag": 0}],
	"commonStructs": [{"name": "Topic", "fields": [{"name": "Name", "type": "string", "versions": "0+", "nullableVersions": "1+"}]}]}`

func TestChangesAreTold(t *testing.T) {
	for _, tt := range []struct {
		name  string
		edits []string // pairs: what our schema says, and what Kafka's does
		want  string   // one of the differences; empty if there is none
	}{
		{"comment", []string{`"fields": [`, "// a \"word\"\n\"about\": \"http://x\", \"fields\": ["}, ""},
		{"other spellings", []string{`"255"`, `"0xff"`, `"tag": 0`, `"tag": "0"`, `"versions": "2+",`, ``}, ""},
		{"bare null is no default", []string{`"tag": 0`, `"tag": 0, "default": null`}, ""},
		{"dropped version and field", []string{`"0-2"`, `"1-2"`, `{"name": "Old", "type": "int8", "versions": "0"},`, ``}, ""},
		{"earlier release", []string{`"0-2"`, `"0-1"`}, ""},
		{"known renaming", []string{`"Epoch", "renamedTo": "Gen"`, `"Gen"`}, ""},
		{"a name that passed to another field", []string{`"name": "Old"`, `"name": "Max", "renamedTo": "Old"`}, ""},
		{"unstable version", []string{`"0-2"`, `"0-3", "latestVersionUnstable": true`}, ""},

		{"new version", []string{`"0-2"`, `"0-4"`}, "R v3-4: not shipped"},
		{"new field", []string{`"tag": 0}`, `"tag": 0}, {"name": "B", "type": "uuid", "taggedVersions": "2+", "tag": 1}`}, "R v2: B (uuid) is only in Kafka"},
		{"lost field", []string{`{"name": "Old", "type": "int8", "versions": "0"},`, ``}, "R v0: Old (int8) is not in Kafka"},
		{"field's versions", []string{`"versions": "1+"`, `"versions": "2+"`}, "R v1: Max (int32) is not in Kafka"},
		{"type", []string{`"int8"`, `"int16"`}, `R v0: Old type is "int8", in Kafka "int16"`},
		{"order", []string{`"A"`, `"Epoch"`, `"Epoch", "renamedTo": "Gen"`, `"A"`}, `R v0: order is "Old A Epoch Topics", in Kafka "Old Epoch A Topics"`},
		{"nullability", []string{`"nullableVersions": "1+"`, `"nullableVersions": "0+"`}, `R v0: Topics.Name nullable is "false", in Kafka "true"`},
		{"default", []string{`"255"`, `-1`}, `R v0-2: Max default is "255", in Kafka "-1"`},
		{"null default", []string{`"tag": 0`, `"tag": 0, "default": "null"`}, `R v0-2: Rack default is "empty", in Kafka "null"`},
		{"ignorable", []string{`, "ignorable": true`, ``}, `R v0: Max ignorable is "true", in Kafka "false"`},
		{"tag", []string{`"tag": 0`, `"tag": 3`}, `R v2: Rack tag is "0", in Kafka "3"`},
		{"flexible", []string{`"flexibleVersions": "2+"`, `"flexibleVersions": "1+"`}, `R v1: flexible is "false", in Kafka "true"`},
		{"field's length", []string{`"tag": 0`, `"tag": 0, "flexibleVersions": "none"`}, `R v2: Rack compact is "as the message", in Kafka "false"`},
		{"entity type", []string{`"tag": 0`, `"tag": 0, "entityType": "groupId"`}, `R v2: Rack entityType is "none", in Kafka "groupId"`},
		{"new message", []string{`"R"`, `"S"`}, "S: not shipped"},
		{"API key", []string{`"apiKey": 7`, `"apiKey": 8`}, `R v0-2: kind is "request 7", in Kafka "request 8"`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			edited := strings.NewReplacer(tt.edits...).Replace(shipped)
			both, err := parse(map[string][]byte{"1": []byte(shipped), "2": []byte(edited)})
			if err != nil || edited == shipped {
				t.Fatalf("the edit does not apply: %v", err)
			}
			var r report
			r.compareSchemas(both[:1], both[1:])
			if tt.want == "" && len(r.differences) > 0 || tt.want != "" && !slices.Contains(r.differences, tt.want) {
				t.Errorf("differences = %q, want %q", r.differences, tt.want)
			}
		})
	}
}

func TestChangedRecordTypesAreTold(t *testing.T) {
	record := func(kind, apiKey, versions string) []byte {
		return fmt.Appendf(nil, `{"name": "R", "type": %q, "apiKey": %s, "validVersions": %q}`, kind, apiKey, versions)
	}
	const key, value = "coordinator-key", "coordinator-value"
	for _, tt := range []struct {
		name        string
		ours, kafka []byte
		want        string
	}{
		{"same key", record(key, "5", "0"), record(key, "5", "0"), ""},
		{"type as Kafka's version", record(key, "5", "0"), record("data", "null", "5"), ""},
		{"type as our version", record(key, "2", "2"), record(key, "2", "0"), ""},
		{"other key", record(key, "5", "0"), record(key, "6", "0"), `R v0: kind is "coordinator-key 5", in Kafka "coordinator-key 6"`},
		{"other version of Kafka's", record(key, "5", "0"), record("data", "null", "4"), `R v0: kind is "coordinator-key 5", in Kafka "coordinator-key 4"`},
		{"other value", record(value, "5", "0"), record(value, "6", "0"), `R v0: kind is "coordinator-value 5", in Kafka "coordinator-value 6"`},
	} {
		both, err := parse(map[string][]byte{"1": tt.ours, "2": tt.kafka})
		if err != nil {
			t.Fatal(err)
		}
		var r report
		r.compareSchemas(both[:1], both[1:])
		if got := strings.Join(r.differences, "; "); got != tt.want || len(r.compared) != 1 {
			t.Errorf("%s: differences %q in %q, want %q", tt.name, got, r.compared, tt.want)
		}
	}
}

func TestChangedCodesAreTold(t *testing.T) {
	ours := []entry{{Code: 1, Name: "A"}, {Code: 2, Name: "B"}}
	theirs := []entry{{Code: 1, Name: "A", Retriable: true}, {Code: 2, Name: "B"}, {Code: 3, Name: "C"}}
	var r report
	r.compareEntries("error code", ours, theirs)
	want := []string{"error code 1: is A, in Kafka A (retriable)", "error code 3: C is only in Kafka"}
	if !slices.Equal(r.differences, want) {
		t.Errorf("differences = %q, want %q", r.differences, want)
	}
}
