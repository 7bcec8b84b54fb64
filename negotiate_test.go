package kcodec_test

import (
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestNegotiate(t *testing.T) {
	offers := func(code wire.ErrorCode, key wire.APIKey, lo, hi int16) *kmsg.APIVersionsResponse {
		return &kmsg.APIVersionsResponse{ErrorCode: code, APIKeys: []kmsg.APIVersionsResponseVersion{{APIKey: key, MinVersion: lo, MaxVersion: hi}}}
	}
	const join, versions, refused = kmsg.KeyJoinGroup, kmsg.KeyAPIVersions, kmsg.CodeUnsupportedVersion
	for _, tt := range []struct {
		name         string
		broker       *kmsg.APIVersionsResponse
		key          wire.APIKey
		lo, hi, want int16
		err          error
		text         string
	}{
		{name: "the broker is oldest", broker: offers(0, join, 0, 5), key: join, hi: 99, want: 5},
		{name: "the package is oldest", broker: offers(0, join, 2, 99), key: join, hi: 99, want: kmsg.NewJoinGroupRequest().Schema().MaxVersion},
		{name: "the caller is oldest", broker: offers(0, join, 2, 9), key: join, hi: 2, want: 2},
		{name: "a refusal with a range", broker: offers(refused, versions, 0, 2), key: versions, hi: 99, want: 2},
		{name: "a refusal before Kafka 2.4", broker: &kmsg.APIVersionsResponse{ErrorCode: refused}, key: versions, hi: 99, want: 0},
		{name: "too old for the broker", broker: offers(0, join, 2, 9), key: join, hi: 1, err: wire.ErrVersion, text: "the broker speaks 2 to 9"},
		{name: "too new for the broker", broker: offers(0, join, 0, 3), key: join, lo: 4, hi: 9, err: wire.ErrVersion, text: "the caller 4 to 9"},
		{name: "not offered", broker: offers(0, versions, 0, 3), key: join, hi: 9, err: wire.ErrVersion, text: "does not offer"},
		{name: "not shipped", broker: offers(0, 19, 0, 3), key: 19, hi: 9, err: wire.ErrVersion, text: "CreateTopics"},
		{name: "another API after a refusal", broker: offers(refused, versions, 0, 2), key: join, hi: 9, err: wire.ErrVersion, text: "ask again"},
		{name: "a failure", broker: offers(kmsg.CodeInvalidRequest, join, 0, 9), key: join, hi: 9, err: kmsg.CodeInvalidRequest.Err()},
		{name: "nil", key: join, hi: 9, err: wire.ErrVersion},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := kcodec.Negotiate(tt.broker, tt.key, tt.lo, tt.hi)
			if wantError(t, err, tt.err, tt.text); got != tt.want {
				t.Errorf("version = %d, want %d", got, tt.want)
			}
		})
	}
}
