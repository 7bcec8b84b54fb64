package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOutputIsCurrent(t *testing.T) {
	const root = "../.."
	files, err := generate(root)
	if err != nil {
		t.Fatal(err)
	}
	if len(files) != 3 {
		t.Errorf("generated %d files, want 3", len(files))
	}
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join(root, name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is stale: run go generate ./... (read error: %v)", name, err)
		}
	}
}

func TestGoName(t *testing.T) {
	for name, want := range map[string]string{
		"NONE":                       "None",
		"UNKNOWN_MEMBER_ID":          "UnknownMemberID",
		"SASL_AUTHENTICATION_FAILED": "SASLAuthenticationFailed",
		"ApiVersions":                "APIVersions",
		"AllocateProducerIds":        "AllocateProducerIDs",
		"DescribeAcls":               "DescribeACLs",
		"AddOffsetsToTxn":            "AddOffsetsToTxn",
	} {
		if got := goName(name); got != want {
			t.Errorf("goName(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestLoadRefusesMistakes(t *testing.T) {
	for _, tt := range []struct{ name, second, want string }{
		{"gap", `{"key": 2, "name": "Fetch", "meaning": "reads"}`, "where 1 comes next"},
		{"repeated name", `{"key": 1, "name": "PRODUCE", "meaning": "reads"}`, "Go name of an earlier entry"},
		{"space in a name", `{"key": 1, "name": "Fetch it", "meaning": "reads"}`, "is not a name"},
		{"no meaning", `{"key": 1, "name": "Fetch"}`, "needs a meaning"},
		{"two lines", `{"key": 1, "name": "Fetch", "meaning": "reads\nvar x int"}`, "needs a meaning"},
		{"misspelt key", `{"key": 1, "name": "Fetch", "meening": "reads"}`, `unknown field "meening"`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "keys.json")
			list := `[{"key": 0, "name": "Produce", "meaning": "writes"}, ` + tt.second + `]`
			if err := os.WriteFile(path, []byte(list), 0o644); err != nil {
				t.Fatal(err)
			}
			if _, err := load[apiKey](path, 0); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("load error = %v, want one with %q", err, tt.want)
			}
		})
	}
}
