package grouptest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// Run runs, as parallel subtests, the scenarios that any broker from Kafka 0.9 on can take part in.
func Run(t *testing.T, b Brokers) {
	for _, s := range []struct {
		name string
		run  func(*testing.T, *Fixture)
	}{
		{"client id decides, a first", func(t *testing.T, f *Fixture) { clientIDDecides(t, f, "a", "b") }},
		{"client id decides, b first", func(t *testing.T, f *Fixture) { clientIDDecides(t, f, "b", "a") }},
		{"close commits, then leaves", closeCommitsThenLeaves},
		{"manual commit", manualCommit},
		{"static member", staticMember},
		{"rebalances", rebalances},
		{"dropped member", droppedMember},
		{"offset out of range", offsetOutOfRange},
		{"reset to latest", resetToLatest},
		{"batch larger than a fetch", largeBatch},
		{"compression", compression},
		{"missing topic", func(t *testing.T, f *Fixture) { missingTopic(t, f, "") }},
		{"cooperative rebalance", func(t *testing.T, f *Fixture) { keptPartitionsAreNotRevoked(t, f, ProtocolCooperativeSticky) }},
	} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.run(t, NewFixture(t, b))
		})
	}
}

func clientIDDecides(t *testing.T, f *Fixture, first, second string) {
	members := map[string]*Member{first: f.NewMember(first).Start()}
	members[first].AwaitAssignment(f.All()...)
	members[second] = f.NewMember(second).Start()
	members["a"].AwaitAssignment(f.All()[:2]...)
	members["b"].AwaitAssignment(f.All()[2:]...)
	if !members[first].IsLeader() {
		t.Errorf("%s joined first, and is not the leader", first)
	}
	f.WriteAll(1)
	f.AwaitReadOnce(members["a"], members["b"])

	for clientID, m := range members {
		Eventually(t, "a heartbeat is sent", func() bool { return len(m.Exchanges(kmsg.KeyHeartbeat)) > 0 })
		m.Stop()
		checkNames(t, clientID, m.Exchanges())
	}
}

// checkNames checks that every request has the client id in its header, and that the member joins
// without a member id until the broker gives it one, which it uses from then on.
func checkNames(t *testing.T, clientID string, exchanges []Exchange) {
	t.Helper()
	var name string
	for _, x := range exchanges {
		if x.Header.ClientID != wire.Some(clientID) {
			t.Errorf("%v has the client id %v, want %q", x.Header.APIKey, x.Header.ClientID, clientID)
		}
		if id, ok := memberIDOf(x.Request); ok && id != name {
			t.Errorf("%v has the member id %q, want %q", x.Header.APIKey, id, name)
		}
		resp, ok := x.Response.(*kmsg.JoinGroupResponse)
		if !ok || name != "" || resp.ErrorCode.Retriable() {
			continue
		}
		name = resp.MemberID
		if required := resp.ErrorCode == kmsg.CodeMemberIDRequired; required != (x.Header.APIVersion >= 4) {
			t.Errorf("the first JoinGroup, v%d, got %v", x.Header.APIVersion, resp.ErrorCode)
		}
	}
	if suffix, ok := strings.CutPrefix(name, clientID+"-"); !ok || suffix == "" {
		t.Errorf("the member id is %q, want %s-<suffix>", name, clientID)
	}
}

func memberIDOf(req wire.Request) (id string, ok bool) {
	switch req := req.(type) {
	case *kmsg.JoinGroupRequest:
		return req.MemberID, true
	case *kmsg.SyncGroupRequest:
		return req.MemberID, true
	case *kmsg.HeartbeatRequest:
		return req.MemberID, true
	case *kmsg.OffsetCommitRequest:
		return req.MemberID, true
	case *kmsg.LeaveGroupRequest:
		if len(req.Members) > 0 {
			return req.Members[0].MemberID, true
		}
		return req.MemberID, true
	}
	return "", false
}

func closeCommitsThenLeaves(t *testing.T, f *Fixture) {
	f.Write(1, 10)
	f.Write(2, 10)
	m := f.NewMember("a", func(cfg *client.Config) { cfg.MaxPollRecords = 3 })
	m.Read(13) // all of one partition, and the start of a batch that was fetched whole
	want := map[int32]int64{}
	for _, value := range m.Values() {
		want[int32(1+slices.Index(f.Written, value)/10)]++
	}
	m.Stop()

	sent := m.Exchanges(kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup)
	if len(sent) != 2 || sent[0].Header.APIKey != kmsg.KeyOffsetCommit || sent[1].Header.APIKey != kmsg.KeyLeaveGroup {
		t.Fatalf("sent %+v, want one OffsetCommit and one LeaveGroup", sent)
	}
	commit, leave := sent[0], sent[1]
	got := Offsets(commit)
	for _, p := range f.All() {
		if got[p.Index] != want[p.Index] {
			t.Errorf("committed %v, want %v", got, want)
		}
	}
	if commit.Answered == 0 || leave.Sent < commit.Answered {
		t.Error("LeaveGroup did not wait for the answer to OffsetCommit")
	}
	Check(t, leave.Response.(*kmsg.LeaveGroupResponse).Err())
	if n := m.Open(); n != 0 {
		t.Errorf("%d connections are still open", n)
	}
	f.AwaitReadOnce(m, f.NewMember("successor").Start())
}

func manualCommit(t *testing.T, f *Fixture) {
	values := f.Write(0, 4)
	m := f.NewMember("a", func(cfg *client.Config) {
		cfg.ManualCommit, cfg.MaxPollRecords, cfg.AutoCommitInterval = true, 2, 1
	})
	m.Read(2)
	Check(t, m.Commit(Context(t)))
	m.Read(2)
	m.Stop()
	if commits := m.Exchanges(kmsg.KeyOffsetCommit); len(commits) != 1 || Offsets(commits[0])[0] != 2 {
		t.Errorf("sent %+v, want only the commit that was asked for, of offset 2", commits)
	}
	if n := len(m.Exchanges(kmsg.KeyLeaveGroup)); n != 1 {
		t.Errorf("sent %d LeaveGroup requests, want 1", n)
	}
	if got := f.NewMember("successor").Read(2); !slices.Equal(got, values[2:]) {
		t.Errorf("the successor read %q, want %q", got, values[2:])
	}
}

func staticMember(t *testing.T, f *Fixture) {
	static := func(cfg *client.Config) { cfg.InstanceID = "node-1" }
	f.WriteAll(2)
	m := f.NewMember("a", static)
	version, err := f.Client.Version(Context(t), f.Coordinator(), kmsg.KeyJoinGroup)
	Check(t, err)
	if version < 5 { // it must not turn into a dynamic member without a word
		if err := m.Failure(); !errors.Is(err, wire.ErrVersion) {
			t.Fatalf("Run with JoinGroup v%d: %v, want ErrVersion", version, err)
		}
		return
	}
	f.AwaitReadOnce(m.Start())
	m.Stop()
	sent := m.Exchanges(kmsg.KeyOffsetCommit, kmsg.KeyLeaveGroup)
	if len(sent) != 1 || sent[0].Request.(*kmsg.OffsetCommitRequest).GroupInstanceID != wire.Some("node-1") {
		t.Fatalf("sent %+v, want an OffsetCommit with the instance id, and no LeaveGroup", sent)
	}
	f.WriteAll(2)
	f.AwaitReadOnce(m, f.NewMember("a", static).Start())
}

func rebalances(t *testing.T, f *Fixture) {
	small := func(cfg *client.Config) { cfg.MaxPollRecords = 2 }
	f.WriteAll(9)
	a := f.NewMember("a", small)
	a.Read(3) // with more fetched, which the rebalance must drop
	a.AwaitBusy()
	b, c := f.NewMember("b", small).Start(), f.NewMember("c", small).Start()
	Eventually(t, "a hears of the rebalance, and keeps up its heartbeats while its handler is busy", func() bool {
		warnings := 0
		for _, x := range a.Exchanges(kmsg.KeyHeartbeat) {
			if resp, ok := x.Response.(*kmsg.HeartbeatResponse); ok && resp.ErrorCode == kmsg.CodeRebalanceInProgress {
				warnings++
			}
		}
		return warnings >= 2
	})
	a.Start()
	b.AwaitAssignment(f.Partition(2))
	c.AwaitAssignment(f.Partition(3))
	a.AwaitAssignment(f.All()[:2]...)
	f.WriteAll(9)
	a.Stop()
	b.AwaitAssignment(f.All()[:2]...)
	f.WriteAll(9)
	f.AwaitReadOnce(a, b, c)
}

func droppedMember(t *testing.T, f *Fixture) {
	m := f.NewMember("a").Start()
	m.AwaitAssignment(f.All()...)
	old, addr := m.MemberID(), f.Coordinator()
	version, err := f.Client.Version(Context(t), addr, kmsg.KeyLeaveGroup)
	Check(t, err)
	req, resp := kmsg.NewLeaveGroupRequest(), kmsg.NewLeaveGroupResponse()
	req.GroupID = f.Group
	req.SetMember(version, kmsg.LeaveGroupRequestMemberIdentity{MemberID: old})
	Check(t, f.Client.Send(Context(t), addr, version, req, resp))
	Check(t, resp.Err())

	Eventually(t, "the member has a new id", func() bool { return m.MemberID() != old && m.MemberID() != "" })
	f.WriteAll(1)
	f.AwaitReadOnce(m)
	// A commit with no member id or generation would get past the coordinator's fence.
	for _, x := range m.Exchanges(kmsg.KeyOffsetCommit) {
		if req := x.Request.(*kmsg.OffsetCommitRequest); req.MemberID != old || req.GenerationIDOrMemberEpoch < 1 {
			t.Errorf("committed as %q in generation %d, want as %q", req.MemberID, req.GenerationIDOrMemberEpoch, old)
		}
	}
}

// Commit commits an offset for the group, which must have no members.
func (f *Fixture) Commit(index int32, offset int64) {
	f.t.Helper()
	req, resp := kmsg.NewOffsetCommitRequest(), kmsg.NewOffsetCommitResponse()
	req.GroupID = f.Group
	topic := kmsg.Add(&req.Topics)
	topic.Name = f.Topic
	p := kmsg.Add(&topic.Partitions)
	p.PartitionIndex, p.CommittedOffset, p.CommittedMetadata = index, offset, wire.Some("")
	ctx := Context(f.t)
	Check(f.t, f.Client.Retry(ctx, func() error {
		if err := f.Client.Call(ctx, f.Coordinator(), req, resp); err != nil {
			return err
		}
		return resp.Topics[0].Partitions[0].ErrorCode.Err()
	}))
}

func offsetOutOfRange(t *testing.T, f *Fixture) {
	f.Write(0, 3)
	f.Commit(0, 1000)
	m := f.NewMember("a").Start()
	f.AwaitReadOnce(m)
	if !strings.Contains(m.Log(), "offset=1000") {
		t.Error("the jump from offset 1000 was not logged")
	}
}

func resetToLatest(t *testing.T, f *Fixture) {
	latest := func(cfg *client.Config) { cfg.Start = consumer.StartLatest }
	f.Write(0, 3)
	f.Written = nil
	m := f.NewMember("a", latest).Start()
	Eventually(t, "the member fetches partition 0 from its end", func() bool {
		return slices.ContainsFunc(m.Exchanges(kmsg.KeyFetch), func(x Exchange) bool { return FetchOffsets(x)[0] == 3 })
	})
	m.Stop()
	// The member handed out nothing, but what comes after the place where it stood is not lost.
	f.WriteValues(0, record.Uncompressed, "written in between")
	f.AwaitReadOnce(m, f.NewMember("successor", latest).Start())
}

// FetchOffsets returns the offsets in a Fetch request, by partition number.
func FetchOffsets(fetch Exchange) map[int32]int64 {
	offsets := map[int32]int64{}
	for _, t := range fetch.Request.(*kmsg.FetchRequest).Topics {
		for _, p := range t.Partitions {
			offsets[p.Partition] = p.FetchOffset
		}
	}
	return offsets
}

func largeBatch(_ *testing.T, f *Fixture) {
	noise := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, p := range f.All() {
		f.Write(p.Index, 1)
		f.WriteValues(p.Index, record.Uncompressed, fmt.Sprint(p, string(noise)))
		f.Write(p.Index, 1)
	}
	f.AwaitReadOnce(f.NewMember("a", func(cfg *client.Config) { cfg.FetchMaxBytes = 1000 }).Start())
}

func compression(t *testing.T, f *Fixture) {
	codecs := []record.Compression{record.Gzip, record.Snappy}
	if f.Produce == nil {
		version, err := f.Client.Version(Context(t), f.Addrs[0], kmsg.KeyProduce)
		Check(t, err)
		codecs = append(codecs, record.LZ4)
		if version >= 7 {
			codecs = append(codecs, record.Zstd)
		}
	}
	for _, codec := range codecs {
		text := strings.Repeat(codec.String(), 100)
		f.WriteValues(0, codec, "1"+text, "2"+text, "3"+text)
	}
	f.Commit(0, 1) // inside the first batch
	f.Written = f.Written[1:]
	f.AwaitReadOnce(f.NewMember("a").Start())
}
