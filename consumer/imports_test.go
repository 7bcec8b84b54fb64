package consumer_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestLinksNoOtherModule(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".").Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list printed %q: %v", out, err)
	}
	for module := range strings.FieldsSeq(string(out)) {
		if module != "github.com/kcodec/kcodec" {
			t.Errorf("package consumer links %s", module)
		}
	}
}
