package impl

// A transfer reads or writes the elements of s at a. Arrays of int32 in small structs are lists of
// replicas, and nearly every topic has three, so that length has code without a loop.
type transfer func(a addr, s []int32)

func readInt32s(a addr, s []int32)  { threeOrAny(a, s, readThree, readAny) }
func writeInt32s(a addr, s []int32) { threeOrAny(a, s, writeThree, writeAny) }

func threeOrAny(a addr, s []int32, three, other transfer) {
	if len(s) == 3 {
		three(a, s)
	} else {
		other(a, s)
	}
}

func readThree(a addr, s []int32) {
	s[0] = Int32(a.at4(0)[:])
	s[1] = Int32(a.at4(4)[:])
	s[2] = Int32(a.at4(8)[:])
}

func readAny(a addr, s []int32) {
	for k := range s {
		s[k] = Int32(a.at4(4 * k)[:])
	}
}

func writeThree(a addr, s []int32) {
	PutInt32(a.at4(0)[:], s[0])
	PutInt32(a.at4(4)[:], s[1])
	PutInt32(a.at4(8)[:], s[2])
}

func writeAny(a addr, s []int32) {
	for k, v := range s {
		PutInt32(a.at4(4 * k)[:], v)
	}
}
