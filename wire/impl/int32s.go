package impl

// A transfer reads or writes the elements of s at a. Arrays of int32 in small structs are lists of
// replicas, and up to three are handled with no branch on how many: as the first, the middle and the
// last. Varied Metadata responses gain over 30% by it. The functions are cut small for the sake of
// "Inlining" in the package comment.
type transfer func(a addr, s []int32)

func readInt32s(a addr, s []int32)  { fewOrAny(a, s, readFew, readAny) }
func writeInt32s(a addr, s []int32) { fewOrAny(a, s, writeFew, writeAny) }

func fewOrAny(a addr, s []int32, few, other transfer) {
	if uint(len(s)-1) < 3 {
		few(a, s)
	} else {
		other(a, s)
	}
}

func readFew(a addr, s []int32)  { eachOfFew(a, s, readOne) }
func writeFew(a addr, s []int32) { eachOfFew(a, s, writeOne) }

func eachOfFew(a addr, s []int32, one func(a addr, s []int32, k int)) {
	one(a, s, 0)
	one(a, s, len(s)>>1)
	one(a, s, len(s)-1)
}

func readOne(a addr, s []int32, k int)  { s[k] = Int32(a.at4(4 * k)[:]) }
func writeOne(a addr, s []int32, k int) { PutInt32(a.at4(4 * k)[:], s[k]) }

func readAny(a addr, s []int32) {
	for k := range s {
		s[k] = Int32(a.at4(4 * k)[:])
	}
}

func writeAny(a addr, s []int32) {
	for k, v := range s {
		PutInt32(a.at4(4 * k)[:], v)
	}
}
