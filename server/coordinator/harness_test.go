package coordinator

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

const groupID = "billing"

var (
	dawn       = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	ordersID   = wire.UUID{1}
	paymentsID = wire.UUID{2}
)

// A harness owns a Coordinator as a careless server would: it overwrites each request after the
// call. It checks that each response encodes, that none comes twice, and all invariants.
type harness struct {
	*Coordinator
	t       *testing.T
	now     time.Time
	writes  []*Write // that wait to be reported, if the harness is the store
	answers []byte   // all responses so far
}

// newHarness has the topics orders, with 4 partitions, and payments, with 2.
func newHarness(t *testing.T, cfg Config) *harness {
	t.Helper()
	c, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	h := &harness{Coordinator: c, t: t, now: dawn}
	h.setTopic("orders", ordersID, 4)
	h.setTopic("payments", paymentsID, 2)
	return h
}

// noDelays are settings with which groups form at once.
func noDelays() Config { return Config{InitialRebalanceDelay: None, ConsumerAssignmentInterval: None} }

// newStoringHarness keeps writes until the test reports them.
func newStoringHarness(t *testing.T, cfg Config) *harness {
	t.Helper()
	var h *harness
	cfg.Store = func(w *Write) { h.writes = append(h.writes, w) }
	h = newHarness(t, cfg)
	return h
}

func (h *harness) setTopic(name string, id wire.UUID, partitions int) {
	h.t.Helper()
	if err := h.SetTopic(h.now, name, id, partitions); err != nil {
		h.t.Fatal(err)
	}
}

// wait lets time pass, and calls Tick only when the Coordinator asks for it.
func (h *harness) wait(d time.Duration) {
	h.t.Helper()
	end := h.now.Add(d)
	for next := h.Deadline(); !next.IsZero() && !next.After(end); next = h.Deadline() {
		if !next.After(h.now) {
			h.t.Fatalf("at %v the deadline is %v", h.now, next)
		}
		h.now = next
		h.Tick(next)
	}
	h.now = end
	h.checkInvariants()
}

// An answer is a response that may not have come yet.
type answer[R wire.Response] struct {
	t    *testing.T
	resp R
	came bool
}

func (a *answer[R]) get() R {
	a.t.Helper()
	if !a.came {
		a.t.Fatalf("no %T has come", a.resp)
	}
	return a.resp
}

func (a *answer[R]) mustWait() {
	a.t.Helper()
	if a.came {
		a.t.Fatalf("this came too early: %+v", a.resp)
	}
}

func send[R wire.Response](h *harness, version int16, req wire.Request) *answer[R] {
	h.t.Helper()
	a := &answer[R]{t: h.t}
	h.sendTo(version, req, func(resp wire.Response) {
		a.resp = resp.(R)
		a.came = true
	})
	return a
}

func (h *harness) sendTo(version int16, req wire.Request, receive func(wire.Response)) {
	h.t.Helper()
	body, err := req.AppendTo(nil, version)
	if err != nil {
		h.t.Fatal(err)
	}
	decoded := req.NewResponse().NewRequest()
	if _, err := decoded.Decode(&wire.Decoder{UnsafeStrings: true}, body, version); err != nil {
		h.t.Fatal(err)
	}
	answered := false
	reply := func(resp wire.Response) {
		h.require(!answered, "a call is answered once")
		answered = true
		h.answers, err = resp.AppendTo(h.answers, version)
		if err != nil {
			h.t.Fatal(err)
		}
		receive(resp)
	}
	if !h.Handle(h.now, Call{Request: decoded, Version: version, ClientID: "app", ClientHost: "/127.0.0.1", Reply: reply}) {
		h.t.Fatalf("%v was not taken", req.APIKey())
	}
	for i := range body {
		body[i] = '#'
	}
	h.checkInvariants()
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (h *harness) wantCode(got, want wire.ErrorCode) {
	h.t.Helper()
	if got != want {
		h.t.Fatalf("the code is %v, want %v", got, want)
	}
}

// listed returns the groups as "id type state".
func (h *harness) listed() []string {
	h.t.Helper()
	var groups []string
	for _, g := range send[*kmsg.ListGroupsResponse](h, 5, kmsg.NewListGroupsRequest()).get().Groups {
		groups = append(groups, g.GroupID+" "+g.GroupType+" "+g.GroupState)
	}
	return groups
}

func (h *harness) wantState(want string) {
	h.t.Helper()
	equal(h.t, "the groups", strings.Join(h.listed(), ", "), groupID+" "+want)
}

func (h *harness) checkInvariants() {
	h.t.Helper()
	used, timers := 0, 0
	for _, g := range h.groups {
		used += g.charged
		for _, o := range g.offsets.stored {
			used += o.size()
		}
		for _, w := range g.offsets.pending {
			used += w.charged
		}
		own := []*timer{&g.cleanup}
		switch members := g.members.(type) {
		case *classicGroup:
			used += h.checkClassic(members, &own)
		case *consumerGroup:
			used += h.checkConsumer(members, &own)
		}
		for _, t := range own {
			if t.place != 0 {
				timers++
			}
		}
	}
	h.require(used == h.env.memory.used, "the budget is the sum of its parts")
	h.require(timers == len(h.env.timers.heap), "each running timer has an owner")
}

func (h *harness) require(holds bool, invariant string) {
	if !holds {
		h.t.Helper()
		h.t.Fatalf("broken: %s", invariant)
	}
}

func (h *harness) checkClassic(g *classicGroup, timers *[]*timer) (used int) {
	*timers = append(*timers, &g.joinTimer, &g.syncTimer)
	for _, invited := range g.invited {
		used += invited.charged
		*timers = append(*timers, &invited.expiry)
	}
	joined, unsynced := 0, 0
	offers := map[string]int{}
	for i, m := range g.members.list {
		used += m.size()
		*timers = append(*timers, &m.session)
		if m.join != nil {
			joined++
		}
		if m.owesSync {
			unsynced++
		}
		for _, p := range m.protocols {
			offers[p.name]++
		}
		h.require(m.place == i && g.members.byID[m.id] == m, "the roster finds each member")
		h.require(m.join == nil || g.state == classicJoining, "JoinGroup waits only while joining")
		h.require(m.sync == nil || g.state == classicSyncing, "SyncGroup waits only while syncing")
		h.require(m.session.place != 0 || m.join != nil || m.sync != nil, "a silent member expires")
	}
	h.require(joined == g.joined && unsynced == g.unsynced, "the counts of members are right")
	h.require(maps.Equal(offers, g.offers), "the counts of protocols are right")
	h.require((g.leader == nil) == (len(g.members.list) == 0), "members have a leader")
	h.require((g.joinTimer.place != 0) == (g.state == classicJoining), "joining has an end")
	h.require((g.syncTimer.place != 0) == (unsynced > 0), "syncing has an end")
	h.require(!g.isEmpty() || len(g.members.list) == 0, "an empty group has no members")
	return used
}

func (h *harness) checkConsumer(g *consumerGroup, timers *[]*timer) (used int) {
	held := map[partition]bool{}
	targeted := map[partition]bool{}
	for i, m := range g.members.list {
		used += m.size()
		*timers = append(*timers, &m.session, &m.revocation)
		for _, list := range [][]holding{m.assigned, m.revoking} {
			for _, p := range list {
				_, isNoted := g.held[p.partition]
				h.require(!held[p.partition] && isNoted, "a partition has one holder")
				held[p.partition] = true
			}
		}
		for _, p := range m.target {
			h.require(!targeted[p], "a partition is in one target")
			targeted[p] = true
		}
		h.require(m.place == i && g.members.byID[m.id] == m, "the roster finds each member")
		h.require(m.session.place != 0, "a silent member expires")
		h.require((m.revocation.place != 0) == (len(m.revoking) > 0), "revoking has an end")
		h.require(m.epoch <= g.targetEpoch && g.targetEpoch <= g.epoch, "epochs are in order")
	}
	h.require(len(held) == len(g.held), "only members hold partitions")
	h.require(!g.isEmpty() || len(g.subscriptions.names)+len(g.subscriptions.patterns) == 0, "only members subscribe")
	return used + g.charged
}
