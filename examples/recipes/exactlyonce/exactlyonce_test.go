package exactlyonce_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
)

func TestEachResultIsWrittenOnce(t *testing.T) {
	brokers, err := kfake.NewCluster(kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(grouptest.Partitions))
	grouptest.Check(t, err)
	t.Cleanup(brokers.Close)
	grouptest.RunExactlyOnce(t, grouptest.Brokers{Addrs: brokers.ListenAddrs()})
}
