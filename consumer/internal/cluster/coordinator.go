package cluster

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// coordinator is the way to the group's coordinator.
type coordinator struct {
	addr         string // empty if it is not known
	links        []*conn.Link
	isWanted     bool  // FindCoordinator is due
	wasAskedLast bool  // rather than Metadata
	failure      error // of the last FindCoordinator; nil once one has succeeded
}

// NewCoordinatorLink returns a link for [Cluster.AcquireCoordinator]. It is hung up when the coordinator moves.
func (c *Cluster) NewCoordinatorLink() *conn.Link {
	link := c.panel.pool.NewLink(conn.Watcher{Failed: c.forgetCoordinator, Overdue: c.coordinatorIsLate})
	c.coordinator.links = append(c.coordinator.links, link)
	return link
}

// AcquireCoordinator works towards a connection to the coordinator, and reports whether a request may
// be sent on the link now.
func (c *Cluster) AcquireCoordinator(link *conn.Link) bool {
	if c.coordinator.addr == "" {
		c.coordinator.isWanted = true
		return false
	}
	return link.Acquire(c.coordinator.addr)
}

// RecheckCoordinator asks for the coordinator again, and keeps using it meanwhile. A deposed
// coordinator may go on answering, or keep a JoinGroup for ever.
func (c *Cluster) RecheckCoordinator() {
	if c.coordinator.addr != "" {
		c.coordinator.isWanted = true
	}
}

// CoordinatorProblem returns what a request on the link is waiting for, or nil.
func (c *Cluster) CoordinatorProblem(link *conn.Link) error {
	if c.coordinator.addr != "" {
		return link.Problem()
	}
	cause := cmp.Or(c.coordinator.failure, c.failure, link.Problem(), c.panel.problem(), errors.New("no answer yet"))
	return fmt.Errorf("looking for the group's coordinator: %w", cause)
}

// CoordinatorFailed does what every failed request to the coordinator calls for, starts the caller's
// pause, and returns the action. Those about the member's place in the group are left to the caller,
// and so is the failure of a commit.
func (c *Cluster) CoordinatorFailed(api wire.APIKey, err error, retry *pace.Backoff) action.Action {
	a := action.Of(api, err)
	switch a {
	case action.FindCoordinator, action.Rebootstrap:
		c.forgetCoordinator()
		if retry.Failing(c.clock) { // the broker that has named it may be behind
			c.panel.turn()
		}
	case action.RefreshMetadata:
		c.RefreshSoon()
	}
	retry.Fail(c.clock)
	isToldElsewhere := errors.Is(err, action.ErrInterrupted) || a.IsAboutMember() || a == action.Fail && api == kmsg.KeyOffsetCommit
	if !isToldElsewhere {
		c.journal.Trouble(a, fmt.Errorf("%v for group %q: %w", api, c.cfg.Group, err))
	}
	return a
}

func (c *Cluster) forgetCoordinator() { c.coordinator.addr = "" }

func (c *Cluster) coordinatorIsLate() {
	c.panel.avoid(c.coordinator.addr)
	c.RecheckCoordinator()
}

func (c *Cluster) findCoordinator(link *conn.Link) {
	k := &c.coordinator
	k.wasAskedLast = true
	req := kmsg.NewFindCoordinatorRequest()
	resp := kmsg.NewFindCoordinatorResponse()
	from := link.Addr()
	var version int16
	fill := func(v int16) {
		version = v
		req.SetKey(v, c.cfg.Group)
	}
	done := func(err error) {
		k.isWanted = false // whoever still needs it says so again
		addr := ""
		if err == nil {
			addr, err = coordinatorIn(resp, version, c.cfg.Group)
		}
		if err != nil {
			k.failure = c.lookupFailed(kmsg.KeyFindCoordinator, from, err)
			return
		}
		k.addr = addr
		k.failure = nil
		for _, l := range k.links {
			if l.Addr() != addr {
				l.HangUp()
			}
		}
	}
	link.Send(conn.Call{Request: req, Response: resp, Fill: fill, Done: done})
}

func coordinatorIn(resp *kmsg.FindCoordinatorResponse, version int16, group string) (addr string, err error) {
	found, err := resp.Coordinator(version, group)
	if err != nil {
		return "", err
	}
	addr = address(found.Host, found.Port)
	if addr == "" {
		return "", fmt.Errorf("%w: the answer has no address", kmsg.CodeCoordinatorNotAvailable.Err())
	}
	return addr, nil
}
