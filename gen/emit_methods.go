package main

import (
	"fmt"
	"slices"
	"strings"
)

// emitMethods gives what is exported beside the types.
func emitMethods(m *message) code {
	name := m.root.goName
	c := oneLiner("New"+name+" returns the message with its defaults.", fmt.Sprintf("New%s() *%[1]s", name),
		fmt.Sprintf("m := new(%s); m.Reset(); return m", name)) +
		oneLiner("Schema describes the message.", fmt.Sprintf("(*%s) Schema() *wire.Schema", name), "return &"+schemaVar(m)) +
		emitAPIMethods(m)
	if !m.straightLine {
		return c + emitTableMethods(m)
	}
	c += function(decodeDoc, fmt.Sprintf(decodeSignature, name), decodeMethod(m)) +
		function(appendDoc, fmt.Sprintf(appendSignature, name), appendMethod(m)) +
		oneLiner(sizeDoc, fmt.Sprintf(sizeSignature, name), "return m.size(version)")
	for _, s := range m.structs {
		c += function(resetDoc, fmt.Sprintf(resetSignature, s.goName), resetFields(s))
	}
	return c
}

// The methods that both engines give.
const (
	decodeDoc       = "Decode sets m from the start of src, and returns the bytes that follow. See [wire.Message]."
	decodeSignature = "(m *%s) Decode(decoder *wire.Decoder, src []byte, version int16) (rest []byte, err error)"
	appendDoc       = "AppendTo appends the encoded message to dst. See [wire.Message]."
	appendSignature = "(m *%s) AppendTo(dst []byte, version int16) ([]byte, error)"
	sizeDoc         = "EncodedSize is the number of bytes that AppendTo appends."
	sizeSignature   = "(m *%s) EncodedSize(version int16) int"
	resetDoc        = "Reset gives every field its default. Slices keep their capacity."
	resetSignature  = "(m *%s) Reset()"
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
	begin, body := line("d, i := impl.Begin(decoder), 0"), rootFields(fn, m, fn.decodeFields)
	arrays := structArrays(m.root, "m")
	if len(arrays) == 0 {
		return begin + body + ifThen("i >= 0", line("return src[i:], nil")) + line("return nil, d.Err(&%s, version, src)", schemaVar(m))
	}
	for k, array := range arrays {
		arrays[k] = "cap(" + array + ")"
	}
	return begin + line("d.Into(%s)", strings.Join(arrays, " + ")) + body +
		ifThen("d.Settled(i)", line("return src[i:], nil")) +
		ifThen(fmt.Sprintf("d.Shed(&%s, m, i)", tableVar(m)), line("return m.Decode(decoder, src, version) // it held far more than it needs")) +
		line("return d.Result(&%s, version, src, i)", schemaVar(m))
}

// structArrays lists the arrays of structs that the struct at path holds, but not their inner ones.
func structArrays(s *structure, path string) []string {
	var all []string
	for _, f := range s.fields {
		if at := contentIn(path, f); f.array && f.child != nil {
			all = append(all, at)
		} else if f.child != nil {
			all = append(all, structArrays(f.child, at)...)
		}
	}
	return all
}

func appendMethod(m *message) code {
	fn := &scope{exported: true}
	return line("e, start, i := impl.NewEncoder(len(dst)), len(dst), len(dst)") +
		line("dst = dst[:cap(dst)] // written in place, and grown only if that fails") +
		rootFields(fn, m, fn.encodeStruct) +
		ifThen("i >= 0", line("return dst[:i], nil")) +
		line("out, err := e.Retry(&%s, m, version, dst[:start], m.size(version))", tableVar(m)) +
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
