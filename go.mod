module github.com/kcodec/kcodec

go 1.25

require (
	github.com/google/go-cmp v0.7.0
	github.com/google/gofuzz v1.2.0
	github.com/klauspost/compress v1.20.3
	github.com/klauspost/crc32 v1.3.0
	github.com/pierrec/lz4/v4 v4.1.35
)

require golang.org/x/sys v0.34.0

require github.com/segmentio/asm v1.2.1
