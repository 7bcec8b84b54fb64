// Package server has what anything that answers Kafka requests needs: a broker, a test broker or a
// gateway. [ErrorResponse] refuses any request, [Fit] adapts a response to the version that was
// asked for, and [CheckProduce] validates produced records.
//
// Frames are read and written by package kcodec. Like it, this package does no I/O.
package server
