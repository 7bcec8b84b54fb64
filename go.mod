module github.com/kcodec/kcodec

go 1.24

require (
	github.com/google/go-cmp v0.7.0 // indirect
	github.com/google/gofuzz v1.2.0 // indirect
	github.com/klauspost/compress v1.19.2 // indirect
	github.com/klauspost/crc32 v1.3.0 // indirect
	github.com/pierrec/lz4/v4 v4.1.35 // indirect
	golang.org/x/sys v0.34.0 // indirect
)
