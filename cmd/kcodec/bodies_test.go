package main

import (
	"strings"
	"testing"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

const abortedTxn = "0000 0000000000000001 0000000000000005 0000000000000006 0000000000000007\n"

func TestEveryEntryOfATransactionIndexIsPrinted(t *testing.T) {
	const line = `{"message":"AbortedTxn","version":0,"body":{"producerId":1,"firstOffset":5,"lastOffset":6,"lastStableOffset":7}}` + "\n"
	if got := command(t, abortedTxn+abortedTxn, "decode -blob AbortedTxn"); got != (result{stdout: line + line}) {
		t.Errorf("got %+v", got)
	}
	command(t, abortedTxn+"0000 00", "decode -blob AbortedTxn").expect(t, 1, line, "input byte 36 ", "ProducerID")
}

// Each input has bytes that the fields of its message do not show.
func TestNoBytesAreDroppedInSilence(t *testing.T) {
	const subscription = "\x00\x00\x00\x01\x00\x01t\xff\xff\xff\xff"
	const sinceV1 = "\x00\x00\x00\x00" + "\xff\xff\xff\xff" + "\xff\xff"
	join := func(metadata string) string {
		protocols := []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: []byte(metadata)}}
		return string(requestFrame(&kmsg.JoinGroupRequest{ProtocolType: "consumer", Protocols: protocols}, 5))
	}
	compacted := record.NewBatch()
	compacted.BaseTimestamp, compacted.MaxTimestamp = 5, 9
	var empty record.Builder
	empty.Reset(compacted)

	for _, tt := range []struct{ name, input, decode, encode, want string }{
		{"after a blob", "\x00\x00" + subscription + "xy", "-blob subscription", "-blob", `"trailingBytes":2,"base64":"`},
		{"after a key", "\x00\x03\x00\x01gxyz", "-blob ConsumerGroupMetadataKey", "-blob", `"trailingBytes":3`},
		{"after sticky user data", "\x00\x00\x00\x00\x00\x00\x00\x05x", "-blob StickyAssignorUserData", "-blob", `"base64":"`},
		{"after a body", "\x00\x1bx", "-body HeartbeatResponse -version 0 -secrets", "-body", `"trailingBytes":1,"trailingData":"eA=="`},
		{"after a request", string(sized(string(requestFrame(kmsg.NewListGroupsRequest(), 0)[4:]) + "x")), "-secrets", "", `"trailingData":"eA=="`},
		{"after member data", join("\x00\x00" + subscription + "xy"), "", "", `"trailingBytes":2,"base64":"`},
		{"a later subscription", join("\x00\x09" + subscription + sinceV1), "", "", `"rackId":null},"base64":"AAk`},
		{"kafka-go's subscription", join("\x00\x01" + subscription), "", "", `"ownedPartitions":[]},"base64":"`},
		{"a string that is not UTF-8", string(requestFrame(&kmsg.HeartbeatRequest{GroupID: "g\xff"}, 0)), "", "", `"groupId":{"base64":"Z/8="}`},
		{"such a string in an array", string(requestFrame(&kmsg.DeleteGroupsRequest{GroupsNames: []string{"a", "\xff", "b"}}, 0)), "", "", `["a",{"base64":"/w=="},"b"]`},
		{"the times of an empty batch", string(must(empty.AppendTo(nil))), "-records", "", `"records":[],"baseTimestamp":5,"maxTimestamp":9`},
		{"a value that looks like a mask", string(oneRecord(record.Uncompressed, nil, []byte("(3 bytes masked; -secrets shows them)"))), "-records", "", `"value":{"base64"`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			printed := command(t, tt.input, "decode -input raw "+tt.decode)
			printed.expect(t, 0, tt.want)
			if again := command(t, printed.stdout, strings.TrimSpace("encode "+tt.encode)); again.stdout != tt.input {
				t.Errorf("%s is encoded as %q, want %q; %s", printed.stdout, again.stdout, tt.input, again.stderr)
			}
		})
	}
}
