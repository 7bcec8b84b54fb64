package main

import (
	"fmt"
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
		fmt.Sprintf("(m *%s) Decode(d *wire.Decoder, src []byte, version int16) (rest []byte, err error)", name),
		line("r := impl.Begin(d)")+
			dispatch(m, "m.decodeV%d(r, src, 0, version)", "src[i:]")+
			line("return nil, r.Err(&%s, version, src)", schema))

	c += function("AppendTo appends the encoded message to dst. See [wire.Message].",
		fmt.Sprintf("(m *%s) AppendTo(dst []byte, version int16) ([]byte, error)", name),
		line("var e impl.Encoder")+
			dispatch(m, "m.encodeV%d(&e, dst[:cap(dst)], len(dst), version)", "dst[:i]")+
			line("out, err := e.Grow(&%s, version, dst, m.size(version))", schema)+
			ifThen("err == nil", line("out, err = m.AppendTo(out, version)"))+
			ifThen("err != nil", line("return dst, err"))+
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

// dispatch makes the call for the variant that has the version, and returns result if it succeeds.
// What follows is for failures, an unknown version among them.
func dispatch(m *message, call, result string) code {
	c := line("switch {")
	for _, in := range slices.Backward(variants(m.root)) {
		c += line("case %s:", condition(in, span{-1, openEnd})) +
			ifThen("i := "+fmt.Sprintf(call, in.lo)+"; i >= 0", line("return %s, nil", result))
	}
	return c + "}\n"
}
