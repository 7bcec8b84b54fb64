package refusal

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A List is an array of a request whose entries can be refused one by one, and the array of the
// response that answers them.
type List struct {
	Asked, Answered *layout.Field
	Siblings        []layout.Field // of Asked
	Inner           *List          // within each entry, or nil

	refuser refuser
	top     wire.Request // nil for an inner list
}

// ListOf returns the list of req, or nil if req can only be refused whole.
func ListOf(req wire.Request, version int16) *List {
	r, _, top, asked := begin(req, version, 0)
	l := r.list(asked.layout, top.layout)
	if l == nil || r.key == kmsg.KeyDescribeLogDirs { // which is asked about topics, and answers for directories
		return nil
	}
	l.top = req
	return l
}

func (r refuser) list(asked, answered *layout.Struct) *List {
	l := &List{refuser: r}
	for f := range r.fields(asked) {
		if f.Array && l.Asked == nil {
			l.Asked = f
		}
	}
	for f := range r.fields(answered) {
		if f.Array && l.Answered == nil && r.hasCode(f.Child) {
			l.Answered = f
		}
	}
	if l.Asked == nil || l.Answered == nil || !r.identifies(node{value: reflect.Zero(l.Asked.Elem), layout: l.Asked.Child}, l.Answered.Child) {
		return nil
	}
	l.Siblings, l.Inner = asked.Fields, r.list(l.Asked.Child, l.Answered.Child)
	return l
}

// Refuse returns the element of Answered that refuses an element of Asked.
func (l *List) Refuse(entry reflect.Value, code wire.ErrorCode) reflect.Value {
	r, holder := l.refuser, reflect.New(reflect.SliceOf(l.Answered.Elem)).Elem()
	r.code = code
	var resp wire.Response
	if l.top != nil {
		resp = l.top.NewResponse()
		top, _ := layout.Find(resp)
		holder = l.Answered.Get(top)
	}
	answer := grow(holder, l.Answered.Child)
	r.answer(answer, node{value: entry, layout: l.Asked.Child})
	r.finishEntries(l.top, resp)
	return answer.value
}
