package kmsg_test

import (
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestLeaveGroupSetMember(t *testing.T) {
	const single, list = "\x00\x01g\x00\x01m", "\x00\x01g\x00\x00\x00\x01\x00\x01m\xff\xff"
	want := []string{single, single, single, list, "\x02g\x02\x02m\x00\x00\x00", "\x02g\x02\x02m\x00\x04bye\x00\x00"}
	req := &kmsg.LeaveGroupRequest{GroupID: "g"}
	member := kmsg.LeaveGroupRequestMemberIdentity{MemberID: "m", Reason: wire.Some("bye")}
	for _, version := range []int16{0, 1, 2, 3, 4, 5, 2, 5} { // one request, across the change both ways
		req.SetMember(version, member)
		if got, err := req.AppendTo(nil, version); err != nil || string(got) != want[version] {
			t.Errorf("v%d: got %q, %v; want %q", version, got, err, want[version])
		}
		if n := testing.AllocsPerRun(10, func() { req.SetMember(version, member) }); n != 0 {
			t.Errorf("v%d: %v allocations", version, n)
		}
	}
}

func TestLeaveGroupSetMemberKeepsInstanceID(t *testing.T) {
	var req kmsg.LeaveGroupRequest
	for version, want := range map[int16]error{2: wire.ErrVersion, 3: nil} {
		req.SetMember(version, kmsg.LeaveGroupRequestMemberIdentity{GroupInstanceID: wire.Some("i")})
		if _, err := req.AppendTo(nil, version); !errors.Is(err, want) {
			t.Errorf("v%d: error %v, want %v", version, err, want)
		}
	}
}

func TestLeaveGroupErr(t *testing.T) {
	for _, tt := range []struct {
		name    string
		version int16
		in      string
		want    wire.ErrorCode
	}{
		{"left", 0, "\x00\x00", kmsg.CodeNone},
		{"unknown member", 0, "\x00\x19", kmsg.CodeUnknownMemberID},
		{"member left", 4, "\x00\x00\x00\x00\x00\x00\x02\x02m\x00\x00\x00\x00\x00", kmsg.CodeNone},
		{"second member failed", 4, "\x00\x00\x00\x00\x00\x00\x03\x02m\x00\x00\x00\x00\x02n\x00\x00\x19\x00\x00", kmsg.CodeUnknownMemberID},
		{"group failed", 4, "\x00\x00\x00\x00\x00\x10\x01\x00", kmsg.CodeNotCoordinator},
	} {
		var resp kmsg.LeaveGroupResponse
		if _, err := resp.Decode(nil, []byte(tt.in), tt.version); err != nil {
			t.Fatal(err)
		}
		if err := resp.Err(); !errors.Is(err, tt.want.Err()) {
			t.Errorf("%s: Err = %v, want %v", tt.name, err, tt.want)
		}
	}
}

func ExampleLeaveGroupRequest_SetMember() {
	req := kmsg.NewLeaveGroupRequest()
	req.GroupID = "g"
	for _, version := range []int16{2, 3} {
		req.SetMember(version, kmsg.LeaveGroupRequestMemberIdentity{MemberID: "m"})
		body, err := req.AppendTo(nil, version)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("v%d: % x\n", version, body)
	}
	// Output:
	// v2: 00 01 67 00 01 6d
	// v3: 00 01 67 00 00 00 01 00 01 6d ff ff
}
