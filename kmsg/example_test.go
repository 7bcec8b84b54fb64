package kmsg_test

import (
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func ExampleAdd() {
	req := kmsg.NewOffsetCommitRequest()
	var buf []byte
	for offset := range int64(2) { // the second turn allocates nothing
		req.Reset()
		req.GroupID = "billing"
		topic := kmsg.Add(&req.Topics)
		topic.Name = "orders"
		partition := kmsg.Add(&topic.Partitions) // CommittedLeaderEpoch starts at -1, its default
		partition.PartitionIndex, partition.CommittedOffset = 3, offset

		var err error
		if buf, err = req.AppendTo(buf[:0], 9); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(len(buf), "bytes")
	// Output: 43 bytes
}

func Example_locatedError() {
	src := []byte("\x00\x01g\x00\x00\x00\x01\x00\x01m\x00\x00\x00\x01\x00\x01m\x00\x00\x00\x78ab")

	var req kmsg.SyncGroupRequest
	_, err := req.Decode(nil, src, 0)
	var located *wire.Error
	if errors.Is(err, wire.ErrTruncated) && errors.As(err, &located) {
		fmt.Println(located.Field, located.Offset)
	}
	fmt.Println(err)
	// Output:
	// Assignments[0].Assignment 17
	// SyncGroupRequest v0: Assignments[0].Assignment at byte 17: truncated: needs 120 bytes, 2 are left
}

func Example_dropElements() {
	resp := kmsg.NewMetadataResponse()
	kmsg.Add(&resp.Topics).Name = wire.Some("orders")
	kmsg.Add(&resp.Topics).IsInternal = true

	resp.Topics = slices.DeleteFunc(resp.Topics, func(t kmsg.MetadataResponseTopic) bool { return t.IsInternal })
	fmt.Println(len(resp.Topics))
	// Output: 1
}
