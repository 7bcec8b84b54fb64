package record_test

import (
	"bytes"
	"runtime"
	"testing"
	"weak"

	"github.com/kcodec/kcodec/record"
)

func TestOldSetsAreNotKeptAlive(t *testing.T) {
	for codec := record.Uncompressed; codec <= record.Zstd; codec++ {
		s, w := newScanner(nil), newRewriter()
		var kept record.Set
		set := batches(t, codec, 5)
		alive := weak.Make(&set[0])
		s.Reset(set)
		_, err := w.Append(nil, set, mask)
		if s.AppendAll(&kept) != nil || err != nil {
			t.Fatal(s.Err(), err)
		}

		kept.Reset()
		s.Reset(bytes.Clone(transactions)) // its records have no headers to overwrite the old ones
		runtime.GC()
		runtime.GC() // the second empties the pools of the zstd library
		if alive.Value() != nil {
			t.Errorf("%v: the set is still reachable", codec)
		}
		runtime.KeepAlive([]any{s, w, &kept})
	}
}
