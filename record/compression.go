package record

import "strconv"

// A Compression is the codec of a batch, by its number in the protocol.
type Compression int8

// The codecs that Kafka has.
const (
	Uncompressed Compression = iota
	Gzip
	Snappy
	LZ4
	Zstd // magic 2 only; needs Produce v7 and Fetch v10
)

// String returns the codec's name in Kafka's compression.type setting.
func (c Compression) String() string {
	if !c.known() {
		return "Compression(" + strconv.Itoa(int(c)) + ")"
	}
	return [...]string{"none", "gzip", "snappy", "lz4", "zstd"}[c]
}

func (c Compression) known() bool { return Uncompressed <= c && c <= Zstd }

// A Decompressor inflates batches for a [Scanner]. Package compress has one for all codecs.
type Decompressor interface {
	// Decompress appends what src inflates to, and must put a limit on its size. It may overwrite
	// the spare capacity of dst, and keeps neither slice. The batch's magic matters to LZ4 alone.
	Decompress(dst, src []byte, codec Compression, magic int8) ([]byte, error)
}

// A Compressor deflates batches for a [Builder]. Package compress has one for all codecs.
type Compressor interface {
	// Compress appends src, compressed and framed as in a batch of magic 2. It may overwrite the
	// spare capacity of dst, and keeps neither slice.
	Compress(dst, src []byte, codec Compression) ([]byte, error)
}
