// Package kmsg holds one generated struct for each message of Kafka, at every version from 0 to the
// newest stable one, and constants for API keys, error codes and other numbers of the protocol.
//
// Start with a message's New function, such as [NewJoinGroupRequest], and append to its arrays with
// [Add]. Both apply the schema's defaults: several are -1, which a struct literal would leave at 0.
// Package kcodec turns the message into a frame. [NewRequest] makes a message from its API key.
//
// Reuse a message, and Decode, Reset and Add stop allocating. They write only into arrays that they
// allocated for the same message, and what they gave you is valid until its next Decode or Reset.
// Decoded byte slices point into src. Use [wire.Clone] for whatever must last longer.
package kmsg

//go:generate go run ../gen -in ../schemas -out . -package kmsg -tables
//go:generate go run ../internal/gendocs ../docs/apis.md
