package brokers

import (
	"errors"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/internal/producecases"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// TestProduceCases holds against a broker the codes that server.CheckProduce is tested for, and
// checks that Negotiate offers the versions below 3 only where they are served.
func TestProduceCases(t *testing.T) {
	for release := range strings.SplitSeq(*releases, ",") {
		if !Release(release).AtLeast("3.0") {
			continue // older brokers check less
		}
		c := dial(t, start(t, Release(release)).Addr)
		const topic = "produce-cases"
		create := kmsg.NewCreateTopicsRequest()
		created := kmsg.Add(&create.Topics)
		created.Name, created.NumPartitions, created.ReplicationFactor = topic, 1, 1
		succeed(c, 5, create, func(r *kmsg.CreateTopicsResponse) wire.ErrorCode { return r.Topics[0].ErrorCode })
		produce := func(tc producecases.Case) *kmsg.ProduceRequest {
			req := kmsg.NewProduceRequest()
			req.Acks, req.TimeoutMs = -1, 30_000
			data := kmsg.Add(&req.TopicData)
			data.Name, kmsg.Add(&data.PartitionData).Records = topic, tc.Set
			return req
		}
		cases := producecases.All()
		succeed(c, cases[0].Version, produce(cases[0]), produceCode) // waits for the leader

		_, err := kcodec.Negotiate(send[*kmsg.APIVersionsResponse](c, 3, &kmsg.APIVersionsRequest{ClientSoftwareName: "a", ClientSoftwareVersion: "1"}), kmsg.KeyProduce, 0, 2)
		dropped := Release(release).AtLeast("4.0")
		if errors.Is(err, wire.ErrVersion) != dropped {
			t.Errorf("Kafka %s: negotiating Produce v0 to v2: error %v", release, err)
		}
		for _, tc := range cases {
			if tc.Version < 3 && dropped {
				continue
			}
			got := send[*kmsg.ProduceResponse](c, tc.Version, produce(tc)).Responses[0].PartitionResponses[0]
			if got.ErrorCode != tc.Code {
				t.Errorf("Kafka %s: %s: %v %q, want %v", release, tc.Name, got.ErrorCode, got.ErrorMessage.V, tc.Code)
			}
		}
	}
}
