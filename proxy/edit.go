package proxy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// An editor applies a policy's edits to the record sets of one message at a time.
type editor struct {
	topics *Topics
	names  *namespace
	warn   func(error) // may be nil

	rewriter record.Rewriter
	edited   buffer // the sets of the current message, one behind the other
}

// clientTopic returns the client's name for a topic that a broker has named, or that an id stands for.
func (e *editor) clientTopic(topic topicRef) (name string, ok bool) {
	if name, ok = topic.resolve(e.topics); ok {
		return e.names.toClient(Topic, name)
	}
	return "", false
}

// rewrite returns an edited copy of a set, which is empty after an error.
func (e *editor) rewrite(set []byte, edit RecordEdit, produced bool) (edited []byte, err error) {
	start := len(e.edited.bytes)
	if produced {
		e.edited.bytes, err = e.rewriter.AppendProduce(e.edited.bytes, set, edit)
	} else {
		e.edited.bytes, err = e.rewriter.Append(e.edited.bytes, set, edit)
	}
	if len(e.edited.bytes) == start {
		return []byte{}, err
	}
	return slices.Clip(e.edited.bytes[start:]), err
}

// failure reports an edit that has failed, and returns the code for the client.
func (e *editor) failure(err error, topic string, partition int32, otherwise wire.ErrorCode) wire.ErrorCode {
	if e.warn != nil {
		e.warn(fmt.Errorf("withheld the records of the topic %q, partition %d: %w", topic, partition, err))
	}
	code, hasCode := wire.CodeOf(err)
	switch {
	case hasCode:
		return code
	case errors.Is(err, record.ErrChecksum):
		return kmsg.CodeCorruptMessage
	}
	return otherwise
}

// editFetched edits a response that has the cluster's names. A partition that fails gets an error code in
// place of its records.
func (e *editor) editFetched(resp message, editOf func(topic string) RecordEdit) {
	e.edited.bytes = e.edited.emptied()
	_ = resp.Plan.eachSet(resp.At, recordSet{}, func(set recordSet) error { // which never fails
		if len(*set.bytes) == 0 {
			return nil
		}
		topic, known := e.clientTopic(set.topic)
		if !known {
			*set.bytes, *set.code = []byte{}, kmsg.CodeUnknownTopicID
			return nil
		}
		edit := editOf(topic)
		if edit == nil {
			return nil
		}
		var err error
		if *set.bytes, err = e.rewrite(*set.bytes, edit, false); err != nil {
			*set.code = e.failure(err, topic, set.partition, kmsg.CodeCorruptMessage)
		}
		return nil
	})
}

// withheld has the answers for the partitions that editing has taken out of a Produce request: those that
// have failed, and those whose records were all dropped, as a broker refuses an empty set.
type withheld []kmsg.ProduceResponseTopicProduceResponse

// editProduced edits a request that has the client's names.
func (e *editor) editProduced(req *kmsg.ProduceRequest, editOf func(topic string) RecordEdit) (answers withheld) {
	e.edited.bytes = e.edited.emptied()
	kept := req.TopicData[:0]
	for _, topic := range req.TopicData {
		name, known := topic.Name, topic.Name != ""
		if !known {
			name, known = e.clientTopic(topicRef{id: topic.TopicID})
		}
		var answered []kmsg.ProduceResponsePartitionProduceResponse
		if known { // otherwise it names no topic at all, which the broker refuses
			answered = e.editTopic(&topic, name, editOf(name))
		}
		if len(answered) > 0 {
			answers = append(answers, kmsg.ProduceResponseTopicProduceResponse{Name: topic.Name, TopicID: topic.TopicID, PartitionResponses: answered})
		}
		if len(answered) == 0 || len(topic.PartitionData) > 0 {
			kept = append(kept, topic)
		}
	}
	req.TopicData = kept
	return answers
}

// editTopic returns the answers for the partitions that it takes out of topic.
func (e *editor) editTopic(topic *kmsg.ProduceRequestTopicProduceData, name string, edit RecordEdit) (answers []kmsg.ProduceResponsePartitionProduceResponse) {
	if edit == nil {
		return nil
	}
	kept := topic.PartitionData[:0]
	for _, partition := range topic.PartitionData {
		hadRecords := len(partition.Records) > 0
		var err error
		partition.Records, err = e.rewrite(partition.Records, edit, true)
		if len(partition.Records) > 0 || !hadRecords {
			kept = append(kept, partition)
			continue
		}
		answer := kmsg.Add(&answers)
		answer.Index, answer.BaseOffset = partition.Index, -1
		if err != nil {
			answer.ErrorCode = e.failure(err, name, partition.Index, kmsg.CodeInvalidRecord)
			answer.ErrorMessage = wire.Some(err.Error())
		}
	}
	topic.PartitionData = kept
	return answers
}

// size returns the bytes that the answers add to a response.
func (w withheld) size(version int16) int {
	resp := kmsg.ProduceResponse{Responses: w}
	return resp.EncodedSize(version)
}

func (w withheld) hasError() bool {
	return slices.ContainsFunc(w, func(topic kmsg.ProduceResponseTopicProduceResponse) bool {
		return slices.ContainsFunc(topic.PartitionResponses, func(p kmsg.ProduceResponsePartitionProduceResponse) bool { return p.ErrorCode != 0 })
	})
}

// restore adds the answers to a response that has the client's names. Some clients read only one entry
// for each topic.
func (w withheld) restore(resp *kmsg.ProduceResponse) {
	if len(w) == 0 {
		return
	}
	resp.Responses = slices.Clone(resp.Responses)
	index := map[topicRef]int{}
	for k, topic := range resp.Responses {
		index[topicRef{topic.Name, topic.TopicID}] = k
	}
	for _, topic := range w {
		ref := topicRef{topic.Name, topic.TopicID}
		if k, answered := index[ref]; answered {
			partitions := &resp.Responses[k].PartitionResponses
			*partitions = append(slices.Clip(*partitions), topic.PartitionResponses...)
		} else {
			resp.Responses = append(resp.Responses, topic)
		}
	}
}
