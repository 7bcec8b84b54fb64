package impl

import (
	"bytes"
	"encoding/binary"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/internal/varint"
)

func TestDecoderTypesMatch(t *testing.T) {
	public, private := reflect.TypeFor[wire.Decoder](), reflect.TypeFor[Decoder]()
	if public.NumField() != private.NumField() {
		t.Fatalf("%d fields and %d", public.NumField(), private.NumField())
	}
	for k := range public.NumField() {
		if a, b := public.Field(k), private.Field(k); a.Type != b.Type || a.Offset != b.Offset {
			t.Errorf("%s and %s differ", a.Name, b.Name)
		}
	}
}

func TestVarints(t *testing.T) {
	for shift := range 33 {
		for _, v := range []uint32{uint32(uint64(1)<<shift - 1), uint32(uint64(1) << shift)} {
			want := binary.AppendUvarint(nil, uint64(v))
			got := make([]byte, len(want))
			if varint.Put(got, 0, v) != len(want) || !bytes.Equal(got, want) || varint.Size(v) != len(want) || varint.Put(got[1:], 0, v) != Failed {
				t.Errorf("%d is written as %x, of size %d; want %x", v, got, varint.Size(v), want)
			}
			if read, next := varint.Read(want, 0); read != v || next != len(want) {
				t.Errorf("%x is read as %d, up to %d", want, read, next)
			}
		}
	}
}

func TestStringsOfShortAndBorderLengths(t *testing.T) {
	lengths := []int{maxQuickLen - 1, maxQuickLen, maxQuickLen + 1, maxStringLen}
	for n := range 300 {
		lengths = append(lengths, n)
	}
	for _, n := range lengths {
		s := make([]byte, n)
		for k := range s {
			s[k] = byte(k + 1)
		}
		want := append(append(binary.AppendUvarint([]byte{0}, uint64(n+1)), s...), 0, 0)
		got := make([]byte, len(want))
		if end := new(Encoder).CompactString(got, 1, string(s)); end != len(want)-2 || !bytes.Equal(got, want) {
			t.Errorf("%d bytes: %x, up to %d", n, got, end)
		}
	}
}

// A function that is passed to a dispatcher must be a method, or a profile-guided build is slower
// than one without. See "Inlining" in the package comment.
func TestDispatchersAreGivenMethods(t *testing.T) {
	names, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	functions := map[string]bool{}
	var arguments []*ast.Ident
	positions := token.NewFileSet()
	for _, name := range names {
		file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				functions[node.Name.Name] = functions[node.Name.Name] || node.Recv == nil
			case *ast.CallExpr:
				for _, argument := range node.Args {
					if id, ok := argument.(*ast.Ident); ok {
						arguments = append(arguments, id)
					}
				}
			}
		}
	}
	for _, id := range arguments {
		if functions[id.Name] {
			t.Errorf("%v: the function %s is passed as an argument", positions.Position(id.Pos()), id.Name)
		}
	}
}

var listing = flag.Bool("listing", false, "compile kmsg, and read the assembly listing")

// Skimming is only quick if all that it uses is inlined. See "Inlining" in the package comment.
func TestSkimmingMakesNoCall(t *testing.T) {
	if !*listing || checked {
		t.Skip("it needs -listing, and the default build")
	}
	out, err := exec.Command("go", "build", "-gcflags=-S", "../../kmsg").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%.2000s", err, out)
	}
	if !bytes.Contains(out, []byte("wire/impl/cursor.go:")) {
		t.Error("no skimming loop was found")
	}
	forbidden := regexp.MustCompile(`\tCALL\t\S+/impl\.(Cursor|NewCursor|ShortLen|PutShortLen|NullLen)|impl/(cursor|int32s)\.go:\d+\)\tCALL\t[^r]`)
	for line := range bytes.Lines(out) {
		// The listing is too long to give all of it to the regexp.
		if bytes.Contains(line, []byte("\tCALL\t")) && forbidden.Match(line) {
			t.Fatalf("%s", line)
		}
	}
}
