module github.com/kcodec/kcodec

go 1.24

require (
	github.com/google/go-cmp v0.7.0 // indirect
	github.com/google/gofuzz v1.2.0 // indirect
)
