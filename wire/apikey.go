package wire

import "strconv"

// An APIKey says which request a frame holds. Package kmsg has a constant for each, such as
// KeyJoinGroup.
type APIKey int16

// String returns the name that Kafka's schemas use, such as "JoinGroup" or "ApiVersions".
// A key that is not known gives its number, as in "APIKey(999)".
func (k APIKey) String() string {
	if k >= 0 && int(k) < len(apiKeyNames) {
		return apiKeyNames[k]
	}
	return "APIKey(" + strconv.Itoa(int(k)) + ")"
}
