package secret

import (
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
		"Salt", "SaltedPassword", "StoredKey", "ServerKey", // SCRAM credentials
		"RequestData", "ResponseData": // Envelope, which can wrap any of the others
		return true
	}
	return false
}

// isConfigValue reports whether a field is the value of a setting, which its name can make a secret.
func isConfigValue(f *wire.Field) bool {
	return f.Type == wire.TypeString && strings.EqualFold(f.Name, "Value")
}

var secretSchemas sync.Map // from *wire.Schema to the answer of holdsSecrets

// holdsSecrets reports whether any field of a message, at any depth, can be a secret.
func holdsSecrets(s *wire.Schema) bool {
	holds, ok := secretSchemas.Load(s)
	if !ok {
		holds = anySecretField(s.Fields)
		secretSchemas.Store(s, holds)
	}
	return holds.(bool)
}

func anySecretField(fields []wire.Field) bool {
	for k := range fields {
		if f := &fields[k]; isSecretField(f) || isConfigValue(f) || anySecretField(f.Fields) {
			return true
		}
	}
	return false
}

// secretAPIs lists the APIs whose requests can hold secrets.
var secretAPIs = sync.OnceValue(func() []wire.API {
	return slices.DeleteFunc(slices.Clone(kmsg.APIs()), func(api wire.API) bool {
		return !holdsSecrets(kmsg.NewRequest(api.Key).Schema())
	})
})

// secretConfig matches the settings that Kafka gives the type PASSWORD, under any listener's
// prefix, and the usual names that plugins give theirs.
var secretConfig = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)passw|passphrase|secret|jaas|credential|certificate|user\.info$|(^|[._-])(pwd|token|(api|access|private)?key)$`)
})

// isSecret reports whether the field f of a struct holds a secret.
func (m *Mask) isSecret(in *msgjson.Struct, f *wire.Field) bool {
	if !isConfigValue(f) {
		return isSecretField(f) || isPartOfSnapshot(in, f)
	}
	const typePassword = 9
	for s := in; s != nil; s = s.Parent { // a synonym is as secret as its setting
		if s.Bool("IsSensitive") || s.Int8("ConfigType") == typePassword {
			return true
		}
	}
	return m.isSecretConfig(in.Text("Name") + in.Text("Key"))
}

// maxKnownConfigs is several times the number of configs that a broker has.
const maxKnownConfigs = 4096

// isSecretConfig remembers its answers, as every topic has the same configs and the search is slow.
func (m *Mask) isSecretConfig(name string) bool {
	const maxKnownLen = 256
	secret, known := m.configs[name]
	if known {
		return secret
	}
	secret = secretConfig().MatchString(name)
	if m.configs == nil {
		m.configs = make(map[string]bool)
	}
	if len(m.configs) < maxKnownConfigs && len(name) <= maxKnownLen {
		m.configs[strings.Clone(name)] = secret // the name is a view of a frame
	}
	return secret
}
