package model

import (
	"cmp"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// forwardToController serves the requests that change topics. Replication factors, assignments and
// configurations are taken and ignored.
func (b *Broker) forwardToController(c *Call) {
	if b.state == cutOff {
		c.Refuse(kmsg.CodeRequestTimedOut)
		return
	}
	switch req := c.Request.(type) {
	case *kmsg.CreateTopicsRequest:
		c.Answer(b.cluster.createTopics(req))
	case *kmsg.DeleteTopicsRequest:
		c.Answer(b.cluster.deleteTopics(req))
	case *kmsg.CreatePartitionsRequest:
		c.Answer(b.cluster.createPartitions(req))
	}
}

// explain returns the code that an error wraps, and its text.
func explain(err error) (wire.ErrorCode, wire.Null[string]) {
	if err == nil {
		return kmsg.CodeNone, wire.Null[string]{}
	}
	code, _ := wire.CodeOf(err)
	return cmp.Or(code, kmsg.CodeUnknownServerError), wire.Some(err.Error())
}

func (c *Cluster) createTopics(req *kmsg.CreateTopicsRequest) wire.Response {
	resp := kmsg.NewCreateTopicsResponse()
	for _, asked := range req.Topics {
		partitions := int(asked.NumPartitions)
		if partitions == -1 {
			partitions = cmp.Or(len(asked.Assignments), c.AutoCreatePartitions, 1)
		}
		err := c.checkNewTopic(asked.Name, partitions)
		if err == nil && !req.ValidateOnly {
			_, err = c.CreateTopic(asked.Name, partitions)
		}
		out := kmsg.Add(&resp.Topics)
		out.Name = asked.Name
		out.ErrorCode, out.ErrorMessage = explain(err)
		if err != nil {
			continue
		}
		out.NumPartitions = int32(partitions)
		out.ReplicationFactor = int16(len(c.brokers))
		if !req.ValidateOnly {
			out.TopicID = c.Topic(asked.Name).ID
		}
	}
	return resp
}

func (c *Cluster) deleteTopics(req *kmsg.DeleteTopicsRequest) wire.Response {
	resp := kmsg.NewDeleteTopicsResponse()
	remove := func(name wire.Null[string], id wire.UUID) {
		t, code := c.view.topic(name.V, id)
		if t != nil {
			name, id = wire.Some(t.Name), t.ID
			t.Delete()
		}
		resp.Responses = append(resp.Responses, kmsg.DeleteTopicsResponseDeletableTopicResult{Name: name, TopicID: id, ErrorCode: code})
	}
	for _, name := range req.TopicNames {
		remove(wire.Some(name), wire.UUID{})
	}
	for _, asked := range req.Topics {
		remove(asked.Name, asked.TopicID)
	}
	return resp
}

func (c *Cluster) createPartitions(req *kmsg.CreatePartitionsRequest) wire.Response {
	resp := kmsg.NewCreatePartitionsResponse()
	for _, asked := range req.Topics {
		out := kmsg.Add(&resp.Results)
		out.Name = asked.Name
		switch t := c.Topic(asked.Name); {
		case t == nil:
			out.ErrorCode = kmsg.CodeUnknownTopicOrPartition
		case req.ValidateOnly:
			out.ErrorCode, out.ErrorMessage = explain(checkSize(t.Name, int(asked.Count), len(t.Partitions)+1))
		default:
			out.ErrorCode, out.ErrorMessage = explain(t.Grow(int(asked.Count)))
		}
	}
	return resp
}
