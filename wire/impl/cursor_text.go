package impl

// Views reports whether strings are views of src.
func (d *Decoder) Views() bool { return d.unsafeStrings }

// Recalls reports whether d has seen a string, and so can expect the next.
func (d *Decoder) Recalls() bool { return d.state.Last != nil }

// Cursor returns a Cursor at position i of src that can recall strings. [Decoder.Recalls] must
// have said yes.
func (d *Decoder) Cursor(src []byte, i int) Cursor {
	c := NewCursor(src, i)
	c.last = d.state.Last
	return c
}

// Position is where in src the Cursor stands. The Decoder goes on from the Cursor's latest string.
func (d *Decoder) Position(src []byte, c Cursor) int {
	d.state.Last = c.last
	return c.Position(src)
}

// Expects reports whether the n bytes after the first off are the string that came next last time.
func (c Cursor) Expects(off, n int) bool { return expects(c.last, c.at.plus(off), n, same) }

// Recall returns the table's copy of the string that c expects, and the Cursor after it.
func (c Cursor) Recall(off int) (string, Cursor) {
	c.last = c.last.Next
	return c.last.Text, c.Skip(off + len(c.last.Text))
}
