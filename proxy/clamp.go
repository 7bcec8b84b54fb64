package proxy

import (
	"slices"

	"github.com/kcodec/kcodec/kmsg"
)

// Clamp drops from a broker's ApiVersions response the APIs and versions that package kmsg lacks,
// so that no client uses what the proxy cannot read.
func Clamp(r *kmsg.APIVersionsResponse) {
	if r == nil {
		return
	}
	for k := range r.APIKeys {
		api := &r.APIKeys[k]
		if ours, ok := kmsg.LookupAPI(api.APIKey); ok {
			api.MinVersion, api.MaxVersion = max(api.MinVersion, ours.MinVersion), min(api.MaxVersion, ours.MaxVersion)
		}
	}
	r.APIKeys = slices.DeleteFunc(r.APIKeys, func(api kmsg.APIVersionsResponseVersion) bool {
		_, ok := kmsg.LookupAPI(api.APIKey)
		return !ok || api.MinVersion > api.MaxVersion
	})
}
