package main

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// The broker's side. In the loop, both sides decode each request and encode a response that is ready, so
// that no handler is timed. The peer makes a new request for each frame, as kfake does.

func init() {
	register(
		exchangeFeature("server/loop", brokerLoop),
		commits.feature("server/error-response/append", "by hand on kmsg", func(t traffic) job { return refuseCommits(t, false) }),
		commits.feature("server/error-response/presized", "by hand on kmsg", func(t traffic) job { return refuseCommits(t, true) }),
	)
}

// exchanges is requests of Fetch, Produce, Heartbeat, OffsetCommit and Metadata in a random order, with
// their responses. All of their topics are in topics.
type exchanges struct {
	all    []exchange
	topics []topic
}

type exchange struct {
	version  int16
	request  []byte // a frame, with its index as the correlation id
	response wire.Response
}

// exchangeFeature returns the row for a job on exchanges. A small one is as in the varied workloads. In
// a large one, every message but a heartbeat is about a thousand partitions.
func exchangeFeature(name string, prepare func(exchanges) job) feature {
	const small, large = 12, 1000
	return feature{name, "by hand on kmsg", small, large, "partitions", func(w *world, size int) (job, error) {
		x := exchanges{topics: w.topics}
		count := trafficLen
		if size == large {
			count = 20
		}
		for k, kind := range w.Perm(count) {
			partitions := size
			if size == small {
				partitions = w.between(1, 2*small-1)
			}
			version, req, resp := w.exchangeOf(kind%5, w.spreadWidely(partitions))
			frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version, CorrelationID: int32(k), ClientID: wire.Some(frameClientID)}, req)
			if err != nil {
				return job{}, fmt.Errorf("%v: %w", req.APIKey(), err)
			}
			x.all = append(x.all, exchange{version, frame, resp})
		}
		return prepare(x), nil
	}}
}

// spreadWidely returns n partitions in all, of different topics. These have 1-6 each if n is small.
func (w *world) spreadWidely(n int) (topics []topicPartitions) {
	most := max(6, n/32)
	for _, k := range w.Perm(len(w.topics)) {
		if n == 0 {
			break
		}
		indexes := w.partitions(1, min(n, most))
		topics = append(topics, topicPartitions{w.topics[k], indexes})
		n -= len(indexes)
	}
	return topics
}

func (w *world) exchangeOf(kind int, topics []topicPartitions) (version int16, req wire.Request, resp wire.Response) {
	switch kind {
	case 0:
		fetch, fetched := kmsg.NewFetchRequest(), kmsg.NewFetchResponse()
		fetch.MaxWaitMs, fetch.MinBytes, fetch.SessionID, fetch.SessionEpoch = 500, 1, w.Int32(), w.int32(1, 100_000)
		for _, topic := range topics {
			t := kmsg.Add(&fetch.Topics)
			t.TopicID = topic.id
			for _, index := range topic.indexes {
				p := kmsg.Add(&t.Partitions)
				p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = index, w.int32(0, 50), w.offset(), 1<<20
			}
			w.addFetched(fetched, topic)
		}
		return 16, fetch, fetched
	case 1:
		produce := &kmsg.ProduceRequest{Acks: kmsg.AcksAll, TimeoutMs: 30_000}
		for _, topic := range topics {
			t := kmsg.Add(&produce.TopicData)
			t.Name = topic.name
			for _, index := range topic.indexes {
				p := kmsg.Add(&t.PartitionData)
				p.Index, p.Records = index, w.blob(100, 600)
			}
		}
		return 11, produce, server.ErrorResponse(produce, 11, 0)
	case 2:
		return 4, w.heartbeat().(wire.Request), w.heartbeatResponse(1).(wire.Response)
	case 3:
		commit, from := kmsg.NewOffsetCommitRequest(), one(w, w.members)
		commit.GroupID, commit.MemberID, commit.GenerationIDOrMemberEpoch = from.group, from.id, w.int32(1, 1000)
		for _, topic := range topics {
			t := kmsg.Add(&commit.Topics)
			t.Name = topic.name
			for _, index := range topic.indexes {
				p := kmsg.Add(&t.Partitions)
				p.PartitionIndex, p.CommittedOffset, p.CommittedLeaderEpoch = index, w.offset(), w.int32(0, 50)
			}
		}
		return 9, commit, server.ErrorResponse(commit, 9, 0)
	}
	metadata, described := kmsg.NewMetadataRequest(), w.metadataOfBrokers()
	for _, topic := range topics {
		kmsg.AddSome(&metadata.Topics).Name = wire.Some(topic.name)
		w.describeTopic(described, topic.topic, int32(len(topic.indexes)))
	}
	return 12, metadata, described
}

// readFranzRequest decodes a frame into the request that messageFor gives.
func readFranzRequest(frame []byte, messageFor func(key int16) franz.Request) (req franz.Request, correlationID int32) {
	r := kbin.Reader{Src: frame[4:]}
	req = messageFor(r.Int16())
	req.SetVersion(r.Int16())
	correlationID = r.Int32()
	r.NullableString() // the client id
	if req.IsFlexible() {
		franz.SkipTags(&r)
	}
	must(r.Complete())
	must(req.ReadFrom(r.Src))
	return req, correlationID
}

// brokerLoop is the loop of docs/broker.md. Our responses have each topic's name and its id, as a broker
// fills them in for all versions, so fitting has work to do.
func brokerLoop(x exchanges) job {
	names := map[wire.UUID]string{}
	for _, topic := range x.topics {
		names[topic.id] = topic.name
	}
	var peerResponses []franz.Response
	for _, e := range x.all {
		f := franz.ResponseForKey(int16(e.response.APIKey()))
		f.SetVersion(e.version)
		must(f.ReadFrom(appendOurs(nil, e.response, e.version)))
		peerResponses = append(peerResponses, f)
		if fetched, ok := e.response.(*kmsg.FetchResponse); ok {
			for k := range fetched.Responses {
				fetched.Responses[k].Topic = names[fetched.Responses[k].TopicID]
			}
		}
	}
	c := new(server.Connection)
	var buf []byte
	ours := func(out *transcript) {
		for _, e := range x.all {
			req, err := c.Decode(e.request)
			must(err)
			out.addOurs(req, e.version)
			buf, err = c.AppendResponse(buf[:0], e.response)
			must(err)
			out.add(buf)
		}
	}
	peer := func(out *transcript) {
		for k, e := range x.all {
			req, correlationID := readFranzRequest(e.request, franz.RequestForKey)
			out.addFranz(req)
			buf = appendFranzResponse(buf[:0], peerResponses[k], correlationID)
			out.add(buf)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(x.all)}
}

// refuseCommits makes a new response for each request. The peer appends to its arrays, which it may
// first make in the right size.
func refuseCommits(t traffic, presized bool) job {
	const code = kmsg.CodeNotCoordinator
	ms, fs := decodedAs[wire.Request, *franz.OffsetCommitRequest](t)
	version := t[0].version
	ours := func(out *transcript) {
		for _, m := range ms {
			out.addOurs(server.ErrorResponse(m, version, code), version)
		}
	}
	peer := func(out *transcript) {
		for _, f := range fs {
			resp := f.ResponseKind().(*franz.OffsetCommitResponse)
			if presized {
				resp.Topics = make([]franz.OffsetCommitResponseTopic, 0, len(f.Topics))
			}
			for _, asked := range f.Topics {
				topic := franz.NewOffsetCommitResponseTopic()
				topic.Topic = asked.Topic
				if presized {
					topic.Partitions = make([]franz.OffsetCommitResponseTopicPartition, 0, len(asked.Partitions))
				}
				for k := range asked.Partitions {
					partition := franz.NewOffsetCommitResponseTopicPartition()
					partition.Partition, partition.ErrorCode = asked.Partitions[k].Partition, int16(code)
					topic.Partitions = append(topic.Partitions, partition)
				}
				resp.Topics = append(resp.Topics, topic)
			}
			out.addFranz(resp)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(t)}
}
