// Package state declares the private part of a wire.Decoder. It is apart so that package impl,
// which works on it, can name its type while package wire exports none of it.
package state

import "hash/maphash"

// Decode is what a Decoder remembers.
type Decode struct {
	Call
	DeniedAt int // where the content begins that the memory limit was reached for; 0 if it was not

	OneCall bool    // the caller passed no Decoder, so a table would never pay
	Chunk   []byte  // takes the strings of such a call
	Slab    []int32 // arrays of int32 are cut from its end

	Last  *Entry // of the latest string; nil before the first
	Table *Table // nil before the first string

	Largest map[string]int // by schema: the most bytes of slices that one decode has needed, if many
}

// A Call is what holds for one call of Decode.
type Call struct {
	Spent    int   // bytes allocated
	Grown    int   // those of them that went to the message's slices
	SlabLeft int32 // elements of the slab that are not given out
	Fresh    bool  // the message is known to have held no array of structs
}

// A Table holds the strings that a Decoder has seen.
type Table struct {
	Entries []Entry // Entries[0] holds no string: it stands for "none"
	Slots   []Slot  // open-addressed index of Entries; the length is a power of two
	Bytes   int     // of all strings copied since it was empty
	Chunk   []byte  // new strings are appended here; bytes once written never change

	Salt uint64       // of the hash of a string's ends
	Seed maphash.Seed // of that of a whole string

	Overflowed bool // it has been full
	Sampling   bool // most strings are not looked up
	Misses     uint // strings in a row that were not found
}

// An Entry is a string that has been seen.
type Entry struct {
	Text string
	Next *Entry // the entry that followed this one last time; never nil
}

// A Slot holds an entry's number in its low 16 bits, and the high 16 bits of its hash above them.
// Zero means free.
type Slot uint32
