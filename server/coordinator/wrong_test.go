package coordinator

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/wire"
)

// Every field is random but the names and ids, so that the requests reach groups that have members.
func TestRequestsWithAnyValuesAreAnswered(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		h := newHarness(t, noDelays())
		settle(h.consumer("a", "orders"))
		waiting := 0
		for range 200 {
			api := APIs()[random.IntN(len(APIs()))]
			version := api.MinVersion + int16(random.IntN(int(api.MaxVersion-api.MinVersion)+1))
			req := kmsg.NewRequest(api.Key)
			msgtest.Fill(req, version, random.Int64())
			proxy.Names(req, version, func(_ proxy.Kind, name *string) { *name = []string{groupID, "orders"}[random.IntN(2)] })
			proxy.TopicIDs(req, version, func(id *wire.UUID) { *id = ordersID })
			admit(req, random)
			waiting++
			h.sendTo(version, req, func(wire.Response) { waiting-- })
			h.wait(time.Duration(random.IntN(200)) * time.Millisecond)
		}
		h.wait(30 * 24 * time.Hour) // longer than any rebalance timeout
		equal(t, "calls without an answer", waiting, 0)
	}
}

// admit sets the fields that would have nearly every request refused at once.
func admit(req wire.Request, random *rand.Rand) {
	switch req := req.(type) {
	case *kmsg.JoinGroupRequest:
		req.MemberID = ""
		req.SessionTimeoutMs = 10_000
		req.ProtocolType = "consumer"
		for k := range req.Protocols {
			req.Protocols[k].Name = "range"
		}
	case *kmsg.ConsumerGroupHeartbeatRequest:
		req.MemberID = []string{"a", "b", "c"}[random.IntN(3)]
		req.MemberEpoch = random.Int32N(5) - 2
		req.ServerAssignor = wire.Null[string]{}
		req.TopicPartitions.V = nil
	case *kmsg.OffsetCommitRequest:
		req.GenerationIDOrMemberEpoch = -1
		req.MemberID = ""
		for _, topic := range req.Topics {
			for k := range topic.Partitions {
				topic.Partitions[k].PartitionIndex = random.Int32N(5)
			}
		}
	}
}
