package kmsg_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const (
	stickyV0 = "\x00\x00\x00\x01" + "\x00\x01t" + "\x00\x00\x00\x02\x00\x00\x00\x04\x00\x00\x00\x05"
	stickyV1 = stickyV0 + "\x00\x00\x00\x07"
)

func TestStickyUserData(t *testing.T) {
	var d wire.Decoder
	var m kmsg.StickyAssignorUserData // reused, so that what one case leaves behind shows in the next
	for _, tt := range []struct {
		name, in, want string
		wantErr        error
	}{
		{name: "v1", in: stickyV1, want: "v1 generation 7 t[4 5]"},
		{name: "nothing", want: "v0 generation -1"},
		{name: "v1 and more", in: stickyV1 + "\x01", want: "v1 generation 7 t[4 5]"},
		{name: "v0", in: stickyV0, want: "v0 generation -1 t[4 5]"},
		{name: "v0 and less than a generation", in: stickyV0 + "\x00\x00\x00", want: "v0 generation -1 t[4 5]"},
		{name: "v1 with no partitions", in: "\x00\x00\x00\x00\x00\x00\x00\x03", want: "v1 generation 3"},
		{name: "kafka-python 3", in: "\x00\x01\x00\x00\x00\x01\x00\x06orders\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x07", want: "v1 generation 7 orders[0 2]"},
		{name: "version 1 in front of no partitions", in: "\x00\x01\x00\x00\x00\x00\x00\x00\x00\x03", want: "v1 generation 3"},
		{name: "version 0 in front is not an empty list", in: "\x00\x00" + stickyV0, want: "v0 generation -1 t[4 5]"},
		{name: "version 1 in front, cut", in: "\x00\x01" + stickyV0, wantErr: wire.ErrTruncated},
		{name: "an unknown version in front", in: "\x00\x02" + stickyV1, wantErr: wire.ErrTruncated},
		{name: "cut", in: stickyV0[:len(stickyV0)-1], wantErr: wire.ErrTruncated},
	} {
		in := []byte(tt.in)
		version, err := m.DecodeUserData(&d, in)
		if !errors.Is(err, tt.wantErr) {
			t.Errorf("%s: error %v, want %v", tt.name, err, tt.wantErr)
		}
		if err != nil {
			continue
		}
		got := fmt.Sprintf("v%d generation %d", version, m.Generation)
		for _, a := range m.PreviousAssignment {
			got += fmt.Sprintf(" %s%v", a.Topic, a.Partitions)
		}
		if got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
		if n := testing.AllocsPerRun(10, func() { _, _ = m.DecodeUserData(&d, in) }); n != 0 {
			t.Errorf("%s: %v allocations", tt.name, n)
		}
	}
}

func TestCooperativeStickyUserData(t *testing.T) {
	for _, tt := range []struct {
		name, in string
		want     int32
		wantErr  error
	}{
		{name: "Java's", in: "\x00\x00\x00\x09", want: 9},
		{name: "generation 0 is not an empty list", in: "\x00\x00\x00\x00", want: 0},
		{name: "Java's and more", in: "\x00\x00\x00\x09\x01", want: 9},
		{name: "generation 0 and more", in: "\x00\x00\x00\x00\x01", want: 0},
		{name: "nothing", want: -1},
		{name: "sticky v1", in: stickyV1, want: 7},
		{name: "sticky v1 with no partitions", in: "\x00\x00\x00\x00\xff\xff\xff\xff", want: -1},
		{name: "sticky v0", in: stickyV0, want: -1},
		{name: "sticky v1 with its version in front", in: "\x00\x01" + stickyV1, want: 7},
		{name: "sticky v0 with its version in front", in: "\x00\x00" + stickyV0, want: -1},
		{name: "cut", in: "\x00\x00\x00", wantErr: wire.ErrTruncated},
	} {
		m := kmsg.CooperativeStickyAssignorUserData{Generation: 99}
		err := m.DecodeUserData(nil, []byte(tt.in))
		if !errors.Is(err, tt.wantErr) || err == nil && m.Generation != tt.want {
			t.Errorf("%s: got %d, %v; want %d, %v", tt.name, m.Generation, err, tt.want, tt.wantErr)
		}
	}
}

func FuzzStickyUserData(f *testing.F) {
	for _, seed := range []string{"", stickyV0, stickyV1, "\x00\x00" + stickyV0, "\x00\x01" + stickyV1, "\x00\x00\x00\x09"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, in []byte) {
		var cooperative kmsg.CooperativeStickyAssignorUserData
		if err := cooperative.DecodeUserData(nil, in); (err != nil) != (len(in) > 0 && len(in) < 4) {
			t.Fatalf("cooperative user data of %d bytes: error %v", len(in), err)
		}

		// The rule as Java has it: try v1, then v0.
		var m kmsg.StickyAssignorUserData
		body, wantVersion := in, int16(1)
		_, wantErr := m.Decode(nil, in, 1)
		if wantErr != nil {
			wantVersion = 0
			_, wantErr = m.Decode(nil, in, 0)
		}
		// A version in front counts if that form alone has no byte to spare.
		if (wantErr != nil || m.EncodedSize(wantVersion) != len(in)) && len(in) >= 2 && in[0] == 0 {
			if rest, err := m.Decode(nil, in[2:], int16(in[1])); err == nil && len(rest) == 0 {
				body, wantVersion, wantErr = in[2:], int16(in[1]), nil
			}
		}
		version, err := m.DecodeUserData(nil, in)
		if len(in) > 0 && (err == nil && version != wantVersion || (err == nil) != (wantErr == nil)) {
			t.Fatalf("got v%d, %v; want v%d, %v", version, err, wantVersion, wantErr)
		}
		if err != nil || len(in) == 0 {
			return
		}
		out, err := m.AppendTo(nil, version)
		if err != nil || !bytes.HasPrefix(body, out) {
			t.Fatalf("encodes as %q, %v; want the start of %q", out, err, body)
		}
	})
}

func ExampleStickyAssignorUserData_DecodeUserData() {
	userData := []byte("\x00\x00\x00\x01\x00\x06orders\x00\x00\x00\x01\x00\x00\x00\x03\x00\x00\x00\x0c")
	var m kmsg.StickyAssignorUserData
	version, err := m.DecodeUserData(nil, userData)
	if err != nil {
		log.Fatal(err)
	}
	held := m.PreviousAssignment[0]
	fmt.Printf("v%d: held %s %v in generation %d\n", version, held.Topic, held.Partitions, m.Generation)
	// Output: v1: held orders [3] in generation 12
}
