// Package wire holds what all Kafka messages share: the [Message] interface, the [Decoder],
// the field types [Null], [UUID] and [Tag], API keys, error codes, and the located [Error].
//
// The messages themselves are in package kmsg, or are generated from your own schemas.
package wire
