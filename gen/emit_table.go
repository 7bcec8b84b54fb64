package main

import "fmt"

// emitTableMethods gives the methods of a message that the table engine encodes and decodes.
func emitTableMethods(m *message) code {
	name, table := m.root.goName, tableVar(m)
	c := oneLiner(decodeDoc, fmt.Sprintf(decodeSignature, name), "return "+table+".Decode(m, decoder, src, version)") +
		oneLiner(appendDoc, fmt.Sprintf(appendSignature, name), "return "+table+".AppendTo(m, dst, version)") +
		oneLiner(sizeDoc, fmt.Sprintf(sizeSignature, name), "return "+table+".EncodedSize(m, version)")
	for _, s := range m.structs {
		c += oneLiner(resetDoc, fmt.Sprintf(resetSignature, s.goName), table+".Reset(m)")
	}
	return c
}

// emitTableReuse gives what Add needs of an element.
func emitTableReuse(s *structure) code {
	if !s.element {
		return ""
	}
	return line("func (m *%s) revive(int) { %s.Revive(m) }", s.goName, tableVar(s.message))
}
