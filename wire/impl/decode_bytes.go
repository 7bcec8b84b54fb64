package impl

// Bytes reads bytes with an int32 length, as a view of src.
func (d *Decoder) Bytes(p *[]byte, src []byte, i int) int {
	n, i := int32Len(src, i)
	return d.requiredBytesAt(p, src, i, n)
}

// NullBytes reads nullable bytes with an int32 length, as a view of src.
func (d *Decoder) NullBytes(p *[]byte, src []byte, i int) int {
	n, i := int32Len(src, i)
	return nullBytesAt(p, src, i, n)
}

// CompactBytes reads bytes with a compact length, as a view of src.
func (d *Decoder) CompactBytes(p *[]byte, src []byte, i int) int {
	return d.quickBytes(p, src, i, false)
}

// CompactNullBytes reads nullable bytes with a compact length, as a view of src.
func (d *Decoder) CompactNullBytes(p *[]byte, src []byte, i int) int {
	return d.quickBytes(p, src, i, true)
}

// quickBytes handles a length of one or two bytes, with no branch on which.
func (d *Decoder) quickBytes(p *[]byte, src []byte, i int, nullable bool) int {
	if Has(src, i, 2) {
		a := addrOf(src).plus(i)
		first, second := int(int8(*a.at1(0))), int(int8(*a.at1(1)))
		long := first >> 7 // all ones or all zeros
		n, start := (first&0x7f|second<<7&long)-1, i+1-long
		if uint(n) < uint(len(src)-start) {
			*p = addrOf(src).plus(start).bytes(n)
			return start + n
		}
	}
	if nullable {
		return d.compactNullBytes(p, src, i)
	}
	return d.compactBytes(p, src, i)
}

func (d *Decoder) compactBytes(p *[]byte, src []byte, i int) int {
	n, i := compactLen(src, i)
	return d.requiredBytesAt(p, src, i, n)
}

func (d *Decoder) compactNullBytes(p *[]byte, src []byte, i int) int {
	n, i := compactLen(src, i)
	return nullBytesAt(p, src, i, n)
}

// bytesAt sets *p to the n bytes at position i, clipped so that append cannot reach into src.
func bytesAt(p *[]byte, src []byte, i, n int) int {
	if n < 0 || !Has(src, i, n) {
		return Failed
	}
	*p = src[i : i+n : i+n]
	return i + n
}

func (d *Decoder) requiredBytesAt(p *[]byte, src []byte, i, n int) int {
	if n < 0 && d.nullAsEmpty {
		n = 0
	}
	return bytesAt(p, src, i, n)
}

func nullBytesAt(p *[]byte, src []byte, i, n int) int {
	if n < 0 {
		*p = nil
		return i
	}
	return bytesAt(p, src, i, n)
}
