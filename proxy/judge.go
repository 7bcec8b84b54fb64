package proxy

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// An authority decides about names: it is the verdict of [Deny], or the policy of a [Session]. Each
// method returns the code to refuse with, or 0.
type authority interface {
	// clientName decides about a name that the client has sent.
	clientName(op Operation, kind Kind, name string) wire.ErrorCode
	// clusterName decides about a name that a broker has sent, also as the name of a topic id.
	clusterName(op Operation, kind Kind, name string) wire.ErrorCode
	// unknownID is told of a topic id whose name has not been learned. It never returns 0.
	unknownID(id wire.UUID) wire.ErrorCode
	// entry decides about the entry k of a request, once its names are allowed.
	entry(req wire.Message, k int) wire.ErrorCode
}

// A judge puts the names and the topic ids in the structs of a message to an authority.
type judge struct {
	authority authority
	rule      *rule
	topics    *Topics
	version   int16
	keyType   int8 // of a FindCoordinator request, which its response does not repeat

	inResponse bool
	// inSession says that ids have been looked up, and that the authority tells operations apart.
	inSession bool
	// byID says that a Metadata request has topic ids. Their names are judged in the response.
	byID bool
}

// first returns the first code for anything in the struct at m, apart from the field of skip.
func (j *judge) first(s *shape, m mem.Place, skip *step) wire.ErrorCode {
	return j.firstOf(s, mem.List{First: m, Len: 1}, 0, skip)
}

// firstOf is first for structs of the given size.
func (j *judge) firstOf(s *shape, structs mem.List, size int, skip *step) (code wire.ErrorCode) {
	steps := s.routes[toJudged]
	for i := range structs.Len {
		m := structs.At(i, size)
		for k := range steps {
			switch st := &steps[k]; {
			case st == skip:
			case st.isPlain && *st.field.ValueAt(m).Text() != "" && !st.isNullAt(m):
				code = j.name(st.kind, *st.field.ValueAt(m).Text())
			case st.field == s.topicID:
				code = j.id(s, m, *st.field.ValueAt(m).UUID())
			default:
				code = j.field(s, m, st)
			}
			if code != 0 {
				return code
			}
		}
	}
	return 0
}

// own is first for the single names and ids of the struct itself, which say what it is about.
func (j *judge) own(s *shape, m mem.Place) wire.ErrorCode {
	for k := range s.routes[toJudged] {
		st := &s.routes[toJudged][k]
		if st.inner != nil || st.field.Array {
			continue
		}
		if code := j.field(s, m, st); code != 0 {
			return code
		}
	}
	return 0
}

func (j *judge) field(s *shape, m mem.Place, st *step) wire.ErrorCode {
	values := st.values(m)
	if st.inner != nil {
		return j.firstOf(st.inner, values, st.field.Size, nil)
	}
	if values.Len == 0 && st.role == roleACLResourceName { // a filter that matches every name
		return j.name(s.formAt(m, st, j.keyType).kind, "")
	}
	for k := range values.Len {
		if code := j.value(s, m, st, values.At(k, st.field.Size)); code != 0 {
			return code
		}
	}
	return 0
}

// value judges what lies at v, which is a value of the field of st in the struct at m.
func (j *judge) value(s *shape, m mem.Place, st *step, v mem.Place) wire.ErrorCode {
	switch {
	case st.inner != nil:
		return j.first(st.inner, v, nil)
	case st.role == roleTopicID:
		return j.id(s, m, *st.field.ValueIn(v).UUID())
	}
	name := *st.field.ValueIn(v).Text()
	if name == "" && st.field == s.topicName && s.topicIDAt(m) != (wire.UUID{}) { // the id stands for it
		return 0
	}
	form := s.formAt(m, st, j.keyType)
	if form.shareKey {
		name = groupOf(name)
	}
	return j.name(form.kind, name)
}

func (j *judge) name(kind Kind, name string) wire.ErrorCode {
	switch {
	case !j.inResponse:
		return j.authority.clientName(j.rule.operation(kind), kind, name)
	case name == "" && kind != Group: // it names nothing; but Kafka does take "" for a group's id
		return 0
	}
	return j.authority.clusterName(j.rule.shownOperation(kind), kind, name)
}

// id judges a topic id in the struct at m.
func (j *judge) id(s *shape, m mem.Place, id wire.UUID) wire.ErrorCode {
	if id == (wire.UUID{}) || j.inResponse && s.topicNameAt(m) != "" {
		return 0
	}
	name, known := j.topics.Name(id)
	switch {
	case known && j.inResponse:
		return j.authority.clusterName(j.rule.shownOperation(Topic), Topic, name)
	case known:
		return j.authority.clusterName(j.rule.operation(Topic), Topic, name)
	case j.byID, j.inResponse && s.failedAt(m):
		return 0
	}
	code := j.authority.unknownID(id)
	if j.rule.reply == assigns && j.inResponse { // leaving it out would lose an allowed topic for good
		return 0
	}
	return code
}

// hide takes what is denied out of a response's struct, at any depth. It changes only copies of the arrays.
func (j *judge) hide(s *shape, m mem.Place) {
	for k := range s.routes[toJudged] {
		st := &s.routes[toJudged][k]
		switch {
		case j.field(s, m, st) == 0:
		case st.field.Array:
			retain(st.field, m, func(_ int, element mem.Place) bool { return j.showsElement(s, m, st, element) })
		case st.inner != nil:
			j.hide(st.inner, st.field.ValueAt(m).Struct())
		default:
			st.field.SetDefaultAt(m)
		}
	}
}

// showsElement reports whether an element of a response's array stays, and hides what is denied within it.
func (j *judge) showsElement(s *shape, m mem.Place, st *step, element mem.Place) bool {
	if st.inner == nil {
		return j.value(s, m, st, element) == 0
	}
	if j.own(st.inner, element) != 0 {
		return false
	}
	if j.rule.reply != describes {
		j.hide(st.inner, element)
	} else if code := j.first(st.inner, element, nil); code != 0 {
		refuseGroup(st, element, code)
	}
	return true
}

// refuseGroup leaves of a group's description only the group's id, with an error code.
func refuseGroup(groups *step, group mem.Place, code wire.ErrorCode) {
	id := groups.inner.groupID.ValueAt(group).Text()
	name := *id
	groups.field.Child.SetDefaultsAt(group)
	*id = name
	*groups.inner.code.ValueAt(group).Code() = code
}

// retain gives the struct at m a copy of its array f, with the elements for which keep holds. keep gets
// an element's old index and its copy, which it may change. Until retain returns, m has the old array.
func retain(f *layout.Field, m mem.Place, keep func(index int, element mem.Place) bool) {
	old := f.ArrayAt(m)
	kept := reflect.MakeSlice(f.Slice, old.Len(), old.Len())
	n := 0
	for k := range old.Len() {
		kept.Index(n).Set(old.Index(k))
		if keep(k, mem.OfValue(kept.Index(n))) {
			n++
		}
	}
	old.Set(kept.Slice3(0, n, n))
}

// A verdictFunc is the authority of [Deny]. It has one answer for all operations, and one set of names.
type verdictFunc func(Kind, string) wire.ErrorCode

func (v verdictFunc) clientName(_ Operation, kind Kind, name string) wire.ErrorCode {
	return v(kind, name)
}

func (v verdictFunc) clusterName(_ Operation, kind Kind, name string) wire.ErrorCode {
	return v(kind, name)
}

func (verdictFunc) unknownID(wire.UUID) wire.ErrorCode { return kmsg.CodeUnknownTopicID }

func (verdictFunc) entry(wire.Message, int) wire.ErrorCode { return 0 }
