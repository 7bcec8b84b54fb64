package assignors

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/interop/oracle"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A group is a JoinGroup response, with the members that it came from.
type group struct {
	joined  kmsg.JoinGroupResponse
	members []*consumer.Subscription
	counts  map[string]int
}

// randomName draws on characters whose order differs between UTF-8 and UTF-16, and between text and numbers.
func randomName(rng *rand.Rand) (name string) {
	letters := []rune("aB-_019éＡ😀")
	for range 1 + rng.IntN(3) {
		name += string(letters[rng.IntN(len(letters))])
	}
	return name
}

func randomGroup(t *testing.T, rng *rand.Rand, assignor consumer.Assignor) *group {
	g := &group{counts: map[string]int{}}
	g.joined.ProtocolName = wire.Some(string(assignor))
	var topics []string
	for range 1 + rng.IntN(8) {
		topic := fmt.Sprintf("%c%d", "aB._"[rng.IntN(4)], rng.IntN(12))
		topics, g.counts[topic] = append(topics, topic), rng.IntN(1+rng.IntN(40)) // with 0 it does not exist
	}
	subscribed, static := []float64{0.3, 0.7, 1}[rng.IntN(3)], []float64{0, 0.5, 1}[rng.IntN(3)]
	for i := range 1 + rng.IntN(14) {
		member := &consumer.Subscription{Assignors: []consumer.Assignor{assignor}}
		member.Topics = slices.DeleteFunc(slices.Clone(topics), func(string) bool { return rng.Float64() >= subscribed })
		g.members = append(g.members, member)
		m := kmsg.Add(&g.joined.Members)
		m.MemberID = fmt.Sprint(randomName(rng), "/", i)
		if rng.Float64() < static {
			m.GroupInstanceID = wire.Some(fmt.Sprint(randomName(rng), "/", i))
		}
	}
	g.join(t)
	return g
}

func (g *group) join(t *testing.T) {
	for i, member := range g.members {
		var req kmsg.JoinGroupRequest
		if err := member.Fill(&req); err != nil {
			t.Fatal(err)
		}
		g.joined.Members[i].Metadata = req.Protocols[0].Metadata
	}
}

// lead returns each member's assignment, as kcodec's leader makes it.
func (g *group) lead(t *testing.T) [][]byte {
	leader, err := consumer.NewLeader(&g.joined)
	if err != nil {
		t.Fatal(err)
	}
	var req kmsg.SyncGroupRequest
	if err := leader.Assign(&req, g.counts); err != nil {
		t.Fatal(err)
	}
	assignments := make([][]byte, len(g.members))
	for _, a := range req.Assignments {
		assignments[slices.IndexFunc(g.joined.Members, func(m kmsg.JoinGroupResponseMember) bool { return m.MemberID == a.MemberID })] = a.Assignment
	}
	return assignments
}

// startJava starts Java's leader, and returns a function that is like [group.lead].
func startJava(t *testing.T) func(*group, *testing.T) [][]byte {
	classpath, err := oracle.Classpath(t.Context(), oracle.Newest)
	check(t, err)
	cmd := exec.CommandContext(t.Context(), "java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xlog:disable",
		"-cp", classpath, "testdata/Assign.java")
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the context kills it
	in, out := bufio.NewWriter(stdin), bufio.NewReader(stdout)

	return func(g *group, t *testing.T) (assignments [][]byte) {
		var topics []string
		for topic, n := range g.counts {
			topics = append(topics, fmt.Sprint(topic, "=", n))
		}
		fmt.Fprint(in, g.joined.ProtocolName.V, " ", strings.Join(topics, ","))
		for _, m := range g.joined.Members {
			instance := "-"
			if m.GroupInstanceID.Valid {
				instance = hex.EncodeToString([]byte(m.GroupInstanceID.V))
			}
			fmt.Fprintf(in, " %x:%s:%x", m.MemberID, instance, m.Metadata)
		}
		fmt.Fprintln(in)
		check(t, in.Flush())
		line, err := out.ReadString('\n')
		check(t, err)
		for word := range strings.FieldsSeq(line) {
			assignment, err := hex.DecodeString(word)
			check(t, err)
			assignments = append(assignments, assignment)
		}
		return assignments
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func accept(t *testing.T, member *consumer.Subscription, generation int32, assignment []byte) consumer.AssignmentChange {
	change, err := member.Accept(generation, assignment)
	if err != nil {
		t.Fatal(err)
	}
	return change
}

func TestEagerAssignorsEqualJava(t *testing.T) {
	leadInJava := startJava(t)
	for seed := range uint64(4000) {
		assignor := []consumer.Assignor{consumer.Range, consumer.RoundRobin}[seed%2]
		g := randomGroup(t, rand.New(rand.NewPCG(seed, 1)), assignor)
		java := leadInJava(g, t)
		for i, ours := range g.lead(t) {
			want := accept(t, g.members[i], 1, java[i])
			if differs := accept(t, g.members[i], 1, ours); want.Rejoin || differs.Rejoin || len(differs.Added) > 0 {
				t.Fatalf("seed %d, %s: member %q gets %v, and from Java %v", seed, g.joined.ProtocolName.V, g.joined.Members[i].MemberID, g.members[i].Owned(), want.Added)
			}
		}
	}
}

// A group that kcodec has balanced gets a Java leader, which must find the members' claims in their
// metadata. With equal subscriptions Java's assignor also moves nothing that it need not.
func TestJavaKeepsACooperativeAssignment(t *testing.T) {
	leadInJava := startJava(t)
	for seed := range uint64(500) {
		g := randomGroup(t, rand.New(rand.NewPCG(seed, 2)), consumer.CooperativeSticky)
		for _, member := range g.members {
			member.Topics = g.members[0].Topics
		}
		g.join(t)
		for i, ours := range g.lead(t) {
			accept(t, g.members[(i+1)%len(g.members)], 1, ours) // not what a fresh assignment would be
		}
		g.join(t)
		java := leadInJava(g, t)
		for i, member := range g.members {
			if change := accept(t, member, 2, java[i]); change.Rejoin || len(change.Added) > 0 {
				t.Fatalf("seed %d: Java changes the assignment of member %d: %+v", seed, i, change)
			}
		}
	}
}
