package kcodec_test

import (
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestDecodePrefixed(t *testing.T) {
	subscription := &kmsg.ConsumerProtocolSubscription{Topics: []string{"t"}, UserData: []byte{9}, GenerationID: -1}
	const v0 = " 00000001 0001 't' 00000001 09 "
	for _, tt := range []struct {
		name, in string
		want     wire.Message
		version  int16
		err      error
		text     string
	}{
		{name: "v0", in: "0000" + v0, want: subscription},
		{name: "v1 that ends early", in: "0001" + v0, want: subscription, version: 1},
		{name: "a newer subscription", in: "0009" + v0 + "00000000 ffffffff ffff beef", want: subscription, version: 3},
		{name: "a newer assignment", in: "7fff 00000000 ffffffff beef", want: kmsg.NewConsumerProtocolAssignment(), version: 3},
		{name: "an assignment of no bytes", want: kmsg.NewConsumerProtocolAssignment()},
		{name: "a newer Connect worker", in: "0003 0001 'u' 0000000000000031 ffffffff beef", want: &kmsg.ConnectProtocolMetadata{URL: "u", ConfigOffset: 0x31}, version: 2},
		{name: "a Connect assignment of no bytes", want: kmsg.NewConnectProtocolAssignment()},
		{name: "v1 cut in its own field", in: "0001" + v0 + "0000", want: subscription, err: wire.ErrTruncated, text: "OwnedPartitions at byte 14"},
		{name: "v2 that ends early", in: "0002" + v0, want: subscription, err: wire.ErrTruncated},
		{name: "a subscription of no bytes", want: subscription, err: wire.ErrTruncated, text: "version prefix"},
		{name: "a negative version", in: "ffff" + v0, want: subscription, err: wire.ErrVersion},
		{name: "a newer committed offset", in: "0063", want: kmsg.NewOffsetCommitValue(), err: wire.ErrVersion},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := msgtest.New(tt.want)
			msgtest.Fill(got, got.Schema().MaxVersion, 1)
			version, err := kcodec.DecodePrefixed(nil, msgtest.Hex(tt.in), got)
			wantError(t, err, tt.err, tt.text)
			if err == nil && (version != tt.version || msgtest.Diff(tt.want, got) != "") {
				t.Errorf("version %d, want %d\n%s", version, tt.version, msgtest.Diff(tt.want, got))
			}
		})
	}
}
