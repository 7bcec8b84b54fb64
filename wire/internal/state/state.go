// Package state declares the private part of a wire.Decoder. It is apart so that package impl,
// which works on it, can name its type while package wire exports none of it.
package state

import (
	"github.com/kcodec/kcodec/wire/internal/intern"
	"github.com/kcodec/kcodec/wire/internal/slab"
)

// Decode is what a Decoder remembers.
type Decode struct {
	Table  *intern.Table // nil before the second call that meets a string
	Last   *intern.Entry // of the latest string
	Turn   uintptr       // the table's, when this Decoder last used it
	Copied int           // the weight of the strings of the latest call that had some, and no table

	// These hold for one call of Decode.
	Spent    int       // bytes allocated
	Learned  int       // the weight of the strings that it has added to the table, or copied for lack of one
	DeniedAt int       // where the content begins that the memory limit was reached for; 0 if it was not
	Slabs    *slab.Set // of the message, if it is reused
	Int32s   []int32   // arrays of int32 are cut from its end
	Chunk    []byte    // takes the strings, if there is no table
}
