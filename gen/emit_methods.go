package main

import (
	"fmt"
	"slices"
)

// emitMethods gives what is exported beside the types.
func emitMethods(m *message) code {
	name := m.root.goName
	c := emitNew(m) +
		oneLiner("Schema describes the message.", fmt.Sprintf("(*%s) Schema() *wire.Schema", name), "return &"+schemaVar(m)) +
		emitAPIMethods(m)
	if !m.straightLine {
		return c + emitTableMethods(m) + emitResets(m)
	}
	c += function(decodeDoc, fmt.Sprintf(decodeSignature, name), decodeMethod(m)) +
		function(appendDoc, fmt.Sprintf(appendSignature, name), appendMethod(m)) +
		oneLiner(sizeDoc, fmt.Sprintf(sizeSignature, name), "return m.size(version)")
	return c + emitResets(m)
}

// The methods that both engines give.
const (
	decodeDoc       = "Decode sets m from the start of src, and returns the bytes that follow. See [wire.Message]."
	decodeSignature = "(m *%s) Decode(decoder *wire.Decoder, src []byte, version int16) (rest []byte, err error)"
	appendDoc       = "AppendTo appends the encoded message to dst. See [wire.Message]."
	appendSignature = "(m *%s) AppendTo(dst []byte, version int16) ([]byte, error)"
	sizeDoc         = "EncodedSize is the number of bytes that AppendTo appends."
	sizeSignature   = "(m *%s) EncodedSize(version int16) int"
)

func emitAPIMethods(m *message) code {
	if m.role == roleData {
		return ""
	}
	other := "Response"
	if m.role == roleResponse {
		other = "Request"
	}
	doc, result := "New"+other+" returns nil: the package was generated without that schema.", "nil"
	if m.partner != nil {
		doc, result = fmt.Sprintf("New%s returns a new [%s].", other, m.partner.root.goName), "New"+m.partner.root.goName+"()"
	}
	return oneLiner(fmt.Sprintf("APIKey returns %d.", m.apiKey), fmt.Sprintf("(*%s) APIKey() wire.APIKey", m.root.goName), fmt.Sprint("return ", m.apiKey)) +
		oneLiner(doc, fmt.Sprintf("(*%s) New%s() wire.%[2]s", m.root.goName, other), "return "+result)
}

func decodeMethod(m *message) code {
	fn := &scope{exported: true}
	begin := "Begin"
	if !m.root.hasStrings() {
		begin = "BeginWithoutStrings"
	}
	return line("d, i := impl.%s(decoder), 0", begin) + reuseStorage(m) +
		rootFields(fn, m, fn.decodeFields) +
		ifThen("d.End(i)", line("return src[i:], nil")) +
		line("return nil, d.Fail(m, &%s, version, src)", schemaVar(m))
}

// reuseStorage makes Decode cut its slices from the message's Storage, if it has been used before.
func reuseStorage(m *message) code {
	storage := "&m." + m.storageField()
	used := append(test{"impl.Used(" + storage + ")"}, hasHadSlice(m.root, "m")...)
	return ifThen(used.String(), line("d.Reuse(%s, m)", storage))
}

// hasHadSlice tests the arrays and the unknown tags of the struct at path, but not those of its elements.
func hasHadSlice(s *structure, path string) test {
	var terms test
	for _, f := range s.fields {
		switch at := contentIn(path, f); {
		case f.isStruct():
			terms = append(terms, hasHadSlice(f.child, at)...)
		case f.child != nil:
			terms = append(terms, "impl.Touched(&"+at+")")
		case f.array:
			terms = append(terms, at+" != nil")
		}
	}
	return append(terms, path+".UnknownTags != nil")
}

func appendMethod(m *message) code {
	fn := &scope{exported: true}
	return line("e, start, i := impl.NewEncoder(len(dst)), len(dst), len(dst)") +
		line("dst = dst[:cap(dst)] // written in place, and grown only if that fails") +
		rootFields(fn, m, fn.encodeStruct) +
		ifThen("i >= 0", line("return dst[:i], nil")) +
		line("out, err := e.Retry(m, &%s, version, dst[:start], m.size(version))", schemaVar(m)) +
		ifThen("err == nil", line("out, err = m.AppendTo(out, version)")) +
		ifThen("err != nil", line("return dst[:start], err")) +
		line("return out, nil")
}

// rootFields gives the code for the message's own fields, which leaves the position in i. It stands
// in the exported method, since for a small message a call is a large part of the time.
func rootFields(fn *scope, m *message, fields func(*structure, span) code) code {
	c := line("switch {")
	for _, in := range slices.Backward(halves(m.root)) {
		c += line("case %s:", condition(in, span{-1, openEnd})) + fields(m.root, in)
	}
	return fn.enclose(c + line("default:\ni = impl.Failed\n}"))
}
