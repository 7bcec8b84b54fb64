package brokers

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
)

// A trio is three brokers in three racks, and a controller of their own, which is node 0. Besides its
// plain listener, each broker has one for SASL over TLS, on which a session lasts for sessionLifetime.
type trio struct {
	*kafka
	t          *testing.T
	properties [4]string
	running    [4]*jvm

	secureAddrs []string
	tls         *tls.Config // trusts the brokers
}

// startTrio takes settings as [Start] does.
func startTrio(t *testing.T, settings ...string) *trio {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	b := &Broker{Release: Newest}
	c := &trio{kafka: &kafka{Broker: b}, t: t}
	addrs, err := freeAddrs(2*len(c.running) - 1)
	grouptest.Check(t, err)
	b.java, err = Newest.java()
	grouptest.Check(t, err)
	b.classpath, err = Newest.classpath(ctx)
	grouptest.Check(t, err)
	b.dir, err = os.MkdirTemp("", "kcodec-kafka")
	grouptest.Check(t, err)
	t.Cleanup(b.Stop)
	addrs, c.secureAddrs = addrs[:len(c.running)], addrs[len(c.running):]
	c.makeCertificate()
	for node, addr := range addrs {
		role, listeners := "controller", "CONTROLLER://"+addr
		if node > 0 {
			role, listeners = "broker", "PLAINTEXT://"+addr+",SASL_SSL://"+c.secureAddrs[node-1]
		}
		c.properties[node], err = b.write(fmt.Sprint(node, ".properties"), strings.Join([]string{
			fmt.Sprintf("node.id=%[1]d\nbroker.rack=rack-%[1]d\nprocess.roles=%s\nlisteners=%s", node, role, listeners),
			"controller.quorum.voters=0@" + addrs[0], "log.dirs=" + filepath.ToSlash(filepath.Join(b.dir, fmt.Sprint("data-", node))), trioSettings,
			c.secureSettings(),
			strings.Join(settings, "\n"),
		}, "\n"))
		grouptest.Check(t, err)
		grouptest.Check(t, b.format(ctx, c.properties[node]))
	}
	c.brokers.Addrs = addrs[1:]
	c.boot(0, 1, 2, 3)
	return c
}

const trioSettings = `controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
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
group.share.min.heartbeat.interval.ms=100
group.share.heartbeat.interval.ms=100
group.share.assignment.interval.ms=0
share.coordinator.state.topic.num.partitions=3
`

const sessionLifetime = 3 * time.Second

// secureSettings offer SCRAM-SHA-512, and OAUTHBEARER with tokens that need no signature.
func (c *trio) secureSettings() string {
	return fmt.Sprintf(`listener.name.sasl_ssl.sasl.enabled.mechanisms=SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
connections.max.reauth.ms=%d
ssl.keystore.type=PEM
ssl.keystore.location=%s
`, sessionLifetime.Milliseconds(), filepath.ToSlash(filepath.Join(c.dir, keystoreFile)))
}

func (c *trio) makeCertificate() {
	grouptest.Check(c.t, c.writeCertificate())
	certificate, err := os.ReadFile(c.CertFile)
	grouptest.Check(c.t, err)
	c.tls = &tls.Config{RootCAs: x509.NewCertPool()}
	c.tls.RootCAs.AppendCertsFromPEM(certificate)
}

// awaitInSync waits until every partition has so many replicas in sync. The first broker must be running.
func (c *trio) awaitInSync(replicas int) {
	grouptest.Eventually(c.t, "the replicas are in sync", func() bool {
		req, resp := kmsg.NewMetadataRequest(), kmsg.NewMetadataResponse()
		req.Topics.Valid = false
		err := new(grouptest.Client).Call(c.t.Context(), c.brokers.Addrs[0], req, resp)
		return err == nil && !slices.ContainsFunc(resp.Topics, func(topic kmsg.MetadataResponseTopic) bool {
			return slices.ContainsFunc(topic.Partitions, func(p kmsg.MetadataResponsePartition) bool { return len(p.ISRNodes) != replicas })
		})
	})
}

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
