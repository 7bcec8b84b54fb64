package main

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strconv"
)

// A jsonWriter streams JSON and puts in the commas, so that a batch of millions of records needs
// no tree in memory. Errors of w are left for its Flush.
type jsonWriter struct {
	w       *bufio.Writer
	comma   bool // a value has just ended
	scratch bytes.Buffer
}

// raw writes a value that is JSON already.
func (j *jsonWriter) raw(value string) {
	if j.comma {
		_ = j.w.WriteByte(',')
	}
	_, _ = j.w.WriteString(value)
	j.comma = true
}

// punctuate writes a byte that no comma may follow.
func (j *jsonWriter) punctuate(c byte) {
	_ = j.w.WriteByte(c)
	j.comma = false
}

func (j *jsonWriter) open(bracket byte) {
	j.raw("")
	j.punctuate(bracket)
}

func (j *jsonWriter) close(bracket byte) {
	j.punctuate(bracket)
	j.comma = true
}

func (j *jsonWriter) endLine() { j.punctuate('\n') }

// key takes a name that needs no escapes.
func (j *jsonWriter) key(name string) {
	j.raw(`"` + name + `"`)
	j.punctuate(':')
}

func (j *jsonWriter) string(s string) {
	j.scratch.Reset()
	e := json.NewEncoder(&j.scratch)
	e.SetEscapeHTML(false)
	_ = e.Encode(s) // neither a string nor a Buffer can fail
	j.raw(string(bytes.TrimSpace(j.scratch.Bytes())))
}

func (j *jsonWriter) base64(data []byte) { j.raw(`"` + base64.StdEncoding.EncodeToString(data) + `"`) }

func (j *jsonWriter) text(key, s string) {
	j.key(key)
	j.string(s)
}

func (j *jsonWriter) number(key string, n int64) {
	j.key(key)
	j.raw(strconv.FormatInt(n, 10))
}

// flag writes a member only if it is true.
func (j *jsonWriter) flag(key string, set bool) {
	if set {
		j.key(key)
		j.raw("true")
	}
}
