package main

import (
	"bytes"
	"errors"
	"slices"

	"github.com/IBM/sarama"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// saramaBlobs compares a subscription to 20 topics, and an assignment of 50 partitions of one.
// sarama keeps its codec private; without a socket, its public API reaches only these two.
func saramaBlobs(s *suite) (report, error) {
	subscription, assignment := kmsg.NewConsumerProtocolSubscription(), kmsg.NewConsumerProtocolAssignment()
	for k := range 20 {
		subscription.Topics = append(subscription.Topics, topicName(k))
	}
	topic := kmsg.Add(&assignment.AssignedPartitions)
	topic.Topic = topicName(0)
	for k := range int32(50) {
		topic.Partitions = append(topic.Partitions, k)
	}

	var member sarama.GroupMemberDescription
	var err1, err2 error
	member.MemberMetadata, err1 = kcodec.AppendPrefixed(nil, subscription, 0)
	member.MemberAssignment, err2 = kcodec.AppendPrefixed(nil, assignment, 0)
	metadata, err3 := member.GetMemberMetadata()
	assigned, err4 := member.GetMemberAssignment()
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	var join sarama.JoinGroupRequest
	var sync sarama.SyncGroupRequest
	writeMetadata := func() {
		join.OrderedGroupProtocols = join.OrderedGroupProtocols[:0]
		must(join.AddGroupProtocolMetadata("range", metadata))
	}
	writeAssignment := func() {
		sync.GroupAssignments = sync.GroupAssignments[:0]
		must(sync.AddGroupAssignmentMember("m", assigned))
	}
	writeMetadata()
	writeAssignment()
	if !bytes.Equal(join.OrderedGroupProtocols[0].Metadata, member.MemberMetadata) || !bytes.Equal(sync.GroupAssignments[0].Assignment, member.MemberAssignment) {
		return nil, errors.New("sarama writes other bytes")
	}

	blob := func(m wire.Message, src []byte, read func() error, write func()) [2]match {
		d, buf := new(wire.Decoder), slices.Clone(src)
		return [2]match{
			s.match(func() { _, err := kcodec.DecodePrefixed(d, src, m); must(err) }, func() { must(read()) }),
			s.match(func() { _, err := kcodec.AppendPrefixed(buf[:0], m, 0); must(err) }, write),
		}
	}
	rows := [][2]match{
		blob(subscription, member.MemberMetadata, func() error { _, err := member.GetMemberMetadata(); return err }, writeMetadata),
		blob(assignment, member.MemberAssignment, func() error { _, err := member.GetMemberAssignment(); return err }, writeAssignment),
	}
	return func() []*table {
		t := newTable("Member metadata repeated, against sarama", "Workload", "Decode", "Encode", "Allocs (kcodec / sarama): decode", "encode")
		var decode, encode column
		for k, name := range []string{"subscription", "assignment"} {
			t.add(name, decode.add(rows[k][0]), encode.add(rows[k][1]), allocsCell(rows[k][0]), allocsCell(rows[k][1]))
		}
		s.results["sarama reused"], s.results["sarama encode"] = decode, encode
		return []*table{t}
	}, nil
}
