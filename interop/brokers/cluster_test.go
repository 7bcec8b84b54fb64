package brokers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
)

// A trio is three brokers in three racks, and a controller of their own, which is node 0.
type trio struct {
	*kafka
	t          *testing.T
	properties [4]string
	running    [4]*jvm
}

func startTrio(t *testing.T) *trio {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	b := &Broker{Release: Newest}
	c := &trio{kafka: &kafka{Broker: b}, t: t}
	addrs, err := freeAddrs(len(c.running))
	grouptest.Check(t, err)
	b.java, err = Newest.java()
	grouptest.Check(t, err)
	b.classpath, err = Newest.classpath(ctx)
	grouptest.Check(t, err)
	b.dir, err = os.MkdirTemp("", "kcodec-kafka")
	grouptest.Check(t, err)
	t.Cleanup(b.Stop)
	for node, addr := range addrs {
		role, listener := "broker", "PLAINTEXT"
		if node == 0 {
			role, listener = "controller", "CONTROLLER"
		}
		c.properties[node], err = b.write(fmt.Sprint(node, ".properties"), strings.Join([]string{
			fmt.Sprintf("node.id=%[1]d\nbroker.rack=rack-%[1]d\nprocess.roles=%s\nlisteners=%s://%s", node, role, listener, addr),
			"controller.quorum.voters=0@" + addrs[0], "log.dirs=" + filepath.ToSlash(filepath.Join(b.dir, fmt.Sprint("data-", node))), trioSettings,
		}, "\n"))
		grouptest.Check(t, err)
		grouptest.Check(t, b.format(ctx, c.properties[node]))
	}
	c.brokers.Addrs = addrs[1:]
	c.boot(0, 1, 2, 3)
	return c
}

const trioSettings = `controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
num.partitions=4
default.replication.factor=3
offsets.topic.num.partitions=3
log.cleaner.enable=false
log.index.size.max.bytes=65536
broker.session.timeout.ms=4000
broker.heartbeat.interval.ms=500
unclean.leader.election.enable=true
unclean.leader.election.interval.ms=1000
replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector
group.initial.rebalance.delay.ms=0
group.consumer.min.heartbeat.interval.ms=100
group.consumer.heartbeat.interval.ms=100
group.consumer.assignment.interval.ms=0
`

func (c *trio) boot(nodes ...int) {
	var err error
	for _, node := range nodes {
		c.running[node], err = c.startJVM(fmt.Sprint("node-", node), "kafka.Kafka", c.properties[node])
		grouptest.Check(c.t, err)
	}
	for _, node := range nodes {
		grouptest.Check(c.t, c.running[node].await(grouptest.Context(c.t), kafkaStarted))
	}
}

func (c *trio) kill(nodes ...int) {
	for _, node := range nodes {
		c.running[node].stop()
	}
}
