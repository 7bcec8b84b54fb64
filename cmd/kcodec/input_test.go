package main

import (
	"fmt"
	"testing"
	"unicode/utf16"

	"github.com/kcodec/kcodec/internal/msgtest"
)

func utf16LE(s string) string {
	var b []byte
	for _, u := range utf16.Encode([]rune(s)) {
		b = append(b, byte(u), byte(u>>8))
	}
	return string(b)
}

func TestInputForms(t *testing.T) {
	for name, input := range map[string]string{"raw": string(msgtest.Hex(heartbeat)), "UTF-16": utf16LE("\ufeff" + heartbeat)} {
		if r := command(t, input, "decode"); r.stdout != heartbeatJSON {
			t.Errorf("%s: %+v", name, r)
		}
	}
	command(t, "cafe", "decode -input raw -body ResponseHeader -version 0").expect(t, 0, fmt.Sprint(0x63616665))
}
