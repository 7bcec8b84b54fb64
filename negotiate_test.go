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
	// producing lists Produce from v0, and the oldest versions of Fetch and ListOffsets.
	producing := func(newest, fetch, listOffsets int16) *kmsg.APIVersionsResponse {
		return &kmsg.APIVersionsResponse{APIKeys: []kmsg.APIVersionsResponseVersion{
			{APIKey: kmsg.KeyProduce, MaxVersion: newest},
			{APIKey: kmsg.KeyFetch, MinVersion: fetch, MaxVersion: 11},
			{APIKey: kmsg.KeyListOffsets, MinVersion: listOffsets, MaxVersion: 4},
		}}
	}
	const produce = kmsg.KeyProduce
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
		{name: "old Produce on Kafka 4", broker: producing(13, 4, 1), key: produce, hi: 2, err: wire.ErrVersion, text: "the broker speaks 3 to 13"},
		{name: "old Produce on Kafka 4 behind a proxy", broker: producing(9, 4, 1), key: produce, hi: 2, err: wire.ErrVersion},
		{name: "old Produce on Kafka 4, listed alone", broker: offers(0, produce, 0, 12), key: produce, hi: 2, err: wire.ErrVersion},
		{name: "Produce v3 on Kafka 4", broker: producing(13, 4, 1), key: produce, hi: 3, want: 3},
		{name: "old Produce on Kafka 3.9", broker: producing(11, 0, 0), key: produce, hi: 2, want: 2},
		{name: "old Produce on a server of all versions", broker: producing(13, 0, 0), key: produce, hi: 2, want: 2},
		{name: "old Produce on a server with no old Fetch", broker: producing(7, 4, 0), key: produce, hi: 2, want: 2},
		{name: "not offered", broker: offers(0, versions, 0, 3), key: join, hi: 9, err: wire.ErrVersion, text: "does not offer"},
		{name: "not shipped", broker: offers(0, 999, 0, 3), key: 999, hi: 9, err: wire.ErrVersion, text: "lacks this API"},
		{name: "another API after a refusal", broker: offers(refused, versions, 0, 2), key: join, hi: 9, err: wire.ErrVersion, text: "ask again"},
		{name: "a failure", broker: offers(kmsg.CodeInvalidRequest, join, 0, 9), key: join, hi: 9, err: kmsg.CodeInvalidRequest.Err()},
		{name: "nil", key: join, hi: 9, err: wire.ErrVersion},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := kcodec.Negotiate(tt.broker, tt.key, tt.lo, tt.hi)
			wantError(t, err, tt.err, tt.text)
			if got != tt.want {
				t.Errorf("version = %d, want %d", got, tt.want)
			}
			got, err = kcodec.NegotiateFor(tt.broker, kmsg.NewRequest(tt.key), tt.lo, tt.hi)
			wantError(t, err, tt.err, "")
			if got != tt.want {
				t.Errorf("NegotiateFor = %d, want %d", got, tt.want)
			}
		})
	}
}

// A vendorRequest stands for one that a user has generated: package kmsg lacks its key.
type vendorRequest struct{ wire.Request }

func (vendorRequest) APIKey() wire.APIKey { return 999 }
func (vendorRequest) Schema() *wire.Schema {
	return &wire.Schema{Name: "VendorRequest", MinVersion: 2, MaxVersion: 4}
}

func TestNegotiateForGoesByTheSchema(t *testing.T) {
	broker := &kmsg.APIVersionsResponse{APIKeys: []kmsg.APIVersionsResponseVersion{{APIKey: 999, MaxVersion: 7}}}
	if got, err := kcodec.NegotiateFor(broker, vendorRequest{}, 0, 9); got != 4 || err != nil {
		t.Errorf("NegotiateFor = %d, %v; want 4", got, err)
	}
	_, err := kcodec.NegotiateFor(broker, vendorRequest{}, 0, 1)
	wantError(t, err, wire.ErrVersion, "the broker speaks 0 to 7, VendorRequest 2 to 4, and the caller 0 to 1")
}
