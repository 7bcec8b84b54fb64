package sharesim

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/sharemodel"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// A treadmill takes the place of one broker, and allocates nothing. It answers each fetch with the next batch
// of partition 0. The clock stands still, so the other brokers stay in their long polls.
type treadmill struct {
	tb      testing.TB
	core    *consumer.ShareCore
	now     time.Time
	conn    consumer.ConnID
	header  header.Response
	resp    kmsg.ShareFetchResponse
	records int64
	frame   []byte
	reader  record.Scanner
}

func newTreadmill(tb testing.TB, brokers, partitions, records int) *treadmill {
	w := newWorld(tb, brokers, partitions)
	m := &treadmill{tb: tb, records: int64(records)}
	var taken *sharemodel.Call
	w.Intercept = func(call *sharemodel.Call) bool {
		isFetch := call.Request.APIKey() == kmsg.KeyShareFetch
		if isFetch && call.Conn.Broker == w.Brokers[0] {
			taken = call
		}
		return isFetch
	}
	a := w.join()
	w.run(400 * time.Millisecond)
	for id, s := range a.sockets {
		if s.broker == taken.Conn {
			m.conn = id
		}
	}
	m.core = a.core
	m.now = w.now
	m.header.CorrelationID = taken.Header.CorrelationID
	topic := kmsg.Add(&m.resp.Responses)
	topic.TopicID = w.jobs.ID
	answer := kmsg.Add(&topic.Partitions)
	answer.Records = w.jobs.Partitions[0].Write(records, 100, record.Uncompressed)
	answer.AcquiredRecords = []kmsg.ShareFetchResponseAcquiredRecords{{LastOffset: m.records - 1, DeliveryCount: 1}}
	return m
}

// turn answers the fetch in flight, accepts each of its records, and takes the next fetch.
func (m *treadmill) turn() {
	var err error
	m.frame, err = kcodec.AppendResponse(m.frame[:0], &m.header, &m.resp, 2)
	m.check(err)
	m.core.Received(m.now, m.conn, m.frame)
	e, _ := m.core.Poll(m.now)
	scanner := e.Acquired.Scan(&m.reader)
	n := int64(0)
	for ; scanner.Next(); n++ {
		m.check(scanner.Acknowledge(kmsg.AcknowledgeAccept))
	}
	m.check(m.core.Finish(m.now, e.Acquired))
	o, _ := m.core.Output(m.now)
	if _, hasMore := m.core.Output(m.now); n != m.records || o.Conn != m.conn || hasMore {
		m.tb.Fatalf("after %d records comes %v %s", n, o.Kind, o.Message)
	}

	m.header.CorrelationID++
	answer := &m.resp.Responses[0].Partitions[0]
	acquired := &answer.AcquiredRecords[0]
	acquired.FirstOffset += m.records
	acquired.LastOffset += m.records
	binary.BigEndian.PutUint64(answer.Records, uint64(acquired.FirstOffset))
}

func (m *treadmill) check(err error) {
	if err != nil {
		m.tb.Fatal(err)
	}
}

func TestSteadyFetchAllocatesNothing(t *testing.T) {
	m := newTreadmill(t, 3, 30, 100)
	for range 10 {
		m.turn()
	}
	if n := testing.AllocsPerRun(100, m.turn); n != 0 {
		t.Errorf("a fetch takes %v allocations", n)
	}
}

// BenchmarkFetch shows that the time of a fetch follows its records, and not the size of the assignment.
func BenchmarkFetch(b *testing.B) {
	for _, size := range []struct{ brokers, partitions, records int }{{1, 1, 1}, {200, 100_000, 1}, {1, 100_000, 1}, {1, 1, 500}} {
		b.Run(fmt.Sprintf("brokers=%d/partitions=%d/records=%d", size.brokers, size.partitions, size.records), func(b *testing.B) {
			m := newTreadmill(b, size.brokers, size.partitions, size.records)
			for b.Loop() {
				m.turn()
			}
		})
	}
}
