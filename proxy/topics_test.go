package proxy_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

func TestRecordSetsGiveTheNameOrFailAtEveryVersion(t *testing.T) {
	produce, share := kmsg.NewProduceRequest(), kmsg.NewShareFetchResponse()
	data := kmsg.Add(&produce.TopicData)
	data.Name, data.TopicID, kmsg.Add(&data.PartitionData).Records = "payments", paymentsID, cardRecords()
	shared := kmsg.Add(&share.Responses)
	shared.TopicID, kmsg.Add(&shared.Partitions).Records = paymentsID, cardRecords()
	fetch := fetched(0)
	fetch.Responses[0].TopicID = paymentsID

	var topics proxy.Topics
	topics.Learn(metadata(newest))
	for m, idsFrom := range map[wire.Message]int16{produce: 13, fetch: 13, share: 0} {
		for version := m.Schema().MinVersion; version <= m.Schema().MaxVersion; version++ {
			for _, known := range []*proxy.Topics{&topics, new(proxy.Topics), nil} {
				var got string
				err := proxy.RecordSets(msgtest.Decoded(m, version), known, func(topic string, _ int32, _ *[]byte) error {
					got = topic
					return io.EOF
				})
				want, wantErr := "payments", io.EOF
				if known != &topics && version >= idsFrom {
					want, wantErr = "", kmsg.CodeUnknownTopicID.Err()
				}
				if got != want || !errors.Is(err, wantErr) {
					t.Errorf("%s v%d: %q, %v; want %q, %v", m.Schema().Name, version, got, err, want, wantErr)
				}
			}
		}
	}
}

func TestTheRefusalOfAnUnknownIDCanBePassedOn(t *testing.T) {
	req := kmsg.NewFetchRequest()
	topic := kmsg.Add(&req.Topics)
	topic.TopicID, kmsg.Add(&topic.Partitions).Partition = paymentsID, 0
	resp := server.ErrorResponse(req, 13, kmsg.CodeUnknownTopicID)
	if err := proxy.RecordSets(resp, new(proxy.Topics), func(string, int32, *[]byte) error { return io.EOF }); err != nil {
		t.Error(err)
	}
}

func TestLearnFromEveryResponseThatGivesBoth(t *testing.T) {
	var got []string
	for _, m := range msgtest.All() {
		if resp, ok := m.(wire.Response); ok {
			populate(m, m.Schema().MaxVersion)
			var topics proxy.Topics
			topics.Learn(resp)
			if name, ok := topics.Name(wire.UUID{1}); ok {
				got = append(got, resp.APIKey().String())
				if !strings.Contains(name, "Topic") && !strings.HasSuffix(name, "Responses.Name") {
					t.Errorf("%s is taken for a topic's name", name)
				}
			}
		}
	}
	for _, want := range []string{"Metadata", "CreateTopics", "DeleteTopics", "DescribeTopicPartitions", "ConsumerGroupDescribe", "ShareGroupDescribe", "DescribeShareGroupOffsets"} {
		if !slices.Contains(got, want) {
			t.Errorf("nothing is learned from %s", want)
		}
	}
}

// A broker refuses to delete a topic that is given by both name and id, and echoes both.
func TestAClientCannotTeachAFalseName(t *testing.T) {
	var topics proxy.Topics
	topics.Learn(metadata(newest))
	echo := kmsg.NewDeleteTopicsResponse()
	entry := kmsg.Add(&echo.Responses)
	entry.Name, entry.TopicID, entry.ErrorCode = wire.Some("public"), paymentsID, kmsg.CodeInvalidRequest
	topics.Learn(msgtest.Decoded(echo, newest))
	if name, _ := topics.Name(paymentsID); name != "payments" {
		t.Errorf("the name is %q", name)
	}
}

func TestTopicsAreSharedAndKeepNoViewOfTheFrame(t *testing.T) {
	var topics proxy.Topics
	var connections sync.WaitGroup
	for k := range byte(4) {
		connections.Add(1)
		go func() {
			defer connections.Done()
			resp := metadata(12)
			resp.Topics[0].TopicID[0] = k
			frame := must(resp.AppendTo(nil, 12))
			must(resp.Decode(&wire.Decoder{UnsafeStrings: true}, frame, 12))
			topics.Learn(resp)
			copy(frame, bytes.Repeat([]byte("x"), len(frame)))
			if name, _ := topics.Name(resp.Topics[0].TopicID); name != "payments" {
				t.Errorf("the name is %q", name)
			}
		}()
	}
	connections.Wait()
}

func TestTopicsKeepEveryNameAsTheyGrow(t *testing.T) {
	names := map[wire.UUID]string{}
	for k := range 5000 {
		var id wire.UUID
		binary.BigEndian.PutUint16(id[k%15:], uint16(k+1))
		names[id] = strconv.Itoa(k)
	}
	topics := knowing(names)
	for id, want := range names {
		if got, _ := topics.Name(id); got != want {
			t.Fatalf("%v is %q, want %q", id, got, want)
		}
	}
	if name, ok := topics.Name(wire.UUID{1, 2, 3}); ok {
		t.Errorf("an unknown id is %q", name)
	}
}
