package brokers

import (
	"fmt"
	"path/filepath"
)

// The one account of the SASL listeners.
const (
	User     = "alice"
	Password = "alice-secret"
)

// Partitions is the size of a topic that the broker creates on first use.
const Partitions = 4

// log4jProperties serves the releases that log through log4j 1 and not through slf4j.
const log4jProperties = `log4j.rootLogger=INFO, out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.Target=System.err
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
`

// serverProperties configures a single node that is quick to form a group. The controller is
// the address of the KRaft listener, or of ZooKeeper.
func (b *Broker) serverProperties(controller string) string {
	p := fmt.Sprintf(`log.dirs=%s
num.partitions=%d
num.network.threads=2
num.io.threads=2
log.cleaner.enable=false
log.index.size.max.bytes=65536
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
`, filepath.ToSlash(filepath.Join(b.dir, "data")), Partitions)

	listeners := "PLAINTEXT://" + b.Addr
	if b.Release.HasSASLPlain() {
		listeners += ",SASL_PLAINTEXT://" + b.SASLAddr
		p += fmt.Sprintf(`sasl.enabled.mechanisms=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%s=%q;
`, User, Password)
	}
	if b.Release.KRaft() {
		listeners += ",SASL_SSL://" + b.TLSAddr
		p += fmt.Sprintf(`sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config=%[1]s
listener.name.sasl_plaintext.scram-sha-512.sasl.jaas.config=%[1]s
listener.name.sasl_ssl.sasl.enabled.mechanisms=SCRAM-SHA-512
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=%[1]s
ssl.keystore.type=PEM
ssl.keystore.location=%s
`, "org.apache.kafka.common.security.scram.ScramLoginModule required;", filepath.ToSlash(filepath.Join(b.dir, keystoreFile)))
	}
	p += "advertised.listeners=" + listeners + "\n"

	if !b.Release.KRaft() {
		return p + fmt.Sprintf(`broker.id=1
listeners=%s
zookeeper.connect=%s
zookeeper.session.timeout.ms=60000
zookeeper.connection.timeout.ms=60000
`, listeners, controller)
	}
	if !b.Release.AtLeast("4.0") { // KIP-848 is a preview there, and off by default
		p += "group.coordinator.rebalance.protocols=classic,consumer\n"
	}
	return p + fmt.Sprintf(`node.id=1
process.roles=broker,controller
listeners=%s,CONTROLLER://%[2]s
controller.quorum.voters=1@%[2]s
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
broker.session.timeout.ms=60000
group.consumer.min.heartbeat.interval.ms=100
group.consumer.heartbeat.interval.ms=100
group.consumer.assignment.interval.ms=0
group.share.min.heartbeat.interval.ms=100
group.share.heartbeat.interval.ms=100
group.share.assignment.interval.ms=0
group.share.min.record.lock.duration.ms=1000
share.coordinator.state.topic.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
`, listeners, controller)
}

// zooKeeperProperties configures a single ZooKeeper server.
func (b *Broker) zooKeeperProperties(host, port string) string {
	return fmt.Sprintf(`dataDir=%s
clientPortAddress=%s
clientPort=%s
forceSync=no
preAllocSize=1024
admin.enableServer=false
`, filepath.ToSlash(filepath.Join(b.dir, "zookeeper")), host, port)
}
