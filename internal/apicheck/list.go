// Package apicheck lists a package's exported API, one line for each thing that a program can
// depend on. Its test holds the module to the listing in api.txt.
package apicheck

import (
	"fmt"
	"go/types"
	"strings"
)

// List returns the lines for one package.
func List(pkg *types.Package) []string {
	qualify := func(other *types.Package) string { return other.Name() }
	var lines []string
	add := func(name, format string, args ...any) {
		lines = append(lines, pkg.Name()+"."+name+" "+fmt.Sprintf(format, args...))
	}
	for _, name := range pkg.Scope().Names() {
		switch object := pkg.Scope().Lookup(name); object := object.(type) {
		case *types.Const:
			if object.Exported() {
				add(name, "const %s%s", types.TypeString(object.Type(), qualify), value(object))
			}
		case *types.Var:
			if object.Exported() {
				add(name, "var %s", types.TypeString(object.Type(), qualify))
			}
		case *types.Func:
			if object.Exported() {
				add(name, "%s", signature(object, qualify))
			}
		case *types.TypeName:
			if object.Exported() {
				listType(object, qualify, add)
			}
		}
	}
	return lines
}

// value leaves out that of impl.Failed, which depends on the size of an int.
func value(c *types.Const) string {
	if c.Name() == "Failed" {
		return ""
	}
	return " = " + c.Val().ExactString()
}

func listType(object *types.TypeName, qualify types.Qualifier, add func(name, format string, args ...any)) {
	name := object.Name()
	switch under := object.Type().Underlying().(type) {
	case *types.Struct:
		add(name, "struct")
		for field := range under.Fields() {
			if field.Exported() {
				add(name+"."+field.Name(), "%s", types.TypeString(field.Type(), qualify))
			}
		}
	case *types.Interface:
		// All on one line: a new method breaks those who implement the interface.
		var methods []string
		for method := range under.Methods() {
			methods = append(methods, method.Name()+" "+signature(method, qualify))
		}
		add(name, "interface { %s }", strings.Join(methods, "; "))
	default:
		add(name, "type %s", types.TypeString(under, qualify))
	}
	if named, ok := object.Type().(*types.Named); ok {
		for method := range named.Methods() {
			receiver := "value"
			if _, ok := method.Signature().Recv().Type().(*types.Pointer); ok {
				receiver = "pointer"
			}
			if method.Exported() {
				add(name+"."+method.Name(), "%s %s", receiver, signature(method, qualify))
			}
		}
	}
}

// signature leaves out the names of parameters, which no program depends on.
func signature(f *types.Func, qualify types.Qualifier) string {
	sig := f.Signature()
	list := func(vars *types.Tuple) string {
		var all []string
		for v := range vars.Variables() {
			all = append(all, types.TypeString(v.Type(), qualify))
		}
		return "(" + strings.Join(all, ", ") + ")"
	}
	text := "func"
	for param := range sig.TypeParams().TypeParams() {
		text += "[" + param.String() + " " + types.TypeString(param.Constraint(), qualify) + "]"
	}
	if text += list(sig.Params()); sig.Variadic() {
		text += "..."
	}
	return text + " " + list(sig.Results())
}
