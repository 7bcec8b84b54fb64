module github.com/kcodec/kcodec/interop

go 1.26

require github.com/kcodec/kcodec v0.0.0

replace github.com/kcodec/kcodec => ../
