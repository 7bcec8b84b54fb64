package tabledriven_test

import (
	"bytes"
	"sync"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/impl/tabledriven"
)

// A Codec works out its plans on first use, which many goroutines may make at once.
func TestFirstUseFromManyGoroutines(t *testing.T) {
	want := kmsg.NewFetchResponse()
	table := tabledriven.Codec{Schema: want.Schema(), Message: (*kmsg.FetchResponse)(nil)}
	var group sync.WaitGroup
	for k := range int16(16) {
		version, want := 11+k%3, msgtest.New(want)
		msgtest.Fill(want, version, int64(k))
		src, err := want.AppendTo(nil, version)
		if err != nil {
			t.Fatal(err)
		}
		group.Add(1)
		go func() {
			defer group.Done()
			var got kmsg.FetchResponse
			if _, err := table.Decode(&got, nil, src, version); err != nil || !wire.Equal[wire.Message](want, &got) {
				t.Errorf("v%d decodes to another value, or %v", version, err)
			}
			if out, err := table.AppendTo(&got, make([]byte, 0, 1), version); err != nil || !bytes.Equal(out, src) {
				t.Errorf("v%d encodes to other bytes, or %v", version, err)
			}
		}()
	}
	group.Wait()
}
