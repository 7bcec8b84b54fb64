package wire

import "github.com/kcodec/kcodec/wire/internal/clone"

// Clone returns a deep copy of v: a message, a part of one, or any value that holds them. The copy
// shares nothing with v or with the bytes that v was decoded from, so it may be kept. Null stays
// null, and empty stays empty. Its parts share allocations, so to keep only one part, clone that.
//
// Unexported fields are copied deeply too. Three kinds of value are not copied, unless they hold a message:
//
//   - an error, so that io.EOF stays io.EOF;
//   - a pointer to an object that is more than data, such as a connection, a context or a time's location;
//   - a pointer to any struct, in an unexported field or as the key of a map.
func Clone[T any](v T) T { return clone.Of(v) }
