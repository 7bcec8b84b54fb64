package proxy

import "github.com/kcodec/kcodec/wire"

// HasRule reports whether rules.go has decided about an API.
func HasRule(key wire.APIKey) bool { return int(key) < len(rules) && rules[key] != rule{} }

// MaxHeld is the limit on the frames that wait in a Session.
const MaxHeld = maxHeld
