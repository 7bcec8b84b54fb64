package position

// These methods take the news of fetching and processing a readable cursor.

// Answered notes a sound answer to a Fetch, which gives the end of what may be read.
func (t *Table) Answered(c *Cursor, end int64) {
	c.failure = nil
	c.isOwed = true
	c.epochs.isDoubted = false
	t.sawEnd(c, end)
}

// Received notes batches of one epoch that have been buffered. The first has the base offset.
func (t *Table) Received(c *Cursor, base int64, next Place) {
	c.epochs.note(Place{base, next.Epoch}, c.fetched.Epoch)
	c.fetched = next
}

// Processed notes that the application has got to a place in what has been fetched.
func (t *Table) Processed(c *Cursor, at Place) {
	if at.Offset <= c.processed.Offset {
		return
	}
	c.processed = at
	c.reported = Move{}
}

// Drained notes that the application has given back all that was fetched, having processed it.
func (t *Table) Drained(c *Cursor) {
	if c.failure == nil {
		c.retry.Reset()
	}
	if s := c.setback; s != nil && c.stage == active {
		c.setback = nil
		t.apply(c, s)
	}
}
