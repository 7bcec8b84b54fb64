package fetch

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/record"
)

// batch has two records.
func batch(base int64, epoch int32) []byte {
	header := record.NewBatch()
	header.BaseOffset = base
	header.PartitionLeaderEpoch = epoch
	var b record.Builder
	b.Reset(header)
	b.Add(1, nil, nil)
	b.Add(1, nil, nil)
	set, _ := b.AppendTo(nil) // it has nothing that can fail
	return set
}

func flip(set []byte, at int) []byte {
	set[at] ^= 0x80
	return set
}

func TestOutline(t *testing.T) {
	for name, c := range map[string]struct {
		set  [][]byte
		want string // each run's number of batches, base, next offset and epoch
	}{
		"the limit on records":     {[][]byte{batch(10, 1), batch(12, 1), batch(14, 1)}, "2:10-14/1 1:14-16/1 "},
		"a new epoch":              {[][]byte{batch(10, 1), batch(12, 2)}, "1:10-12/1 1:12-14/2 "},
		"later than the leader's":  {[][]byte{batch(10, 6)}, "1:10-12/-1 "},
		"an old batch first":       {[][]byte{batch(7, 1), batch(9, 1)}, "2:9-11/1 "},
		"only old batches":         {[][]byte{batch(8, 1)}, ""},
		"a gap":                    {[][]byte{batch(20, 1), batch(30, 1)}, "2:20-32/1 "},
		"a gap up to the end":      {[][]byte{batch(10, 1), batch(100, 1)}, "1:10-12/1 "},
		"a leap past the next":     {[][]byte{batch(10, 1), batch(50, 1), batch(14, 1)}, "1:10-12/1 "},
		"a step back":              {[][]byte{batch(10, 1), batch(4, 1), batch(14, 1)}, "1:10-12/1 "},
		"the last is cut off":      {[][]byte{batch(10, 1), batch(12, 1)[:30]}, "1:10-12/1 "},
		"the first is cut off":     {[][]byte{batch(10, 1)[:30]}, "cut off"},
		"a damaged length":         {[][]byte{flip(batch(10, 1), batchheader.AtLength)}, "1:10-11/-1 suspect"},
		"a damaged last offset":    {[][]byte{flip(batch(10, 1), batchheader.AtLastOffsetDelta)}, "1:10-11/-1 suspect"},
		"that, before a sound one": {[][]byte{flip(batch(10, 1), batchheader.AtLastOffsetDelta), batch(12, 1)}, "2:12-14/1 "},
	} {
		var o outline
		o.read(slices.Concat(c.set...), limits{from: 10, maxEpoch: 5, watermark: 100, maxRecords: 3})
		got, start := "", 0
		for _, r := range o.runs {
			got += fmt.Sprintf("%d:%d-%d/%d ", (r.end-start)/len(batch(0, 0)), r.base, r.next.Offset, r.next.Epoch)
			start = r.end
		}
		if o.isSuspect {
			got += "suspect"
		}
		if o.isCutOff {
			got += "cut off"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
