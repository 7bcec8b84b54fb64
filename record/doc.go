// Package record reads and writes the record sets that Fetch and Produce carry.
//
// A [Scanner] reads batches (magic 2) and legacy message sets (magic 0 and 1), mixed in one set
// too, and verifies their checksums. A [Builder] writes batches, and a [Rewriter] edits the
// records of a set. They allocate nothing once their buffers are warm.
//
// Keys, values and headers are views of the set, or of the Scanner's buffer if the batch was
// compressed: they are valid until the next call of [Scanner.Next]. A [Set] keeps them for longer.
//
// The codecs are in package [github.com/kcodec/kcodec/record/compress], so that a program
// which needs none does not link them.
package record
