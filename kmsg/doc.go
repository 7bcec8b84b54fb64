// Package kmsg holds one generated struct for each message of Kafka, at every version from 0 to the
// newest stable one, and constants for API keys, error codes and other numbers of the protocol.
//
// Build a message with its New function and [Add], which apply the schema's defaults: several are
// -1, which a struct literal would leave at 0. A field whose documentation gives no default starts
// at Go's zero value.
//
// Decoded byte slices point into src: leave src unchanged while they are in use, and copy
// whatever must outlive it with [wire.Clone]. Strings are safe to keep, unless the Decoder has
// UnsafeStrings.
//
// AppendTo allocates nothing when dst has EncodedSize bytes to spare. Decode reuses the
// message's slices, and allocates only to grow one, for a new string, or to report an error.
// So a message owns its slices: two elements must not share one, and a slice that you assign to a
// field is overwritten by the next Decode. To drop elements, use [slices.DeleteFunc].
package kmsg

//go:generate go run ../gen -in ../schemas -out . -package kmsg -tables
//go:generate go run ../internal/gendocs ../docs/apis.md
