package brokers

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/kmsg"
)

// javaPeer starts the KafkaConsumer of the broker's own release, with settings such as "a=b".
func (k *kafka) javaPeer(settings ...string) func(*testing.T, *grouptest.Fixture) grouptest.Peer {
	return func(t *testing.T, f *grouptest.Fixture) grouptest.Peer {
		return k.startJava(t, "Peer", append([]string{f.Addrs[0], f.Group, f.Topic}, settings...)...)
	}
}

func testGroupWithJava(t *testing.T, k *kafka) { grouptest.RunWithPeer(t, k.brokers, k.javaPeer()) }

// javaSettings has the setting that makes Java's consumer share a group with ours in each protocol.
var javaSettings = map[grouptest.Protocol]string{
	"":                                  "partition.assignment.strategy=org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
	grouptest.ProtocolRange:             "partition.assignment.strategy=org.apache.kafka.clients.consumer.RangeAssignor",
	grouptest.ProtocolRoundRobin:        "partition.assignment.strategy=org.apache.kafka.clients.consumer.RoundRobinAssignor",
	grouptest.ProtocolCooperativeSticky: "partition.assignment.strategy=org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
	grouptest.ProtocolConsumer:          "group.protocol=consumer",
}

func TestConsumerProtocols(t *testing.T) { grouptest.RunProtocols(t, shared(t).brokers) }

func TestConsumerWithJava(t *testing.T) {
	k := shared(t)
	for protocol, setting := range javaSettings {
		grouptest.RunChurnWithPeer(t, k.brokers, protocol, k.javaPeer(setting))
	}
}

func TestConsumerWithJavaOverSCRAM(t *testing.T) {
	k := shared(t)
	for _, tt := range []struct {
		protocol  grouptest.Protocol
		mechanism string
		sasl      client.SASL
	}{
		{grouptest.ProtocolCooperativeSticky, "SCRAM-SHA-256", client.ScramSHA256(User, Password)},
		{grouptest.ProtocolConsumer, "SCRAM-SHA-512", client.ScramSHA512(User, Password)},
	} {
		b := k.brokers
		b.Connect = func(cfg *client.Config) {
			cfg.Brokers = []string{k.SASLAddr}
			cfg.SASL = tt.sasl
		}
		grouptest.RunChurnWithPeer(t, b, tt.protocol, k.javaPeer(javaSettings[tt.protocol],
			"bootstrap.servers="+k.SASLAddr, "security.protocol=SASL_PLAINTEXT", "sasl.mechanism="+tt.mechanism,
			fmt.Sprintf("sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q;", User, Password)))
	}
}

func TestConsumerReportsADamagedSegment(t *testing.T) {
	k := shared(t)
	f := grouptest.NewFixture(t, k.brokers)
	f.Write(0, 3)
	segment, err := os.OpenFile(filepath.Join(k.dir, "data", f.Partition(0).String(), "00000000000000000000.log"), os.O_WRONLY, 0)
	grouptest.Check(t, err)
	_, err = segment.WriteAt([]byte{0, 0, 0, 1}, 8) // the length of the first batch
	grouptest.Check(t, errors.Join(err, segment.Close()))
	f.Commit(0, 1)
	if err := f.NewMember("a").Failure(); !errors.Is(err, kmsg.CodeCorruptMessage.Err()) {
		t.Errorf("Run: %v, want CORRUPT_MESSAGE", err)
	}
}

func TestConsumerCommand(t *testing.T) {
	k, program := shared(t), filepath.Join(t.TempDir(), "consumer")
	if out, err := exec.Command("go", "build", "-C", "../../examples", "-o", program, "./consumer").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	for _, tt := range []struct{ name, addr, flags, password, complaint string }{
		{"PLAIN", k.SASLAddr, "-sasl plain -user alice", Password, ""},
		{"SCRAM", k.SASLAddr, "-sasl scram-sha-256 -user alice -protocol cooperative-sticky", Password, ""},
		{"SCRAM over TLS", k.TLSAddr, "-tls -sasl scram-sha-512 -user alice -protocol consumer", Password, ""},
		{"wrong password", k.SASLAddr, "-sasl scram-sha-512 -user alice", "wrong", "SASL_AUTHENTICATION_FAILED"},
		{"mechanism is off", k.TLSAddr, "-tls -sasl plain -user alice", Password, `offers ["SCRAM-SHA-512"]`},
		{"SASL is missing", k.SASLAddr, "", "", "give -sasl"},
		{"SASL is not wanted", k.Addr, "-sasl plain -user alice", Password, "does not use SASL"},
		{"TLS is missing", k.TLSAddr, "", "", "TLS"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := grouptest.NewFixture(t, k.brokers)
			f.Write(0, 1)
			cmd := exec.CommandContext(grouptest.Context(t), program, append(strings.Fields(tt.flags), "-brokers", tt.addr, "-topic", f.Topic, "-group", f.Group)...)
			var log strings.Builder
			cmd.Env, cmd.Stderr = append(os.Environ(), "KAFKA_PASSWORD="+tt.password, "SSL_CERT_FILE="+k.CertFile), &log
			stdout, err := cmd.StdoutPipe()
			grouptest.Check(t, errors.Join(err, cmd.Start()))
			line, err := bufio.NewReader(stdout).ReadString('\n')
			if !errors.Is(err, io.EOF) {
				grouptest.Check(t, cmd.Process.Signal(syscall.SIGTERM))
			}
			err = cmd.Wait()
			if _, last, _ := strings.Cut(log.String(), "consumer: "); tt.complaint != "" {
				if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(last, tt.complaint) {
					t.Errorf("it ended with %v, want 1 and %q; it logged:\n%s", err, tt.complaint, &log)
				}
				return
			}
			if err != nil || !strings.Contains(line, f.Written[0]) {
				t.Fatalf("it printed %q, ended with %v, and logged:\n%s", line, err, &log)
			}
			f.Written = f.Write(0, 1) // it has committed, and left
			f.AwaitReadOnce(f.NewMember("successor").Start())
		})
	}
}

// AddCommit and AddListOffsets rely on this in requests with many topics.
func TestConsumerMayListATopicTwice(t *testing.T) {
	f, ctx := grouptest.NewFixture(t, shared(t).brokers), grouptest.Context(t)
	md, want := f.Metadata(), map[int32]int64{0: 3, 1: 5}
	commit, list := kmsg.NewOffsetCommitRequest(), kmsg.NewListOffsetsRequest()
	commit.GroupID, list.ReplicaID = f.Group, kmsg.ReplicaIDConsumer
	for index, offset := range want {
		f.Write(index, int(offset))
		topic := kmsg.Add(&commit.Topics) // an entry of its own for each partition
		topic.Name, topic.TopicID = f.Topic, md.IDs[f.Topic]
		consumer.AddCommit(commit, f.Partition(index), md.IDs[f.Topic], offset-1, -1)
		kmsg.Add(&list.Topics).Name = f.Topic
		consumer.AddListOffsets(list, f.Partition(index), kmsg.TimestampLatest)
	}

	listed, got := kmsg.NewListOffsetsResponse(), map[int32]int64{}
	grouptest.Check(t, f.Client.Call(ctx, md.Leaders[f.Partition(0)].Addr, list, listed))
	for _, topic := range listed.Topics {
		for _, p := range topic.Partitions {
			got[p.PartitionIndex] = p.Offset
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("ListOffsets gives %v, want %v", got, want)
	}

	committed := kmsg.NewOffsetCommitResponse()
	grouptest.Check(t, f.Client.Retry(ctx, func() error {
		if err := f.Client.Call(ctx, f.Coordinator(), commit, committed); err != nil {
			return err
		}
		return committed.Topics[0].Partitions[0].ErrorCode.Err()
	}))
	read := slices.Sorted(slices.Values(f.NewMember("a").Read(2)))
	if len(read) != 2 || read[1] != f.Written[len(f.Written)-1] {
		t.Errorf("after the commit the group reads %q, want the last record of each partition", read)
	}
}

func TestExactlyOnceRecipe(t *testing.T) { grouptest.RunExactlyOnce(t, shared(t).brokers) }
