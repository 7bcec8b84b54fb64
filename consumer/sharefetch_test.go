package consumer_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

var (
	shareA0 = consumer.PartitionID{TopicID: wire.UUID{'a'}, Index: 0}
	shareA1 = consumer.PartitionID{TopicID: wire.UUID{'a'}, Index: 1}
	shareB0 = consumer.PartitionID{TopicID: wire.UUID{'b'}, Index: 0}
)

// shareBatch returns a batch with records at the given offsets.
func shareBatch(offsets ...int64) []byte {
	h := record.NewBatch()
	h.BaseOffset = offsets[0]
	var b record.Builder
	b.Reset(h)
	for _, offset := range offsets {
		b.AddRecord(&record.Record{Offset: offset, Value: []byte("value")})
	}
	set, err := b.AppendTo(nil)
	if err != nil {
		panic(err)
	}
	return set
}

// acquiredRange returns the ranges first to last, first to last, and so on. The delivery count of
// each is its position, from 1.
func acquiredRange(bounds ...int64) (ranges []kmsg.ShareFetchResponseAcquiredRecords) {
	for i := 0; i < len(bounds); i += 2 {
		ranges = append(ranges, kmsg.ShareFetchResponseAcquiredRecords{FirstOffset: bounds[i], LastOffset: bounds[i+1], DeliveryCount: int16(i/2 + 1)})
	}
	return ranges
}

func shareResponse(p consumer.PartitionID, set []byte, acquired []kmsg.ShareFetchResponseAcquiredRecords) *kmsg.ShareFetchResponse {
	return &kmsg.ShareFetchResponse{Responses: []kmsg.ShareFetchResponseTopic{{
		TopicID:    p.TopicID,
		Partitions: []kmsg.ShareFetchResponsePartition{{PartitionIndex: p.Index, Records: set, AcquiredRecords: acquired}},
	}}}
}

// A shareMember drives a session, and gives each request as text, such as
// "epoch 2 a0[5-9 accept] b0 forget a1".
type shareMember struct {
	consumer.ShareSession
	t       *testing.T
	fetch   kmsg.ShareFetchRequest
	records record.Scanner
}

func newShareMember(t *testing.T) *shareMember {
	return &shareMember{t: t, ShareSession: consumer.ShareSession{GroupID: "g", MemberID: "m"}}
}

func describeAcknowledgement(first, last int64, types []int8) string {
	return fmt.Sprintf("[%d-%d %s]", first, last, []string{"gap", "accept", "release", "reject", "renew"}[types[0]])
}

func (m *shareMember) nextFetch(partitions ...consumer.PartitionID) string {
	m.t.Helper()
	if !m.Fill(&m.fetch, partitions) {
		return "nothing"
	}
	if _, err := m.fetch.AppendTo(nil, 2); err != nil {
		m.t.Fatal(err)
	}
	text := fmt.Sprint("epoch ", m.fetch.ShareSessionEpoch)
	for _, topic := range m.fetch.Topics {
		for _, p := range topic.Partitions {
			text += fmt.Sprintf(" %c%d", topic.TopicID[0], p.PartitionIndex)
			for _, b := range p.AcknowledgementBatches {
				text += describeAcknowledgement(b.FirstOffset, b.LastOffset, b.AcknowledgeTypes)
			}
		}
	}
	for _, topic := range m.fetch.ForgottenTopicsData {
		for _, index := range topic.Partitions {
			text += fmt.Sprintf(" forget %c%d", topic.TopicID[0], index)
		}
	}
	return text
}

func (m *shareMember) wantFetch(want string, partitions ...consumer.PartitionID) {
	m.t.Helper()
	if got := m.nextFetch(partitions...); got != want {
		m.t.Fatalf("ShareFetch is %q, want %q", got, want)
	}
}

func (m *shareMember) wantAcknowledge(want string, fill func(*kmsg.ShareAcknowledgeRequest) bool) {
	m.t.Helper()
	var req kmsg.ShareAcknowledgeRequest
	got := "nothing"
	if fill(&req) {
		got = fmt.Sprint("epoch ", req.ShareSessionEpoch)
		if req.GroupID.V != "g" || req.MemberID.V != "m" {
			m.t.Errorf("group %q, member %q", req.GroupID.V, req.MemberID.V)
		}
	}
	for _, topic := range req.Topics {
		for _, p := range topic.Partitions {
			got += fmt.Sprintf(" %c%d", topic.TopicID[0], p.PartitionIndex)
			for _, b := range p.AcknowledgementBatches {
				got += describeAcknowledgement(b.FirstOffset, b.LastOffset, b.AcknowledgeTypes)
			}
		}
	}
	if got != want || req.IsRenewAck != strings.Contains(want, "renew") {
		m.t.Fatalf("ShareAcknowledge is %q with IsRenewAck %v, want %q", got, req.IsRenewAck, want)
	}
}

// receive handles a response, and returns the offsets that it delivers.
func (m *shareMember) receive(resp *kmsg.ShareFetchResponse) (offsets []int64, err error) {
	m.t.Helper()
	scanner, err := m.Handle(resp, &m.records)
	if err != nil {
		m.t.Fatal(err)
	}
	for scanner.Next() {
		offsets = append(offsets, m.records.Record().Offset)
	}
	return offsets, scanner.Err()
}

func (m *shareMember) mustReceive(resp *kmsg.ShareFetchResponse) {
	m.t.Helper()
	if _, err := m.receive(resp); err != nil {
		m.t.Fatal(err)
	}
}

func (m *shareMember) receiveNothing() { m.mustReceive(new(kmsg.ShareFetchResponse)) }

func (m *shareMember) acknowledge(p consumer.PartitionID, acknowledgeType int8, offsets ...int64) {
	m.t.Helper()
	for _, offset := range offsets {
		if err := m.Acknowledge(p, offset, acknowledgeType); err != nil {
			m.t.Fatal(err)
		}
	}
}

// holdingFive returns a member that has been delivered the offsets 0 to 4 of shareA0.
func holdingFive(t *testing.T) *shareMember {
	m := newShareMember(t)
	m.wantFetch("epoch 0 a0", shareA0)
	m.mustReceive(shareResponse(shareA0, shareBatch(0, 1, 2, 3, 4), acquiredRange(0, 4)))
	return m
}

func TestShareSessionSendsOnlyChanges(t *testing.T) {
	m := newShareMember(t)
	m.wantFetch("nothing")
	m.wantFetch("epoch 0 a0 a1 b0", shareB0, shareA1, shareA0, shareA1)
	if r := &m.fetch; len(r.Topics) != 2 || r.GroupID.V != "g" || r.MemberID.V != "m" ||
		r.MaxWaitMs != 500 || r.MinBytes != 1 || r.MaxBytes != 50<<20 || r.MaxRecords != 500 || r.BatchSize != 500 {
		t.Errorf("the first request is %+v", r)
	}
	m.receiveNothing()
	m.wantFetch("epoch 1", shareA0, shareA1, shareB0)
	m.receiveNothing()
	m.wantFetch("epoch 2 forget a0 forget b0", shareA1)
	m.receiveNothing()
	m.wantFetch("epoch 3 b0 forget a1", shareB0)
	m.receiveNothing()
	m.wantFetch("epoch 4 forget b0")
	m.receiveNothing()
	m.wantFetch("nothing")
	m.wantFetch("epoch 5 a0", shareA0)
}

func TestShareSessionAcknowledgesARevokedPartition(t *testing.T) {
	m := holdingFive(t)
	m.acknowledge(shareA0, kmsg.AcknowledgeAccept, 1, 0)
	m.wantFetch("epoch 1 a0[0-1 accept] b0 forget a0", shareB0)
	m.receiveNothing()
	m.wantFetch("epoch 2", shareB0)
	m.receiveNothing()
	m.acknowledge(shareA0, kmsg.AcknowledgeReject, 3)
	m.wantFetch("epoch 3 a0[3-3 reject] forget a0", shareB0)
}

func TestShareSessionRenews(t *testing.T) {
	m := holdingFive(t)
	m.acknowledge(shareA0, kmsg.AcknowledgeRenew, 1, 2)
	m.wantFetch("epoch 1 a0[1-2 renew]", shareA0, shareB0)
	if r := &m.fetch; !r.IsRenewAck || r.MaxWaitMs|r.MinBytes|r.MaxBytes|r.MaxRecords != 0 {
		t.Errorf("a renewing request asks for records: %+v", r)
	}
	m.receiveNothing()
	m.acknowledge(shareA0, kmsg.AcknowledgeRenew, 2)
	m.wantAcknowledge("epoch 2 a0[2-2 renew]", m.FillAcknowledge)
	if err := m.HandleAcknowledge(new(kmsg.ShareAcknowledgeResponse)); err != nil {
		t.Fatal(err)
	}
	m.acknowledge(shareA0, kmsg.AcknowledgeAccept, 0, 1, 2, 3, 4)
	m.wantFetch("epoch 3 a0[0-4 accept] b0", shareA0, shareB0)
	if m.fetch.IsRenewAck || m.fetch.MaxRecords != 500 {
		t.Errorf("the request after a renewal is %+v", m.fetch)
	}
}

func TestShareSessionCloses(t *testing.T) {
	m := newShareMember(t)
	m.wantAcknowledge("nothing", m.FillClose)
	m = holdingFive(t)
	m.wantAcknowledge("nothing", m.FillAcknowledge)
	m.wantFetch("epoch 1", shareA0) // and it is cancelled
	m.acknowledge(shareA0, kmsg.AcknowledgeRelease, 4)
	m.wantAcknowledge("epoch -1 a0[4-4 release]", m.FillClose)
	if err := m.HandleAcknowledge(new(kmsg.ShareAcknowledgeResponse)); err != nil {
		t.Fatal(err)
	}
	m.wantAcknowledge("nothing", m.FillClose)
	m.wantFetch("epoch 0 a0", shareA0)
}

func TestShareSessionStartsAgain(t *testing.T) {
	wantCode := func(t *testing.T, err error, want wire.ErrorCode) {
		if code, _ := wire.CodeOf(err); code != want {
			t.Errorf("error %v, want %v", err, want)
		}
	}
	failures := map[string]func(m *shareMember){"no response": func(m *shareMember) { m.nextFetch(shareA0) }}
	for _, code := range []wire.ErrorCode{kmsg.CodeShareSessionNotFound, kmsg.CodeInvalidShareSessionEpoch} {
		failures["fetch "+code.String()] = func(m *shareMember) {
			m.nextFetch(shareA0)
			scanner, err := m.Handle(&kmsg.ShareFetchResponse{ErrorCode: code}, &m.records)
			if wantCode(m.t, err, code); scanner.Next() {
				m.t.Error("a failed fetch delivers a record")
			}
		}
		failures["acknowledge "+code.String()] = func(m *shareMember) {
			m.FillAcknowledge(new(kmsg.ShareAcknowledgeRequest))
			wantCode(m.t, m.HandleAcknowledge(&kmsg.ShareAcknowledgeResponse{ErrorCode: code}), code)
		}
	}
	for name, fail := range failures {
		t.Run(name, func(t *testing.T) {
			m := holdingFive(t)
			m.acknowledge(shareA0, kmsg.AcknowledgeAccept, 0)
			fail(m)
			_ = m.Acknowledge(shareA0, 1, kmsg.AcknowledgeAccept) // refused or not, it must not go with epoch 0
			m.wantFetch("epoch 0 a0", shareA0)
			if err := m.Acknowledge(shareA0, 2, kmsg.AcknowledgeAccept); !errors.Is(err, consumer.ErrNotAcquired) {
				t.Errorf("acknowledging a record of the lost session: %v", err)
			}
		})
	}
}

func TestShareSessionRefusesWrongAcknowledgements(t *testing.T) {
	m := newShareMember(t)
	m.nextFetch(shareA0)
	m.mustReceive(shareResponse(shareA0, shareBatch(0, 1, 3, 4), acquiredRange(1, 3)))
	for _, offset := range []int64{-1, 0, 2, 4} { // 2 is a gap
		if err := m.Acknowledge(shareA0, offset, kmsg.AcknowledgeAccept); !errors.Is(err, consumer.ErrNotAcquired) {
			t.Errorf("offset %d: %v", offset, err)
		}
	}
	if err := m.Acknowledge(shareA1, 1, kmsg.AcknowledgeAccept); !errors.Is(err, consumer.ErrNotAcquired) {
		t.Errorf("another partition: %v", err)
	}
	for _, acknowledgeType := range []int8{-1, kmsg.AcknowledgeGap, 5} {
		if m.Acknowledge(shareA0, 1, acknowledgeType) == nil {
			t.Errorf("type %d is taken", acknowledgeType)
		}
	}
	m.acknowledge(shareA0, kmsg.AcknowledgeAccept, 1)
	m.wantFetch("epoch 1 a0[1-1 accept][2-2 gap]", shareA0)
	if err := m.Acknowledge(shareA0, 1, kmsg.AcknowledgeAccept); !errors.Is(err, consumer.ErrNotAcquired) {
		t.Errorf("a second acknowledgement: %v", err)
	}
}

func TestShareErrorsNameThePartition(t *testing.T) {
	m := holdingFive(t)
	m.acknowledge(shareA0, kmsg.AcknowledgeAccept, 0)
	m.FillAcknowledge(new(kmsg.ShareAcknowledgeRequest))
	err := m.HandleAcknowledge(&kmsg.ShareAcknowledgeResponse{Responses: []kmsg.ShareAcknowledgeResponseTopic{{
		TopicID:    shareA0.TopicID,
		Partitions: []kmsg.ShareAcknowledgeResponsePartition{{ErrorCode: kmsg.CodeInvalidRecordState, ErrorMessage: wire.Some("late\x1b")}},
	}}})
	var failure *consumer.ShareError
	if !errors.As(err, &failure) || failure.Partition != shareA0 || !failure.Acknowledging || !strings.Contains(err.Error(), `"late\x1b"`) {
		t.Errorf("HandleAcknowledge: %v", err)
	}

	m.wantFetch("epoch 2 a1", shareA0, shareA1)
	resp := shareResponse(shareA0, shareBatch(5), acquiredRange(5, 5))
	resp.Responses[0].Partitions[0].AcknowledgeErrorCode = kmsg.CodeInvalidRecordState
	resp.Responses[0].Partitions = append(resp.Responses[0].Partitions, kmsg.ShareFetchResponsePartition{PartitionIndex: 1, ErrorCode: kmsg.CodeNotLeaderOrFollower})
	offsets, err := m.receive(resp)
	if !slices.Equal(offsets, []int64{5}) || !errors.Is(err, kmsg.CodeInvalidRecordState.Err()) || !errors.Is(err, kmsg.CodeNotLeaderOrFollower.Err()) {
		t.Errorf("delivered %v, with the error %v", offsets, err)
	}
}

// Records are acknowledged in random order over several requests. Each acquired offset must be sent
// exactly once, with its last type or as a gap, in ranges that a broker accepts.
func TestShareAcknowledgementsOfRandomResponses(t *testing.T) {
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var set []byte
		var inBatch, bounds, deliverable []int64
		want := map[int64]int8{}
		for offset := range int64(60) {
			hasRecord, isAcquired := rng.IntN(5) > 0, rng.IntN(4) > 0
			if hasRecord {
				inBatch = append(inBatch, offset)
			}
			if len(inBatch) > 0 && (offset == 59 || rng.IntN(8) == 0) {
				set, inBatch = append(set, shareBatch(inBatch...)...), nil
			}
			if !isAcquired {
				continue
			}
			if n := len(bounds); n > 0 && bounds[n-1] == offset-1 && rng.IntN(6) > 0 {
				bounds[n-1] = offset
			} else {
				bounds = append(bounds, offset, offset)
			}
			if want[offset] = kmsg.AcknowledgeGap; hasRecord {
				deliverable = append(deliverable, offset)
			}
		}

		m := newShareMember(t)
		m.nextFetch(shareA0)
		offsets, err := m.receive(shareResponse(shareA0, set, acquiredRange(bounds...)))
		if err != nil || !slices.Equal(offsets, deliverable) {
			t.Fatalf("seed %d: delivered %v, %v; want %v", seed, offsets, err, deliverable)
		}
		got := map[int64]int8{}
		for i, k := range rng.Perm(len(offsets)) {
			want[offsets[k]] = 1 + int8(rng.IntN(5)%3)
			m.acknowledge(shareA0, 1+int8(rng.IntN(4)), offsets[k])
			m.acknowledge(shareA0, want[offsets[k]], offsets[k])
			if i < len(offsets)-1 && rng.IntN(15) > 0 {
				continue
			}
			text, previous := m.nextFetch(shareA0), int64(-1)
			for _, b := range m.fetch.Topics[0].Partitions[0].AcknowledgementBatches {
				for offset := b.FirstOffset; offset <= b.LastOffset; offset++ {
					if _, twice := got[offset]; twice || offset <= previous || len(b.AcknowledgeTypes) != 1 {
						t.Fatalf("seed %d: offset %d is wrong in %s", seed, offset, text)
					}
					got[offset], previous = b.AcknowledgeTypes[0], offset
				}
			}
			m.receiveNothing()
		}
		if !maps.Equal(got, want) {
			t.Fatalf("seed %d: acknowledged %v, want %v", seed, got, want)
		}
	}
}

func TestShareSessionAllocatesNothing(t *testing.T) {
	m := newShareMember(t)
	assigned := []consumer.PartitionID{shareA0, shareA1, shareB0}
	resp := shareResponse(shareA0, slices.Concat(shareBatch(0, 1, 2, 4), shareBatch(6, 7, 8)), acquiredRange(1, 4, 5, 7))
	resp.Responses = append(resp.Responses, shareResponse(shareB0, shareBatch(7, 8), acquiredRange(7, 9)).Responses...)
	var (
		ack       kmsg.ShareAcknowledgeRequest
		acked     kmsg.ShareAcknowledgeResponse
		delivered int
	)
	fetch := func() {
		m.Fill(&m.fetch, assigned)
		scanner, err := m.Handle(resp, &m.records)
		for ; scanner.Next(); delivered++ {
			err = errors.Join(err, scanner.Acknowledge(1+int8(m.records.Offset()%3)))
		}
		if err := errors.Join(err, scanner.Err()); err != nil {
			t.Fatal(err)
		}
	}
	allocs := testing.AllocsPerRun(20, func() {
		fetch()
		fetch()
		if !m.FillAcknowledge(&ack) || m.HandleAcknowledge(&acked) != nil {
			t.Fatal("the acknowledgements failed")
		}
	})
	if allocs != 0 || delivered != 21*2*7 {
		t.Errorf("%v allocations a round, and %d records", allocs, delivered)
	}
}

func TestShareSessionReleasesDroppedPartitionsOnClose(t *testing.T) {
	m := newShareMember(t)
	m.wantFetch("epoch 0 a0 b0", shareB0, shareA0, shareB0)
	_, err := m.receive(shareResponse(shareA0, shareBatch(0, 1, 2), acquiredRange(0, 2)))
	m.wantFetch("epoch 1 forget a0", shareB0)
	_, err2 := m.receive(shareResponse(shareB0, shareBatch(7), acquiredRange(7, 7)))
	if err := errors.Join(err, err2, m.Acknowledge(shareA0, 1, kmsg.AcknowledgeAccept)); err != nil {
		t.Fatal(err)
	}
	m.wantAcknowledge("epoch -1 a0[0-0 release][1-1 accept][2-2 release]", m.FillClose)
}

func TestShareSessionForgetsRecordsThatTheBrokerHasPassed(t *testing.T) {
	m := newShareMember(t)
	for _, offset := range []int64{0, 50_000, 100_001} {
		m.nextFetch(shareA0)
		if _, err := m.receive(shareResponse(shareA0, shareBatch(offset), acquiredRange(offset, offset))); err != nil {
			t.Fatal(err)
		}
	}
	old, recent := m.Acknowledge(shareA0, 0, kmsg.AcknowledgeAccept), m.Acknowledge(shareA0, 50_000, kmsg.AcknowledgeAccept)
	if !errors.Is(old, consumer.ErrNotAcquired) || recent != nil {
		t.Errorf("got %v and %v, want ErrNotAcquired and nil", old, recent)
	}
}

// It would take minutes in quadratic time.
func TestShareSessionTakesManyPartitionsInAnyOrder(t *testing.T) {
	partitions := make([]consumer.PartitionID, 200_000)
	for i := range partitions {
		partitions[i].Index = int32(len(partitions) - 1 - i)
	}
	m := newShareMember(t)
	m.Fill(&m.fetch, partitions)
	if listed := m.fetch.Topics[0].Partitions; len(listed) != len(partitions) || listed[5].PartitionIndex != 5 {
		t.Errorf("%d partitions are listed, and the sixth is %d", len(listed), listed[5].PartitionIndex)
	}
}
