package impl

import "github.com/kcodec/kcodec/wire/internal/intern"

// A string that is kept pins its whole chunk, so chunks are small. They start smaller still, as a
// Decoder that serves one call may need no more.
const (
	minChunkSize = 128
	maxChunkSize = 4096
)

// keep sets *p to a safe copy of the n > 0 bytes at position i, which were not found at once.
// The table is only an aid, so it leaves most of the memory limit to the message.
func (d *Decoder) keep(p *string, src []byte, i, n int) int {
	s := &d.state
	if s.Table == nil {
		if s.OneCall || d.unspent()/4 < intern.MinSize {
			return d.copyText(p, src, i, n)
		}
		s.Table, s.Spent = intern.New(), s.Spent+intern.MinSize
		s.Last, s.Turn = &s.Table.Entries[0], 0
	}
	e := s.Table.Find(addrOf(src).plus(i).text(n))
	if e == nil {
		if d.copyText(p, src, i, n) < 0 {
			return Failed
		}
		var spent int
		e, spent = s.Table.Add(*p, s.Learned, d.unspent()/4)
		s.Spent, s.Learned = s.Spent+spent, s.Learned+intern.Weight(e.Text)
	}
	*p, s.Last.Next, s.Last = e.Text, e, e
	return i + n
}

// copyText sets *p to a copy of the n > 0 bytes at position i. Many copies share one allocation.
func (d *Decoder) copyText(p *string, src []byte, i, n int) int {
	chunk := &d.state.Chunk
	if d.state.Table != nil {
		chunk = &d.state.Table.Chunk // so that copies of a Decoder never fill the same bytes twice
	}
	if n > cap(*chunk)-len(*chunk) {
		size := min(max(4*cap(*chunk), minChunkSize), maxChunkSize, d.unspent()/8)
		if d.state.OneCall {
			size = min(size, len(src)-i)
		} else if d.state.Table == nil {
			size = n
		}
		if size = max(size, n); !d.spend(size, 1, i) {
			return Failed
		}
		*chunk = make([]byte, 0, size)
	}
	start := len(*chunk)
	*chunk = (*chunk)[:start+n]
	to := addrOf(*chunk).plus(start)
	copy(to.bytes(n), src[i:])
	*p = to.text(n)
	return i + n
}
