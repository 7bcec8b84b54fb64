package cluster_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	pt "github.com/kcodec/kcodec/consumer/internal/parttest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// start returns a rig that has learnt a topic with the id 1 and two partitions in epoch 5.
func start(t *testing.T) (*pt.Rig, *cluster.Topic) {
	r := pt.New(t, conn.Config{})
	r.UseCluster()
	orders := r.Cluster.Use("orders")
	r.Take(kmsg.KeyMetadata).Answer(pt.Orders(1, 2, 5))
	return r, orders
}

// tell has the next broker give an answer, and returns its address.
func tell(r *pt.Rig, resp *kmsg.MetadataResponse) string {
	r.Helper()
	r.Cluster.RefreshSoon()
	for r.Waiting() == 0 {
		r.Wait(10 * time.Millisecond)
	}
	req := r.Take(kmsg.KeyMetadata)
	req.Answer(resp)
	return req.Addr
}

func TestBrokersTakeTurnsOnConnectionsThatStayOpen(t *testing.T) {
	r, _ := start(t)
	var asked []string
	for range 9 {
		asked = append(asked, tell(r, pt.Orders(1, 2, 5)))
	}
	slices.Sort(asked[6:])
	pt.Want(r, "the last three", [3]string(asked[6:]), [3]string{"b0:1", "b1:1", "b2:1"})
	pt.Want(r, "dials", r.Dials, 3)
}

func TestALateBrokerIsOvertaken(t *testing.T) {
	r, orders := start(t)
	revision := r.Cluster.Refresh()
	late := r.Take(kmsg.KeyMetadata)
	r.Wait(time.Second)
	r.Take(kmsg.KeyMetadata).Answer(pt.Orders(1, 3, 5))
	late.Answer(pt.Orders(1, 4, 5))
	pt.Want(r, "partitions", orders.Size(), 3)
	pt.Want(r, "the revision has been reached", r.Cluster.Revision() >= revision, true)
}

func TestAnswersFromThePastAreBelievedOnlyIfTheyLast(t *testing.T) {
	r, orders := start(t)
	for start := r.Clock.Now(); !r.Clock.Reached(start.Add(pt.Timeout - time.Second)); {
		tell(r, pt.Orders(1, 1, 4))
	}
	pt.Want(r, "size and epoch", [2]int{orders.Size(), int(orders.Leader(0).Epoch)}, [2]int{2, 5})
	for range 3 {
		tell(r, pt.Orders(1, 1, 4))
	}
	pt.Want(r, "size and epoch", [2]int{orders.Size(), int(orders.Leader(0).Epoch)}, [2]int{1, 4})
	pt.Want(r, "the leader of partition -1", orders.Leader(-1).Node, -1)
}

func TestWhatItTakesToBelieveAnotherID(t *testing.T) {
	for name, c := range map[string]struct {
		isVouched, isRefused bool
		ids                  []byte // in the answers
		want                 byte
	}{
		"one broker":                   {ids: []byte{2}, want: 1},
		"two in a row":                 {ids: []byte{2, 2}, want: 2},
		"two, with a denial between":   {ids: []byte{2, 1, 2}, want: 1},
		"two in a row, after a denial": {ids: []byte{2, 3, 1, 2, 2}, want: 2},
		"two, while a leader vouches":  {isVouched: true, ids: []byte{2, 2}, want: 1},
		"a refusal and one answer":     {isVouched: true, isRefused: true, ids: []byte{2}, want: 1},
		"a refusal and two":            {isVouched: true, isRefused: true, ids: []byte{2, 2}, want: 2},
		"most, for a timeout":          {isVouched: true, ids: slices.Repeat([]byte{2}, 14), want: 2},
		"two for an id that has gone":  {ids: []byte{2, 2, 1, 1}, want: 2},
	} {
		r, orders := start(t)
		before := orders.Incarnation()
		r.Cluster.LeaderServed(orders, c.isVouched)
		if c.isRefused {
			r.Cluster.IDRefused(orders, wire.UUID{1})
		}
		for _, id := range c.ids {
			tell(r, pt.Orders(id, 2, 5))
		}
		pt.Want(r, name, orders.Incarnation().ID[0], c.want)
		pt.Want(r, name+": it is the same topic", orders.Is(before), c.want == 1)
		pt.Want(r, name+": by id", r.Cluster.TopicByID(wire.UUID{c.want}), orders)
	}
}

func TestATopicWithNoIDIsAnotherAfterItWasDeleted(t *testing.T) {
	r := pt.New(t, conn.Config{})
	r.UseCluster()
	orders := r.Cluster.Use("orders")
	r.Take(kmsg.KeyMetadata).Answer(pt.Orders(0, 1, 0))
	before := orders.Incarnation()
	gone := pt.Orders(0, 0, 0)
	gone.Topics[0].ErrorCode = kmsg.CodeUnknownTopicOrPartition
	tell(r, gone)
	pt.Want(r, "it may be new", orders.MayBeNew(), true)
	tell(r, gone)
	tell(r, pt.Orders(0, 1, 0))
	pt.Want(r, "it is the same", orders.Is(before), false)
	pt.Want(r, "its partition was added", orders.WasAdded(0), true)
	pt.Want(r, "ids are lacking", r.Cluster.LacksIDs(), true)
}

func TestADeniedTopicIsReported(t *testing.T) {
	r, _ := start(t)
	denied := pt.Orders(0, 0, 0)
	denied.Topics[0].ErrorCode = kmsg.CodeTopicAuthorizationFailed
	tell(r, denied)
	pt.Want(r, "reported", errors.Is(r.Journal.TakeError(), kmsg.CodeTopicAuthorizationFailed.Err()), true)
}

func TestATopicThatNobodyUsesIsForgotten(t *testing.T) {
	r, orders := start(t)
	r.Cluster.Release(orders)
	r.Cluster.Refresh()
	req := r.Take(kmsg.KeyMetadata)
	pt.Want(r, "topics asked for", len(req.Body.(*kmsg.MetadataRequest).Topics.V), 0)
	req.Answer(pt.Orders(1, 2, 5))
	pt.Want(r, "by id", r.Cluster.TopicByID(wire.UUID{1}), nil)
}

func TestAddresses(t *testing.T) {
	r, _ := start(t)
	resp := pt.Orders(1, 2, 5)
	resp.Brokers[1].Host = "::1"
	resp.Brokers[2].Port = 65536
	tell(r, resp)
	pt.Want(r, "addresses", [2]string{r.Cluster.Addr(1), r.Cluster.Addr(2)}, [2]string{"[::1]:1", ""})
}

func TestRebootstrapGoesBackToTheSeeds(t *testing.T) {
	r, _ := start(t)
	for tell(r, pt.Orders(1, 2, 5)) != "b0:1" {
	}
	tell(r, &kmsg.MetadataResponse{ErrorCode: kmsg.CodeRebootstrapRequired})
	pt.Want(r, "the next", tell(r, pt.Orders(1, 2, 5)), "b0:1")
}

func TestAPatternLeavesOutInternalTopics(t *testing.T) {
	for _, isInternal := range []bool{false, true} {
		r := pt.New(t, conn.Config{})
		r.UseCluster()
		pattern, _ := cluster.CompilePattern(".*")
		r.Cluster.Subscribe(nil, pattern)
		resp := pt.Orders(1, 1, 0)
		resp.Topics[0].IsInternal = isInternal
		r.Take(kmsg.KeyMetadata).Answer(resp)
		topics, isKnown := r.Cluster.Subscribed()
		pt.Want(r, "subscribed", isKnown && len(topics) == 1, !isInternal)
	}
}

// Before v4, to name a topic is to create it. Some servers take v0's request for all as one for none.
func TestOldBrokersAreAskedForAllTopics(t *testing.T) {
	r := pt.New(t, conn.Config{Versions: map[wire.APIKey]int16{kmsg.KeyMetadata: 0}})
	r.UseCluster()
	orders := r.Cluster.Use("orders")
	none := pt.Orders(0, 0, 0)
	none.Topics = nil
	for i, resp := range []*kmsg.MetadataResponse{none, pt.Orders(0, 1, 0)} {
		req := r.Take(kmsg.KeyMetadata)
		pt.Want(r, "topics named", len(req.Body.(*kmsg.MetadataRequest).Topics.V), i)
		req.Answer(resp)
	}
	pt.Want(r, "the leader", orders.Leader(0), cluster.Leader{Node: 0, Epoch: -1})
	pt.Want(r, "its partition was added", orders.WasAdded(0), false)
}

func TestNamedTopicsAreSubscribedBeforeAnyAnswer(t *testing.T) {
	r, _ := start(t)
	r.Cluster.Subscribe([]string{"refunds", "orders"}, nil)
	topics, isKnown := r.Cluster.Subscribed()
	pt.Want(r, "they are subscribed", slices.Equal(topics, []string{"orders", "refunds"}), true)
	pt.Want(r, "their partitions are known", isKnown, false)
}

func TestAFailureIsForgottenOnceTheCoordinatorIsFound(t *testing.T) {
	r, _ := start(t)
	for range 6 { // so that every broker has a connection
		tell(r, pt.Orders(1, 2, 5))
	}
	link := r.Cluster.NewCoordinatorLink()
	cause := kmsg.CodeCoordinatorLoadInProgress
	r.Cluster.AcquireCoordinator(link)
	r.Take(kmsg.KeyFindCoordinator).Refuse(cause)
	pt.Want(r, "it is blamed", errors.Is(r.Cluster.CoordinatorProblem(link), cause.Err()), true)

	r.Metadata = pt.Orders(1, 2, 5) // the rig now names the coordinator too
	r.Cluster.AcquireCoordinator(link)
	r.Wait(time.Second)
	r.Cluster.CoordinatorFailed(kmsg.KeyHeartbeat, kmsg.CodeNotCoordinator.Err(), new(pace.Backoff))
	pt.Want(r, "it is blamed for a later search", errors.Is(r.Cluster.CoordinatorProblem(link), cause.Err()), false)
}
