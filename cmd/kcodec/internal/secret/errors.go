package secret

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/dump"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/stream"
	"github.com/kcodec/kcodec/wire"
)

// Nowhere is the start of the secret in bytes that are not known to hold one.
const Nowhere = math.MaxInt

// InMessage returns where a secret may start in the bytes of m alone, after an attempt to decode them.
func InMessage(m wire.Message) int {
	if holdsSecrets(m.Schema()) || carriesMetadataLog(m) {
		return 0
	}
	return Nowhere
}

// InResponse returns where a secret may start in a frame that did not decode into m, as far as
// what was read of it tells.
func InResponse(m wire.Response) int {
	if carriesMetadataLog(m) {
		return frame.ResponseHeadLen
	}
	return Nowhere
}

// A Damage is an error about a byte of a piece.
type Damage struct {
	Piece stream.Piece
	From  int // where in the piece a secret may start
	At    int
	Err   error
}

// Error returns the text of an error, and if asked to, the bytes around it. Both are safe to print.
func (m *Mask) Error(d Damage, withBytes bool) (text, around string) {
	from := d.From
	if m.Show {
		from = Nowhere
	}
	if withBytes && len(d.Piece.Data) > 0 {
		if from >= len(d.Piece.Data) && !m.Show {
			from = search(d.Piece.Data, d.At)
		}
		around = excerpt(d.Piece, d.At, from)
	}
	if from <= d.At && from < len(d.Piece.Data) {
		return withoutNumbers(d.Err).Error(), around
	}
	return d.Err.Error(), around
}

// ErrorAbout returns an error about bytes that may be a secret, in a form that is safe to print.
func (m *Mask) ErrorAbout(err error, mayBeSecret bool) error {
	if mayBeSecret && !m.Show {
		return withoutNumbers(err)
	}
	return err
}

// withoutNumbers drops the size, length or count that an error quotes, which may be bytes of a secret.
func withoutNumbers(err error) error {
	if errors.As(err, new(stream.SizeError)) {
		return fmt.Errorf("frame: %w: the size does not fit the bytes that are left", wire.ErrMalformed)
	}
	var located *wire.Error
	if !errors.As(err, &located) {
		return err
	}
	bare := *located
	for errors.Unwrap(bare.Err) != nil {
		bare.Err = errors.Unwrap(bare.Err)
	}
	return &bare
}

// looksSecret finds a secret where damage, or a wrong flag, keeps it from being decoded as one.
var looksSecret = sync.OnceValue(func() *regexp.Regexp {
	var heads []string
	for _, api := range secretAPIs() {
		heads = append(heads, fmt.Sprintf(`\x00\x%02x\x00[\x00-\x%02x]`, int(api.Key), api.MaxVersion+1))
	}
	return regexp.MustCompile(`(?s)` + strings.Join([]string{
		`\x05PLAIN|\x06GSSAPI|\x0bOAUTHBEARER|\x0dSCRAM-`,                   // a handshake's mechanism
		`\x00\x00(.?[^\x00]|[^\x00].)(` + strings.Join(heads, "|") + `)`,    // the size, key and version of a request with secrets
		`\x00[^\x00-\x1f\x{fffd}]+\x00[^\x00-\x1f\x{fffd}]+\x00?$`,          // PLAIN: the user, then the password up to the end
		`[ny],(a=[^,]*)?,(n=|\x01)|auth=Bearer `,                            // the first token of SCRAM and OAUTHBEARER
		`c=[[:alnum:]+/=]+,r=|r=[!-~]+,s=`,                                  // SCRAM's proof, and its salt
		`\.password|\.secret|\.jaas\.config|\.keystore\.key|PRIVATE KEY---`, // a setting
	}, "|"))
})

// The search for a secret is slow, so it keeps to the bytes around an excerpt. It looks back as far
// as the longest Kerberos ticket, and ahead far enough to recognise a token that starts in the excerpt.
const (
	secretLookback  = 64 << 10
	secretLookahead = stream.Context
)

// search returns where an excerpt around a byte must start to mask. The data did not decode, so
// nothing tells where a secret ends.
func search(data []byte, at int) int {
	start, end := max(at-secretLookback, 0), min(at+secretLookahead, len(data))
	if k := bytes.Index(data[start:end], kerberosOID); k >= 0 {
		end = start + k
	}
	if found := looksSecret().FindIndex(data[start:end]); found != nil {
		return start + found[0]
	}
	return end
}

// excerpt shows the rows around a byte of a piece as hexdump -C does, with a mark under
// that byte. It keeps to the piece, because a neighbour may hold a secret.
func excerpt(p stream.Piece, at, maskFrom int) string {
	const width, margin = 16, len("00000000  ")
	data := p.Data
	column := int((p.Offset + int64(at)) % width)
	marked, masked := at-column, false
	var out strings.Builder
	for first := marked - 2*width; first <= marked+2*width; first += width {
		if first != marked && (first+width <= 0 || first >= len(data)) {
			continue
		}
		var digits, text strings.Builder
		for k := first; k < first+width; k++ {
			switch {
			case k < 0 || k >= len(data):
				digits.WriteString("   ")
				text.WriteByte(' ')
			case k >= maskFrom:
				digits.WriteString("** ")
				text.WriteByte('*')
				masked = true
			default:
				fmt.Fprintf(&digits, "%02x ", data[k])
				text.WriteString(dump.Printable(data[k : k+1]))
			}
		}
		fmt.Fprintf(&out, "%08x  %s |%s|\n", p.Offset+int64(first), &digits, &text)
		if first == marked {
			fmt.Fprintf(&out, "%*s^^\n", margin+3*column, "")
		}
	}
	if masked {
		out.WriteString("(** may be part of a secret; -secrets shows it)\n")
	}
	return out.String()
}
