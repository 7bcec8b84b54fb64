// Package record reads and writes the record sets that Fetch and Produce carry.
//
// A [Scanner] reads batches (magic 2) and legacy message sets (magic 0 and 1), mixed in one set
// too, and always verifies their checksums. A [Builder] writes batches. Both allocate nothing
// once their buffers are warm.
//
// Keys, values and headers are views of the set, or of the Scanner's buffer if the batch was
// compressed: clone whatever must outlive the next call of [Scanner.Next].
//
// The codecs are in package [github.com/kcodec/kcodec/record/compress], so that a program
// which needs none does not link them.
package record
