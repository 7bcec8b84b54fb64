package refusal

import (
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A List is an array of a request whose entries can be refused one by one, and the array of the
// response that answers them. It is shared, and never changes.
type List struct {
	Asked, Answered *layout.Field
	Inner           *List // within each entry, or nil

	answer answer
}

// ListOf returns the list of req, or nil if req can only be refused whole.
func ListOf(req wire.Request, version int16) *List {
	if asked := plans.For(req, version); asked.Plan != nil {
		return asked.Plan.list
	}
	return nil
}

func (p planner) list(answered, asked *layout.Struct) *List {
	if p.key == kmsg.KeyDescribeLogDirs { // which is asked about topics, and answers for directories
		return nil
	}
	l := &List{Asked: p.firstArray(asked), Answered: p.first(answered, p.leadsToCode)}
	if l.Asked == nil || l.Answered == nil || !p.identifies(source{own: l.Asked}, l.Answered.Child) {
		return nil
	}
	l.answer = p.answer(l.Answered.Child, source{own: l.Asked})
	l.Inner = p.list(l.Answered.Child, l.Asked.Child)
	return l
}

// Refuse appends to the array Answered of the struct at dst the refusal of the element of Asked that
// lies at asked.
func (l *List) Refuse(dst, asked mem.Place, code wire.ErrorCode) {
	answers := l.Answered.ArrayAt(dst)
	n := answers.Len()
	answers.Grow(1)
	answers.SetLen(n + 1)
	answers.Index(n).SetZero()
	l.Answered.SetValidAt(dst, true)
	l.answer.fill(run{first: mem.OfValue(answers.Index(n))}, run{first: asked}, 1, mem.Place{}, code)
}
