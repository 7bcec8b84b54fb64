package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
)

// The consumer's pieces. Where kgo does not export its own, the peer follows it, with kmsg and maps.

func init() {
	const unit = "partitions"
	register(
		feature{"consumer/subscribe", "kgo", 12, 10_000, unit, fillSubscription},
		feature{"consumer/accept", "kgo, and maps to compare", 12, 10_000, unit, acceptAssignment},
		feature{"consumer/add-commit", "kmsg, `append` to a new message", 12, 10_000, unit, building(addedCommit, franzCommit, 9)},
		feature{"consumer/add-fetch", "kmsg, `append` to a new message", 12, 10_000, unit, building(addedFetch, franzFetch, 16)},
		feature{"consumer/fetch-session", "kmsg and maps", 12, 10_000, unit, incrementalFetch},
	)
}

func addedCommit() builder {
	m := kmsg.NewOffsetCommitRequest()
	return func(in *positions) message {
		m.Reset()
		m.GroupID, m.MemberID, m.GenerationIDOrMemberEpoch = in.group, in.id, 7
		for k := range in.topics {
			t := &in.topics[k]
			for _, index := range t.indexes {
				consumer.AddCommit(m, consumer.Partition{Topic: t.name, Index: index}, t.id, in.offset+int64(index), -1)
			}
		}
		return m
	}
}

func addedFetch() builder {
	m := kmsg.NewFetchRequest()
	return func(in *positions) message {
		m.Reset()
		m.MaxWaitMs, m.MinBytes, m.MaxBytes = 500, 1, 50<<20
		for k := range in.topics {
			t := &in.topics[k]
			for _, index := range t.indexes {
				consumer.AddFetch(m, consumer.Partition{Topic: t.name, Index: index}, t.id, in.offset+int64(index), 1<<20)
			}
		}
		return m
	}
}

// encodeAssignment writes the partitions for which keep is true, with their topics sorted, as leaders do.
func encodeAssignment(owned map[string][]int32, keep func() bool) []byte {
	m := kmsg.NewConsumerProtocolAssignment()
	for _, topic := range slices.Sorted(maps.Keys(owned)) {
		t := kmsg.Add(&m.AssignedPartitions)
		t.Topic = topic
		t.Partitions = slices.DeleteFunc(slices.Clone(owned[topic]), func(int32) bool { return !keep() })
	}
	assignment, err := kcodec.AppendPrefixed(nil, m, 0)
	must(err)
	return assignment
}

// cooperativeMember returns a member that owns so many partitions, and the same in kgo's form.
func (w *world) cooperativeMember(partitions int) (*consumer.Subscription, map[string][]int32) {
	owned := map[string][]int32{}
	for _, t := range w.spread(partitions) {
		owned[t.name] = t.indexes
	}
	s := &consumer.Subscription{Topics: slices.Sorted(maps.Keys(owned)), Assignors: []consumer.Assignor{consumer.CooperativeSticky}}
	_, err := s.Accept(7, encodeAssignment(owned, func() bool { return true }))
	must(err)
	return s, owned
}

// fillSubscription makes a member's metadata for JoinGroup. kgo writes a later version of it.
func fillSubscription(w *world, partitions int) (job, error) {
	s, owned := w.cooperativeMember(partitions)
	describe := func(metadata []byte) []byte {
		m := kmsg.NewConsumerProtocolSubscription()
		_, err := kcodec.DecodePrefixed(nil, metadata, m)
		must(err)
		m.UserData = nil
		return appendOurs(nil, m, 2)
	}
	req := kmsg.NewJoinGroupRequest()
	balancer := kgo.CooperativeStickyBalancer()
	var metadata []byte
	return job{
		ours: side{func() { must(s.Fill(req)) }, func() []byte { return describe(req.Protocols[0].Metadata) }},
		peer: side{func() { metadata = balancer.JoinGroupMetadata(s.Topics, owned, 7) }, func() []byte { return describe(metadata) }},
	}, nil
}

// acceptAssignment takes two assignments in turn, and finds what each revokes and adds.
func acceptAssignment(w *world, partitions int) (job, error) {
	s, owned := w.cooperativeMember(partitions)
	mostly := func() bool { return w.IntN(5) > 0 }
	assignments := [][]byte{encodeAssignment(owned, mostly), encodeAssignment(owned, mostly)}

	var change consumer.AssignmentChange
	ours := func() {
		for _, assignment := range assignments {
			var err error
			change, err = s.Accept(8, assignment)
			must(err)
		}
	}
	balancer := kgo.CooperativeStickyBalancer()
	var revoked, added map[string][]int32
	peer := func() {
		for _, assignment := range assignments {
			assigned, err := balancer.ParseSyncAssignment(assignment)
			must(err)
			revoked, added = without(owned, assigned), without(assigned, owned)
			owned = assigned
		}
	}
	return job{
		ours:  side{ours, func() []byte { return fmt.Append(nil, change.Revoked, change.Added) }},
		peer:  side{peer, func() []byte { return fmt.Append(nil, listPartitions(revoked), listPartitions(added)) }},
		items: len(assignments),
	}, nil
}

func without(all, some map[string][]int32) map[string][]int32 {
	rest := map[string][]int32{}
	for topic, indexes := range all {
		known := make(map[int32]struct{}, len(some[topic]))
		for _, index := range some[topic] {
			known[index] = struct{}{}
		}
		for _, index := range indexes {
			if _, ok := known[index]; !ok {
				rest[topic] = append(rest[topic], index)
			}
		}
	}
	return rest
}

func listPartitions(byTopic map[string][]int32) (list []consumer.Partition) {
	for topic, indexes := range byTopic {
		for _, index := range indexes {
			list = append(list, consumer.Partition{Topic: topic, Index: index})
		}
	}
	slices.SortFunc(list, consumer.Partition.Compare)
	return list
}

// incrementalFetch makes the next request of a fetch session, in which one partition in eight has
// moved on. No partition is forgotten, but both sides look for such.
func incrementalFetch(w *world, partitions int) (job, error) {
	const version = 16
	in := positions{topics: w.spread(partitions), offset: w.offset()}
	full, answer := kmsg.NewFetchRequest(), kmsg.NewFetchResponse()
	fillFetch(full, &in)
	answer.SessionID = 1
	for _, t := range in.topics {
		w.addFetched(answer, t)
	}
	session := new(consumer.FetchSession)
	session.Request(full, version)
	if _, err := session.Handle(answer); err != nil {
		return job{}, err
	}
	answer.Responses = nil
	var sent *kmsg.FetchRequest
	ours := func() {
		for k := range full.Topics {
			for i := 0; i < len(full.Topics[k].Partitions); i += 8 {
				full.Topics[k].Partitions[i].FetchOffset++
			}
		}
		sent = session.Request(full, version)
		_, err := session.Handle(answer)
		must(err)
	}

	franzFull, known := franzFetch(&in).(*franz.FetchRequest), mapSession{partitions: map[[16]byte]map[int32]fetchPosition{}}
	franzFull.Version = version
	franzSent := known.request(franzFull)
	peer := func() {
		for k := range franzFull.Topics {
			for i := 0; i < len(franzFull.Topics[k].Partitions); i += 8 {
				franzFull.Topics[k].Partitions[i].FetchOffset++
			}
		}
		franzSent = known.request(franzFull)
	}
	return job{
		ours: side{ours, func() []byte { return appendOurs(nil, sent, version) }},
		peer: side{peer, func() []byte { return franzSent.AppendTo(nil) }},
	}, nil
}

// A mapSession is the peer of consumer.FetchSession.
type mapSession struct {
	epoch      int32
	partitions map[[16]byte]map[int32]fetchPosition
}

type fetchPosition struct {
	offset      int64
	leaderEpoch int32
}

func (s *mapSession) request(full *franz.FetchRequest) *franz.FetchRequest {
	req := *full
	req.SessionID, req.SessionEpoch, req.Topics = 1, s.epoch, nil
	s.epoch++
	for _, t := range full.Topics {
		known := s.partitions[t.TopicID]
		if known == nil {
			known = map[int32]fetchPosition{}
			s.partitions[t.TopicID] = known
		}
		changed := franz.FetchRequestTopic{TopicID: t.TopicID}
		wanted := make(map[int32]struct{}, len(t.Partitions))
		for i := range t.Partitions {
			p := &t.Partitions[i]
			wanted[p.Partition] = struct{}{}
			now := fetchPosition{p.FetchOffset, p.CurrentLeaderEpoch}
			if before, ok := known[p.Partition]; !ok || before != now {
				known[p.Partition] = now
				changed.Partitions = append(changed.Partitions, *p)
			}
		}
		if len(changed.Partitions) > 0 {
			req.Topics = append(req.Topics, changed)
		}
		for index := range known {
			if _, ok := wanted[index]; !ok {
				delete(known, index)
				req.ForgottenTopics = append(req.ForgottenTopics, franz.FetchRequestForgottenTopic{TopicID: t.TopicID, Partitions: []int32{index}})
			}
		}
	}
	return &req
}
