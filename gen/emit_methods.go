package main

import (
	"fmt"
	"regexp"
	"slices"
)

// emitMethods gives what is exported beside the types.
func emitMethods(m *message) code {
	name, schema := m.root.goName, schemaVar(m)
	c := function("New"+name+" returns the message with its defaults.", fmt.Sprintf("New%s() *%[1]s", name),
		line("m := new(%s)\nm.Reset()\nreturn m", name))
	c += "\n" + comment("Schema describes the message.") + line("func (*%s) Schema() *wire.Schema { return &%s }", name, schema)
	c += emitAPIMethods(m)

	c += function("Decode sets m from the start of src, and returns the bytes that follow. See [wire.Message].",
		fmt.Sprintf("(m *%s) Decode(decoder *wire.Decoder, src []byte, version int16) (rest []byte, err error)", name),
		line("d, i := impl.Begin(decoder), 0")+
			rootBody(m, func(in span) code { return decodeFields(m.root, in) }, "src[i:]")+
			line("return nil, d.Err(&%s, version, src)", schema))

	c += function("AppendTo appends the encoded message to dst. See [wire.Message].",
		fmt.Sprintf("(m *%s) AppendTo(dst []byte, version int16) ([]byte, error)", name),
		line("e, start, i := new(impl.Encoder), len(dst), len(dst)\ndst = dst[:cap(dst)] // written in place, and grown only if that fails")+
			rootBody(m, func(in span) code { return refuseAbsent(m.root, in) + encodeFields(m.root, in) }, "dst[:i]")+
			line("out, err := e.Grow(&%s, version, dst[:start], m.size(version))", schema)+
			ifThen("err == nil", line("out, err = m.AppendTo(out, version)"))+
			ifThen("err != nil", line("return dst[:start], err"))+
			line("return out, nil"))

	c += "\n" + comment("EncodedSize is the number of bytes that AppendTo appends.") +
		line("func (m *%s) EncodedSize(version int16) int { return m.size(version) }", name)
	for _, s := range m.structs {
		c += emitReset(s)
	}
	return c
}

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
	return line("\n// APIKey returns %d.\nfunc (*%s) APIKey() wire.APIKey { return %[1]d }\n", m.apiKey, m.root.goName) +
		comment(doc) + line("func (*%s) New%s() wire.%[2]s { return %s }", m.root.goName, other, result)
}

// failure matches the lines in which the code for a struct gives up, and the refusal that they note.
var failure = regexp.MustCompile(`(?m)^return (?:impl\.Failed\n|(e\..*\n))`)

// rootBody gives the code for the message's own fields, which returns result if all goes well.
// It stands in the exported method, since for a small message a call is a large part of the time.
// What follows it is for failures, an unknown version among them.
func rootBody(m *message, fields func(in span) code, result string) code {
	c := line("switch {")
	for _, in := range slices.Backward(halves(m.root)) {
		c += line("case %s:", condition(in, span{-1, openEnd})) + fields(in) + ifThen("i >= 0", line("return %s, nil", result))
	}
	if c += "}\n"; failure.MatchString(string(c)) {
		c = code(failure.ReplaceAllString(string(c), "${1}goto failed\n")) + "failed:\n"
	}
	return locals(c) + c
}
