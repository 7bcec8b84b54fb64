package kjson

import (
	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/wire"
)

// Unmarshal sets the whole of m from one JSON object with the fields of the given version.
//
// Fields that the object leaves out get their defaults. It refuses a key that is unknown, repeated
// or of another version, and a value that does not fit its field exactly. The error is a [*wire.Error]
// whose Offset is a position in data; m is then partly set. Nothing in m points into data,
// and no slice that m had is written to.
//
// The arrays of m may take 256 MiB, or 32 times the length of data if that is more; a struct counts
// as at least 128 bytes. More is refused with [wire.ErrTooLarge], before it is allocated.
//
// The data may start with a byte-order mark, and be UTF-16 after one; an Offset then counts in
// the same text as UTF-8. A request header may have the two keys that Kafka's request log adds,
// requestApiKeyName and requestApiVersionDeprecated.
func Unmarshal(data []byte, m wire.Message, version int16) error {
	var r msgjson.Reader
	if m.Schema().Name == "RequestHeader" {
		r.Hooks.Extra = skipLoggedKey
	}
	r.Reset(data)
	r.Message(m, version)
	if !r.AtEnd() {
		r.Failf(wire.ErrMalformed, "more follows the object")
	}
	if err := r.Err(); err != nil {
		return named(err, m, version)
	}
	return nil
}

// skipLoggedKey passes over what Kafka's request log adds to a header, which follows from the API key
// and the version.
func skipLoggedKey(r *msgjson.Reader, _ msgjson.Object, key string) bool {
	switch key {
	case "requestApiKeyName":
		r.Text()
	case "requestApiVersionDeprecated":
		r.Bool()
	default:
		return false
	}
	return true
}
