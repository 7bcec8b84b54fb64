package kmsg_test

import (
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestFindCoordinatorSetKey(t *testing.T) {
	const list = "\x00\x02\x02g\x00"
	want := []string{"\x00\x01g", "\x00\x01g\x00", "\x00\x01g\x00", "\x02g\x00\x00", list, list, list}
	req := kmsg.NewFindCoordinatorRequest()
	for _, version := range []int16{0, 1, 2, 3, 4, 5, 6, 3, 4} { // one request, across the change both ways
		req.SetKey(version, "g")
		if got, err := req.AppendTo(nil, version); err != nil || string(got) != want[version] {
			t.Errorf("v%d: got %q, %v; want %q", version, got, err, want[version])
		}
		if n := testing.AllocsPerRun(10, func() { req.SetKey(version, "g") }); n != 0 {
			t.Errorf("v%d: %v allocations", version, n)
		}
	}
}

func TestFindCoordinatorCoordinator(t *testing.T) {
	const throttle, node, port = "\x00\x00\x00\x00", "\x00\x00\x00\x07", "\x00\x00\x23\x84"
	const other = "\x02x" + "\x00\x00\x00\x01\x02y" + port + "\x00\x10\x00\x00"
	unavailable := kmsg.CodeCoordinatorNotAvailable.Err()
	for _, tt := range []struct {
		name    string
		version int16
		in      string
		wantErr error
	}{
		{"v0", 0, "\x00\x00" + node + "\x00\x01h" + port, nil},
		{"v0 fails", 0, "\x00\x0f" + node + "\x00\x01h" + port, unavailable},
		{"v3", 3, throttle + "\x00\x00\x00" + node + "\x02h" + port + "\x00", nil},
		{"v4, after another key", 4, throttle + "\x03" + other + "\x02g" + node + "\x02h" + port + "\x00\x00\x00\x00\x00", nil},
		{"v4 fails", 4, throttle + "\x02\x02g" + node + "\x02h" + port + "\x00\x0f\x00\x00\x00", unavailable},
		{"v4 with no answer is not node 0", 4, throttle + "\x01\x00", wire.ErrMalformed},
		{"v4 with another key only", 4, throttle + "\x02" + other + "\x00", wire.ErrMalformed},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var resp kmsg.FindCoordinatorResponse
			if _, err := resp.Decode(nil, []byte(tt.in), tt.version); err != nil {
				t.Fatal(err)
			}
			c, err := resp.Coordinator(tt.version, "g")
			if !errors.Is(err, tt.wantErr) {
				t.Fatalf("error %v, want %v", err, tt.wantErr)
			}
			if err != nil {
				return
			}
			if c.Key != "g" || c.NodeID != 7 || c.Host != "h" || c.Port != 9092 {
				t.Errorf("got %+v, want node 7 at h:9092 for g", c)
			}
			if n := testing.AllocsPerRun(10, func() { c, _ = resp.Coordinator(tt.version, "g") }); n != 0 {
				t.Errorf("%v allocations", n)
			}
		})
	}
}

func ExampleFindCoordinatorResponse_Coordinator() {
	const version = 0
	var resp kmsg.FindCoordinatorResponse
	if _, err := resp.Decode(nil, []byte("\x00\x00\x00\x00\x00\x02\x00\x07kafka-2\x00\x00\x23\x84"), version); err != nil {
		log.Fatal(err)
	}
	c, err := resp.Coordinator(version, "billing")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Key, "is on", c.Host, c.Port)
	// Output: billing is on kafka-2 9092
}
