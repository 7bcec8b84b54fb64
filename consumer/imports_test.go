package consumer_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestLinksNoCompressionLibrary(t *testing.T) {
	linked := []string{"github.com/kcodec/kcodec", "github.com/klauspost/crc32", "golang.org/x/sys"}
	out, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".").Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list printed %q: %v", out, err)
	}
	for module := range strings.FieldsSeq(string(out)) {
		if !slices.Contains(linked, module) {
			t.Errorf("package consumer links %s", module)
		}
	}
}
