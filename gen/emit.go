package main

import (
	"fmt"
	"go/format"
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
		for _, part := range []func(*message) code{emitTypes, emitMethods, emitCodec, emitSchema} {
			for _, m := range u.messages {
				body += part(m)
			}
		}
		add(u.file, fileHeader(pkg, true)+body)
		for _, m := range u.messages {
			for _, s := range m.structs {
				hasElements = hasElements || s.element
			}
		}
	}
	if hasElements {
		add(addFile, fileHeader(pkg, true)+addFunctions)
	}
	if len(requestsOf(units)) > 1 {
		add(apisFile, fileHeader(pkg, false)+emitAPIs(units))
	}
	return files, err
}

func fileHeader(pkg string, usesImpl bool) code {
	head := line("%s\n\npackage %s\n", generatedMark, pkg)
	if !usesImpl {
		return head + line("import %q", modulePath+"/wire")
	}
	return head + line("import (\n%q\n%q\n)\n", modulePath+"/wire", modulePath+"/wire/impl") +
		line("// If this does not compile, the generator and package wire are from different releases.") +
		line("const _ = impl.UpgradeKcodecOrRunGoGenerateV2")
}

// emitCodec gives the unexported functions that do the work.
func emitCodec(m *message) code {
	parts := []func(*structure) code{emitDecoders, emitEncoders, emitSize, emitReuse}
	if !m.straightLine {
		parts = []func(*structure) code{emitTableReuse}
	}
	var c code
	for _, part := range parts {
		for _, s := range m.structs {
			c += part(s)
		}
	}
	return c
}
