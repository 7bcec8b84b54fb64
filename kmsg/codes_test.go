package kmsg_test

import (
	"testing"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestConstantsHaveKafkasNumbers(t *testing.T) {
	for key, want := range map[wire.APIKey]int16{
		kmsg.KeyProduce: 0, kmsg.KeyJoinGroup: 11, kmsg.KeySASLHandshake: 17, kmsg.KeyAPIVersions: 18,
	} {
		if int16(key) != want {
			t.Errorf("%v = %d, want %d", key, key, want)
		}
	}
	for code, want := range map[wire.ErrorCode]int16{
		kmsg.CodeUnknownServerError: -1, kmsg.CodeNone: 0, kmsg.CodeUnknownMemberID: 25, kmsg.CodeMemberIDRequired: 79,
	} {
		if int16(code) != want {
			t.Errorf("%v = %d, want %d", code, code, want)
		}
	}
}
