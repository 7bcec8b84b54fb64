package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var randomCount = flag.Int("schemas", 40, "how many random schemas TestUserModule makes")

func goCommand(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOFLAGS=-mod=mod", "GOWORK=off")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// TestUserModule does what a user does, on the schemas of testdata/shapes and on random ones.
func TestUserModule(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the compiler")
	}
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{
		// The path lets its tests use our internal helpers.
		"go.mod":       fmt.Sprintf("module %s/admin\ngo 1.24\nrequire %[1]s v0.0.0\nreplace %[1]s => %q\n", modulePath, root),
		"go.sum":       readFile(t, "../go.sum"),
		"doc.go":       "package admin\n\n//go:" + "generate go run " + modulePath + "/gen -in schemas -out . -package admin\n",
		"user_test.go": readFile(t, "testdata/user_test.go.txt"),
	}
	for name, text := range readFolder(t, "testdata/shapes") {
		files["schemas/"+name] = text
	}
	list := ""
	for k := range *randomCount {
		name := fmt.Sprintf("Random%dX", k)
		files["schemas/"+name+".json"], list = randomSchema(name, uint64(k)), list+"New"+name+"(),\n"
	}
	files["list_test.go"] = fmt.Sprintf("package admin\nimport %q\nvar randomMessages = []wire.Message{\n%s}\n", modulePath+"/wire", list)
	dir := writeFolder(t, files)
	for _, args := range [][]string{{"generate", "."}, {"vet", "."}, {"test", "."}} {
		if out, err := goCommand(dir, args...); err != nil {
			t.Fatalf("go %s: %v\n%.6000s", args[0], err, out)
		}
	}

	// This is what code from a generator of a later release would name.
	path := filepath.Join(dir, "ping_request_gen.go")
	if err := os.WriteFile(path, []byte(strings.Replace(readFile(t, path), "GoGenerateV2", "GoGenerateV999", 1)), 0o666); err != nil {
		t.Fatal(err)
	}
	if out, err := goCommand(dir, "build", "."); err == nil || !strings.Contains(out, "UpgradeKcodecOrRunGoGenerate") {
		t.Errorf("code for another release of package wire gives %v\n%s", err, out)
	}
}
