package oracle_test

import (
	"strings"
	"testing"

	"github.com/kcodec/kcodec/interop/oracle"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The newest release caps counts, which random bodies never reach. Like the legacy release, we do
// not: Decoder.MaxMemory bounds what a body can cost.
func TestOnlyTheNewestReleaseCapsCounts(t *testing.T) {
	manyStates := &kmsg.ListGroupsRequest{StatesFilter: make([]string, 1_000_001)}
	manyTags := new(kmsg.ListGroupsRequest)
	for key := range uint32(10_001) {
		manyTags.UnknownTags = append(manyTags.UnknownTags, wire.Tag{Key: key})
	}
	for name, m := range map[string]wire.Message{"elements": manyStates, "tags": manyTags} {
		t.Run(name, func(t *testing.T) {
			body, err := m.AppendTo(nil, 4)
			if err != nil {
				t.Fatal(err)
			}
			if refused, err := oracleOf(t, oracle.Legacy).CheckBody(m, 4, body); refused || err != nil {
				t.Errorf("against %s: refused %t, error %.200v", oracle.Legacy, refused, err)
			}
			_, err = oracleOf(t, oracle.Newest).CheckBody(m, 4, body)
			if err == nil || !strings.Contains(err.Error(), "exceeds the maximum allowed") {
				t.Errorf("against %s: error %.200v, want Java's refusal alone", oracle.Newest, err)
			}
		})
	}
}
