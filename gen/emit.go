package main

import (
	"fmt"
	"go/format"
	"slices"
)

// The third stage: the model becomes Go. Emitters return unindented lines, which are only ever
// joined, never searched or edited; gofmt lays them out.

const modulePath = "github.com/kcodec/kcodec"

// emit fails only if the generator has a bug.
func emit(units []*unit, pkg string) ([]outputFile, error) {
	var files []outputFile
	var err error
	add := func(name string, text code) {
		formatted, formatErr := format.Source([]byte(text))
		if formatErr != nil {
			err = fmt.Errorf("internal error: the code for %s does not parse: %w", name, formatErr)
		}
		files = append(files, outputFile{name, formatted})
	}

	hasElements := false
	for _, u := range units {
		var body code
		// What a user looks for comes first: the types, then the methods, then the machinery.
		for _, part := range []func(*message) code{emitTypes, emitMethods, emitRecyclers, emitCodec, emitSchema} {
			for _, m := range u.messages {
				body += part(m)
			}
		}
		imports := []string{"wire", "wire/impl"}
		if slices.ContainsFunc(u.messages, func(m *message) bool { return !m.straightLine }) {
			imports = append(imports, "wire/impl/tabledriven")
		}
		add(u.file, fileHeader(pkg, imports...)+body)
		for _, m := range u.messages {
			for _, s := range m.structs {
				hasElements = hasElements || s.element
			}
		}
	}
	if hasElements {
		add(addFile, fileHeader(pkg, "wire", "wire/impl")+addFunctions)
	}
	if len(requestsOf(units)) > 1 {
		add(apisFile, fileHeader(pkg, "wire")+emitAPIs(units))
	}
	return files, err
}

func fileHeader(pkg string, imports ...string) code {
	head := line("%s\n\npackage %s\n", generatedMark, pkg)
	if len(imports) == 1 {
		return head + line("import %q", modulePath+"/"+imports[0])
	}
	head += line("import (")
	for _, path := range imports {
		head += line("%q", modulePath+"/"+path)
	}
	return head + line(")\n\n// If this does not compile, the generator and package wire are from different releases.") +
		line("const _ = impl.UpgradeKcodecOrRunGoGenerateV4")
}

// emitCodec gives the unexported functions that do the work of straight-line code.
func emitCodec(m *message) code {
	if !m.straightLine {
		return ""
	}
	var c code
	for _, part := range []func(*structure) code{emitDecoders, emitEncoders, emitSize, emitPredicates} {
		for _, s := range m.structs {
			c += part(s)
		}
	}
	return c
}
