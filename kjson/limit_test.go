package kjson_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestTooManyStructsAreRefusedBeforeTheyAreAllocated(t *testing.T) {
	for _, tt := range []struct {
		m             wire.Message
		before, field string
	}{
		{kmsg.NewFetchResponse(), `{"responses":[{"partitions":`, "Responses[0].Partitions"},
		{kmsg.NewAPIVersionsResponse(), `{"apiKeys":`, "APIKeys"}, // small structs
	} {
		data := []byte(tt.before + "[" + strings.Repeat("{},", 3<<20))
		var err error
		n := msgtest.Allocated(func() { err = kjson.Unmarshal(data, tt.m, 0) })
		checkError(t, err, wire.ErrTooLarge, tt.field, len(tt.before), "288 MiB")
		if n > 1<<20 {
			t.Errorf("%s: %d bytes allocated", tt.field, n)
		}
	}
}

// A long array is first doubled and then counted.
func TestLongArraysKeepTheirElementsAndDefaults(t *testing.T) {
	const n = 3000
	var text strings.Builder
	for k := range n {
		fmt.Fprintf(&text, `,{"committedMetadata":"],\\","partitionIndex":%d}`, k)
	}
	var m kmsg.OffsetCommitRequest
	if err := kjson.Unmarshal([]byte(`{"topics":[{"partitions":[`+text.String()[1:]+`]}]}`), &m, 8); err != nil {
		t.Fatal(err)
	}
	partitions := m.Topics[0].Partitions
	if len(partitions) != n || cap(partitions) != n {
		t.Fatalf("%d partitions in room for %d, want %d", len(partitions), cap(partitions), n)
	}
	for k, p := range partitions {
		if int(p.PartitionIndex) != k || p.CommittedLeaderEpoch != -1 || p.CommittedMetadata.V != `],\` {
			t.Fatalf("partition %d is %+v", k, p)
		}
	}
}

func TestOnlyElementsCountTowardsTheLimit(t *testing.T) {
	name := `\"],` + strings.Repeat(",", 3<<20)
	var m kmsg.MetadataRequest
	if err := kjson.Unmarshal([]byte(`{"topics":[ {"name":"`+name+`"} , {} ]}`), &m, 1); err != nil {
		t.Fatal(err)
	}
	if topics := m.Topics.V; len(topics) != 2 || len(topics[0].Name.V) != len(name)-1 {
		t.Errorf("got %d topics", len(topics))
	}
}
