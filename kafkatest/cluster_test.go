package kafkatest_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kafkatest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/server/coordinator"
	"github.com/kcodec/kcodec/wire"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestBadSettingsAreReportedByEveryCall(t *testing.T) {
	for want, c := range map[string]*kafkatest.Cluster{
		"from 1 to 1000 brokers, not 0": kafkatest.NewCluster(0),
		`"3.10" is no Kafka release`:    kafkatest.NewCluster(1, kafkatest.WithRelease("3.10")),
		"WithAutoCreate":                kafkatest.NewCluster(1, kafkatest.WithAutoCreate(-1)),
		"MaxGroups":                     kafkatest.NewCluster(1, kafkatest.WithGroups(coordinator.Config{MaxGroups: -5})),
	} {
		wantError(t, c.CreateTopic("t", 1), want)
		_, err := c.Dial(t.Context(), "tcp", c.Addrs()[0])
		wantError(t, err, want)
		ledger := c.NewLedger("g")
		ledger.Processed("t", 0, 0, nil)
		wantError(t, ledger.Wait(time.Hour).Err(), want)
		c.Close()
	}
}

func TestBadCalls(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		check(t, f.Kill(2))
		_, dialErr := f.Dial(t.Context(), "tcp", "elsewhere.invalid:9092")
		for want, err := range map[string]error{
			"TOPIC_ALREADY_EXISTS":                f.CreateTopic("t", 1),
			"INVALID_TOPIC_EXCEPTION":             f.CreateTopic("a b", 1),
			"from 1 to 100000 partitions, not 0":  f.CreateTopic("u", 0),
			"from 5 to 100000 partitions, not 4":  f.GrowTopic("t", 4),
			"from 1 to 100000 partitions, not -1": f.RecreateTopic("t", -1),
			`topic "u": UNKNOWN_TOPIC`:            f.DeleteTopic("u"),
			"has no partition -1":                 f.Write("t", -1, "a"),
			"there is no broker 3":                f.Hang(3),
			"broker 2 is killed":                  f.MoveLeader("t", 0, 2),
			"t-0 has no offset 1":                 f.Truncate("t", 0, 1),
			"t-0 has no offset -1":                f.DeleteRecords("t", 0, -1),
			"3 brokers cannot listen on 1":        f.Listen("127.0.0.1:0"),
			"is negative":                         f.RunFaults(t.Context(), kafkatest.Faults{Duration: -1}),
			"are unknown":                         f.RunFaults(t.Context(), kafkatest.Faults{Kinds: 1 << 30}),
			"no broker has this address":          dialErr,
		} {
			wantError(t, err, want)
		}
		check(t, f.DeleteTopic("t")) // it has outlived the refusals
		wantError(t, f.RunFaults(t.Context(), kafkatest.Faults{}), "needs a topic")
	})
}

func TestLoopback(t *testing.T) {
	cluster := kafkatest.NewCluster(2, kafkatest.WithAutoCreate(3))
	defer cluster.Close()
	check(t, cluster.Listen())
	dial := func(broker int) *client {
		conn, err := net.Dial("tcp", cluster.Addrs()[broker])
		check(t, err)
		t.Cleanup(func() { conn.Close() })
		check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		return &client{t: t, conn: conn, frames: kcodec.NewReader(conn)}
	}
	c := dial(1)
	var advertised []string
	for _, b := range c.metadata().Brokers {
		advertised = append(advertised, fmt.Sprintf("%s:%d", b.Host, b.Port))
	}
	equal(t, "the addresses", advertised, cluster.Addrs())
	equal(t, "the new topic", c.layout(), "01 0/0 1/0 0/0")

	check(t, cluster.Kill(0))
	if _, err := dial(0).frames.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("a killed broker gives %v", err)
	}
	cluster.Close()
	if _, err := c.frames.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("a closed cluster gives %v", err)
	}
}

func TestReleases(t *testing.T) {
	// What an ApiVersions request that is too new gets, and the newest Fetch.
	for release, want := range map[string][2]int{"0.11.0": {0, 5}, "2.3": {0, 11}, "2.4": {1, 11}, "3.9.1": {1, 17}} {
		var logged string
		inBubble(t, func(t *testing.T, f fixture) {
			c := f.dial(0)
			refusal := call[*kmsg.APIVersionsResponse](c, kmsg.NewAPIVersionsRequest(), 5)
			equal(t, "the code", refusal.ErrorCode, kmsg.CodeUnsupportedVersion)
			offer := call[*kmsg.APIVersionsResponse](c, kmsg.NewAPIVersionsRequest(), 0)
			newest, err := kcodec.Negotiate(offer, kmsg.KeyFetch, 0, 99)
			check(t, err)
			equal(t, release, [2]int{len(refusal.APIKeys), int(newest)}, want)

			c.send(kmsg.NewFetchRequest(), newest+1)
			_, err = c.frames.Next()
			if !errors.Is(err, io.EOF) || !strings.Contains(logged, "newer than the broker's") {
				t.Errorf("%s: a Fetch that is too new gives %v, and the log has %q", release, err, logged)
			}
		}, kafkatest.WithRelease(release), kafkatest.WithLog(func(format string, args ...any) { logged = fmt.Sprintf(format, args...) }))
	}
}

func TestAPIVersionsFromTheFutureIsRefused(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		c := f.dial(0)
		frame, err := kcodec.AppendRawRequest(nil, &header.Request{APIKey: kmsg.KeyAPIVersions, APIVersion: 99}, []byte("anything"))
		check(t, err)
		_, err = c.conn.Write(frame)
		check(t, err)
		equal(t, "the code", receive[*kmsg.APIVersionsResponse](c, kmsg.KeyAPIVersions, 0).ErrorCode, kmsg.CodeUnsupportedVersion)
	})
}

// Every request is answered at every version, even with nothing filled in. Those that are not listed are refused.
func TestEveryAPI(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		c := f.dial(0)
		served := map[wire.APIKey]bool{}
		for _, api := range call[*kmsg.APIVersionsResponse](c, kmsg.NewAPIVersionsRequest(), 0).APIKeys {
			served[api.APIKey] = true
		}
		for _, api := range kmsg.APIs() {
			for _, version := range versions(api.Key, api.MinVersion) {
				req := kmsg.NewRequest(api.Key)
				if produce, ok := req.(*kmsg.ProduceRequest); ok {
					produce.Acks = kmsg.AcksAll
				}
				refusal := server.ErrorResponse(req, version, kmsg.CodeUnsupportedVersion)
				server.Fit(refusal, version)
				if got := call[wire.Response](c, req, version); !served[api.Key] && !wire.Equal(got, refusal) {
					t.Errorf("%v v%d is not refused", api.Key, version)
				}
			}
		}
	})
}

func TestDamagedFramesCloseOnlyTheirConnection(t *testing.T) {
	for name, frame := range map[string]string{
		"a negative size":    "\xff\xff\xff\xff",
		"a huge size":        "\x7f\xff\xff\xff",
		"an empty frame":     "\x00\x00\x00\x00",
		"an unknown API":     "\x00\x00\x00\x0a\x7f\x00\x00\x00\x00\x00\x00\x01\xff\xff",
		"a missing body":     "\x00\x00\x00\x0a\x00\x01\x00\x04\x00\x00\x00\x01\xff\xff",
		"a negative version": "\x00\x00\x00\x0a\x00\x03\xff\xff\x00\x00\x00\x01\xff\xff",
	} {
		logged := 0
		inBubble(t, func(t *testing.T, f fixture) {
			c := f.dial(0)
			_, err := io.WriteString(c.conn, frame)
			check(t, err)
			_, err = c.frames.Next()
			if !errors.Is(err, io.EOF) || logged != 1 {
				t.Errorf("%s gives %v, and %d lines in the log", name, err, logged)
			}
			equal(t, "the layout", f.dial(0).layout(), "012 0/0 1/0 2/0 0/0")
		}, kafkatest.WithLog(func(string, ...any) { logged++ }))
	}
}

func TestTopicRequests(t *testing.T) {
	inBubble(t, func(t *testing.T, f fixture) {
		c := f.dial(1)
		remove := &kmsg.DeleteTopicsRequest{TopicNames: []string{"t"}}
		create := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestCreatableTopic{{Name: "t", NumPartitions: 1}}}
		grow := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Name: "t", Count: 2}}}
		check(t, f.dial(0).commit(0, 5, -1).Err())
		equal(t, "creating it twice", call[*kmsg.CreateTopicsResponse](c, create, 7).Topics[0].ErrorCode, kmsg.CodeTopicAlreadyExists)
		check(t, call[*kmsg.DeleteTopicsResponse](c, remove, 5).Responses[0].ErrorCode.Err())
		equal(t, "the deleted topic", c.metadata().Topics[0].ErrorCode, kmsg.CodeUnknownTopicOrPartition)
		id := call[*kmsg.CreateTopicsResponse](c, create, 7).Topics[0].TopicID
		check(t, call[*kmsg.CreatePartitionsResponse](c, grow, 3).Results[0].ErrorCode.Err())
		equal(t, "the new topic", c.layout(), "012 0/0 1/0")
		equal(t, "its id", c.topicID, id)
		offset, err := f.Committed("g", "t", 0)
		check(t, err)
		equal(t, "the group's offset in it", offset, -1)
	})
}
