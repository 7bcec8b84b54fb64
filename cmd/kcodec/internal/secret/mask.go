// Package secret makes every decision about what the command hides. A secret can get out in three ways:
//
//   - As a field of a message that decodes. fields.go says which fields are secrets, and a [Mask]
//     writes them.
//   - As a bare SASL token, a frame with no header. [Client] and [Broker] follow a login to find those.
//   - In an error about bytes that do not decode. Client, Broker and [InMessage] say from where such
//     bytes may be a secret, and [Mask.Error] masks those and any that look like one.
//
// No other package prints bytes that did not decode.
package secret

import (
	"fmt"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/wire"
)

// A Mask hides secrets, unless Show is set.
type Mask struct{ Show bool }

// Field writes a mask in the place of data, the value of a string or bytes field, if that is a secret.
// It reports whether it did.
func (m Mask) Field(w *msgjson.Writer, in *msgjson.Struct, f *wire.Field, data []byte) bool {
	hide := !m.Show && len(data) > 0 && isSecret(in, f)
	if hide {
		writeMask(w, len(data))
	}
	return hide
}

// Tag writes the data of an unknown tag, which is a secret in any message that can hold one.
func (m Mask) Tag(w *msgjson.Writer, in *wire.Schema, data []byte) {
	m.Show = m.Show || !holdsSecrets(in.Fields)
	m.Token(w, data)
}

// Token writes a bare SASL token.
func (m Mask) Token(w *msgjson.Writer, data []byte) {
	if m.Show || len(data) == 0 {
		w.Base64(data)
	} else {
		writeMask(w, len(data))
	}
}

func writeMask(w *msgjson.Writer, length int) {
	w.String(fmt.Sprintf("(%d bytes masked; -secrets shows them)", length))
}
