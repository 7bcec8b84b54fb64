package oracle_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"text/template"

	"github.com/kcodec/kcodec/interop/oracle"
)

// TestGeneratorTakesAllOfKafka does what a user would: in a module of their own, it runs the
// generator on a release's schemas as they are. It then holds the result against that release.
func TestGeneratorTakesAllOfKafka(t *testing.T) {
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			dir := newModule(t)
			unstable := extractSchemas(t, release, filepath.Join(dir, "schemas"))
			goCommand(t, dir, "run", "github.com/kcodec/kcodec/gen", "-in", "schemas", "-out", "x", "-package", "x")
			goCommand(t, dir, "vet", "./x")

			var check bytes.Buffer
			err := template.Must(template.ParseFiles("testdata/check_test.go.txt")).Execute(&check, struct {
				Release      string
				Rounds       int
				Constructors []string
				Unstable     map[string]bool
			}{release, max(*rounds/2, 1), constructors(t, filepath.Join(dir, "x")), unstable})
			if err != nil {
				t.Fatal(err)
			}
			writeFile(t, filepath.Join(dir, "check_test.go"), check.Bytes())
			t.Log(goCommand(t, dir, "test", "-count=1", "-vet=off", "-timeout=0", "-v", "."))
		})
	}
}

// newModule makes a module that depends on this checkout.
func newModule(t *testing.T) string {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "go.mod"), fmt.Appendf(nil, `module example.com/user
require github.com/kcodec/kcodec/interop v0.0.0
replace github.com/kcodec/kcodec => %q
replace github.com/kcodec/kcodec/interop => %q
replace github.com/kcodec/kcodec/examples => %q
replace github.com/kcodec/kcodec/client => %q
`, root, filepath.Join(root, "interop"), filepath.Join(root, "examples"), filepath.Join(root, "client")))
	writeFile(t, filepath.Join(dir, "go.sum"), readFile(t, "../go.sum"))
	return dir
}

var (
	noVersions     = regexp.MustCompile(`"validVersions":\s*"none"`)
	latestUnstable = regexp.MustCompile(`"latestVersionUnstable":\s*true`)
	messageName    = regexp.MustCompile(`"name":\s*"(\w+)"`) // the first in a file, which may be named otherwise
	constructor    = regexp.MustCompile(`(?m)^func (New\w+)\(\) \*`)
)

// extractSchemas writes a release's schemas to dir. For each message that has any version, it
// returns whether the last one is unstable.
func extractSchemas(t *testing.T, release, dir string) map[string]bool {
	jars, err := oracle.SchemaJars(t.Context(), release)
	if err != nil || len(jars) < 3 {
		t.Fatalf("the jars with schemas are %q; error: %v", jars, err)
	}
	unstable := make(map[string]bool)
	for _, jar := range jars {
		files, err := oracle.Schemas(jar)
		if err != nil || len(files) == 0 {
			t.Fatalf("%s has %d schemas; error: %v", jar, len(files), err)
		}
		for name, data := range files {
			writeFile(t, filepath.Join(dir, name), data)
			if !noVersions.Match(data) {
				request := strings.Replace(name, "Response.json", "Request.json", 1)
				unstable[string(messageName.FindSubmatch(data)[1])] = latestUnstable.Match(files[request])
			}
		}
	}
	return unstable
}

func constructors(t *testing.T, dir string) []string {
	files, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, file := range files {
		for _, match := range constructor.FindAllSubmatch(readFile(t, file), -1) {
			names = append(names, string(match[1]))
		}
	}
	return names
}

func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = dir
	// With -trimpath, the build cache serves the next run though the folder differs.
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod -trimpath")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func writeFile(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}
