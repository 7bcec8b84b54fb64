package brokers

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Broker is a running Apache Kafka.
type Broker struct {
	Release  Release
	Addr     string // the plain listener
	SASLAddr string // the SASL listener, if the release has one: PLAIN, and with KRaft also SCRAM
	TLSAddr  string // with KRaft, a listener for SASL over TLS
	CertFile string // its certificate, in PEM

	java, classpath string
	dir             string // configuration, data and logs
	jvms            []*jvm
}

var (
	kafkaStarted     = regexp.MustCompile(`Kafka ?Server.* started`)
	zooKeeperStarted = regexp.MustCompile(`binding to port`)
)

// Start fetches the release if need be, and returns once it serves requests. The caller must
// call [Broker.Stop]. An error includes the end of the logs. Settings are lines such as
// "num.partitions=8", which go over the usual configuration.
func Start(ctx context.Context, release Release, settings ...string) (*Broker, error) {
	b := &Broker{Release: release}
	if err := b.start(ctx, settings); err != nil {
		defer b.Stop()
		return nil, fmt.Errorf("starting Kafka %s: %w\n%s", release, err, b.Logs())
	}
	return b, nil
}

func (b *Broker) start(ctx context.Context, settings []string) (err error) {
	if b.java, err = b.Release.java(); err != nil {
		return err
	}
	if b.classpath, err = b.Release.classpath(ctx); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "kcodec-kafka"); err != nil {
		return err
	}
	addrs, err := freeAddrs(4)
	if err != nil {
		return err
	}
	controller := addrs[0]
	b.Addr = addrs[1]
	if b.Release.HasSASLPlain() {
		b.SASLAddr = addrs[2]
	}
	if b.Release.KRaft() {
		b.TLSAddr = addrs[3]
		if err := b.writeCertificate(); err != nil {
			return err
		}
	}
	if _, err := b.write("log4j.properties", log4jProperties); err != nil {
		return err
	}
	properties, err := b.write("server.properties", b.serverProperties(controller)+strings.Join(settings, "\n"))
	if err != nil {
		return err
	}
	if b.Release.KRaft() {
		err = b.format(ctx, properties)
	} else {
		err = b.startZooKeeper(ctx, controller)
	}
	if err != nil {
		return err
	}
	kafka, err := b.startJVM("kafka", "kafka.Kafka", properties)
	if err != nil {
		return err
	}
	return kafka.await(ctx, kafkaStarted)
}

// Restart kills the broker, and returns once it serves requests again, from the same files.
// Under KRaft it must wait for broker.session.timeout.ms, so start it with less than the usual minute.
func (b *Broker) Restart(ctx context.Context) error {
	b.jvms[len(b.jvms)-1].stop()
	kafka, err := b.startJVM(fmt.Sprint("kafka-", len(b.jvms)), "kafka.Kafka", filepath.Join(b.dir, "server.properties"))
	if err != nil {
		return err
	}
	return kafka.await(ctx, kafkaStarted)
}

// format prepares the storage of a KRaft node.
func (b *Broker) format(ctx context.Context, properties string) error {
	const clusterID = "a2NvZGVjLWludGVyb3AtMQ"
	args := []string{"kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", properties}
	if b.Release.AtLeast("3.5") {
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			args = append(args, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, User, Password))
		}
	}
	out, err := b.Java(ctx, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("formatting the storage: %w\n%s", err, out)
	}
	return nil
}

func (b *Broker) startZooKeeper(ctx context.Context, addr string) error {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return err
	}
	properties, err := b.write("zookeeper.properties", b.zooKeeperProperties(host, port))
	if err != nil {
		return err
	}
	zooKeeper, err := b.startJVM("zookeeper", "org.apache.zookeeper.server.ZooKeeperServerMain", properties)
	if err != nil {
		return err
	}
	return zooKeeper.await(ctx, zooKeeperStarted)
}

// Java returns a command that runs Java with the release on its class path, clients included.
func (b *Broker) Java(ctx context.Context, args ...string) *exec.Cmd {
	log4j := "-Dlog4j.configuration=file:" + filepath.ToSlash(filepath.Join(b.dir, "log4j.properties"))
	cmd := exec.CommandContext(ctx, b.java, slices.Concat(quickJVM, []string{log4j, "-cp", b.classpath}, args)...)
	dieWithParent(cmd)
	return cmd
}

// Logs returns the end of the log of each process.
func (b *Broker) Logs() string {
	var logs strings.Builder
	for _, j := range b.jvms {
		fmt.Fprintf(&logs, "--- end of the log of %s\n%s", j.name, j.tail(100))
	}
	return logs.String()
}

// Stop ends the processes that Start began, and removes their files.
func (b *Broker) Stop() {
	for _, j := range slices.Backward(b.jvms) {
		j.stop()
	}
	_ = os.RemoveAll(b.dir) // at worst, a temporary folder stays
}

func (b *Broker) write(name, content string) (path string, err error) {
	path = filepath.Join(b.dir, name)
	return path, os.WriteFile(path, []byte(content), 0o600)
}

// freeAddrs returns n different loopback addresses on which nothing listens.
func freeAddrs(n int) ([]string, error) {
	var addrs []string
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close() // held until all are chosen, so that they differ
		addrs = append(addrs, l.Addr().String())
	}
	return addrs, nil
}
