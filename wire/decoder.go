package wire

import "github.com/kcodec/kcodec/wire/internal/state"

// A Decoder holds the options of Decode, and a table of the strings that it has seen. A string
// that comes again is taken from the table, so decoding into a reused message allocates nothing
// once the table is warm, and the strings are still safe to keep. The table is bounded.
//
// The zero value is ready to use. A Decoder serves one goroutine at a time; a copy works alone.
type Decoder struct {
	// UnsafeStrings makes strings views of src, like byte slices: they cost nothing, even when
	// they are new, but the caller must not change src while they are in use.
	UnsafeStrings bool

	// MaxMemory is the most bytes that one Decode may allocate; 0 means 256 MiB.
	// A message that needs more is refused with ErrTooLarge.
	MaxMemory int

	// NullAsEmpty reads bytes of length -1 as empty where the schema allows no null. Kafka
	// refuses such bytes, but some brokers, such as Azure Event Hubs, send them.
	NullAsEmpty bool

	state state.Decode //nolint:unused // package impl reaches it through its own view of a Decoder
}
