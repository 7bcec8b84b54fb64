package impl

// A transfer reads or writes the elements of s at a. Arrays of int32 in small structs are lists of
// replicas, and up to three are handled with no branch on how many: as the first, the middle and the
// last. Varied Metadata responses gain over 30% by it. The methods are cut small for the sake of
// "Inlining" in the package comment.
type transfer func(a addr, s []int32)

func (a addr) readInt32s(s []int32)  { a.fewOrAny(s, addr.readFew, addr.readAny) }
func (a addr) writeInt32s(s []int32) { a.fewOrAny(s, addr.writeFew, addr.writeAny) }

func (a addr) fewOrAny(s []int32, few, other transfer) {
	if uint(len(s)-1) < 3 {
		few(a, s)
	} else {
		other(a, s)
	}
}

func (a addr) readFew(s []int32)  { a.eachOfFew(s, addr.readOne) }
func (a addr) writeFew(s []int32) { a.eachOfFew(s, addr.writeOne) }

func (a addr) eachOfFew(s []int32, one func(a addr, s []int32, k int)) {
	one(a, s, 0)
	one(a, s, len(s)>>1)
	one(a, s, len(s)-1)
}

func (a addr) readOne(s []int32, k int)  { s[k] = Int32(a.at4(4 * k)[:]) }
func (a addr) writeOne(s []int32, k int) { PutInt32(a.at4(4 * k)[:], s[k]) }

func (a addr) readAny(s []int32) {
	for k := range s {
		s[k] = Int32(a.at4(4 * k)[:])
	}
}

func (a addr) writeAny(s []int32) {
	for k, v := range s {
		PutInt32(a.at4(4 * k)[:], v)
	}
}
