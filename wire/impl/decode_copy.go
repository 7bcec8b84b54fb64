package impl

import "github.com/kcodec/kcodec/wire/internal/intern"

// A string that is kept pins its whole chunk, so chunks are small. They start smaller still, as a
// Decoder that serves one call may need no more.
const (
	minChunkSize = 512
	maxChunkSize = 3072 // the runtime gets eight of these at once, but only two of 4096
)

// keep sets *p to a safe copy of the n > 0 bytes at position i, which were not found at once in the table.
// With absent, their home in the table has room, so they are nowhere else in it.
// The table is only an aid, so it leaves most of the memory limit to the message.
func (d *Decoder) keep(p *string, src []byte, i, n int, absent bool) int {
	s, t := &d.state, d.state.Table
	text := addrOf(src).plus(i).text(n)
	if absent && t.SkipsNext(s.Last) {
		return d.copyText(p, &t.Loose, text, i, maxChunkSize)
	}
	if e := t.Find(text); e != nil {
		*p, s.Last.Next, s.Last = e.Text, e, e
		return i + n
	}
	verdict := t.Judge(s.Last, s.Learned)
	if verdict == intern.PassOver {
		return d.copyText(p, &t.Loose, text, i, maxChunkSize)
	}
	if d.copyText(p, &t.Chunk, text, i, maxChunkSize) < 0 {
		return Failed
	}
	e, spent := t.Add(*p, verdict, s.Learned, d.unspent()/4)
	s.Spent += spent
	s.Learned += intern.Weight(text)
	if verdict == intern.Sample { // it becomes the latest only by coming again
		e = &t.Entries[0]
	}
	s.Last.Next, s.Last = e, e
	return i + n
}

// meetFirstString is called for the first string of each call that has no table. A Decoder gets its
// table in the second such call, since one that serves a single message has no use for it.
func (d *Decoder) meetFirstString() {
	s := &d.state
	s.Chunk = nil // a copy of the Decoder may have it too
	if s.Copied > 0 && d.unspent()/4 >= intern.MinSize {
		s.Table, s.Turn = intern.New(s.Copied), 1
		s.Last = &s.Table.Entries[0]
		s.Spent += intern.MinSize
	}
}

// copyText sets *p to a copy of text, which lies at position i and is not empty. Many copies share one
// chunk. A new one has no more than most bytes, unless text does.
func (d *Decoder) copyText(p *string, chunk *[]byte, text string, i, most int) int {
	n := len(text)
	if n > cap(*chunk)-len(*chunk) {
		size := max(4*cap(*chunk), 4*n, minChunkSize)
		size = max(min(size, maxChunkSize, most, d.unspent()/8), n)
		if !d.spend(size, 1, i) {
			return Failed
		}
		*chunk = make([]byte, 0, size)
	}
	start := len(*chunk)
	*chunk = (*chunk)[:start+n]
	to := addrOf(*chunk).plus(start)
	copy(to.bytes(n), text)
	*p = to.text(n)
	return i + n
}
