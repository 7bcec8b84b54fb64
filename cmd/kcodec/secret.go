package main

import (
	"bytes"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// isSecretField reports whether a field is a secret in every message that has it.
func isSecretField(f *wire.Field) bool {
	switch f.Name {
	case "AuthBytes", // SaslAuthenticate
		"TokenId", "Hmac", // the user name and the password of a delegation token
		"Salt", "SaltedPassword", // SCRAM credentials
		"RequestData", "ResponseData": // Envelope, which can wrap any of the others
		return true
	}
	return false
}

// isConfigValue reports whether a field is the value of a setting, which its name can make a secret.
func isConfigValue(f *wire.Field) bool {
	return f.Type == wire.TypeString && strings.EqualFold(f.Name, "Value")
}

// holdsSecrets reports whether any of the fields, at any depth, can be a secret.
func holdsSecrets(fields []wire.Field) bool {
	for k := range fields {
		if f := &fields[k]; isSecretField(f) || isConfigValue(f) || holdsSecrets(f.Fields) {
			return true
		}
	}
	return false
}

// secretAPIs lists the APIs whose requests can hold secrets.
var secretAPIs = sync.OnceValue(func() []wire.API {
	return slices.DeleteFunc(slices.Clone(kmsg.APIs()), func(api wire.API) bool {
		return !holdsSecrets(kmsg.NewRequest(api.Key).Schema().Fields)
	})
})

// secretConfig matches the settings that Kafka gives the type PASSWORD, under any listener's
// prefix, and the usual names that plugins give theirs.
var secretConfig = regexp.MustCompile(`(?i)passw|passphrase|secret|jaas|credential|certificate|user\.info$|(^|[._-])(pwd|token|(api|access|private)?key)$`)

// isSecret reports whether the field f of a struct holds a secret.
func isSecret(in *msgjson.Struct, f *wire.Field) bool {
	if !isConfigValue(f) {
		return isSecretField(f)
	}
	const typePassword = 9
	for s := in; s != nil; s = s.Parent { // a synonym is as secret as its setting
		sensitive, kind := s.Field("IsSensitive"), s.Field("ConfigType")
		if sensitive.IsValid() && sensitive.Bool() || kind.IsValid() && kind.Int() == typePassword {
			return true
		}
	}
	return secretConfig.MatchString(text(in.Field("Name")) + text(in.Field("Key")))
}

// text returns the value of a string field, and "" for any other field or none.
func text(field reflect.Value) string {
	if field.Kind() != reflect.String {
		return ""
	}
	return field.String()
}

func (d *decoder) printSecret(data []byte) {
	if d.secrets || len(data) == 0 {
		d.out.Base64(data)
		return
	}
	d.printMask(len(data))
}

func (d *decoder) printMask(length int) {
	d.out.String(fmt.Sprintf("(%d bytes masked; -secrets shows them)", length))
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
	secretLookahead = 1 << 10
)

// maskFrom returns where in the current piece an excerpt around a byte must start to mask.
// The piece did not decode, so nothing tells where a secret ends.
func (d *decoder) maskFrom(at int) int {
	data := d.current.data
	switch {
	case d.secrets:
		return len(data)
	case d.current.secretFrom < len(data):
		return d.current.secretFrom
	}
	start, end := max(at-secretLookback, 0), min(at+secretLookahead, len(data))
	if k := bytes.Index(data[start:end], kerberosOID); k >= 0 {
		end = start + k
	}
	if found := looksSecret().FindIndex(data[start:end]); found != nil {
		return start + found[0]
	}
	return end
}
