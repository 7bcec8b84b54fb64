// Package linkcheck tests what a program links when it imports the library.
package linkcheck

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/kcodec/kcodec"

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(out))
}

func TestWhatAProgramLinks(t *testing.T) {
	outside := `{{if not .Standard}}{{.Module.Path}}{{end}}`
	for pkg, allowed := range map[string][]string{
		"":        nil,
		"/gen":    nil,
		"/kjson":  {"github.com/segmentio/asm", "golang.org/x/sys"},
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
		"offsets":   "offsetcommitvalue", // and none of the other records that a CoordinatorRecord can hold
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
