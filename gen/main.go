// Gen turns schemas in Apache Kafka's JSON format into Go messages that implement wire.Message.
//
// Usage:
//
//	//go:generate go run github.com/kcodec/kcodec/gen -in schemas -out . -package admin
//
// The flags are:
//
//	-in path
//		A folder of schemas, or a single one. A single request brings its response along,
//		and the other way round, if that lies in the same folder.
//	-out folder
//		Where to write the files, one for each API (default ".").
//	-package name
//		The package of the files (default: that of the go:generate line, or the name of -out).
//	-tables
//		Leave encoding and decoding to the table engine of package wire, which makes far less
//		code and is slower. A schema with "straightLine": true still gets code of its own.
//
// Gen reports all mistakes in the schemas as "file:line: field: what is wrong", and then exits
// with code 1 and changes nothing. When -in is a folder, files that gen wrote into -out earlier
// and that no schema needs any more are removed. It touches no other file.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"go/token"
	"io"
	"os"
	"path/filepath"
)

func main() { os.Exit(run(os.Args[1:], os.Stderr)) }

// run returns the exit code.
func run(args []string, stderr io.Writer) int {
	flags := flag.NewFlagSet("gen", flag.ContinueOnError)
	flags.SetOutput(stderr)
	in := flags.String("in", "", "a folder of schemas, or a single one (`path`)")
	out := flags.String("out", ".", "the `folder` to write to")
	pkg := flags.String("package", "", "the package's `name` (default: that of the go:generate line, or the name of -out)")
	tables := flags.Bool("tables", false, "use the table engine, but for schemas with \"straightLine\": true")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case *in == "" || flags.NArg() > 0:
		say(stderr, "usage: gen -in schemas [-out folder] [-package name] [-tables]")
		flags.PrintDefaults()
		return 2
	}

	err := generateFiles(*in, *out, options{cmp.Or(*pkg, defaultPackage(*out)), *tables}, stderr)
	var mistakes problems
	switch {
	case err == nil:
		return 0
	case errors.As(err, &mistakes):
		say(stderr, mistakes.Error())
	default:
		say(stderr, "gen: "+err.Error())
	}
	return 1
}

func say(w io.Writer, line string) { _, _ = fmt.Fprintln(w, line) }

func defaultPackage(out string) string {
	if name := os.Getenv("GOPACKAGE"); name != "" && filepath.Clean(out) == "." {
		return name
	}
	abs, _ := filepath.Abs(out) // on failure the name is no identifier, which is reported
	return filepath.Base(abs)
}

type options struct {
	pkg    string
	tables bool
}

func generateFiles(in, out string, opt options, stderr io.Writer) error {
	if !token.IsIdentifier(opt.pkg) || opt.pkg == "_" {
		return fmt.Errorf("%q is not a package name; give one with -package", opt.pkg)
	}
	sources, isFolder, err := readSources(in)
	if err != nil {
		return err
	}
	if isFolder {
		sources = dropForeign(sources, stderr)
	}
	if len(sources) == 0 {
		return fmt.Errorf("%s holds no schema (a .json file)", in)
	}
	files, err := generate(sources, opt)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		say(stderr, "gen: nothing to generate: no schema in "+in+" has a stable version")
	}
	return writeFiles(out, files, isFolder)
}

// generate runs the three stages. Mistakes in the schemas come back as problems.
func generate(sources []source, opt options) ([]outputFile, error) {
	var found problems
	var specs []*messageSpec
	for _, src := range sources {
		if spec := parse(src, &found); spec != nil {
			specs = append(specs, spec)
		}
	}
	model := check(specs, &found)
	if len(found) > 0 {
		return nil, found.sorted()
	}
	for _, u := range model {
		for _, m := range u.messages {
			m.straightLine = m.straightLine || !opt.tables
		}
	}
	return emit(model, opt.pkg)
}
