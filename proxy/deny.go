package proxy

import (
	"reflect"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/refusal"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Denial is what [Deny] has taken out of a request.
type Denial struct {
	judge
	list    *refusal.List
	refused []refused
	nested  map[string][]refused // by the name of the group or the transaction that they were in
	emptied bool                 // a Metadata request that now asks for no topic, which in v0 means all
	lookups map[wire.UUID]bool   // the ids that a Metadata request asks about; nil for other APIs
}

// A refused is the answer to an entry that has left the request.
type refused struct {
	index  int
	answer reflect.Value
}

// Deny takes out of req the topics, groups, transactional ids and resources for which verdict returns a
// code other than 0. If answer is nil, send what is left of req to the broker, and pass the broker's
// response to [Denial.Merge]. Otherwise send nothing, and give the client answer.
//
// The whole request is refused if the denied name has no entry of its own in the response, as the group
// of a JoinGroup has not. So is a ShareFetch or ShareAcknowledge, whose session could not be kept right.
// A Fetch goes on without a session for as long as it names a denied topic.
//
// verdict always gets a name, which may be empty, and may be asked more than once. An id that topics
// does not know is refused with UNKNOWN_TOPIC_ID, so that the client asks for metadata, from which
// Merge learns it.
func Deny(req wire.Request, version int16, topics *Topics, verdict func(kind Kind, name string) wire.ErrorCode) (d *Denial, answer wire.Response) {
	d = &Denial{judge: judge{version: version, topics: topics, verdict: verdict}, list: refusal.ListOf(req, version)}
	v, s := find(req)
	switch m := v.Addr().Interface().(type) {
	case *kmsg.ShareFetchRequest, *kmsg.ShareAcknowledgeRequest:
		d.list = nil
	case *kmsg.MetadataRequest:
		d.lookups = map[wire.UUID]bool{}
		for _, t := range m.Topics.V {
			d.lookups[t.TopicID] = t.TopicID != wire.UUID{}
		}
	}
	if code := d.request(v, s, d.list); code != 0 {
		return d, refusal.Whole(req, version, code)
	}
	if d.list != nil {
		d.refused = d.takeOut(v, d.list)
	}
	if len(d.refused) == 0 {
		return d, nil
	}
	if fetch, ok := v.Addr().Interface().(*kmsg.FetchRequest); ok {
		// A session names a partition only once. In full requests the error comes each time, as from a
		// broker, and the topic is read as soon as it is allowed.
		if fetch.SessionEpoch > 0 {
			return d, &kmsg.FetchResponse{ErrorCode: kmsg.CodeInvalidFetchSessionEpoch}
		}
		fetch.SessionEpoch = -1
	}
	// To some APIs, an empty array means everything. Metadata is still needed for its brokers.
	if d.emptied = d.list.Asked.Get(v).Len() == 0; d.emptied && d.lookups == nil {
		answer = req.NewResponse()
		d.Merge(answer)
	}
	return d, answer
}

// request judges a request or an entry of one, apart from the entries of the list in it.
func (d *Denial) request(v reflect.Value, s *layout.Struct, l *refusal.List) wire.ErrorCode {
	unknown := kmsg.CodeUnknownTopicID
	if d.lookups != nil { // its answer will be judged
		unknown = 0
	}
	return d.first(v, s, unknown, func(f *layout.Field) bool {
		return l != nil && f == l.Asked || f.GoName == "ForgottenTopicsData" // a session may always forget a topic
	})
}

// takeOut removes the denied entries from the list of v. It changes only a copy of the array.
func (d *Denial) takeOut(v reflect.Value, l *refusal.List) (out []refused) {
	entries := l.Asked.Get(v)
	kept := reflect.MakeSlice(entries.Type(), 0, entries.Len())
	for k := range entries.Len() {
		with := reflect.Append(kept, entries.Index(k))
		if code := d.entry(v, with.Index(kept.Len()), l); code != 0 {
			out = append(out, refused{k, l.Refuse(entries.Index(k), code)})
		} else {
			kept = with
		}
	}
	if len(out) > 0 || len(d.nested) > 0 {
		entries.Set(kept)
	}
	return out
}

func (d *Denial) entry(parent, entry reflect.Value, l *refusal.List) wire.ErrorCode {
	if l.Asked.Child == nil {
		return d.name(&node{value: parent, fields: l.Siblings}, l.Asked, entry.String())
	}
	name, named := d.nameOf(entry, l.Asked.Child)
	if l != d.list || !named || l.Inner == nil || !hasNames(l.Inner.Asked.Child) {
		return d.request(entry, l.Asked.Child, nil)
	}
	code := d.request(entry, l.Asked.Child, l.Inner) // a group or a transaction, with topics in it
	if code != 0 {
		return code
	}
	if out := d.takeOut(entry, l.Inner); len(out) > 0 {
		if d.nested == nil {
			d.nested = map[string][]refused{}
		}
		d.nested[name] = append(d.nested[name], out...)
	}
	return 0
}

// Merge completes the broker's response with the errors of the entries that were denied. It also
// removes from lists what verdict denies, so a request for all topics or groups gets only the allowed
// ones. If a fetch session still serves a denied topic, the response becomes an error that makes the
// client start another session.
func (d *Denial) Merge(resp wire.Response) {
	if d.topics != nil {
		d.topics.Learn(resp)
	}
	v, s := find(resp)
	switch m := v.Addr().Interface().(type) {
	case *kmsg.FindCoordinatorResponse: // it has only the keys that were asked for, and does not say of what kind
	case *kmsg.FetchResponse:
		if d.filter(v, s) {
			m.Responses, m.SessionID, m.ErrorCode = nil, 0, kmsg.CodeInvalidFetchSessionEpoch
		}
	case *kmsg.ShareFetchResponse:
		if d.filter(v, s) {
			m.Responses, m.ErrorCode = nil, kmsg.CodeInvalidShareSessionEpoch
		}
	case *kmsg.MetadataResponse:
		if d.emptied {
			m.Topics = nil
		}
		hidden := d.deniedLookups(m)
		if d.filter(v, s); hidden != nil {
			m.Topics = append(m.Topics, hidden...)
		}
	default:
		d.filter(v, s)
	}
	if len(d.refused) == 0 && len(d.nested) == 0 {
		return
	}
	answers := splice(v, d.list.Answered, d.refused)
	for k := 0; len(d.nested) > 0 && k < answers.Len(); k++ {
		if name, _ := d.nameOf(answers.Index(k), d.list.Answered.Child); d.nested[name] != nil {
			splice(answers.Index(k), d.list.Inner.Answered, d.nested[name])
		}
	}
}

// deniedLookups refuses the topics that were asked about by an id, without telling their names.
func (d *Denial) deniedLookups(m *kmsg.MetadataResponse) (hidden []kmsg.MetadataResponseTopic) {
	for _, t := range m.Topics {
		if d.lookups[t.TopicID] && t.Name.V != "" {
			if code := d.verdict(Topic, t.Name.V); code != 0 {
				entry := kmsg.MetadataRequestTopic{TopicID: t.TopicID}
				hidden = append(hidden, d.list.Refuse(reflect.ValueOf(&entry).Elem(), code).Interface().(kmsg.MetadataResponseTopic))
			}
		}
	}
	return hidden
}

// splice gives v a new array f, with each refusal in its entry's place. A client knows the answers of
// CreateAcls and DeleteAcls by that alone.
func splice(v reflect.Value, f *layout.Field, refusals []refused) reflect.Value {
	rest := f.Get(v)
	all := reflect.MakeSlice(rest.Type(), 0, rest.Len()+len(refusals))
	for _, r := range refusals {
		n := min(max(r.index-all.Len(), 0), rest.Len())
		all, rest = reflect.Append(reflect.AppendSlice(all, rest.Slice(0, n)), r.answer), rest.Slice(n, rest.Len())
	}
	all = reflect.AppendSlice(all, rest)
	f.Get(v).Set(all)
	f.SetValid(v, true)
	return all
}
