package assignors

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

var slow = flag.Bool("slow", false, "also run the cases in which franz-go takes seconds or minutes")

var slowCases = []string{"one-differs/100-join", "random-half/100-join", "nested/fresh", "nested/1-joins", "nested/100-join"}

const (
	benchMembers    = 1000
	benchPartitions = 100_000
)

// shapes says how many topics the partitions are in, and which topics each member subscribes to.
var shapes = []struct {
	name       string
	topics     int
	subscribes func(rng *rand.Rand, member, topic int) bool
}{
	{"equal-1-topic", 1, func(*rand.Rand, int, int) bool { return true }},
	{"equal-500-topics", 500, func(*rand.Rand, int, int) bool { return true }},
	{"one-differs", 500, func(_ *rand.Rand, member, topic int) bool { return member != 500 || topic == 0 }},
	{"random-half", 500, func(rng *rand.Rand, _, _ int) bool { return rng.IntN(2) == 0 }},
	{"random-few", 500, func(rng *rand.Rand, member, topic int) bool { return member%500 == topic || rng.IntN(200) == 0 }},
	{"nested", 100, func(_ *rand.Rand, member, topic int) bool { return topic*topic <= member%1000*10 }},
	{"neighbors", 500, func(_ *rand.Rand, member, topic int) bool { return (member+500-topic)%500 < 3 }},
}

// changes gives the range of members before and after a rebalance. There are always 1,000 after it.
var changes = []struct {
	name             string
	firstOld, endOld int
}{
	{"fresh", 0, 0},
	{"stable", 0, benchMembers},
	{"1-leaves", 0, benchMembers + 1},
	{"100-leave", 0, benchMembers + 100},
	{"1-joins", 1, benchMembers},
	{"100-join", 100, benchMembers},
}

// A rebalance is one JoinGroup response in the types of both libraries, with the same metadata.
type rebalance struct {
	joined  kmsg.JoinGroupResponse
	counts  map[string]int
	members []franz.JoinGroupResponseMember
	sizes   map[string]int32
}

func newRebalance(b *testing.B, members []consumer.Subscription, first int, counts map[string]int) *rebalance {
	r := &rebalance{counts: counts, sizes: map[string]int32{}}
	r.joined.ProtocolName = wire.Some(string(consumer.CooperativeSticky))
	for topic, n := range counts {
		r.sizes[topic] = int32(n)
	}
	for i := first; i < len(members); i++ {
		var req kmsg.JoinGroupRequest
		if err := members[i].Fill(&req); err != nil {
			b.Fatal(err)
		}
		id, metadata := fmt.Sprintf("consumer-%04d", i), req.Protocols[0].Metadata
		r.joined.Members = append(r.joined.Members, kmsg.JoinGroupResponseMember{MemberID: id, Metadata: metadata})
		r.members = append(r.members, franz.JoinGroupResponseMember{MemberID: id, ProtocolMetadata: metadata})
	}
	return r
}

func (r *rebalance) withKcodec(b *testing.B) (assignments [][]byte) {
	leader, err := consumer.NewLeader(&r.joined)
	if err != nil {
		b.Fatal(err)
	}
	var req kmsg.SyncGroupRequest
	if err := leader.Assign(&req, r.counts); err != nil {
		b.Fatal(err)
	}
	for _, a := range req.Assignments {
		assignments = append(assignments, a.Assignment)
	}
	return assignments
}

func (r *rebalance) withFranz(b *testing.B) (assignments [][]byte) {
	balancer, _, err := kgo.CooperativeStickyBalancer().MemberBalancer(r.members)
	if err != nil {
		b.Fatal(err)
	}
	plan, err := balancer.(kgo.GroupMemberBalancerOrError).BalanceOrError(r.sizes)
	if err != nil {
		b.Fatal(err)
	}
	sync := plan.IntoSyncAssignment()
	slices.SortFunc(sync, func(a, b franz.SyncGroupRequestGroupAssignment) int { return strings.Compare(a.MemberID, b.MemberID) })
	for _, a := range sync {
		assignments = append(assignments, a.MemberAssignment)
	}
	return assignments
}

// acceptAll gives the assignments to copies of the members. It returns the copies, and the numbers of
// partitions that they own and have revoked.
func acceptAll(b *testing.B, members []consumer.Subscription, assignments [][]byte) (after []consumer.Subscription, owned, revoked int) {
	after = slices.Clone(members)
	for i, assignment := range assignments {
		change, err := after[i].Accept(1, assignment)
		if err != nil {
			b.Fatal(err)
		}
		owned, revoked = owned+len(after[i].Owned()), revoked+len(change.Revoked)
	}
	return after, owned, revoked
}

// BenchmarkCooperativeSticky times a leader's whole job, from the members' metadata to their encoded
// assignments. The libraries take turns, and each one's best time counts.
func BenchmarkCooperativeSticky(b *testing.B) {
	for _, shape := range shapes {
		rng := rand.New(rand.NewPCG(1, 1))
		counts, fresh := map[string]int{}, make([]consumer.Subscription, benchMembers+100)
		for t := range shape.topics {
			topic := fmt.Sprintf("events.stream-%d", t)
			counts[topic] = benchPartitions / shape.topics
			for i := range fresh {
				if fresh[i].Assignors = []consumer.Assignor{consumer.CooperativeSticky}; shape.subscribes(rng, i, t) {
					fresh[i].Topics = append(fresh[i].Topics, topic)
				}
			}
		}
		for _, change := range changes {
			name := shape.name + "/" + change.name
			if slices.Contains(slowCases, name) && !*slow {
				continue
			}
			b.Run(name, func(b *testing.B) {
				members := slices.Clone(fresh)
				earlier := newRebalance(b, members[:change.endOld], change.firstOld, counts)
				old, _, _ := acceptAll(b, members[change.firstOld:change.endOld], earlier.withKcodec(b))
				copy(members[change.firstOld:], old)
				r := newRebalance(b, members[:benchMembers], 0, counts)

				libraries := []struct {
					name        string
					lead        func(*testing.B) [][]byte
					best        time.Duration
					assignments [][]byte
				}{{name: "kcodec", lead: r.withKcodec, best: time.Hour}, {name: "franz", lead: r.withFranz, best: time.Hour}}
				for b.Loop() {
					for i := range libraries {
						l := &libraries[i]
						runtime.GC()
						start := time.Now()
						l.assignments = l.lead(b)
						l.best = min(l.best, time.Since(start))
					}
				}
				for _, l := range libraries {
					_, owned, revoked := acceptAll(b, members, l.assignments)
					if owned+revoked != benchPartitions {
						b.Errorf("%s assigns %d partitions and revokes %d", l.name, owned, revoked)
					}
					b.ReportMetric(l.best.Seconds()*1000, l.name+"-ms")
					b.ReportMetric(float64(revoked), l.name+"-moves")
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(libraries[1].best.Seconds()/libraries[0].best.Seconds(), "speedup")
			})
		}
	}
}
