package wire_test

import (
	"errors"
	"testing"

	"github.com/kcodec/kcodec/wire"
)

func TestVersionsHas(t *testing.T) {
	for versions, want := range map[wire.Versions]string{
		"0+": ".xxxxx", "2+": "...xxx", "1-2": "..xx..", "2": "...x..", "12-32767": "....xx",
		"": "......", "none": "......", "1-": "......", "+": "......", "1+2": "......", "99999999999999999999+": "......",
	} {
		for k, version := range []int16{-1, 0, 1, 2, 12, 32767} {
			if got := versions.Has(version); got != (want[k] == 'x') {
				t.Errorf("%q.Has(%d) = %t", versions, version, got)
			}
		}
	}
}

func TestUUIDText(t *testing.T) {
	want, text := wire.UUID{0xfb, 0xff, 15: 1}, "-_8AAAAAAAAAAAAAAAAAAQ"
	var got wire.UUID
	marshalled, err := want.MarshalText()
	if err = errors.Join(err, got.UnmarshalText([]byte(text))); err != nil || got != want || string(marshalled) != text || want.String() != text {
		t.Errorf("%q is read as %x; %x is written as %q and %q; %v", text, got[:], want[:], marshalled, want, err)
	}
	if padded := new(wire.UUID); padded.UnmarshalText([]byte(text+"==")) != nil || *padded != want {
		t.Errorf("with padding, it is read as %v", padded)
	}
	for _, bad := range []string{"", text[1:], text + "=", text + "====", text[2:] + "==", "+/8AAAAAAAAAAAAAAAAAAQ", "AAAAAAAAAAAAAAAAAAAA\r\n"} {
		if err := got.UnmarshalText([]byte(bad)); !errors.Is(err, wire.ErrMalformed) || got != want {
			t.Errorf("%q gives %v, and leaves %v", bad, err, got)
		}
	}
}
