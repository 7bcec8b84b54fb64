package brokers

import (
	"testing"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
)

// testGroupWithJava shares a group with the KafkaConsumer of the broker's own release.
func testGroupWithJava(t *testing.T, k *kafka) {
	grouptest.RunWithPeer(t, k.brokers, func(t *testing.T, f *grouptest.Fixture) grouptest.Peer {
		return k.startJava(t, "Peer", k.Addr, f.Group, f.Topic)
	})
}
