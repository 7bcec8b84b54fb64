package gateway

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A tenant translates messages between its own names and the cluster's.
type tenant struct {
	prefix string
	masked []string
	topics proxy.Topics // those that the tenant has seen, without the prefix
}

func (t *tenant) owns(clusterName string) bool { return strings.HasPrefix(clusterName, t.prefix) }

// toCluster rewrites a request. After an error it must not be sent.
func (t *tenant) toCluster(req wire.Request, version int16) (err error) {
	if usesEmptyGroup(req, version) {
		return errors.New("the group id is empty")
	}
	// Metadata is how a client learns what an id names, and toClient filters its answer.
	if req.APIKey() != kmsg.KeyMetadata {
		proxy.TopicIDs(req, version, func(id *wire.UUID) {
			if _, ok := t.topics.Name(*id); !ok {
				err = fmt.Errorf("the topic id %v is not known to be the tenant's", *id)
			}
		})
	}
	addPrefix := func(_ proxy.Kind, name *string) { *name = t.prefix + *name }
	proxy.Names(req, version, addPrefix)
	return errors.Join(err, renameInMembers(req, addPrefix))
}

// toClient rewrites a response. After an error it must not be sent.
func (t *tenant) toClient(resp wire.Response, version int16, rewriter *record.Rewriter) error {
	t.filter(resp)
	var foreign error
	cutPrefix := func(kind proxy.Kind, name *string) {
		var owned bool
		if *name, owned = strings.CutPrefix(*name, t.prefix); !owned {
			foreign = fmt.Errorf("the response names the %v %q, which is not the tenant's", kind, *name)
		}
	}
	if proxy.Names(resp, version, cutPrefix); foreign != nil {
		return foreign
	}
	t.topics.Learn(resp)
	err := errors.Join(renameInMembers(resp, cutPrefix), t.mask(resp, rewriter))
	return errors.Join(foreign, err)
}

// filter drops from lists what is not for the tenant.
func (t *tenant) filter(resp wire.Response) {
	switch resp := resp.(type) {
	case *kmsg.APIVersionsResponse:
		proxy.Clamp(resp)
		resp.APIKeys = slices.DeleteFunc(resp.APIKeys, func(api kmsg.APIVersionsResponseVersion) bool { return !slices.Contains(allowed, api.APIKey) })
	case *kmsg.ListGroupsResponse:
		resp.Groups = slices.DeleteFunc(resp.Groups, func(g kmsg.ListGroupsResponseListedGroup) bool { return !t.owns(g.GroupID) })
	case *kmsg.ListTransactionsResponse:
		resp.TransactionStates = slices.DeleteFunc(resp.TransactionStates, func(s kmsg.ListTransactionsResponseTransactionState) bool { return !t.owns(s.TransactionalID) })
	case *kmsg.MetadataResponse: // an id that the cluster does not know comes back without a name
		resp.Topics = slices.DeleteFunc(resp.Topics, func(topic kmsg.MetadataResponseTopic) bool { return topic.Name.V != "" && !t.owns(topic.Name.V) })
	}
}

// mask replaces the values of the masked topics. A null value stays, as it means a deletion.
func (t *tenant) mask(resp wire.Response, rewriter *record.Rewriter) (err error) {
	stars := func(_ *record.Batch, r *record.Record) (keep bool, err error) {
		if r.Value != nil {
			r.Value = []byte("***")
		}
		return true, nil
	}
	return proxy.RecordSets(resp, &t.topics, func(topic string, _ int32, set *[]byte) (err error) {
		if slices.Contains(t.masked, topic) {
			*set, err = rewriter.Append([]byte{}, *set, stars)
		}
		return err
	})
}

// renameInMembers renames the topics in the subscriptions and assignments of a classic group, which
// the messages carry as bytes. The broker reads them too: it expires the offsets of topics that no
// member subscribes to, and assigns partitions by them once a KIP-848 member joins.
func renameInMembers(m wire.Message, rename func(proxy.Kind, *string)) (err error) {
	var subscription kmsg.ConsumerProtocolSubscription
	var assignment kmsg.ConsumerProtocolAssignment
	rewrite := func(blob *[]byte, inner wire.Message) {
		if len(*blob) == 0 || err != nil {
			return
		}
		var version int16
		if version, err = kcodec.DecodePrefixed(nil, *blob, inner); err == nil {
			proxy.Names(inner, version, rename)
			*blob, err = kcodec.AppendPrefixed(nil, inner, version)
		}
	}
	switch m := m.(type) {
	case *kmsg.JoinGroupRequest:
		for k := range m.Protocols {
			rewrite(&m.Protocols[k].Metadata, &subscription)
		}
	case *kmsg.JoinGroupResponse:
		for k := range m.Members {
			rewrite(&m.Members[k].Metadata, &subscription)
		}
	case *kmsg.SyncGroupRequest:
		for k := range m.Assignments {
			rewrite(&m.Assignments[k].Assignment, &assignment)
		}
	case *kmsg.SyncGroupResponse:
		rewrite(&m.Assignment, &assignment)
	case *kmsg.DescribeGroupsResponse:
		for _, group := range m.Groups {
			for k := range group.Members {
				rewrite(&group.Members[k].MemberMetadata, &subscription)
				rewrite(&group.Members[k].MemberAssignment, &assignment)
			}
		}
	}
	return err
}
