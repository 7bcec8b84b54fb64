package proxy

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/internal/refusal"
	"github.com/kcodec/kcodec/wire"
)

// This file takes denied entries out of a request, and puts their refusals into the response. An entry
// is an element of a request's array that gets an answer of its own, such as a topic of a Produce request.

// entries is the part of a request's plan that says where its entries are.
type entries struct {
	list *refusal.List
	step *step // of list.Asked, on the route toJudged

	// If each entry is a group with topics that can be denied one by one, topics is their step.
	topics *step
}

func entriesOf(m wire.Message, top *shape, version int16) *entries {
	req, ok := m.(wire.Request)
	if !ok {
		return nil
	}
	list := refusal.ListOf(req, version)
	if list == nil {
		return nil
	}
	e := &entries{list: list, step: top.judgedStep(list.Asked)}
	if e.step == nil {
		return nil
	}
	if entry := e.step.inner; list.Inner != nil && entry.groupID != nil {
		e.topics = entry.judgedStep(list.Inner.Asked)
	}
	return e
}

// judgedStep returns the step of a field on the route toJudged, or nil.
func (s *shape) judgedStep(f *layout.Field) *step {
	for k := range s.routes[toJudged] {
		if st := &s.routes[toJudged][k]; st.field == f {
			return st
		}
	}
	return nil
}

// taken is the refusals of the entries that have left a request.
type taken struct {
	entries *entries

	refusals wire.Response // has one answer for each entry that has left
	places   []int         // and this, the index that the entry had

	// groups has one answer for each group that has stayed and lost topics, with the refusals of those.
	groups  wire.Response
	groupAt map[occurrence]int // the index in groups
}

// size returns the bytes that the refusals add to a response. A nil t has none.
func (t *taken) size(version int16) (size int) {
	if t == nil {
		return 0
	}
	if t.groups != nil {
		size = t.groups.EncodedSize(version)
	}
	return size + t.refusals.EncodedSize(version)
}

// An occurrence is one entry of a group. A request may have many, and a broker answers each.
type occurrence struct {
	group string
	nth   int
}

// A counter numbers the entries of each group in turn.
type counter map[string]int

func (c counter) next(group string) occurrence {
	c[group]++
	return occurrence{group, c[group]}
}

// entry judges the entry k of req, which lies at v, apart from the field of skip.
func (j *judge) entry(req message, k int, v mem.Place, skip *step) (code wire.ErrorCode) {
	if st := req.Plan.entries.step; st.inner == nil {
		code = j.value(req.Plan.shape, req.At, st, v)
	} else {
		code = j.first(st.inner, v, skip)
	}
	if code != 0 {
		return code
	}
	return j.beyondNames(req, k)
}

// beyondNames judges what the entry k of req needs apart from the permissions on its names.
func (j *judge) beyondNames(req message, k int) wire.ErrorCode {
	if !j.rule.asksMore {
		return 0
	}
	if code := j.deadLetterTopic(req.Message, k); code != 0 {
		return code
	}
	return j.authority.entry(req.Message, k)
}

// allowsEntries reports whether nothing in any entry of req is denied.
func (j *judge) allowsEntries(req message) bool {
	st := req.Plan.entries.step
	if j.field(req.Plan.shape, req.At, st) != 0 {
		return false
	}
	for k := 0; j.rule.asksMore && k < st.values(req.At).Len; k++ {
		if j.beyondNames(req, k) != 0 {
			return false
		}
	}
	return true
}

// takeOut removes the denied entries from req. It changes only copies of the arrays.
func (j *judge) takeOut(req message) *taken {
	e, asked := req.Plan.entries, req.Message.(wire.Request)
	t := &taken{entries: e, refusals: asked.NewResponse()}
	seen := counter{}
	retain(e.list.Asked, req.At, func(k int, entry mem.Place) bool {
		if code := j.entry(req, k, entry, e.topics); code != 0 {
			e.list.Refuse(mem.OfAny(t.refusals), entry, code)
			t.places = append(t.places, k)
			return false
		}
		if e.topics != nil {
			nth := seen.next(*e.step.inner.groupID.ValueAt(entry).Text())
			j.takeOutTopics(t, asked, entry, nth)
		}
		return true
	})
	return t
}

// takeOutTopics removes the denied topics from the entry of a group.
func (j *judge) takeOutTopics(t *taken, req wire.Request, group mem.Place, nth occurrence) {
	e := t.entries
	if j.field(e.step.inner, group, e.topics) == 0 {
		return
	}
	if t.groups == nil {
		t.groups, t.groupAt = req.NewResponse(), map[occurrence]int{}
	}
	answers := e.list.Answered.ListAt(mem.OfAny(t.groups))
	t.groupAt[nth] = answers.Len
	e.list.Refuse(mem.OfAny(t.groups), group, 0)
	answer := answers.At(answers.Len-1, e.list.Answered.Size)
	retain(e.topics.field, group, func(_ int, topic mem.Place) bool {
		code := j.first(e.topics.inner, topic, nil)
		if code != 0 {
			e.list.Inner.Refuse(answer, topic, code)
		}
		return code == 0
	})
}

// restore puts the refusals into the response. It changes only copies of the arrays.
func (t *taken) restore(resp message) {
	answered := t.entries.list.Answered
	if failedWhole(resp.Plan.shape, resp.At, answered) {
		return
	}
	if t.groups != nil {
		t.restoreTopics(resp)
	}
	if len(t.places) > 0 {
		splice(answered, resp.At, answered.ArrayAt(mem.OfAny(t.refusals)), t.places)
	}
}

func (t *taken) restoreTopics(resp message) {
	list := t.entries.list
	group := resp.Plan.judgedStep(list.Answered).inner
	refusals := list.Answered.ListAt(mem.OfAny(t.groups))
	seen := counter{}
	retain(list.Answered, resp.At, func(_ int, answer mem.Place) bool {
		k, lostTopics := t.groupAt[seen.next(*group.groupID.ValueAt(answer).Text())]
		if topics := list.Inner.Answered; lostTopics && !failedWhole(group, answer, topics) {
			splice(topics, answer, topics.ArrayAt(refusals.At(k, list.Answered.Size)), nil)
		}
		return true
	})
}

// failedWhole reports whether the struct at m has an error in place of answers. A broker adds no
// refusals to that.
func failedWhole(s *shape, m mem.Place, answers *layout.Field) bool {
	return s.failedAt(m) && answers.ListAt(m).Len == 0
}

// splice gives the struct at m a new array f, with each refusal at the index that places has for it,
// or else at the end. A client knows the answers of CreateAcls and DeleteAcls by their places alone.
func splice(f *layout.Field, m mem.Place, refusals reflect.Value, places []int) {
	rest := f.ArrayAt(m)
	all := reflect.MakeSlice(f.Slice, 0, rest.Len()+refusals.Len())
	for k, place := range places {
		n := min(max(place-all.Len(), 0), rest.Len())
		all = reflect.Append(reflect.AppendSlice(all, rest.Slice(0, n)), refusals.Index(k))
		rest = rest.Slice(n, rest.Len())
	}
	all = reflect.AppendSlice(all, rest)
	all = reflect.AppendSlice(all, refusals.Slice(len(places), refusals.Len()))
	f.ArrayAt(m).Set(all)
	f.SetValidAt(m, true)
}
