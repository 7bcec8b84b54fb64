package apicheck

import (
	"flag"
	"go/importer"
	"go/token"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/kcodec/kcodec"

var update = flag.Bool("update", false, "add what is new to api.txt; nothing is ever taken out")

var (
	files  = token.NewFileSet()
	source = importer.ForCompiler(files, "source", nil)
)

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(out))
}

// without returns the lines of a that b, which is sorted, lacks.
func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(line string) bool {
		_, found := slices.BinarySearch(b, line)
		return found
	})
}

func TestAPIIsHeld(t *testing.T) {
	var current []string
	for _, path := range goList(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, module+"/...") {
		if strings.Contains(path, "/internal/") {
			continue
		}
		pkg, err := source.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		current = append(current, List(pkg)...)
	}
	slices.Sort(current)

	const path = "../../api.txt"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	held := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	slices.Sort(held)
	if gone := without(held, current); len(gone) > 0 {
		t.Fatalf("removed or changed, which breaks programs:\n%s", strings.Join(gone, "\n"))
	}
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(current, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if added := without(current, held); len(added) > 0 {
		t.Errorf("new, and for ever once released; if it is meant, run go test ./internal/apicheck -update\n%s", strings.Join(added, "\n"))
	}
}

func TestWhatAProgramLinks(t *testing.T) {
	outside := `{{if not .Standard}}{{.Module.Path}}{{end}}`
	for pkg, allowed := range map[string][]string{
		"": nil, "/gen": nil, "/kjson": nil,
		"/record": {"github.com/klauspost/crc32", "golang.org/x/sys"},
	} {
		for _, dependency := range goList(t, "-deps", "-f", outside, module+pkg) {
			if dependency != module && !slices.Contains(allowed, dependency) {
				t.Errorf("%s links %s", module+pkg, dependency)
			}
		}
	}
}

// A program pays only for the messages that it uses.
func TestUnusedMessagesAreNotLinked(t *testing.T) {
	for program, used := range map[string]string{
		"heartbeat": "heartbeatre",
		"offsets":   "grouprecord|offsetcommit(key|value)|^[(*]*groupmetadata|prefix",
	} {
		binary := t.TempDir() + "/" + program
		if out, err := exec.Command("go", "build", "-o", binary, "./testdata/"+program).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		out, err := exec.Command("go", "tool", "nm", binary).Output()
		if err != nil {
			t.Fatal(err)
		}
		isUsed, found := regexp.MustCompile("(?i)"+used).MatchString, false
		for line := range strings.Lines(string(out)) {
			switch _, name, ours := strings.Cut(line, module+"/kmsg."); {
			case !ours || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "Err"):
			case isUsed(name):
				found = true
			default:
				t.Errorf("%s links %s", program, name)
			}
		}
		if !found {
			t.Errorf("%s does not link the messages that it uses", program)
		}
	}
}
