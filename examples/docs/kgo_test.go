package docs

import (
	"context"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	franz "github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func send(ctx context.Context, client *kgo.Client, req wire.Request, version int16) (wire.Response, error) {
	body, err := req.AppendTo(nil, version)
	if err != nil {
		return nil, err
	}
	theirs := franz.RequestForKey(int16(req.APIKey()))
	theirs.SetVersion(version)
	if err := theirs.ReadFrom(body); err != nil {
		return nil, err
	}
	answer, err := client.Request(ctx, theirs)
	if err != nil {
		return nil, err
	} else if answer.GetVersion() != version {
		return nil, fmt.Errorf("kgo sent v%d, not v%d", answer.GetVersion(), version)
	}
	resp := req.NewResponse()
	_, err = resp.Decode(nil, answer.AppendTo(nil), version)
	return resp, err
}

func TestKgoRoutesAConvertedRequest(t *testing.T) {
	const partitions = 9
	cluster, err := kfake.NewCluster(kfake.NumBrokers(3), kfake.SeedTopics(partitions, "orders"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	req := kmsg.NewListOffsetsRequest()
	topic := kmsg.Add(&req.Topics)
	req.ReplicaID, topic.Name = kmsg.ReplicaIDConsumer, "orders"
	for index := range int32(partitions) {
		if err := cluster.MoveTopicPartition("orders", index, index%3); err != nil {
			t.Fatal(err)
		}
		p := kmsg.Add(&topic.Partitions)
		p.PartitionIndex, p.Timestamp = index, kmsg.TimestampLatest
	}
	for _, version := range []int16{1, 10} { // the oldest and the newest that kfake serves
		versions := kversion.Stable()
		versions.SetMaxKeyVersion(int16(req.APIKey()), version)
		client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()[0]), kgo.MaxVersions(versions))
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		resp, err := send(t.Context(), client, req, version)
		if err != nil {
			t.Fatal(err)
		}
		answered := 0
		for _, p := range resp.(*kmsg.ListOffsetsResponse).Topics[0].Partitions {
			if p.ErrorCode == 0 && p.Offset == 0 {
				answered++
			}
		}
		if answered != partitions {
			t.Errorf("v%d: the leaders of %d partitions answered: %+v", version, answered, resp)
		}
		if _, err := send(t.Context(), client, req, 4); err == nil {
			t.Errorf("a client that sends v%d took a request for v4", version)
		}
	}
}
