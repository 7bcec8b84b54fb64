module github.com/kcodec/kcodec/client

go 1.25.0

// A user's build ignores the replacement below, so this must be a commit that has all that the module uses.
require github.com/kcodec/kcodec v0.0.0-20270102120942-509556a95de1

require github.com/xdg-go/scram v1.4.1

require (
	github.com/klauspost/compress v1.20.3 // indirect
	github.com/klauspost/crc32 v1.3.0 // indirect
	github.com/pierrec/lz4/v4 v4.1.35 // indirect
	github.com/xdg-go/stringprep v1.0.5 // indirect
	golang.org/x/sys v0.34.0 // indirect
	golang.org/x/text v0.41.0 // indirect
)

replace github.com/kcodec/kcodec => ../
