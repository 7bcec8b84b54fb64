package consumer

import (
	"errors"
	"fmt"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// coordinator is the way to the group's coordinator.
type coordinator struct {
	groupLink, offsetsLink *link
	coordinatorAddr        string // empty if it is not known
	wanted                 bool   // a request is waiting for it
	recheck                bool   // ask again, as a deposed coordinator may go on answering, or keep a JoinGroup for ever
}

// coordinatorReady is [link.ready] for a link to the coordinator.
func (c *Core) coordinatorReady(l *link) bool {
	c.wanted = c.coordinatorAddr == ""
	return l.ready(c.coordinatorAddr)
}

func (c *Core) forgetCoordinator() { c.coordinatorAddr = "" }

func (c *Core) stepCoordinator() {
	// Metadata that is awaited goes first, or a group that has no coordinator would keep it waiting.
	if !c.wanted && !c.recheck || c.awaited > c.known && c.lookups.failures > 0 || !c.lookupReady() {
		return
	}
	req, resp := kmsg.NewFindCoordinatorRequest(), kmsg.NewFindCoordinatorResponse()
	var version int16
	c.lookup.call(req, resp, false, c.patience(), func(v int16) {
		version = v
		req.SetKey(v, c.cfg.Group)
	}, func(err error) {
		var found kmsg.FindCoordinatorResponseCoordinator
		if c.wanted, c.recheck = false, false; err == nil {
			found, err = resp.Coordinator(version, c.cfg.Group)
		}
		if err != nil {
			c.lookupFailed(kmsg.KeyFindCoordinator, err)
			return
		}
		c.coordinatorAddr, c.lookups = address(found.Host, found.Port), backoff{}
		for _, l := range []*link{c.groupLink, c.offsetsLink} {
			if l.addr != c.coordinatorAddr {
				l.hangUp()
			}
		}
	})
}

// coordinatorFailed does what every failed request to the coordinator calls for, and returns the action.
// It leaves those about the member's place in the group to the caller.
func (c *Core) coordinatorFailed(api wire.APIKey, err error, retry *backoff) Action {
	action := actionOf(api, err)
	switch action {
	case ActionFindCoordinator, ActionRebootstrap:
		if c.forgetCoordinator(); retry.failures > 0 { // the broker that named it may be behind
			c.nextBroker()
		}
	case ActionRefreshMetadata:
		c.stale = true
	}
	c.backOff(retry)
	toldElsewhere := errors.Is(err, errRetry) || action.isAboutMember() || action == ActionFail && api == kmsg.KeyOffsetCommit
	if !toldElsewhere {
		c.trouble(action, fmt.Errorf("%v for group %q: %w", api, c.cfg.Group, err))
	}
	return action
}

func (a Action) isAboutMember() bool {
	return a == ActionRefreshEpoch || a == ActionRejoin || a == ActionRejoinLost || a == ActionRejoinAsNew
}
