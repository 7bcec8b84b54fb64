package proxy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/internal/pattern"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A namespace is the names that one client has. Kafka's internal topics are in none.
type namespace struct {
	renamer Renamer // nil if the client has the cluster's names

	// prefix is the renamer if that is a Prefix which no internal topic starts with, and otherwise "".
	// Every name but the empty one is then in the namespace, so the renamer need not be asked.
	prefix string
	text   buffer // has the names that addPrefix has made for the current request
}

func newNamespace(renamer Renamer) namespace {
	prefix, _ := renamer.(Prefix)
	if slices.ContainsFunc(internalTopics, func(topic string) bool { return strings.HasPrefix(topic, string(prefix)) }) {
		prefix = ""
	}
	return namespace{renamer: renamer, prefix: string(prefix)}
}

func (n *namespace) renames() bool { return n.renamer != nil }

// has reports whether the cluster has a name for one of the client's.
func (n *namespace) has(kind Kind, name string) bool {
	if n.prefix != "" {
		return name != ""
	}
	_, ok := n.toCluster(kind, name)
	return ok
}

// toCluster returns the cluster's name for one of the client's, if it has one.
func (n *namespace) toCluster(kind Kind, name string) (string, bool) {
	if n.renamer == nil {
		return name, !isInternal(kind, name)
	}
	// Names passes over an empty name, which all clients would then share. And an answer with a name
	// that does not lead back could not be given to the client.
	renamed, ok := n.renamer.ToCluster(kind, name)
	if !ok || name == "" || renamed == "" {
		return "", false
	}
	back, visible := n.toClient(kind, renamed)
	return renamed, visible && back == name
}

// toClient returns the client's name for one of the cluster's, if it has one.
func (n *namespace) toClient(kind Kind, name string) (string, bool) {
	switch {
	case n.prefix != "":
		return Prefix(n.prefix).ToClient(kind, name)
	case isInternal(kind, name):
		return "", false
	case n.renamer == nil:
		return name, true
	}
	return n.renamer.ToClient(kind, name)
}

// addPrefix is toCluster without an allocation. The result is a view of n.text, which the next request
// overwrites, so it may only be encoded.
func (n *namespace) addPrefix(_ Kind, name *string) {
	start := len(n.text.bytes)
	n.text.bytes = append(append(n.text.bytes, n.prefix...), *name...)
	*name = mem.TextOf(n.text.bytes[start:])
}

// renameRequest gives the cluster's names to a request that has been judged. A code refuses all of it,
// and it has the client's names then.
func (n *namespace) renameRequest(req message) (code wire.ErrorCode) {
	if n.renamer == nil {
		return 0
	}
	rename := func(kind Kind, name *string) {
		if renamed, ok := n.toCluster(kind, *name); ok {
			*name = renamed
		} else {
			code = refusalCodes[kind]
		}
	}
	eachMemberData(req.Message, func(data memberData) {
		if data.rename(rename) != nil {
			code = kmsg.CodeInvalidRequest
		}
	})
	if expression := patternOf(req.Message); expression != nil && !n.confine(expression) {
		code = kmsg.CodeInvalidRegularExpression
	}
	if code != 0 {
		return code
	}
	// From here on, only a name that needs no permission can fail, such as a topic to forget. It does no harm.
	if n.prefix != "" {
		n.text.bytes = n.text.emptied()
		names(req, kmsg.CoordinatorGroup, n.addPrefix)
	} else {
		names(req, kmsg.CoordinatorGroup, rename)
	}
	renameDeadLetterTopics(req.Message, rename)
	return 0
}

// renameResponse gives the client's names to a response in which the denied ones are hidden. After an
// error it must not be passed on.
func (n *namespace) renameResponse(resp message, keyType int8, cursor *hiddenCursor) (err error) {
	if n.renamer == nil {
		return nil
	}
	rename := func(kind Kind, name *string) {
		own, visible := n.toClient(kind, *name)
		if !visible {
			err = fmt.Errorf("%s names the %v %q, which is outside the client's namespace", resp.Message.Schema().Name, kind, *name)
		}
		*name = own
	}
	names(resp, keyType, rename)
	renameDeadLetterTopics(resp.Message, rename)
	cursor.rename(rename)
	eachMemberData(resp.Message, func(data memberData) {
		if failure := data.rename(rename); failure != nil {
			err = fmt.Errorf("a member's data in %s: %w", resp.Message.Schema().Name, failure)
		}
	})
	if described, ok := resp.Message.(*kmsg.ConsumerGroupDescribeResponse); ok {
		for _, group := range described.Groups {
			for k := range group.Members {
				n.release(&group.Members[k].SubscribedTopicRegex)
			}
		}
	}
	return err
}

// patternOf returns the pattern that a request asks the broker to match names with, or nil.
func patternOf(req wire.Message) (expression *string) {
	switch req := req.(type) {
	case *kmsg.ConsumerGroupHeartbeatRequest:
		expression = &req.SubscribedTopicRegex.V
	case *kmsg.ListTransactionsRequest:
		expression = &req.TransactionalIDPattern.V
	}
	if expression == nil || *expression == "" { // an empty one ends a subscription
		return nil
	}
	return expression
}

// patternStart returns what a pattern is put behind to confine it to the namespace, if one can be.
func (n *namespace) patternStart() (start string, ok bool) {
	prefix, ok := n.renamer.(Prefix)
	return regexp.QuoteMeta(string(prefix)) + "(?:", ok
}

// confine changes a pattern for the client's names into one for the cluster's, if it can. A broker
// matches whole names, with the syntax of Go's own package.
func (n *namespace) confine(expression *string) bool {
	start, ok := n.patternStart()
	if !ok || !isPattern(*expression) {
		return false
	}
	own := patternParts.ReplaceAllStringFunc(*expression, embeddable)
	if own != *expression && !isPattern(own) {
		return false
	}
	*expression = start + own + ")"
	return len(*expression) <= pattern.MaxLen
}

// isPattern is false for one that would close the group around it.
func isPattern(expression string) bool {
	_, err := pattern.Parse(expression)
	return err == nil
}

// patternParts finds each ^ of a valid pattern, and the parts in which that is no anchor: quotations,
// escapes and classes. To print a parsed pattern instead can take milliseconds for each class.
var patternParts = regexp.MustCompile(`(?s)\^|\\Q.*?(\\E|$)|\\[pP]\{.*?\}|\\.|\[\^?\]?(\[:\^?[a-z]+:\]|\\.|[^\]])*\]`)

// embeddable returns what stands for one of the patternParts in a group behind a prefix.
func embeddable(part string) string {
	switch {
	case part == "^" || part == `\A`: // it could not match there
		return "(?:)"
	case strings.HasPrefix(part, `\Q`) && !strings.HasSuffix(part, `\E`): // it would run to the end
		return part + `\E`
	}
	return part
}

// release undoes confine. A pattern that has not come through it is for the cluster's names, and is hidden.
func (n *namespace) release(expression *wire.Null[string]) {
	if expression.V == "" {
		return
	}
	start, ok := n.patternStart()
	if own, found := strings.CutPrefix(expression.V, start); ok && found {
		expression.V = strings.TrimSuffix(own, ")")
	} else {
		*expression = wire.Null[string]{}
	}
}
