package brokers

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

// testRewrittenProduce changes and drops records of a Produce request, in each codec. The broker must
// take what AppendProduce gives, and refuse the gap that Append leaves.
func testRewrittenProduce(t *testing.T, k *kafka) {
	const count = 3
	offered, codecs := k.offered(t), new(compress.Codecs)
	rewriter := record.Rewriter{Decompressor: codecs, Compressor: codecs}
	// keeping changes the records whose bits are set, and drops the others.
	keeping := func(bits int) func(*record.Batch, *record.Record) (bool, error) {
		return func(_ *record.Batch, r *record.Record) (bool, error) {
			r.Value = bytes.ToUpper(r.Value)
			return bits>>r.Offset&1 == 1, nil
		}
	}
	for _, codec := range []record.Compression{record.Uncompressed, record.Gzip, record.Snappy, record.LZ4, record.Zstd} {
		t.Run(codec.String(), func(t *testing.T) {
			p := k.newProbe(t, offered)
			batch, h := record.Builder{Compressor: codecs}, record.NewBatch()
			h.Compression = codec
			batch.Reset(h)
			for i := range count {
				batch.Add(time.Now().UnixMilli()+int64(i), nil, fmt.Appendf(nil, "value %d", i))
			}
			set, err := batch.AppendTo(nil)
			grouptest.Check(t, err)

			var want []string
			for bits := 1; bits < 1<<count; bits++ {
				rewritten, err := rewriter.AppendProduce(nil, set, keeping(bits))
				grouptest.Check(t, err)
				succeed(p.conn, p.newest(kmsg.KeyProduce), produceRequest(p.Partition(1), p.topicID, rewritten), produceCode)
				for i := range count {
					if bits>>i&1 == 1 {
						want = append(want, fmt.Sprintf("VALUE %d", i))
					}
				}
			}

			gapped, err := rewriter.Append(nil, set, keeping(0b101))
			grouptest.Check(t, err)
			resp := send[*kmsg.ProduceResponse](p.conn, p.newest(kmsg.KeyProduce), produceRequest(p.Partition(1), p.topicID, gapped))
			if code := produceCode(resp); code != kmsg.CodeInvalidRecord && code != kmsg.CodeCorruptMessage {
				t.Errorf("a batch with a gap is answered with %v, want it refused as invalid", code)
			}
			p.checkLog(p.newest(kmsg.KeyFetch), want)
		})
	}
}
