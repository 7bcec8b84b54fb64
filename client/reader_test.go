package client

import (
	"testing"

	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
)

// BenchmarkReader shows what the handler's batches cost, beside a Scanner that keeps no record.
func BenchmarkReader(b *testing.B) {
	const batches, perBatch = 4, 145
	for _, codec := range []record.Compression{record.Uncompressed, record.LZ4} {
		var set []byte
		builder, h := record.Builder{Compressor: new(compress.Codecs)}, record.NewBatch()
		h.Compression = codec
		for range batches {
			builder.Reset(h)
			for range perBatch {
				builder.Add(0, nil, make([]byte, 100))
			}
			h.BaseOffset += perBatch
			var err error
			set, err = builder.AppendTo(set)
			if err != nil {
				b.Fatal(err)
			}
		}
		run := func(name string, read func() (records int)) {
			b.Run(codec.String()+"/"+name, func(b *testing.B) {
				for b.Loop() {
					if n := read(); n != batches*perBatch {
						b.Fatalf("read %d records", n)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*batches*perBatch), "ns/record")
			})
		}

		s := record.Scanner{Decompressor: new(compress.Codecs)}
		run("Scanner", func() (n int) {
			for s.Reset(set); s.Next(); {
				n++
			}
			return n
		})

		var c Consumer
		c.buffers.divide(defaultMaxBufferedBytes, 1)
		r := &newWorker(&c).reader
		r.inflater.buffer = c.buffers.lend(minBufferSize)
		run("reader", func() (n int) {
			r.scanner.Reset(set)
			r.start()
			for !r.isExhausted {
				n += len(r.read(500))
			}
			return n
		})
	}
}
