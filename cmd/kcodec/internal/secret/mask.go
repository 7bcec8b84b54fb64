// Package secret makes every decision about what the command hides. A secret can get out in four ways:
//
//   - As a field of a message that decodes. fields.go says which fields are secrets, and a [Mask]
//     writes them.
//   - As the value of a record, which has such a message as bytes. kraft.go recognizes the records of
//     the metadata log.
//   - As a bare SASL token, a frame with no header. [Client] and [Broker] follow a login to find those.
//   - In an error about bytes that do not decode. Client, Broker and [InMessage] say from where such
//     bytes may be a secret, and [Mask.Error] masks those and any that look like one.
package secret

import (
	"bytes"
	"io"
	"strconv"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/wire"
)

// A Mask hides secrets, unless Show is set. It serves one goroutine.
type Mask struct {
	Show bool

	configs map[string]bool // whether a config's name makes it a secret; bounded by maxKnownConfigs
	search  msgjson.Writer  // for HidesPartOf
}

// Field writes a mask in the place of data, the value of a string or bytes field, if that is a secret.
// It reports whether it did.
func (m *Mask) Field(w *msgjson.Writer, in *msgjson.Struct, f *wire.Field, data []byte) bool {
	hide := !m.Show && len(data) > 0 && m.isSecret(in, f)
	if hide {
		writeMask(w, len(data))
	}
	return hide
}

// PartOf writes bytes of a message that no field accounts for, such as an unknown tag. They are a
// secret in any message that can hold one.
func (m *Mask) PartOf(w *msgjson.Writer, in *wire.Schema, data []byte) {
	if holdsSecrets(in) {
		m.Token(w, data)
	} else {
		w.Base64(data)
	}
}

// Token writes bytes that are a secret as a whole, such as a bare SASL token.
func (m *Mask) Token(w *msgjson.Writer, data []byte) {
	if m.Show || len(data) == 0 {
		w.Base64(data)
	} else {
		writeMask(w, len(data))
	}
}

// Trailing adds the members for the bytes after a body. They may be anything, such as the next frame
// if a size is wrong, so as a rule only their number is written.
func (m *Mask) Trailing(w *msgjson.Writer, rest []byte) {
	w.Key("trailingBytes").Int(int64(len(rest)))
	if m.Show {
		w.Key("trailingData").Base64(rest)
	}
}

// HidesPartOf reports whether the JSON of a message has a mask, so that its bytes need one too.
func (m *Mask) HidesPartOf(message wire.Message, version int16) bool {
	if m.Show || !holdsSecrets(message.Schema()) {
		return false
	}
	f := &finder{mask: m}
	m.search.Out = io.Discard
	m.search.Hook = f
	m.search.Reset()
	m.search.Message(message, version, nil)
	return f.found
}

// A finder is a [msgjson.Hook] that notes whether a message that can hold secrets has one.
type finder struct {
	mask  *Mask
	found bool
}

func (f *finder) Value(in *msgjson.Struct, field *wire.Field, data []byte) bool {
	f.found = f.found || len(data) > 0 && f.mask.isSecret(in, field)
	return true
}

func (f *finder) UnknownTags(*msgjson.Struct, []wire.Tag) { f.found = true }

const maskEnd = " bytes masked; -secrets shows them)"

func writeMask(w *msgjson.Writer, length int) { w.String("(" + strconv.Itoa(length) + maskEnd) }

// IsMask reports whether text is what stands in the place of a secret.
func IsMask(text []byte) bool {
	start, ok := bytes.CutSuffix(text, []byte(maskEnd))
	return ok && string(bytes.TrimRight(start, "0123456789")) == "("
}
