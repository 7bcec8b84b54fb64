// Package refusal builds the responses that refuse a request, from the schemas of the two.
//
// An entry is an element of a request's array that gets an answer of its own: a topic, a partition,
// a group. Its answer repeats the fields that identify it, and has the error code.
//
// plan.go works out, once for each API and version, which field of an answer comes from where. This
// file follows that plan.
package refusal

import (
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// Whole refuses all of req, as server.ErrorResponse documents.
func Whole(req wire.Request, version int16, code wire.ErrorCode) wire.Response {
	resp := req.NewResponse()
	asked := plans.For(req, version)
	if asked.Plan == nil {
		return resp
	}
	asked.Plan.top.fill(mem.OfAny(resp), entry{at: asked.At}, code, nil)
	finish(asked.Message, resp, asked.Plan.version, code)
	return resp
}

// An entry is where a request, or an element of one of its arrays, lies.
type entry struct {
	at    mem.Place
	outer mem.Place // the element around it, if that has no answer of its own
}

// fill makes the struct at dst, which is zero or has its defaults, the answer to e. If spare is not
// nil, the answer's first array is cut from it.
func (a *answer) fill(dst mem.Place, e entry, code wire.ErrorCode, spare *mem.List) {
	if a.code != nil {
		*a.code.ValueAt(dst).Code() = code
	}
	for k := range a.constants {
		a.constants[k].store(dst)
	}
	for k := range a.echoes {
		a.echoes[k].store(dst, e)
	}
	for k := range a.arrays {
		a.arrays[k].fill(dst, e.at, code, spare)
		spare = nil
	}
}

func (c *constant) store(dst mem.Place) {
	switch c.what {
	case number:
		c.to.ValueAt(dst).SetBits(c.bits)
	case valid:
		*c.to.ValidAt(dst) = c.bits != 0
	case noBytes:
		*c.to.ValueAt(dst).Bytes() = []byte{}
	case itsDefault:
		c.to.SetDefaultAt(dst)
	}
}

func (c *echo) store(dst mem.Place, e entry) {
	src := e.at
	if c.fromOuter {
		src = e.outer
	}
	from, to := c.from.ValueIn(src.Plus(c.offset)), c.to.ValueAt(dst)
	if c.mayBeNull && c.from.NullAt(src) {
		c.to.SetValidAt(dst, !c.keepsNull)
		return
	}
	switch c.to.Type {
	case wire.TypeInt32:
		*to.Int32() = *from.Int32()
	case wire.TypeString:
		*to.Text() = *from.Text()
	case wire.TypeUUID:
		*to.UUID() = *from.UUID()
	default:
		to.SetBits(uint64(from.Int()))
	}
	c.to.SetValidAt(dst, true)
}

// count returns the number of entries in the request's struct at src.
func (r *array) count(src mem.Place) (n int) {
	if r.within == nil {
		return r.from.ListAt(src).Len
	}
	outers := r.within.ListAt(src)
	for k := range outers.Len {
		n += r.from.ListAt(outers.At(k, r.within.Size)).Len
	}
	return n
}

// fill gives the struct at dst an array that answers the entries of the request's struct at src.
func (r *array) fill(dst, src mem.Place, code wire.ErrorCode, spare *mem.List) {
	n := r.count(src)
	if n == 0 {
		return
	}
	answers := r.to.ListAt(dst)
	if spare == nil {
		answers.Make(r.to.Slice, n)
	} else {
		*answers = mem.List{First: spare.At(spare.Len, r.to.Size), Len: n, Cap: n}
		spare.Len += n
	}
	r.to.SetValidAt(dst, true)
	if r.within == nil {
		r.fillFrom(answers, 0, src, code)
		return
	}
	outers, done := r.within.ListAt(src), 0
	for k := range outers.Len {
		done += r.fillFrom(answers, done, outers.At(k, r.within.Size), code)
	}
}

// fillFrom answers the entries of the struct at holder, from the index first on, and returns their number.
func (r *array) fillFrom(answers *mem.List, first int, holder mem.Place, code wire.ErrorCode) int {
	entries := r.from.ListAt(holder)
	var spare *mem.List
	if len(r.answer.arrays) > 0 && entries.Len > 1 {
		room := r.answer.arrays[0].allocateFor(entries, r.from, answers.At(first, r.to.Size))
		spare = &room
	}
	for k := range entries.Len {
		r.answer.fill(answers.At(first+k, r.to.Size), entry{entries.At(k, r.from.Size), holder}, code, spare)
	}
	return entries.Len
}

// allocateFor makes one array for the answers within all of the entries, such as the partitions of
// all topics. Its length is 0. It is made in the field of the answer at dst, and taken from there,
// since a list of its own would move to the heap.
func (r *array) allocateFor(entries *mem.List, of *layout.Field, dst mem.Place) mem.List {
	total := 0
	for k := range entries.Len {
		total += r.count(entries.At(k, of.Size))
	}
	made := r.to.ListAt(dst)
	made.Make(r.to.Slice, total)
	room := mem.List{First: made.First, Cap: total}
	*made = mem.List{}
	return room
}
