package header

import "github.com/kcodec/kcodec/wire"

// The two APIs that do not follow the rule.
const (
	keyControlledShutdown wire.APIKey = 7
	keyAPIVersions        wire.APIKey = 18
)

// RequestVersion returns the version of the header that goes with a version of a request.
// flexible is whether that version of the request is: see [wire.Schema.Flexible].
func RequestVersion(key wire.APIKey, version int16, flexible bool) int16 {
	switch {
	case flexible:
		return 2
	case key == keyControlledShutdown && version == 0:
		return 0 // it is older than the client id
	}
	return 1
}

// ResponseVersion returns the version of the header that goes with a response.
// flexible is whether the version of the response is: see [wire.Schema.Flexible].
func ResponseVersion(key wire.APIKey, flexible bool) int16 {
	// A client reads the answer to ApiVersions before it knows what the broker speaks (KIP-511).
	if flexible && key != keyAPIVersions {
		return 1
	}
	return 0
}
