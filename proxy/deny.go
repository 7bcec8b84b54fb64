package proxy

import (
	"cmp"
	"slices"

	"github.com/kcodec/kcodec/internal/refusal"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Denial is what [Deny] has taken out of a request.
type Denial struct {
	judge judge
	taken *taken // nil if no entry has left the request
	page  *page  // of a DescribeTopicPartitions request for all topics that has a cursor; otherwise nil

	denied    bool // the request, or a part of it
	emptied   bool // every entry has left the request
	mustClose bool
}

// Deny takes out of req the topics, groups, transactional ids and resources for which verdict returns a
// code other than 0, as a broker does with those that its ACLs deny. If answer is nil, send what is left
// of req to the broker, and pass the broker's response to [Denial.Merge]. Otherwise send nothing, and
// give the client answer.
//
// The whole request is refused if the denied name has no entry of its own in the response, as the group
// of a JoinGroup has not. AddPartitionsToTxn adds all of a transaction's topics or none. A Fetch goes on
// without a session for as long as it names a denied topic. A ShareFetch keeps its session, and gets a
// topic's error in the answer to the request that names it.
//
// A Produce request with acks=0 never gets an answer. If any of it is denied, [Denial.MustClose] says so.
//
// verdict always gets a name, which may be empty, and may be asked more than once. It is also asked about
// the dead-letter topic in a group's configs. An id that topics does not know is refused with
// UNKNOWN_TOPIC_ID, so that the client asks for metadata, from which Merge learns it.
//
// [Session] does all this with a policy that tells reading from writing, and looks unknown ids up.
func Deny(req wire.Request, version int16, topics *Topics, verdict func(kind Kind, name string) wire.ErrorCode) (d *Denial, answer wire.Response) {
	d = &Denial{judge: judge{authority: verdictFunc(verdict), rule: ruleOf(req.APIKey()), topics: topics, version: version}}
	m := atVersion(req, version)
	answer = d.deny(m)
	d.page.resume(m.Message)
	if produce, ok := m.Message.(*kmsg.ProduceRequest); ok && produce.Acks == kmsg.AcksNone && d.denied {
		d.mustClose = true
		if answer != nil {
			makeBrokerClose(produce)
		}
		return d, nil
	}
	return d, answer
}

// MustClose reports whether something was denied in a Produce request with acks=0. Send what is left of
// the request, and then close the client's connection, as a broker does: nothing else tells the producer.
func (d *Denial) MustClose() bool { return d.mustClose }

// makeBrokerClose leaves of a request with acks=0 one empty entry that names no topic. A broker
// refuses that by closing the connection.
func makeBrokerClose(req *kmsg.ProduceRequest) {
	nowhere := kmsg.ProduceRequestTopicProduceData{
		PartitionData: []kmsg.ProduceRequestPartitionProduceData{{Index: -1, Records: []byte{}}},
	}
	req.TransactionalID = wire.Null[string]{}
	req.TopicData = []kmsg.ProduceRequestTopicProduceData{nowhere}
}

// deny returns the answer to req if nothing is left for the broker. Otherwise the caller must call
// d.page.resume before it sends req.
func (d *Denial) deny(req message) (answer wire.Response) {
	code := d.prepare(req.Message)
	entries := req.Plan.entries
	if code == 0 && entries != nil {
		code = d.judge.first(req.Plan.shape, req.At, entries.step)
	} else if code == 0 {
		code = d.judge.first(req.Plan.shape, req.At, nil)
	}
	switch {
	case code != 0:
		d.denied = true
		return refusal.Whole(req.Message.(wire.Request), d.judge.version, code)
	case entries == nil || d.judge.allowsEntries(req):
		return nil
	}
	d.denied = true
	return d.denyEntries(req)
}

// prepare handles what some requests say apart from their names. A code refuses all of req.
func (d *Denial) prepare(req wire.Message) wire.ErrorCode {
	switch req := req.(type) {
	case *kmsg.FindCoordinatorRequest:
		d.judge.keyType = req.KeyType
	case *kmsg.MetadataRequest:
		d.judge.byID = slices.ContainsFunc(req.Topics.V, func(t kmsg.MetadataRequestTopic) bool { return t.TopicID != wire.UUID{} })
	case *kmsg.DescribeTopicPartitionsRequest:
		d.page = d.judge.takeCursor(req)
	case *kmsg.ElectLeadersRequest:
		if !req.TopicPartitions.Valid { // all topics, which stand under the empty name as in an ACL filter
			return d.judge.name(Topic, "")
		}
	}
	return 0
}

// denyEntries is deny for a request in whose entries something is denied.
func (d *Denial) denyEntries(req message) (answer wire.Response) {
	var shareTopics []kmsg.ShareFetchRequestFetchTopic
	switch m := req.Message.(type) {
	case *kmsg.AddPartitionsToTxnRequest:
		if d.judge.version <= lastClientAddPartitions {
			resp := refusal.Whole(m, d.judge.version, 0).(*kmsg.AddPartitionsToTxnResponse)
			d.addsNone(resp.ResultsByTopicV3AndBelow)
			return resp
		}
	case *kmsg.FetchRequest:
		// A session names a partition only once. In full requests the error comes each time, as from a
		// broker, and the topic is read as soon as it is allowed.
		if m.SessionEpoch > 0 {
			return &kmsg.FetchResponse{ErrorCode: kmsg.CodeInvalidFetchSessionEpoch}
		}
		m.SessionEpoch = kmsg.SessionEpochFinal
	case *kmsg.ShareFetchRequest:
		shareTopics = m.Topics
	}

	d.taken = d.judge.takeOut(req)
	d.emptied = req.Plan.entries.list.Asked.ListAt(req.At).Len == 0
	switch refusals := d.taken.refusals.(type) {
	case *kmsg.MetadataResponse: // the request goes on even if it is empty, for the list of brokers
		hideNamesOfIDs(refusals.Topics, d.judge.version)
		return nil
	case *kmsg.ShareFetchResponse: // likewise, since the session counts every request
		refuseAcknowledgements(refusals, shareTopics, d.taken.places)
		return nil
	case *kmsg.ShareAcknowledgeResponse:
		return nil
	case *kmsg.AddPartitionsToTxnResponse:
		for _, txn := range refusals.ResultsByTransaction {
			if d.judge.name(TransactionalID, txn.TransactionalID) == 0 {
				d.addsNone(txn.TopicResults)
			}
		}
	}
	if d.emptied { // to some APIs, an empty array means everything
		return d.taken.refusals
	}
	return nil
}

// addsNone gives their codes to the topics of a transaction, of which some are denied.
func (d *Denial) addsNone(topics []kmsg.AddPartitionsToTxnResponseTopicResult) {
	for _, topic := range topics {
		code := cmp.Or(d.judge.name(Topic, topic.Name), kmsg.CodeOperationNotAttempted)
		for k := range topic.ResultsByPartition {
			topic.ResultsByPartition[k].PartitionErrorCode = code
		}
	}
}

// hideNamesOfIDs gives a null name to each refusal of a topic id. Java would take "" for the topic's name.
func hideNamesOfIDs(refusals []kmsg.MetadataResponseTopic, version int16) {
	const nullNamesSince = 12
	for k := range refusals {
		if refusals[k].TopicID != (wire.UUID{}) {
			refusals[k].Name = wire.Null[string]{Valid: version < nullNamesSince}
		}
	}
}

// refuseAcknowledgements repeats the code of each refused partition for the acknowledgements that came with it.
func refuseAcknowledgements(refusals *kmsg.ShareFetchResponse, asked []kmsg.ShareFetchRequestFetchTopic, places []int) {
	for t, place := range places {
		for k, partition := range asked[place].Partitions {
			if refused := &refusals.Responses[t].Partitions[k]; len(partition.AcknowledgementBatches) > 0 {
				refused.AcknowledgeErrorCode = refused.ErrorCode
			}
		}
	}
}
