// Package refusal builds the responses that refuse a request, from the schemas of the two.
//
// An entry is an element of a request's array that gets an answer of its own: a topic, a partition,
// a group. Its answer repeats the fields that identify it, and has the error code.
//
// plan.go works out, once for each API and version, which field of an answer comes from where. This
// file follows that plan.
package refusal

import (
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
	asked.Plan.top.fill(run{first: mem.OfAny(resp)}, run{first: asked.At}, 1, mem.Place{}, code)
	finish(asked.Message, resp, asked.Plan.version, code)
	return resp
}

// A run is structs of one type that lie one behind the other. An array is filled one field at a time,
// so that the plan is read once for the array, and not for each element.
type run struct {
	first  mem.Place
	stride int // from one to the next; 0 if one struct stands for all
}

func (r run) at(k int) mem.Place { return r.first.Plus(k * r.stride) }

// fill makes n structs, which are zero or have their defaults, the answers to as many entries. outer
// is the element that holds the entries.
func (a *answer) fill(answers, entries run, n int, outer mem.Place, code wire.ErrorCode) {
	if a.code != nil {
		for k := range n {
			*a.code.ValueAt(answers.at(k)).Code() = code
		}
	}
	for i := range a.constants {
		a.constants[i].store(answers, n)
	}
	for i := range a.echoes {
		if e := &a.echoes[i]; e.fromOuter {
			e.store(answers, run{first: outer}, n)
		} else {
			e.store(answers, entries, n)
		}
	}
	for i := range a.arrays {
		a.arrays[i].fill(answers, entries, n, code)
	}
}

func (c *constant) store(answers run, n int) {
	for k := range n {
		switch dst := answers.at(k); c.what {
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
}

func (e *echo) store(answers, entries run, n int) {
	values := run{entries.first.Plus(e.offset), entries.stride}
	switch to := e.to; to.Type {
	case wire.TypeInt32:
		for k := range n {
			*to.ValueAt(answers.at(k)).Int32() = *e.from.ValueIn(values.at(k)).Int32()
		}
	case wire.TypeUUID:
		for k := range n {
			*to.ValueAt(answers.at(k)).UUID() = *e.from.ValueIn(values.at(k)).UUID()
		}
	case wire.TypeString:
		for k := range n {
			isNull := e.mayBeNull && e.from.NullAt(entries.at(k))
			if !isNull {
				*to.ValueAt(answers.at(k)).Text() = *e.from.ValueIn(values.at(k)).Text()
			}
			to.SetValidAt(answers.at(k), !isNull || !e.keepsNull)
		}
	default:
		for k := range n {
			to.ValueAt(answers.at(k)).SetBits(uint64(e.from.ValueIn(values.at(k)).Int()))
		}
	}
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

// fill gives each of n answers an array that answers what its entry holds. All those arrays, such as
// the partitions of all topics, are cut from one.
func (r *array) fill(answers, entries run, n int, code wire.ErrorCode) {
	total := 0
	for k := range n {
		total += r.count(entries.at(k))
	}
	if total == 0 {
		return
	}
	made := r.to.ListAt(answers.first) // a list of its own would move to the heap
	made.Make(r.to.Slice, total)
	spare := run{made.First, r.to.Size}
	*made = mem.List{}
	for k := range n {
		if used := r.fillFrom(spare, entries.at(k), code); used > 0 {
			*r.to.ListAt(answers.at(k)) = mem.List{First: spare.first, Len: used, Cap: used}
			r.to.SetValidAt(answers.at(k), true)
			total -= used
			if total == 0 {
				return // a pointer behind the array would keep another object alive
			}
			spare.first = spare.at(used)
		}
	}
}

// fillFrom answers the entries of the request's struct at src, and returns their number.
func (r *array) fillFrom(answers run, src mem.Place, code wire.ErrorCode) (used int) {
	holders := mem.List{First: src, Len: 1}
	size := 0
	if r.within != nil {
		holders, size = *r.within.ListAt(src), r.within.Size
	}
	for k := range holders.Len {
		holder := holders.At(k, size)
		if entries := r.from.ListAt(holder); entries.Len > 0 {
			r.answer.fill(run{answers.at(used), answers.stride}, run{entries.First, r.from.Size}, entries.Len, holder, code)
			used += entries.Len
		}
	}
	return used
}
