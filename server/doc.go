// Package server has what anything that answers Kafka requests needs: a broker, a test broker or a
// gateway. A [Connection] decodes a client's requests and encodes their responses, with no allocation.
// [ErrorResponse] refuses any request, [Fit] adapts a response to the version that was asked for, and
// [CheckProduce] validates produced records.
//
// Frames are read from a stream by package kcodec. This package does no I/O.
package server
