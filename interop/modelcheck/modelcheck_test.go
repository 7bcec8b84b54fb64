package modelcheck

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/interop/brokers"
	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

var seeds = flag.Uint64("seeds", 0, "how many sequences of requests to compare with a real broker's responses")

// steps is the length of a sequence.
const steps = 300

func TestAgainstKafka(t *testing.T) {
	if *seeds == 0 {
		t.Skip("it starts a broker: give -seeds")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute) // Maven may have all to download
	defer cancel()
	broker, err := brokers.Start(ctx, brokers.Newest, "auto.create.topics.enable=false", "num.partitions=1")
	check(t, err)
	defer broker.Stop()
	cluster := kafkatest.NewCluster(1)
	defer cluster.Close()
	check(t, cluster.Listen())

	compared := 0
	for seed := uint64(1); seed <= *seeds; seed++ {
		epoch := time.Now().Add(30 * time.Minute).UnixMilli()
		want := play(t, broker.Addr, seed, epoch, func(s *session) backstage { return &realBackstage{session: s} })
		got := play(t, cluster.Addrs()[0], seed, epoch, func(s *session) backstage { return &modelBackstage{session: s, cluster: cluster} })
		for i := range min(len(want), len(got)) {
			if want[i] != got[i] {
				t.Errorf("seed %d, request %d:\nKafka:     %s\nkafkatest: %s\nbefore it:\n%s", seed, i, want[i], got[i], strings.Join(want[max(i-2, 0):i], "\n"))
				break
			}
			compared++
		}
	}
	t.Logf("%d responses agree", compared)
}

// franz-go keeps the same facts about releases.
func TestReleasesHaveFranzGosVersions(t *testing.T) {
	newest, err := model.Release("4.4")
	check(t, err)
	for _, name := range strings.Fields("0.11.0 1.0 1.1 2.0 2.1 2.2 2.3 2.4 2.5 2.6 2.7 2.8 3.0 3.1 3.2 3.3 3.4 3.5 3.6 3.7 3.8 3.9 4.0 4.1 4.2 4.3 4.4") {
		ours, err := model.Release(name)
		check(t, err)
		for key := range newest {
			got, served := ours[key]
			want, exists := kversion.FromString(name).LookupMaxKeyVersion(int16(key))
			isPreview := name < "4.0" && slices.Contains([]wire.APIKey{kmsg.KeyConsumerGroupHeartbeat, kmsg.KeyConsumerGroupDescribe}, key)
			if !isPreview && (served != exists || served && got != want) {
				t.Errorf("%s: %v goes up to v%d (%t), want v%d (%t)", name, key, got, served, want, exists)
			}
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A session is one sequence of requests to one of the two brokers.
type session struct {
	t      *testing.T
	conn   net.Conn
	frames *kcodec.Reader
	rand   *rand.Rand
	epoch  int64    // the earliest timestamp of a record; markers have earlier ones
	lines  []string // each request and its response, without what may differ

	topic          string
	topicID        wire.UUID
	ends           [partitions]int64
	hasLostRecords bool

	producerIDs  [2]int64
	producers    [2][partitions]producer
	fetchSession fetchSession
}

const partitions = 3

func play(t *testing.T, addr string, seed uint64, epoch int64, newBackstage func(*session) backstage) []string {
	conn, err := net.Dial("tcp", addr)
	check(t, err)
	defer conn.Close()
	check(t, conn.SetDeadline(time.Now().Add(5*time.Minute)))
	s := &session{t: t, conn: conn, frames: kcodec.NewReader(conn), rand: rand.New(rand.NewPCG(seed, 0)), epoch: epoch, topic: fmt.Sprint("t", seed)}
	s.setUp()
	b := newBackstage(s)
	moves := []func(){
		s.produce, s.produce, s.produce, s.fetch, s.fetch, s.fetch, s.fetch, s.fetch,
		s.listOffsets, s.listOffsets, s.offsetForLeaderEpoch, s.metadata, s.administer,
		func() { s.changeLog(b) },
	}
	for range steps {
		pick(s, moves...)()
	}
	return s.lines
}

func pick[T any](s *session, list ...T) T { return list[s.rand.IntN(len(list))] }

// usually returns the first value nine times in ten.
func usually[T any](s *session, usual T, others ...T) T {
	if s.rand.IntN(10) > 0 {
		return usual
	}
	return pick(s, others...)
}

func (s *session) version(key wire.APIKey, oldest int16) int16 {
	api, _ := kmsg.LookupAPI(key)
	return oldest + int16(s.rand.IntN(int(api.MaxVersion-oldest+1)))
}

func call[R wire.Response](s *session, req wire.Request, version int16) R {
	s.t.Helper()
	frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version}, req)
	check(s.t, err)
	_, err = s.conn.Write(frame)
	check(s.t, err)
	frame, err = s.frames.AppendNext(nil)
	if err != nil {
		s.t.Fatalf("%v v%d %+v: %v", req.APIKey(), version, req, err)
	}
	resp := kmsg.NewResponse(req.APIKey())
	_, err = kcodec.DecodeResponse(nil, frame, new(header.Response), resp, version)
	check(s.t, err)
	return resp.(R)
}

// note adds a line for a response from which the caller has taken all that may differ, but for the topic's id.
func (s *session) note(asked string, resp wire.Response, version int16) {
	text, err := kjson.Marshal(resp, version)
	check(s.t, err)
	line := fmt.Sprintf("%v v%d %s -> %s", resp.APIKey(), version, asked, strings.Join(strings.Fields(string(text)), ""))
	s.lines = append(s.lines, strings.ReplaceAll(line, s.topicID.String(), "ID"))
}

// await repeats a question until Kafka has caught up with its own controller or coordinator.
func (s *session) await(what string, isDone func() bool) {
	deadline := time.Now().Add(time.Minute)
	for !isDone() {
		if time.Now().After(deadline) {
			s.t.Fatalf("no %s in a minute", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *session) setUp() {
	create := &kmsg.CreateTopicsRequest{TimeoutMs: 60_000}
	create.Topics = []kmsg.CreateTopicsRequestCreatableTopic{{Name: s.topic, NumPartitions: partitions, ReplicationFactor: 1}}
	created := call[*kmsg.CreateTopicsResponse](s, create, 7).Topics[0]
	check(s.t, created.ErrorCode.Err())
	s.topicID = created.TopicID
	for p := range int32(partitions) {
		s.await("leader", func() bool { return s.end(p, kmsg.IsolationReadUncommitted) == 0 })
	}
	for i := range s.producerIDs {
		s.await("producer id", func() bool {
			req := kmsg.NewInitProducerIDRequest()
			req.TransactionalID = wire.Null[string]{}
			resp := call[*kmsg.InitProducerIDResponse](s, req, 4)
			s.producerIDs[i] = resp.ProducerID
			return resp.ErrorCode == kmsg.CodeNone
		})
	}
}

func (s *session) end(partition int32, isolation int8) int64 {
	req := &kmsg.ListOffsetsRequest{ReplicaID: kmsg.ReplicaIDConsumer, IsolationLevel: isolation}
	t := kmsg.Add(&req.Topics)
	t.Name = s.topic
	p := kmsg.Add(&t.Partitions)
	p.PartitionIndex = partition
	p.Timestamp = kmsg.TimestampLatest
	return call[*kmsg.ListOffsetsResponse](s, req, 5).Topics[0].Partitions[0].Offset
}
