package kmsg_test

import (
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

var (
	idOfT = wire.UUID([]byte(strings.Repeat("T", 16)))
	idOfU = wire.UUID([]byte(strings.Repeat("U", 16)))
)

func TestOffsetFetchRequestAtEveryVersion(t *testing.T) {
	const three, member = "\x00\x00\x00\x03", "\x02m\x00\x00\x00\x05"
	const old = "\x00\x01g" + "\x00\x00\x00\x01\x00\x01t" + "\x00\x00\x00\x01" + three
	const topics = "\x02\x02t\x02" + three + "\x00"
	want := []string{
		old, old, old, old, old, old,
		6:  "\x02g" + topics + "\x00",
		7:  "\x02g" + topics + "\x00\x00",
		8:  "\x02\x02g" + topics + "\x00\x00\x00",
		9:  "\x02\x02g" + member + topics + "\x00\x00\x00",
		10: "\x02\x02g" + member + "\x02" + string(idOfT[:]) + "\x02" + three + "\x00\x00\x00\x00",
	}
	req := kmsg.NewOffsetFetchRequest()
	for _, version := range []int16{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 7, 8} { // one request, across the change both ways
		fill := func() {
			req.SetGroup(version, "g")
			req.SetMember("m", 5)
			req.AddTopic("t", idOfT, 3)
		}
		if n := testing.AllocsPerRun(10, fill); n != 1 { // the copy of the partitions
			t.Errorf("v%d: %v allocations", version, n)
		}
		if got, err := req.AppendTo(nil, version); err != nil || string(got) != want[version] {
			t.Errorf("v%d: got %q, %v; want %q", version, got, err, want[version])
		}
	}
}

func TestOffsetFetchRequestTopics(t *testing.T) {
	none := func(*kmsg.OffsetFetchRequest) {}
	noID := func(req *kmsg.OffsetFetchRequest) { req.AddTopic("t", wire.UUID{}, 3) }
	all := func(req *kmsg.OffsetFetchRequest) { noID(req); req.SetAllTopics() }
	for _, tt := range []struct {
		name    string
		version int16
		fill    func(*kmsg.OffsetFetchRequest)
		want    string
		wantErr error
	}{
		{"none is not all", 2, none, "\x00\x01g\x00\x00\x00\x00", nil},
		{"none is not all, in a list", 8, none, "\x02\x02g\x01\x00\x00\x00", nil},
		{"all", 2, all, "\x00\x01g\xff\xff\xff\xff", nil},
		{"all, in a list", 8, all, "\x02\x02g\x00\x00\x00\x00", nil},
		{"all, before it existed", 1, all, "", wire.ErrNull},
		{"a name alone, where ids are sent", 10, noID, "", wire.ErrVersion},
	} {
		var req kmsg.OffsetFetchRequest
		req.SetGroup(tt.version, "g")
		tt.fill(&req)
		if got, err := req.AppendTo(nil, tt.version); !errors.Is(err, tt.wantErr) || string(got) != tt.want {
			t.Errorf("%s: got %q, %v; want %q, %v", tt.name, got, err, tt.want, tt.wantErr)
		}
	}
}

// offsetFetchExchange returns a request for t and u, and a decoded answer that has them the other
// way round: partition 1 of u with the code, then partition 3 of t at offset 42.
func offsetFetchExchange(t *testing.T, version int16, groupCode, code wire.ErrorCode) (*kmsg.OffsetFetchRequest, *kmsg.OffsetFetchResponse) {
	t.Helper()
	req, resp := kmsg.NewOffsetFetchRequest(), kmsg.NewOffsetFetchResponse()
	req.SetGroup(version, "g")
	req.AddTopic("t", idOfT, 3)
	req.AddTopic("u", idOfU, 1)
	if version < 8 {
		resp.ErrorCode = groupCode
		resp.Topics = []kmsg.OffsetFetchResponseTopic{
			{Name: "u", Partitions: []kmsg.OffsetFetchResponsePartition{{PartitionIndex: 1, CommittedOffset: -1, CommittedLeaderEpoch: -1, ErrorCode: code}}},
			{Name: "t", Partitions: []kmsg.OffsetFetchResponsePartition{{PartitionIndex: 3, CommittedOffset: 42, CommittedLeaderEpoch: 9, Metadata: wire.Some("x")}}},
		}
	} else {
		resp.Groups = []kmsg.OffsetFetchResponseGroup{{GroupID: "other", ErrorCode: kmsg.CodeGroupAuthorizationFailed}, {
			GroupID: "g", ErrorCode: groupCode, Topics: []kmsg.OffsetFetchResponseTopics{
				{Name: "u", TopicID: idOfU, Partitions: []kmsg.OffsetFetchResponsePartitions{{PartitionIndex: 1, CommittedOffset: -1, CommittedLeaderEpoch: -1, ErrorCode: code}}},
				{Name: "t", TopicID: idOfT, Partitions: []kmsg.OffsetFetchResponsePartitions{{PartitionIndex: 3, CommittedOffset: 42, CommittedLeaderEpoch: 9, Metadata: wire.Some("x")}}},
			},
		}}
	}
	body, err := resp.AppendTo(nil, version)
	if err == nil {
		_, err = resp.Decode(nil, body, version)
	}
	if err != nil {
		t.Fatal(err)
	}
	return req, resp
}

func TestAppendOffsets(t *testing.T) {
	for version := range kmsg.NewOffsetFetchRequest().Schema().MaxVersion + 1 {
		req, resp := offsetFetchExchange(t, version, kmsg.CodeNone, kmsg.CodeTopicAuthorizationFailed)
		want := []kmsg.FetchedOffset{
			{Topic: "kept"},
			{Topic: "u", PartitionIndex: 1, CommittedOffset: -1, CommittedLeaderEpoch: -1, ErrorCode: kmsg.CodeTopicAuthorizationFailed},
			{Topic: "t", PartitionIndex: 3, CommittedOffset: 42, CommittedLeaderEpoch: -1, Metadata: wire.Some("x")},
		}
		if version >= 5 {
			want[2].CommittedLeaderEpoch = 9
		}
		if version >= 10 {
			want[1].TopicID, want[2].TopicID = idOfU, idOfT
		}
		got, err := resp.AppendOffsets([]kmsg.FetchedOffset{{Topic: "kept"}}, version, req)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("v%d: got %+v, %v; want %+v", version, got, err, want)
		}
		if n := testing.AllocsPerRun(10, func() { got, _ = resp.AppendOffsets(got[:0], version, req) }); n != 0 {
			t.Errorf("v%d: %v allocations", version, n)
		}
	}
}

func TestAppendOffsetsFindsGroupError(t *testing.T) {
	for version := range kmsg.NewOffsetFetchRequest().Schema().MaxVersion + 1 {
		groupCode, code := kmsg.CodeNotCoordinator, kmsg.CodeNone
		if version < 2 {
			groupCode, code = code, groupCode
		}
		req, resp := offsetFetchExchange(t, version, groupCode, code)
		got, err := resp.AppendOffsets(make([]kmsg.FetchedOffset, 1), version, req)
		if len(got) != 1 || !errors.Is(err, kmsg.CodeNotCoordinator.Err()) {
			t.Errorf("v%d: got %+v, %v; want dst as it came, and NOT_COORDINATOR", version, got, err)
		}
	}
}

func TestAppendOffsetsOfAllTopicsHasIDsOnly(t *testing.T) {
	req, resp := offsetFetchExchange(t, 10, kmsg.CodeNone, kmsg.CodeNone)
	req.SetAllTopics()
	got, err := resp.AppendOffsets(nil, 10, req)
	if err != nil || len(got) != 2 || got[0].Topic != "" || got[0].TopicID != idOfU {
		t.Errorf("got %+v, %v; want two partitions, the first with the id of u and no name", got, err)
	}
}

// shuffledExchange returns a v10 request, and an answer with its topics in another order. Topic i
// has i%3 partitions, each at offset i. Every seventh was not asked for, and every fifth is
// asked for and answered twice.
func shuffledExchange(topics int) (*kmsg.OffsetFetchRequest, *kmsg.OffsetFetchResponse) {
	req, resp := kmsg.NewOffsetFetchRequest(), kmsg.NewOffsetFetchResponse()
	req.SetGroup(10, "g")
	g := kmsg.Add(&resp.Groups)
	g.GroupID = "g"
	for i := range topics {
		id := wire.UUID(fmt.Appendf(nil, "%16d", i))
		for range max(2-i%5, 1) {
			if i%7 != 0 {
				req.AddTopic(strconv.Itoa(i), id)
			}
			topic := kmsg.Add(&g.Topics)
			topic.TopicID = id
			for index := range int32(i % 3) {
				p := kmsg.Add(&topic.Partitions)
				p.PartitionIndex, p.CommittedOffset = index, int64(i)
			}
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(g.Topics), reflect.Swapper(g.Topics))
	return req, resp
}

func TestAppendOffsetsNamesShuffledTopics(t *testing.T) {
	for _, topics := range []int{0, 1, 2, 3, 30, 20_000} {
		req, resp := shuffledExchange(topics)
		want := []kmsg.FetchedOffset{{PartitionIndex: 9, CommittedLeaderEpoch: 9}}
		for _, topic := range resp.Groups[0].Topics {
			for _, p := range topic.Partitions {
				o := kmsg.FetchedOffset{TopicID: topic.TopicID, PartitionIndex: p.PartitionIndex, CommittedOffset: p.CommittedOffset, CommittedLeaderEpoch: -1, Metadata: p.Metadata}
				if p.CommittedOffset%7 != 0 {
					o.Topic = fmt.Sprint(p.CommittedOffset)
				}
				want = append(want, o)
			}
		}
		got, err := slices.Clone(want[:1]), error(nil)
		if n := testing.AllocsPerRun(2, func() { got, err = resp.AppendOffsets(got[:1], 10, req) }); n != 0 {
			t.Errorf("%d topics: %v allocations", topics, n)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%d topics: got %.500s, %v; want %.500s", topics, fmt.Sprint(got), err, fmt.Sprint(want))
		}
	}
}

// The time for each topic must not grow with their number.
func BenchmarkAppendOffsetsShuffled(b *testing.B) {
	for _, topics := range []int{200, 2_000, 20_000} {
		b.Run(strconv.Itoa(topics), func(b *testing.B) {
			req, resp := shuffledExchange(topics)
			var offsets []kmsg.FetchedOffset
			for b.Loop() {
				offsets, _ = resp.AppendOffsets(offsets[:0], 10, req)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*topics), "ns/topic")
		})
	}
}

func TestAppendOffsetsRefusesMissingGroup(t *testing.T) {
	req, resp := offsetFetchExchange(t, 8, kmsg.CodeNone, kmsg.CodeNone)
	req.SetGroup(8, "absent")
	if got, err := resp.AppendOffsets(nil, 8, req); got != nil || !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("got %+v, %v; want ErrMalformed", got, err)
	}
}

func ExampleOffsetFetchResponse_AppendOffsets() {
	const version = 10
	id := wire.UUID([]byte("id-from-metadata"))
	req := kmsg.NewOffsetFetchRequest()
	req.SetGroup(version, "billing")
	req.AddTopic("orders", id, 3)

	// The answer has the id of the topic, and not its name.
	body := "\x00\x00\x00\x00\x02\x08billing\x02id-from-metadata" +
		"\x02\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x04\x12\xff\xff\xff\xff\x01\x00\x00\x00\x00\x00\x00\x00\x00"
	var resp kmsg.OffsetFetchResponse
	if _, err := resp.Decode(nil, []byte(body), version); err != nil {
		log.Fatal(err)
	}
	offsets, err := resp.AppendOffsets(nil, version, req)
	if err != nil {
		log.Fatal(err)
	}
	for _, o := range offsets {
		fmt.Println(o.Topic, o.PartitionIndex, o.CommittedOffset, o.ErrorCode)
	}
	// Output: orders 3 1042 NONE
}
