package kcodec

import (
	"fmt"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Negotiate returns the highest version of an API, from lo to hi, that both the broker and package
// kmsg speak. If there is none, the error wraps wire.ErrVersion and gives the three ranges.
//
// Set hi to the newest version that your code was written for: a later one may need other fields.
//
// Kafka 4 lists Produce v0 to v2, but closes the connection on them, so they do not count.
//
// If the broker refused the version of the ApiVersions request itself, negotiate
// kmsg.KeyAPIVersions with that refusal, and ask again. Before Kafka 2.4 the refusal lists no
// versions; the result is then 0.
func Negotiate(broker *kmsg.APIVersionsResponse, key wire.APIKey, lo, hi int16) (int16, error) {
	ours, shipped := kmsg.LookupAPI(key)
	if !shipped {
		return 0, fmt.Errorf("%v: %w: package kmsg lacks this API", key, wire.ErrVersion)
	}
	return negotiate(broker, key, "package kmsg", ours, lo, hi)
}

// NegotiateFor is [Negotiate] for the API of m, which may be a request that you have generated
// yourself: the versions of m's schema take the place of those of package kmsg.
func NegotiateFor(broker *kmsg.APIVersionsResponse, m wire.Request, lo, hi int16) (int16, error) {
	if m == nil { // as kmsg.NewRequest gives for an unknown key
		return 0, fmt.Errorf("%w: no request to negotiate for", wire.ErrVersion)
	}
	s := m.Schema()
	return negotiate(broker, m.APIKey(), s.Name, wire.API{MinVersion: s.MinVersion, MaxVersion: s.MaxVersion}, lo, hi)
}

// negotiate takes the versions that the codec speaks, and what to call the codec in an error.
func negotiate(broker *kmsg.APIVersionsResponse, key wire.APIKey, codec string, ours wire.API, lo, hi int16) (int16, error) {
	theirs, err := brokerVersions(broker, key)
	if err != nil {
		return 0, fmt.Errorf("%v: %w", key, err)
	}
	version := min(hi, ours.MaxVersion, theirs.MaxVersion)
	if version < max(lo, ours.MinVersion, theirs.MinVersion) {
		return 0, fmt.Errorf("%v: %w: the broker speaks %d to %d, %s %d to %d, and the caller %d to %d",
			key, wire.ErrVersion, theirs.MinVersion, theirs.MaxVersion, codec, ours.MinVersion, ours.MaxVersion, lo, hi)
	}
	return version, nil
}

func brokerVersions(broker *kmsg.APIVersionsResponse, key wire.APIKey) (wire.API, error) {
	if broker == nil {
		return wire.API{}, fmt.Errorf("%w: no ApiVersions response to go by", wire.ErrVersion)
	}
	refused := broker.ErrorCode == kmsg.CodeUnsupportedVersion
	if err := broker.ErrorCode.Err(); err != nil && !refused {
		return wire.API{}, fmt.Errorf("ApiVersions failed: %w", err)
	}
	if api, ok := listed(broker, key); ok {
		if key == kmsg.KeyProduce && droppedOldProduce(broker, api) {
			api.MinVersion = max(api.MinVersion, 3)
		}
		return api, nil
	}
	switch {
	case refused && key == kmsg.KeyAPIVersions:
		return wire.API{}, nil
	case refused:
		return wire.API{}, fmt.Errorf("%w: the broker refused the version of ApiVersions; negotiate that first, and ask again", wire.ErrVersion)
	}
	return wire.API{}, fmt.Errorf("%w: the broker does not offer this API", wire.ErrVersion)
}

func listed(broker *kmsg.APIVersionsResponse, key wire.APIKey) (wire.API, bool) {
	for k := range broker.APIKeys {
		if api := &broker.APIKeys[k]; api.APIKey == key {
			return wire.API{MinVersion: api.MinVersion, MaxVersion: api.MaxVersion}, true
		}
	}
	return wire.API{}, false
}

// droppedOldProduce reports whether the broker serves no Produce before v3, whatever it lists.
// Kafka 4 lists them only because librdkafka would otherwise not compress (KAFKA-18659).
//
// It dropped Fetch v0 to v3 and ListOffsets v0 with them, and says so; that shows even through a
// proxy that lowers the newest versions. Where neither is listed, Produce v12 marks Kafka 4.
func droppedOldProduce(broker *kmsg.APIVersionsResponse, produce wire.API) bool {
	fetch, hasFetch := listed(broker, kmsg.KeyFetch)
	offsets, hasOffsets := listed(broker, kmsg.KeyListOffsets)
	if hasFetch && fetch.MinVersion < 4 || hasOffsets && offsets.MinVersion < 1 {
		return false
	}
	return hasFetch && hasOffsets || produce.MaxVersion >= 12
}
