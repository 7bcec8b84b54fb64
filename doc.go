// Package kcodec turns Kafka protocol messages into frames and back, for people who write
// consumers, proxies and test brokers. It opens no socket, starts no goroutine and keeps no state.
//
// A frame is a 4-byte size, a header and a body; here it always includes the size. The bodies are
// in package kmsg, the headers in package header, and record batches in package record.
//
//   - A consumer imports package client, or gives consumer.Core sockets of its own.
//   - Any other client sends with [AppendRequest], and receives with a [Reader] and [DecodeResponse].
//     [Negotiate] picks each request's version, and [InFlight] pairs responses with requests.
//   - A server reads with [DecodeRequestHeader] or [DecodeRequest], and answers with [AppendResponse].
//     A server.Connection does both with reused messages, and server.ErrorResponse refuses any request.
//   - A proxy can change a header and pass the body on unread, with [AppendRawRequest].
//     A proxy.Session also renames, denies or edits what a body holds.
//   - Member metadata, assignments and the values of __consumer_offsets carry their own version:
//     see [AppendPrefixed] and [DecodePrefixed].
//
// With reused buffers, messages and headers and a warm wire.Decoder, none of these allocates.
// A message in a local variable escapes through the interface, so keep it in a longer-lived struct.
//
// [AppendRawRequest] may write a frame over the one that it was decoded from. The other Append functions
// fail with wire.ErrMalformed if that would overwrite bytes that the message still has to write.
//
// Errors of encoding and decoding are a *wire.Error, whose Offset counts from the first byte passed
// in. On failure, the Append functions return dst as it came.
package kcodec
