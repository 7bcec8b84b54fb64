package brokers

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/examples/share/sharetest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

func TestShareGroup(t *testing.T) {
	t.Parallel()
	k := shared(t)
	sharetest.Run(t, k.brokers, func(t *testing.T, f *grouptest.Fixture) sharetest.Peer {
		return k.startJava(t, "SharePeer", k.Addr, f.Group, f.Topic)
	})
}

// TestShareGroupOnOlderReleases runs for those that -kafka names, from 4.1 on.
func TestShareGroupOnOlderReleases(t *testing.T) {
	for name := range strings.SplitSeq(*releases, ",") {
		release := Release(name)
		if release == Newest || !release.AtLeast("4.1") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			k := start(t, release)
			req := kmsg.NewUpdateFeaturesRequest() // 4.1 has share groups off by default
			update := kmsg.Add(&req.FeatureUpdates)
			update.Feature = "share.version"
			update.MaxVersionLevel = 1
			grouptest.Check(t, send[*kmsg.UpdateFeaturesResponse](dial(t, k.Addr), 1, req).ErrorCode.Err())
			sharetest.Run(t, k.brokers, func(t *testing.T, f *grouptest.Fixture) sharetest.Peer { return sharetest.Start(t, f, nil) })
			t.Run("slow handler", func(t *testing.T) {
				testSlowShareHandler(t, sharetest.NewFixture(t, k.brokers, "share.record.lock.duration.ms", "2000"))
			})
		})
	}
}

// TestShareSession sends a renewal in a fetch, acknowledgements without a fetch or for a partition that has
// left the session, and a strict limit on the records.
func TestShareSession(t *testing.T) {
	t.Parallel()
	k := shared(t)
	ctx, f := grouptest.Context(t), sharetest.NewFixture(t, k.brokers)

	// Offsets 2 and 5 are transaction markers.
	producer := k.franzGo(t, kgo.TransactionalID("txn-"+f.Group), kgo.DefaultProduceTopic(f.Topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for range 2 {
		grouptest.Check(t, producer.BeginTransaction())
		grouptest.Check(t, producer.ProduceSync(ctx, kgo.StringRecord("a"), kgo.StringRecord("b")).FirstErr())
		grouptest.Check(t, producer.EndTransaction(ctx, kgo.TryCommit))
	}

	// Only a heartbeat makes the broker set up the group's state for a topic.
	var id wire.UUID
	rand.Read(id[:])
	member := consumer.ShareMember{GroupID: f.Group, MemberID: id.String(), Topics: []string{f.Topic}}
	coordinator := f.Coordinator()
	grouptest.Eventually(t, "the member has partitions", func() bool {
		req, resp := kmsg.NewShareGroupHeartbeatRequest(), kmsg.NewShareGroupHeartbeatResponse()
		member.Fill(req)
		grouptest.Check(t, f.Client.Call(ctx, coordinator, req, resp))
		_, err := member.Handle(resp)
		return err == nil && len(member.Assignment()) > 0
	})
	p := member.Assignment()[0]

	session := consumer.ShareSession{GroupID: f.Group, MemberID: member.MemberID, MaxWaitMs: 100, MaxRecords: 4, AcquireMode: kmsg.ShareAcquireRecordLimit}
	leader := dial(t, k.Addr) // the session ends with it
	fetch := func(partitions ...consumer.PartitionID) (offsets []int64) {
		t.Helper()
		req := kmsg.NewShareFetchRequest()
		equal(t, "whether there is a request", session.Fill(req, partitions), true)
		resp := send[*kmsg.ShareFetchResponse](leader, 2, req)
		var records record.Scanner
		scanner, err := session.Handle(resp, &records)
		for scanner.Next() {
			offsets = append(offsets, records.Offset())
		}
		grouptest.Check(t, errors.Join(err, scanner.Err()))
		return offsets
	}
	await := func(want ...int64) {
		t.Helper()
		var got []int64
		grouptest.Eventually(t, "records arrive", func() bool {
			got = append(got, fetch(p)...)
			return len(got) >= len(want)
		})
		if !slices.Equal(got, want) {
			t.Fatalf("delivered %v, want %v", got, want)
		}
	}
	note := func(acknowledgeType int8, offsets ...int64) {
		t.Helper()
		for _, offset := range offsets {
			grouptest.Check(t, session.Acknowledge(p, offset, acknowledgeType))
		}
	}
	flush := func(fill func(*kmsg.ShareAcknowledgeRequest) bool) {
		t.Helper()
		req := kmsg.NewShareAcknowledgeRequest()
		equal(t, "whether there is a request", fill(req), true)
		grouptest.Check(t, session.HandleAcknowledge(send[*kmsg.ShareAcknowledgeResponse](leader, 2, req)))
	}

	await(0, 1, 3, 4)
	f.Write(0, 6) // one batch, which the limit cuts in two
	note(kmsg.AcknowledgeRenew, 0, 3)
	note(kmsg.AcknowledgeAccept, 1)
	equal(t, "the records that a renewal fetches", len(fetch(p)), 0)
	note(kmsg.AcknowledgeRenew, 0)
	note(kmsg.AcknowledgeReject, 4)
	flush(session.FillAcknowledge)
	note(kmsg.AcknowledgeAccept, 0)
	equal(t, "the records of a forgotten partition", len(fetch()), 0)
	note(kmsg.AcknowledgeAccept, 3)
	equal(t, "the records of a partition that is only acknowledged", len(fetch()), 0)
	await(6, 7, 8, 9, 10, 11)
	note(kmsg.AcknowledgeAccept, 6, 7, 9, 11)
	flush(session.FillClose)
	await(8, 10)
	note(kmsg.AcknowledgeAccept, 8, 10)
	flush(session.FillClose)

	// The markers count as lag, unless they were acknowledged as gaps.
	req, resp := kmsg.NewDescribeShareGroupOffsetsRequest(), kmsg.NewDescribeShareGroupOffsetsResponse()
	group := kmsg.Add(&req.Groups)
	group.GroupID = f.Group
	topic := kmsg.AddSome(&group.Topics)
	topic.TopicName, topic.Partitions = f.Topic, []int32{0}
	grouptest.Check(t, f.Client.Send(ctx, coordinator, 1, req, resp))
	equal(t, "the group's lag", resp.Groups[0].Topics[0].Partitions[0].Lag, 0)
}

// The handler needs three times as long for one batch as its lock lasts, and acknowledges nothing in between.
func TestShareLocksAreRenewed(t *testing.T) {
	t.Parallel()
	f := sharetest.NewFixture(t, shared(t).brokers, "share.record.lock.duration.ms", "2000")
	f.Write(0, 300)
	m := sharetest.Start(t, f, func(_ *sharetest.Member, d sharetest.Delivery) int8 {
		if d.Offset == 0 {
			time.Sleep(6 * time.Second)
		}
		return kmsg.AcknowledgeAccept
	})
	f.AwaitRead(m)
	f.Write(0, 1) // it comes after any record that is delivered again
	f.AwaitReadOnce(m)
}

func TestShareGroupThatForbidsRenewals(t *testing.T) {
	t.Parallel()
	testSlowShareHandler(t, sharetest.NewFixture(t, shared(t).brokers, "share.record.lock.duration.ms", "2000", "share.renew.acknowledge.enable", "false"))
}

// testSlowShareHandler has four seconds of work, under locks of two. What is done in time must count, and the
// rest must not be acquired again and again until the group drops it.
func testSlowShareHandler(t *testing.T, f *grouptest.Fixture) {
	for range 10 {
		f.WriteAll(5)
	}
	f.AwaitRead(sharetest.Start(t, f, func(*sharetest.Member, sharetest.Delivery) int8 {
		time.Sleep(20 * time.Millisecond)
		return kmsg.AcknowledgeAccept
	}))
}

func TestShareWorkersDrainOnePartition(t *testing.T) {
	t.Parallel()
	f := sharetest.NewFixture(t, shared(t).brokers)
	for range 10 {
		f.Write(0, 300) // more than the broker has locks for
	}
	m := sharetest.Start(t, f, nil, func(cfg *client.ShareConfig) {
		cfg.Workers = 8
		cfg.MaxPollRecords = 200
	})
	grouptest.Eventually(t, "all is read", func() bool { return len(m.Values()) >= len(f.Written) })
	f.AwaitReadOnce(m)
}
