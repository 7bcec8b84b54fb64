package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
)

var (
	randomCount = flag.Int("schemas", 10, "how many random schemas TestUserModule makes")
	allEngines  = flag.Bool("engines", false, "run TestEnginesAgreeOnKafkasSchemas, which takes a minute")
)

func goCommand(dir string, args ...string) (string, error) {
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			args = slices.Insert(args, 1, "-tags", setting.Value)
		}
	}
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOFLAGS=-mod=mod", "GOWORK=off")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// userModule returns the files of a module that uses this one.
func userModule(t *testing.T) map[string]string {
	t.Helper()
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		// The path lets its tests use our internal helpers.
		"go.mod": fmt.Sprintf("module %s/admin\ngo 1.25\nrequire %[1]s v0.0.0\nreplace %[1]s => %q\n", modulePath, root),
		"go.sum": readFile(t, "../go.sum"),
	}
}

// addPackage adds a package that is generated from the folder schemas, and tests the messages.
func addPackage(files map[string]string, folder, flags, test string, messages []string) {
	files[folder+"/doc.go"] = "package admin\n\n//go:" + "generate go run " + modulePath + "/gen -in ../schemas -out . -package admin" + flags + "\n"
	files[folder+"/user_test.go"] = test
	files[folder+"/list_test.go"] = fmt.Sprintf("package admin\nimport %q\nvar messages = []wire.Message{New%s()}\n",
		modulePath+"/wire", strings.Join(messages, "(), New"))
}

func generateAndTest(t *testing.T, files map[string]string) (dir string) {
	t.Helper()
	dir = writeFolder(t, files)
	for _, command := range []string{"generate", "vet", "test"} {
		if out, err := goCommand(dir, command, "./..."); err != nil {
			t.Fatalf("go %s: %v\n%.6000s", command, err, out)
		}
	}
	return dir
}

// The checks hold straight-line code against the table engine, which kmsg gives them for only some.
func TestEnginesAgreeOnKafkasSchemas(t *testing.T) {
	if !*allEngines {
		t.Skip("it needs -engines")
	}
	files, list := userModule(t), []string{}
	for name, text := range readFolder(t, "../schemas") {
		files["schemas/"+name] = text
	}
	for _, m := range msgtest.All() {
		if typ := reflect.TypeOf(m).Elem(); strings.HasSuffix(typ.PkgPath(), "/kmsg") {
			list = append(list, typ.Name())
		}
	}
	addPackage(files, "straight", "", readFile(t, "testdata/properties_test.go.txt"), list)
	generateAndTest(t, files)
}

// TestUserModule does what a user does, with each engine, on the schemas of testdata/shapes and on random ones.
func TestUserModule(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the compiler")
	}
	files, list := userModule(t), []string{"ProbeRequest", "ProbeResponse", "PingRequest"}
	for name, text := range readFolder(t, "testdata/shapes") {
		files["schemas/"+name] = text
	}
	for k := range *randomCount {
		name := fmt.Sprintf("Random%dX", k)
		files["schemas/"+name+".json"], list = randomSchema(name, uint64(k)), append(list, name)
	}
	for folder, flags := range map[string]string{"straight": "", "tables": " -tables"} {
		addPackage(files, folder, flags, readFile(t, "testdata/properties_test.go.txt"), list)
		files[folder+"/probe_test.go"] = readFile(t, "testdata/probe_test.go.txt")
	}
	dir := filepath.Join(generateAndTest(t, files), "tables")

	// This is what code from the generator of another release would name.
	path := filepath.Join(dir, "ping_request_gen.go")
	if err := os.WriteFile(path, []byte(strings.Replace(readFile(t, path), "GoGenerateV4", "GoGenerateV3", 1)), 0o666); err != nil {
		t.Fatal(err)
	}
	if out, err := goCommand(dir, "build", "."); err == nil || !strings.Contains(out, "UpgradeKcodecOrRunGoGenerate") {
		t.Errorf("code for another release of package wire gives %v\n%s", err, out)
	}
}
