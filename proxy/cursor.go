package proxy

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// DescribeTopicPartitions lists topics in the order of their names, a page at a time, and its cursor
// names the topic that the next page starts with. If that one is denied, the client gets
//
//	<the last topic that it has seen> <token>
//
// in its place. A space sorts before every character of a topic's name. So a gateway that does not know
// the token, as after a restart, can pass this on: the listing then goes on just behind the last topic
// that the client has seen, and skips nothing.
//
// A Session names the allowed topics in its request, so it gives a token only if the policy changes meanwhile.
const cursorGap = " "

// A page is the cursor of a request for all topics. It is a position, and needs no permission.
type page struct {
	cursor kmsg.DescribeTopicPartitionsRequestCursor // as the client has sent it
	seen   string                                    // its name, without the token
	behind string                                    // the denied topic that its token stands for, or ""
}

// takeCursor takes its cursor out of a request for all topics, so that it is neither judged nor renamed.
// In a request for some topics, it moves the cursor past denied ones, and returns nil.
func (j *judge) takeCursor(req *kmsg.DescribeTopicPartitionsRequest) *page {
	if !req.Cursor.Valid {
		return nil
	}
	if len(req.Topics) > 0 {
		j.skipToCursor(req)
		return nil
	}
	seen, token, _ := strings.Cut(req.Cursor.V.TopicName, cursorGap)
	p := &page{cursor: req.Cursor.V, seen: seen, behind: j.topics.hiddenBy(token)}
	req.Cursor = wire.Null[kmsg.DescribeTopicPartitionsRequestCursor]{}
	return p
}

// skipToCursor drops the topics before the cursor if any topic is denied, since a broker ignores them and
// does not refuse them. A cursor at a denied topic goes too, as a broker needs it to be at a listed one.
func (j *judge) skipToCursor(req *kmsg.DescribeTopicPartitionsRequest) {
	type topic = kmsg.DescribeTopicPartitionsRequestTopicRequest
	at := topic{Name: req.Cursor.V.TopicName}
	isDenied := func(t topic) bool { return j.name(Topic, t.Name) != 0 }
	isListed := slices.ContainsFunc(req.Topics, func(t topic) bool { return t.Name == at.Name })
	if !isListed || !slices.ContainsFunc(req.Topics, isDenied) {
		return
	}
	req.Topics = slices.DeleteFunc(slices.Clone(req.Topics), func(t topic) bool { return t.Name < at.Name })
	if isDenied(at) {
		req.Cursor = wire.Null[kmsg.DescribeTopicPartitionsRequestCursor]{}
	}
}

// resume gives a request its cursor back. A nil p does nothing.
func (p *page) resume(req wire.Message) {
	if p == nil {
		return
	}
	cursor := p.cursor
	if p.behind != "" {
		cursor = kmsg.DescribeTopicPartitionsRequestCursor{TopicName: p.behind + cursorGap}
	}
	req.(*kmsg.DescribeTopicPartitionsRequest).Cursor = wire.Some(cursor)
}

// A hiddenCursor stands for a response's cursor at a denied topic.
type hiddenCursor struct {
	seen  string // the last topic that the client has seen, or ""
	token string
}

// hideCursor takes the cursor out of a response if it is at a denied topic. p may be nil.
func (j *judge) hideCursor(resp *kmsg.DescribeTopicPartitionsResponse, p *page) *hiddenCursor {
	next := resp.NextCursor.V.TopicName
	if !resp.NextCursor.Valid || j.name(Topic, next) == 0 {
		return nil
	}
	resp.NextCursor = wire.Null[kmsg.DescribeTopicPartitionsResponseCursor]{}
	c := &hiddenCursor{token: j.topics.hide(next)}
	if p != nil && j.name(Topic, p.seen) == 0 {
		c.seen = p.seen
	}
	for _, topic := range resp.Topics {
		if name := topic.Name.V; name < next && j.name(Topic, name) == 0 {
			c.seen = max(c.seen, name)
		}
	}
	return c
}

// rename gives the cursor the client's name for the last topic that it has seen.
func (c *hiddenCursor) rename(fn func(Kind, *string)) {
	if c != nil && c.seen != "" {
		fn(Topic, &c.seen)
	}
}

// put gives a response the cursor. A nil c does nothing.
func (c *hiddenCursor) put(resp wire.Message) {
	if c != nil {
		cursor := kmsg.DescribeTopicPartitionsResponseCursor{TopicName: c.seen + cursorGap + c.token}
		resp.(*kmsg.DescribeTopicPartitionsResponse).NextCursor = wire.Some(cursor)
	}
}

var (
	tokenSeed = maphash.MakeSeed()
	// unshared keeps the tokens of those who call Deny with no Topics.
	unshared Topics
)

// hide returns the token that stands for a topic's name in cursors.
func (t *Topics) hide(name string) (token string) {
	t = cmp.Or(t, &unshared)
	token = strconv.FormatUint(maphash.String(tokenSeed, name), 16)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hidden == nil {
		t.hidden = map[string]string{}
	}
	t.hidden[token] = strings.Clone(name)
	return token
}

// hiddenBy returns the name that a token stands for, or "".
func (t *Topics) hiddenBy(token string) string {
	t = cmp.Or(t, &unshared)
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.hidden[token]
}
