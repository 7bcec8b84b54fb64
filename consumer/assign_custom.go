package consumer

import (
	"errors"
	"fmt"
	"slices"
)

// A CustomAssignor is an assignor of the caller's, for a classic group. Put it in [Config], or, without
// a [Core], in a [Subscription] and in the call of [NewLeader].
type CustomAssignor struct {
	// Name is the protocol name in JoinGroup. Every member must offer it.
	Name Assignor
	// Cooperative members keep their partitions during a rebalance. If Assign moves one, its next
	// owner gets it in a second rebalance, so Assign must then give the same answer.
	Cooperative bool
	// Assign runs on the leader. It maps every partition to the ID of a member that subscribes to its topic.
	Assign func(members []Member, partitions []Partition) map[Partition]string
}

// A Member is what a [CustomAssignor] knows of a member of the group.
type Member struct {
	ID, InstanceID string
	Topics         []string
	Owned          []Partition // only in a cooperative group
}

// check accepts nil, which is no assignor.
func (c *CustomAssignor) check() error {
	if c != nil && (c.Name == "" || c.Name.builtIn() || c.Assign == nil) {
		return errors.New("a custom assignor needs a name of its own, and a function")
	}
	return nil
}

func (c *CustomAssignor) is(a Assignor) bool { return c != nil && c.Name == a }

func (a Assignor) cooperative(custom *CustomAssignor) bool {
	return a == CooperativeSticky || custom.is(a) && custom.Cooperative
}

func (p *plan) assignCustom(custom *CustomAssignor) error {
	members, index := make([]Member, len(p.members)), map[string]int32{}
	for i, m := range p.members {
		members[i], index[m.id] = Member{ID: m.id, InstanceID: m.instanceID}, int32(i)
	}
	var partitions []Partition
	for t, topic := range p.topics {
		for _, i := range topic.subscribers {
			members[i].Topics = append(members[i].Topics, topic.name)
		}
		for _, c := range topic.claims {
			members[c.member].Owned = append(members[c.member].Owned, Partition{topic.name, c.index})
		}
		for i := range p.ownersOf(t) {
			partitions = append(partitions, Partition{topic.name, int32(i)})
		}
	}
	chosen := custom.Assign(members, partitions)
	for t, topic := range p.topics {
		owners := p.ownersOf(t)
		for i := range owners {
			partition := Partition{topic.name, int32(i)}
			owner, known := index[chosen[partition]]
			if _, subscribes := slices.BinarySearch(topic.subscribers, owner); !known || !subscribes {
				return fmt.Errorf("consumer: assignor %q gave %q to %q, which is no member that subscribes to it", custom.Name, partition, chosen[partition])
			}
			owners[i] = owner
		}
		for _, c := range topic.claims {
			if uint(c.index) < uint(len(owners)) && owners[c.index] != c.member {
				owners[c.index] = nobody // until its owner has revoked it
			}
		}
	}
	return nil
}
