package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	goparser "go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strings"
	"testing"
)

var problemLine = regexp.MustCompile(`^a\.json:[1-9][0-9]*: \S+: \S`)

// FuzzSchema wants, of any text, either located mistakes or code that compiles and has no directive.
func FuzzSchema(f *testing.F) {
	for _, text := range readFolder(f, "testdata/shapes") {
		f.Add(text)
	}
	for seed := range uint64(8) {
		f.Add(randomSchema("A", seed))
	}
	for _, about := range []string{"x\n+build ignore", strings.Repeat("x", 85) + " +build ignore", "\n//go:generate x", "x\r\ufeff\x00\u2028*/"} {
		f.Add(withFields(fmt.Sprintf(`{"name": "X", "type": "int8", "versions": "0+", "about": %s}`, strings.ReplaceAll(fmt.Sprintf("%q", about), `\x`, `\u00`))))
	}
	fileSet := token.NewFileSet()
	config := types.Config{Importer: importer.ForCompiler(fileSet, "source", nil)}
	imported := importOnce{config.Importer, map[string]*types.Package{}}
	config.Importer = imported
	if _, err := imported.Import(modulePath + "/wire/impl"); err != nil { // too slow for a fuzzer's time limit
		f.Fatal(err)
	}

	f.Fuzz(func(t *testing.T, schema string) {
		files, err := generate([]source{newSource("a.json", []byte(schema))}, options{pkg: "p", tables: len(schema)%2 == 0})
		if err != nil {
			for text := range strings.Lines(err.Error()) {
				if !errors.As(err, new(problems)) || !problemLine.MatchString(text) {
					t.Fatalf("a mistake without a place: %v", err)
				}
			}
			return
		}
		var parsed []*ast.File
		for _, file := range files {
			tree, err := goparser.ParseFile(fileSet, file.name, file.code, goparser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			defer fileSet.RemoveFile(fileSet.File(tree.Pos()))
			for _, group := range tree.Comments {
				for _, c := range group.List {
					if c.Text != "//" && !strings.HasPrefix(c.Text, "// ") || strings.HasPrefix(c.Text, "// +build") {
						t.Fatalf("a directive: %s", c.Text)
					}
				}
			}
			parsed = append(parsed, tree)
		}
		if _, err := config.Check("p", fileSet, parsed, nil); err != nil {
			t.Fatal(err)
		}
	})
}

// importOnce spares the source importer its call of the go command at each import.
type importOnce struct {
	types.Importer
	done map[string]*types.Package
}

func (i importOnce) Import(path string) (pkg *types.Package, err error) {
	if i.done[path] == nil {
		i.done[path], err = i.Importer.Import(path)
	}
	return i.done[path], err
}
