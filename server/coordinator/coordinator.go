package coordinator

import (
	"maps"
	"slices"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A Coordinator holds groups and their offsets. It is not safe for concurrent use.
//
// [Call.Reply] and [Config.Store] run in order at the end of the method that caused them, when the
// state is whole. They may call the Coordinator; the callbacks of such a call run after they return.
//
// Each method that takes the time first runs the timers that are due, except [Coordinator.Moved].
// A time before an earlier one counts as that earlier one.
type Coordinator struct {
	_      noCopy
	env    *env
	groups map[string]*group
}

// noCopy makes go vet refuse a copy of the struct that holds it.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

// New returns a Coordinator with no groups and no topics. It fails if a setting cannot work.
func New(cfg Config) (*Coordinator, error) {
	cfg = cfg.withDefaults()
	if err := cfg.check(); err != nil {
		return nil, err
	}
	return &Coordinator{env: newEnv(cfg), groups: map[string]*group{}}, nil
}

// A Call is a request, and where its answer goes.
type Call struct {
	// Request is a request of package kmsg. Handle neither changes it nor keeps any of it.
	Request wire.Request
	// Version and ClientID come from the request's header.
	Version  int16
	ClientID string
	// ClientHost is shown when a group is described. Kafka gives it as "/127.0.0.1".
	ClientHost string
	// Reply is called exactly once: before Handle returns or, for JoinGroup, SyncGroup and requests
	// that wait for [Config.Store], from a later method. The response encodes at Version as it is.
	// Reply may be nil.
	Reply func(wire.Response)
}

// APIs returns what [Coordinator.Handle] answers, in the order of the keys.
func APIs() []wire.API {
	keys := []wire.APIKey{
		kmsg.KeyJoinGroup, kmsg.KeySyncGroup, kmsg.KeyHeartbeat, kmsg.KeyLeaveGroup, kmsg.KeyConsumerGroupHeartbeat,
		kmsg.KeyOffsetCommit, kmsg.KeyOffsetFetch, kmsg.KeyOffsetDelete,
		kmsg.KeyDescribeGroups, kmsg.KeyConsumerGroupDescribe, kmsg.KeyListGroups, kmsg.KeyDeleteGroups,
	}
	return slices.DeleteFunc(slices.Clone(kmsg.APIs()), func(api wire.API) bool { return !slices.Contains(keys, api.Key) })
}

// Handle takes a request. It returns false, and does not reply, if the request is not of one of
// the [APIs].
func (c *Coordinator) Handle(now time.Time, call Call) bool {
	c.env.advance(now)
	defer c.env.finish()
	switch req := call.Request.(type) {
	case *kmsg.JoinGroupRequest:
		c.joinGroup(call, req)
	case *kmsg.SyncGroupRequest:
		c.syncGroup(call, req)
	case *kmsg.HeartbeatRequest:
		c.env.reply(call.Reply, &kmsg.HeartbeatResponse{ErrorCode: c.heartbeat(req)})
	case *kmsg.LeaveGroupRequest:
		c.env.reply(call.Reply, c.leaveGroup(req, call.Version))
	case *kmsg.ConsumerGroupHeartbeatRequest:
		c.env.reply(call.Reply, c.consumerGroupHeartbeat(call, req))
	case *kmsg.OffsetCommitRequest:
		c.offsetCommit(call, req)
	case *kmsg.OffsetFetchRequest:
		c.offsetFetch(call, req)
	case *kmsg.OffsetDeleteRequest:
		c.offsetDelete(call, req)
	case *kmsg.DescribeGroupsRequest:
		c.env.reply(call.Reply, c.describeGroups(req, call.Version))
	case *kmsg.ConsumerGroupDescribeRequest:
		c.env.reply(call.Reply, c.consumerGroupDescribe(req))
	case *kmsg.ListGroupsRequest:
		c.env.reply(call.Reply, c.listGroups(req))
	case *kmsg.DeleteGroupsRequest:
		c.deleteGroups(call, req)
	default:
		return false
	}
	return true
}

// Deadline returns when [Coordinator.Tick] is next needed, or the zero time if there is no group.
// Ask again after each method that takes the time. It may be early, but is never late.
func (c *Coordinator) Deadline() time.Time { return c.env.timers.next() }

// Tick runs the timers that are due.
func (c *Coordinator) Tick(now time.Time) {
	c.env.advance(now)
	c.env.finish()
}

// Moved says that another broker has taken over the groups for which moved returns true, with
// their state. A nil moved stands for all groups.
//
// Their calls that wait get NOT_COORDINATOR, and their timers start anew, overdue ones too. So
// while the coordinator's broker is down, call nothing, and then call Moved. As in Kafka, a
// classic group that is in a rebalance goes back to its last completed generation.
func (c *Coordinator) Moved(now time.Time, moved func(groupID string) bool) {
	c.env.setTime(now)
	for _, id := range slices.Sorted(maps.Keys(c.groups)) {
		if moved == nil || moved(id) {
			g := c.groups[id]
			g.members.moved()
			g.offsets.moved()
			c.scheduleCleanup(g)
		}
	}
	c.env.outbox.flush()
}
