package main

import "fmt"

// emitTableMethods gives the methods of a message that the table engine encodes and decodes.
func emitTableMethods(m *message) code {
	name, table, decode := m.root.goName, tableVar(m), "Decode"
	if !m.root.hasArrays() {
		decode = "DecodeFlat"
	}
	c := oneLiner(decodeDoc, fmt.Sprintf(decodeSignature, name), "return "+table+"."+decode+"(m, decoder, src, version)") +
		oneLiner(appendDoc, fmt.Sprintf(appendSignature, name), "return "+table+".AppendTo(m, dst, version)") +
		oneLiner(sizeDoc, fmt.Sprintf(sizeSignature, name), "return "+table+".EncodedSize(m, version)")
	for _, s := range m.structs {
		c += oneLiner(resetDoc, fmt.Sprintf(resetSignature, s.goName), table+".Reset(m)")
	}
	return c
}
