module github.com/kcodec/kcodec/examples

go 1.26.0

require (
	github.com/google/go-cmp v0.7.0
	github.com/kcodec/kcodec v0.0.0
	github.com/twmb/franz-go v1.22.3
	github.com/twmb/franz-go/pkg/kfake v0.0.0-20260918054303-01f206a7e32c
	github.com/twmb/franz-go/pkg/kmsg v1.15.1
)

require (
	github.com/klauspost/compress v1.20.3 // indirect
	github.com/klauspost/crc32 v1.3.0 // indirect
	github.com/pierrec/lz4/v4 v4.1.35 // indirect
	github.com/kcodec/kcodec/client v0.0.0
	github.com/xdg-go/scram v1.4.1 // indirect
	github.com/xdg-go/stringprep v1.0.5 // indirect
	golang.org/x/sys v0.34.0 // indirect
	golang.org/x/text v0.45.0 // indirect
)

replace github.com/kcodec/kcodec => ../

replace github.com/kcodec/kcodec/client => ../client
