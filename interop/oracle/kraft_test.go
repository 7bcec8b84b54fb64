package oracle_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/interop/oracle"
	"github.com/kcodec/kcodec/kraft"
	"github.com/kcodec/kcodec/wire"
)

// The messages themselves are judged with all others. This is about what stands around them.
func TestMetadataRecordsAgreeWithJava(t *testing.T) {
	ask := func(t *testing.T, value []byte) oracle.MetadataRecord {
		java, err := oracleOf(t, oracle.Newest).MetadataRecord(value)
		if err != nil {
			t.Fatal(err)
		}
		return java
	}
	msgtest.Each(t, msgtest.Metadata(), func(t *testing.T, m wire.Message, version int16) {
		msgtest.Fill(m, version, 1)
		r := kraft.Record{Value: m, Version: version}
		value, err := r.AppendValue(nil)
		if err != nil {
			t.Fatal(err)
		}
		if java := ask(t, value); java.Message != m.Schema().Name || java.Version != version || !bytes.Equal(java.Bytes, value) {
			t.Errorf("%x is %+v to Java", value, java)
		}

		for _, odd := range [][]byte{
			slices.Concat(value, []byte{0}),
			value[:len(value)-1],
			slices.Concat([]byte{0}, value[1:]),
			slices.Concat([]byte{2}, value[1:]),
			slices.Concat([]byte{0x81, 0}, value[1:]), // the frame version in two bytes
			slices.Concat([]byte{1, 6}, value[2:]),
		} {
			err := r.Decode(nil, nil, odd)
			if java := ask(t, odd); (err == nil) != (java.Refused == "") {
				t.Errorf("%x: our error is %v, Java's %q", odd, err, java.Refused)
			}
		}
	})
}
