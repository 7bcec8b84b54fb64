package proxy

import (
	"slices"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Merge completes the broker's response with the errors of the entries that were denied. It also takes
// out every name and topic id that verdict denies, at any depth, so a request for all topics or groups
// gets only the allowed ones, and a member is assigned only those.
//
//   - The description of a group that uses a denied topic becomes an error. That of a classic group
//     loses the topic.
//   - If a fetch session still serves a denied topic, the response becomes an error that makes the
//     client start another session.
//   - A paging cursor that stops at a denied topic gets a token for its name, which Deny turns back.
//
// Merge cannot judge an id that Topics does not know. An OffsetFetch for all of a group's topics then
// fails with UNKNOWN_TOPIC_ID, and an assignment keeps the bare id. To avoid both, send a Metadata
// request for the unknown ids first, and pass its response to [Topics.Learn].
func (d *Denial) Merge(resp wire.Response) {
	m := atVersion(resp, d.judge.version)
	if m.Plan == nil {
		return
	}
	if d.judge.topics != nil {
		d.judge.topics.learn(m)
	}
	cursor := d.hide(m)
	cursor.put(m.Message)
	d.restore(m)
}

// restore adds the refusals to a response that has the client's names.
func (d *Denial) restore(resp message) {
	if d.taken != nil {
		d.taken.restore(resp)
	}
}

// hide takes what is denied out of a response that has the cluster's names. If that is its paging cursor,
// the caller must put the result in its place, once the response has the client's names.
func (d *Denial) hide(resp message) (cursor *hiddenCursor) {
	j := d.judge
	j.inResponse = true
	switch m := resp.Message.(type) {
	case *kmsg.MetadataResponse:
		if d.emptied { // which in v0 has asked for all topics
			m.Topics = nil
		}
		j.hideTopics(m)
		return nil
	case *kmsg.DescribeTopicPartitionsResponse:
		cursor = j.hideCursor(m, d.page)
	case *kmsg.OffsetFetchResponse:
		j.failUnknownIDs(m)
	case *kmsg.DescribeGroupsResponse:
		j.hideMembersTopics(m)
	case *kmsg.DescribeConfigsResponse:
		j.hideDeadLetterTopics(m)
	}

	// A Session may allow an operation on a name, and not its description. The answer must stay then.
	onlyAskedFor := j.inSession && (j.rule.reply == echoes || j.rule.reply == details)
	if onlyAskedFor || j.first(resp.Plan.shape, resp.At, nil) == 0 {
		return cursor
	}
	j.hide(resp.Plan.shape, resp.At)
	j.endSession(resp.Message)
	return cursor
}

// endSession makes the client give up a fetch session that serves a topic which it may no longer read.
func (j *judge) endSession(resp wire.Message) {
	const sessionsSince = 7
	switch m := resp.(type) {
	case *kmsg.FetchResponse:
		if j.version >= sessionsSince {
			m.Responses, m.SessionID, m.ErrorCode = nil, 0, kmsg.CodeInvalidFetchSessionEpoch
		}
	case *kmsg.ShareFetchResponse:
		m.Responses, m.ErrorCode = nil, kmsg.CodeInvalidShareSessionEpoch
	}
}

// hideTopics leaves out the denied topics of a Metadata response, or refuses them if they were asked
// for by their ids.
func (j *judge) hideTopics(resp *kmsg.MetadataResponse) {
	first := 0
	for first < len(resp.Topics) && j.name(Topic, resp.Topics[first].Name.V) == 0 {
		first++
	}
	if first == len(resp.Topics) {
		return
	}
	shown := slices.Clone(resp.Topics[:first])
	for _, topic := range resp.Topics[first:] {
		code := j.name(Topic, topic.Name.V)
		if code == 0 {
			shown = append(shown, topic)
		} else if j.byID && topic.TopicID != (wire.UUID{}) {
			shown = append(shown, kmsg.MetadataResponseTopic{ErrorCode: code, TopicID: topic.TopicID, TopicAuthorizedOperations: kmsg.AuthorizedOperationsOmitted})
			hideNamesOfIDs(shown[len(shown)-1:], j.version)
		}
	}
	resp.Topics = shown
}

// failUnknownIDs gives an error to each group that has offsets of a topic which cannot be judged. To
// leave them out in silence would tell the client that nothing is committed. In a Session, an id that
// is still unknown is that of a deleted topic.
func (j *judge) failUnknownIDs(resp *kmsg.OffsetFetchResponse) {
	hasUnknownID := func(group kmsg.OffsetFetchResponseGroup) bool {
		return slices.ContainsFunc(group.Topics, func(topic kmsg.OffsetFetchResponseTopics) bool {
			_, known := topicRef{topic.Name, topic.TopicID}.resolve(j.topics)
			return !known && topic.TopicID != wire.UUID{}
		})
	}
	if j.inSession || !slices.ContainsFunc(resp.Groups, hasUnknownID) {
		return
	}
	resp.Groups = slices.Clone(resp.Groups)
	for k, group := range resp.Groups {
		if hasUnknownID(group) {
			resp.Groups[k].ErrorCode = kmsg.CodeUnknownTopicID
		}
	}
}

// hideMembersTopics takes the denied topics out of the subscriptions and assignments of classic groups.
func (j *judge) hideMembersTopics(resp *kmsg.DescribeGroupsResponse) {
	resp.Groups = slices.Clone(resp.Groups)
	for k := range resp.Groups {
		resp.Groups[k].Members = slices.Clone(resp.Groups[k].Members)
	}
	eachMemberData(resp, func(data memberData) {
		inner, userData, version, err := data.decode()
		if err != nil {
			*data.bytes = []byte{}
			return
		}
		m := atVersion(inner, version)
		if j.first(m.Plan.shape, m.At, nil) == 0 {
			return
		}
		j.hide(m.Plan.shape, m.At)
		*userData = nil                                                  // a sticky assignor's names the topics again
		*data.bytes, _ = kcodec.AppendPrefixed([]byte{}, inner, version) // what was decoded can be encoded
	})
}
