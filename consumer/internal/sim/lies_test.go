package sim

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A lie is a way in which a broker is wrong. Each can be told for what it is, or costs only time, so none
// may skip a record, repeat one or move a position.
type lie struct {
	name      string
	intercept func(*model.Call) (taken bool) // either may be nil
	tamper    func(*model.Call)
}

var lies = []lie{
	{name: "has no metadata yet", tamper: inMetadata(blank)},
	{name: "guesses leaders", tamper: inMetadata(guessLeaders)},
	{name: "numbers partitions from -1", tamper: inMetadata(misnumber)},
	{name: "names a coordinator with no address", tamper: loseCoordinator},
	{name: "throttles for 24 days", tamper: throttleForEver},
	{name: "assigns partition -1", tamper: assignNegative},
	{name: "leaves partitions out of its answers", tamper: leaveOut},
	{name: "gives epochs that no record has", tamper: inventEpochs},
	{name: "gives a diverging epoch from the future", tamper: inFetch(divergeWrongly)},
	{name: "damages records", tamper: inFetch(flipBit(-1))},
	{name: "damages a last offset", tamper: inFetch(flipBit(batchheader.AtLastOffsetDelta))},
	{name: "damages a length", tamper: inFetch(flipBit(batchheader.AtLength))},
	{name: "gives offsets from the past", tamper: inFetch(shiftOffsets(-1 << 20))},
	{name: "gives offsets past the end", tamper: inFetch(shiftOffsets(1 << 20))},
	{name: "withholds records", tamper: inFetch(func(p *kmsg.FetchResponsePartitionData) { p.Records = nil })},
	{name: "names a follower that does not exist", tamper: inFetch(sendAstray)},
	{name: "answers for each partition twice", tamper: answerTwice},
	{name: "never waits for records", intercept: inFetchRequest(func(req *kmsg.FetchRequest) { req.MaxWaitMs = 0 })},
	{name: "ignores the size of a response", intercept: inFetchRequest(func(req *kmsg.FetchRequest) { req.MaxBytes = math.MaxInt32 })},
	{name: "forgets fetch sessions", intercept: refuse(kmsg.CodeFetchSessionIDNotFound, kmsg.KeyFetch)},
	{name: "denies that it leads", intercept: refuse(kmsg.CodeNotLeaderOrFollower, kmsg.KeyListOffsets, kmsg.KeyOffsetForLeaderEpoch)},
	{name: "denies that it coordinates", intercept: refuse(kmsg.CodeNotCoordinator, groupAPIs...)},
	{name: "is loading its groups", intercept: refuse(kmsg.CodeCoordinatorLoadInProgress, groupAPIs...)},
	{name: "ignores the group's requests", intercept: ignore(groupAPIs...)},
	{name: "hangs up after each answer", tamper: hangUpAfter},
}

var groupAPIs = []wire.APIKey{
	kmsg.KeyJoinGroup, kmsg.KeySyncGroup, kmsg.KeyHeartbeat, kmsg.KeyConsumerGroupHeartbeat, kmsg.KeyOffsetCommit, kmsg.KeyOffsetFetch,
}

// tell has a broker, or with nil all of them, tell a lie from now on.
func (w *world) tell(l lie, liar *model.Broker) {
	w.hasDamaged = true
	w.isLying = true
	tells := func(call *model.Call) bool { return liar == nil || call.Conn.Broker == liar }
	w.intercept = func(call *model.Call) bool { return l.intercept != nil && tells(call) && l.intercept(call) }
	w.tamper = func(call *model.Call) {
		if l.tamper != nil && tells(call) {
			l.tamper(call)
		}
	}
}

func (w *world) tellTheTruth() {
	w.isLying = false
	w.intercept = nil
	w.tamper = nil
}

func isOneOf(call *model.Call, keys []wire.APIKey) bool {
	for _, key := range keys {
		if call.Header.APIKey == key {
			return true
		}
	}
	return false
}

func refuse(code wire.ErrorCode, keys ...wire.APIKey) func(*model.Call) bool {
	return func(call *model.Call) bool {
		if isOneOf(call, keys) {
			call.Refuse(code)
			return true
		}
		return false
	}
}

func ignore(keys ...wire.APIKey) func(*model.Call) bool {
	return func(call *model.Call) bool { return isOneOf(call, keys) }
}

func hangUpAfter(call *model.Call) {
	isGreeting := call.Header.APIKey == kmsg.KeyAPIVersions || call.Header.APIKey == kmsg.KeySASLHandshake || call.Header.APIKey == kmsg.KeySASLAuthenticate
	if c := connOf(call); !isGreeting {
		c.answers++
		if c.answers > 1 { // the first may only show the cluster's id
			c.app.after(0, call.Conn.HangUp)
		}
	}
}

func inMetadata(change func(*kmsg.MetadataResponse)) func(*model.Call) {
	return func(call *model.Call) {
		if resp, ok := call.Response.(*kmsg.MetadataResponse); ok {
			change(resp)
		}
	}
}

func blank(resp *kmsg.MetadataResponse) {
	resp.Brokers = nil
	for i := range resp.Topics {
		resp.Topics[i].ErrorCode = kmsg.CodeUnknownTopicOrPartition
		resp.Topics[i].Partitions = nil
	}
}

func guessLeaders(resp *kmsg.MetadataResponse) {
	for _, t := range resp.Topics {
		for i := range t.Partitions {
			t.Partitions[i].ErrorCode = kmsg.CodeLeaderNotAvailable
			t.Partitions[i].LeaderID = 2
			t.Partitions[i].LeaderEpoch = 0
		}
	}
}

func misnumber(resp *kmsg.MetadataResponse) {
	for _, t := range resp.Topics {
		if len(t.Partitions) > 0 {
			t.Partitions[0].PartitionIndex = -1
		}
	}
}

func loseCoordinator(call *model.Call) {
	if resp, ok := call.Response.(*kmsg.FindCoordinatorResponse); ok {
		resp.Host = ""
		for i := range resp.Coordinators {
			resp.Coordinators[i].Port = -1
		}
	}
}

func throttleForEver(call *model.Call) {
	switch resp := call.Response.(type) {
	case *kmsg.MetadataResponse:
		resp.ThrottleTimeMs = math.MaxInt32
	case *kmsg.FetchResponse:
		resp.ThrottleTimeMs = math.MaxInt32
	case *kmsg.HeartbeatResponse:
		resp.ThrottleTimeMs = math.MaxInt32
	}
}

func assignNegative(call *model.Call) {
	switch resp := call.Response.(type) {
	case *kmsg.SyncGroupResponse:
		var a kmsg.ConsumerProtocolAssignment
		if _, err := kcodec.DecodePrefixed(nil, resp.Assignment, &a); err == nil && len(a.AssignedPartitions) > 0 {
			a.AssignedPartitions[0].Partitions = append(a.AssignedPartitions[0].Partitions, -1)
			resp.Assignment = must(kcodec.AppendPrefixed(nil, &a, 0))
		}
	case *kmsg.ConsumerGroupHeartbeatResponse:
		if topics := resp.Assignment.V.TopicPartitions; len(topics) > 0 {
			topics[0].Partitions = append([]int32{-1}, topics[0].Partitions...)
		}
	}
}

func leaveOut(call *model.Call) {
	switch resp := call.Response.(type) {
	case *kmsg.OffsetCommitResponse:
		resp.Topics = nil
	case *kmsg.ListOffsetsResponse:
		resp.Topics = nil
	case *kmsg.OffsetForLeaderEpochResponse:
		resp.Topics = nil
	}
}

func inventEpochs(call *model.Call) {
	if resp, ok := call.Response.(*kmsg.ListOffsetsResponse); ok {
		for _, t := range resp.Topics {
			for i := range t.Partitions {
				t.Partitions[i].LeaderEpoch = 1000
			}
		}
	}
}

func inFetchRequest(change func(*kmsg.FetchRequest)) func(*model.Call) bool {
	return func(call *model.Call) bool {
		if req, ok := call.Request.(*kmsg.FetchRequest); ok {
			change(req)
		}
		return false
	}
}

// inFetch changes each partition of a Fetch response that has records.
func inFetch(change func(*kmsg.FetchResponsePartitionData)) func(*model.Call) {
	return func(call *model.Call) {
		resp, ok := call.Response.(*kmsg.FetchResponse)
		if !ok {
			return
		}
		for _, t := range resp.Responses {
			for i := range t.Partitions {
				if p := &t.Partitions[i]; len(p.Records) > 0 {
					p.Records = bytes.Clone(p.Records)
					change(p)
				}
			}
		}
	}
}

func divergeWrongly(p *kmsg.FetchResponsePartitionData) {
	p.Records = nil
	p.DivergingEpoch.Epoch = 1000
	p.DivergingEpoch.EndOffset = 0
}

// flipBit damages the top bit of a byte of the first batch, or with -1 the last byte of all.
func flipBit(at int) func(*kmsg.FetchResponsePartitionData) {
	return func(p *kmsg.FetchResponsePartitionData) {
		p.Records[(at+len(p.Records))%len(p.Records)] ^= 0x80
	}
}

// eachBatch visits the whole batches of a set.
func eachBatch(set []byte, visit func(batchheader.Entry)) {
	for entry, _ := batchheader.First(set); entry != nil; entry, _ = batchheader.First(set) {
		visit(entry)
		set = set[len(entry):]
	}
}

func shiftOffsets(by int64) func(*kmsg.FetchResponsePartitionData) {
	return func(p *kmsg.FetchResponsePartitionData) {
		eachBatch(p.Records, func(batch batchheader.Entry) { binary.BigEndian.PutUint64(batch, uint64(batch.Offset()+by)) })
	}
}

func sendAstray(p *kmsg.FetchResponsePartitionData) {
	p.Records = nil
	p.PreferredReadReplica = 1000
}

func answerTwice(call *model.Call) {
	if resp, ok := call.Response.(*kmsg.FetchResponse); ok {
		resp.Responses = append(resp.Responses, resp.Responses...)
	}
}
