package parse

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/secret"
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/wire"
)

// keys are those that one kind of object may have; at most 32.
type keys []string

func (ks keys) index(key []byte) int {
	for k := range ks {
		if ks[k] == string(key) {
			return k
		}
	}
	return -1
}

// An object is one that has been read.
type object struct {
	start int // its position
	keys  keys
	given uint32 // a bit for each of keys
}

func (o object) has(key string) bool { return o.given&(1<<slices.Index(o.keys, key)) != 0 }

// object calls read for the value of each member. It refuses keys that are unknown or repeated.
func (p *parser) object(known keys, read func(key string)) object {
	p.Peek()
	o := object{start: p.Start(), keys: known}
	for more := p.OpenObject(); more; more = p.NextMember() {
		key := p.Key()
		k := known.index(key)
		switch {
		case k < 0:
			p.Failf(wire.ErrMalformed, "unknown key %.60q; the keys here are %s", key, strings.Join(known, ", "))
			return o
		case o.given&(1<<k) != 0:
			p.Failf(wire.ErrMalformed, "%q is given twice", key)
			return o
		case p.Err() != nil:
			return o
		}
		o.given |= 1 << k
		read(known[k])
		if p.Err() != nil {
			p.Within(known[k])
			return o
		}
	}
	return o
}

// array calls read for each element.
func (p *parser) array(read func()) {
	k := 0
	for more := p.OpenArray(); more; more = p.NextElement() {
		read()
		if p.Err() != nil {
			p.Within(msgjson.Index(k))
			return
		}
		k++
	}
}

// later calls read for the value of a key that was skipped, as it depends on other members.
func (p *parser) later(key string, pos int, read func()) {
	if p.Err() != nil {
		return
	}
	p.Revisit(pos, read)
	if p.Err() != nil {
		p.Within(key)
	}
}

// refuse fails at the value or key that was last looked at.
func (p *parser) refuse(reason string) { p.FailAt(p.Start(), errors.New(reason)) }

// refuseObject fails at the start of an object.
func (p *parser) refuseObject(o object, format string, args ...any) {
	p.FailAt(o.start, fmt.Errorf(format, args...))
}

// require fails unless the object has all of the keys.
func (p *parser) require(o object, needed ...string) {
	for _, key := range needed {
		if !o.has(key) {
			p.refuseObject(o, "the object has no %q", key)
		}
	}
}

// check fails at the start of an object if encoding it has failed.
func (p *parser) check(o object, err error) {
	if err != nil {
		p.FailAt(o.start, err)
	}
}

func (p *parser) int16() int16 { return int16(p.Int(wire.TypeInt16)) }
func (p *parser) int32() int32 { return int32(p.Int(wire.TypeInt32)) }
func (p *parser) int64() int64 { return p.Int(wire.TypeInt64) }

// unmasked reads a string that is no mask. The result is valid until the next string is read.
func (p *parser) unmasked() []byte {
	text := p.Text()
	if secret.IsMask(text) {
		p.refuse("the value is a masked secret; run decode with -secrets, or put a value in its place")
	}
	return text
}

func (p *parser) base64() []byte { return p.Base64(p.unmasked()) }

// binary reads {"base64": ...}, which stands for bytes that are not text.
func (p *parser) binary() (data []byte) {
	p.require(p.object(keys{"base64"}, func(string) { data = p.base64() }), "base64")
	return data
}

// data reads a key or a value of a record or of its header: text, other bytes, or null.
func (p *parser) data() []byte {
	switch {
	case p.Null():
		return nil
	case p.Peek() == '{':
		return p.binary()
	}
	return bytes.Clone(p.unmasked())
}
