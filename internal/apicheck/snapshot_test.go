package apicheck

import (
	"go/ast"
	"go/parser"
	"go/types"
	"path/filepath"
	"testing"
)

// A helper that no snapshot calls could change its meaning, together with the generator, unnoticed.
func TestSnapshotsCallEveryHelper(t *testing.T) {
	used := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	folders, _ := filepath.Glob("../snapshot/v*")
	for _, folder := range folders {
		paths, _ := filepath.Glob(folder + "/*_gen.go")
		var parsed []*ast.File
		for _, path := range paths {
			file, err := parser.ParseFile(files, path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			parsed = append(parsed, file)
		}
		if _, err := (&types.Config{Importer: source}).Check(folder, files, parsed, used); err != nil {
			t.Fatal(err)
		}
	}
	called := map[types.Object]bool{}
	for _, object := range used.Uses {
		called[object] = true
	}

	impl, err := source.Import(module + "/wire/impl")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range impl.Scope().Names() {
		helpers := []types.Object{impl.Scope().Lookup(name)}
		if typ, ok := helpers[0].(*types.TypeName); ok {
			helpers = nil
			for method := range types.NewMethodSet(types.NewPointer(typ.Type())).Methods() {
				helpers = append(helpers, method.Obj())
			}
		}
		for _, helper := range helpers {
			if ast.IsExported(name) && helper.Exported() && !called[helper] {
				t.Errorf("no snapshot uses %s", helper)
			}
		}
	}
}
