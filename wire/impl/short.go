package impl

// The lengths of names and ids vary from one to the next, so the loops and size classes of copy and
// of == are mispredicted. Up to 144 bytes, overlapping words do the same with one branch: between
// names, and ids that end in a UUID. They never touch a byte outside the n.

const maxShort = 144

func xor8(a, b addr, i int) uint64 { return a.word(i) ^ b.word(i) }

func move8s(dst, src addr, i, j, k int) {
	*dst.at8(i) = *src.at8(i)
	*dst.at8(j) = *src.at8(j)
	*dst.at8(k) = *src.at8(k)
}

func move48(dst, src addr) {
	*dst.at16(0) = *src.at16(0)
	*dst.at16(16) = *src.at16(16)
	*dst.at16(32) = *src.at16(32)
}
