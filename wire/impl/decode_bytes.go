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
	return decodeOr(d, p, src, i, (*Decoder).shortBytes, (*Decoder).compactBytes)
}

// CompactNullBytes reads nullable bytes with a compact length, as a view of src.
func (d *Decoder) CompactNullBytes(p *[]byte, src []byte, i int) int {
	return decodeOr(d, p, src, i, (*Decoder).shortBytes, (*Decoder).compactNullBytes)
}

// shortBytes handles a length of one byte.
func (*Decoder) shortBytes(p *[]byte, src []byte, i int) (int, bool) {
	if uint(i) < uint(len(src)) && int8(src[i]) > 0 {
		if end := i + int(src[i]); end <= len(src) {
			*p = src[i+1 : end : end]
			return end, true
		}
	}
	return 0, false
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
