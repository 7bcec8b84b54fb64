package main

import "fmt"

// emitTableMethods gives the methods of a message that the table engine encodes and decodes.
func emitTableMethods(m *message) code {
	name, table := m.root.goName, tableVar(m)
	return oneLiner(decodeDoc, fmt.Sprintf(decodeSignature, name), "return "+table+".Decode(m, decoder, src, version)") +
		oneLiner(appendDoc, fmt.Sprintf(appendSignature, name), "return "+table+".AppendTo(m, dst, version)") +
		oneLiner(sizeDoc, fmt.Sprintf(sizeSignature, name), "return "+table+".EncodedSize(m, version)")
}
